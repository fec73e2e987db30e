// Package remotebase fetches what a kustomization names by URL. It has no
// credentials but those in the URL, so all apps can share what it has fetched.
package remotebase

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/limit"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/remote"
	"github.com/lockstep-gitops/lockstep/sync/internal/web"
)

const (
	fetchTimeout = time.Minute
	// idleAge is when an unused base is dropped, and has to be fetched again.
	idleAge = 2 * time.Hour
)

type address struct {
	url, ref string
	git      bool
}

// A base is a clone or a file's content, as it was at some time.
type base struct {
	files   fs.FS
	commit  plumbing.Hash
	content []byte
	err     error

	fetched, used time.Time
}

// Cache is safe for concurrent use.
type Cache struct {
	mirrors  *git.Mirrors
	fileSize limit.Size

	mu    sync.Mutex
	bases map[address]base
}

// NewCache returns an empty cache, which downloads no file of more than maxFileSize bytes.
func NewCache(mirrors *git.Mirrors, maxFileSize int64) *Cache {
	return &Cache{mirrors: mirrors, fileSize: limit.Size{Most: maxFileSize, Flag: "--max-file-size"}, bases: map[address]base{}}
}

// WithBases returns the files for one build, and fetches the remote bases that it asks for.
// None is older than since.
func (c *Cache) WithBases(ctx context.Context, own *files.FS, since time.Time) kustomize.RemoteFS {
	// The build sees one state of each, and waits for a dead server once.
	seen := map[address]base{}
	return view{own, func(at address) base {
		if _, ok := seen[at]; !ok {
			seen[at] = c.get(ctx, at, since)
		}
		return seen[at]
	}}
}

// WithKnownBases is WithBases for a pull request's files, which must not choose what is
// fetched. It has only the bases that apps use, and [kustomize.ErrRemote] for others.
func (c *Cache) WithKnownBases(own *files.FS) kustomize.RemoteFS {
	c.mu.Lock()
	defer c.mu.Unlock()
	known := maps.Clone(c.bases)
	return view{own, func(at address) base {
		if b, ok := known[at]; ok {
			return b
		}
		return base{err: kustomize.ErrRemote}
	}}
}

var _ kustomize.LinkListFS = view{}

type view struct {
	*files.FS

	get func(address) base
}

func (v view) Clone(url, ref string) (fs.FS, error) {
	b := v.get(address{url, ref, true})
	return b.files, b.err
}

func (v view) Download(url string) ([]byte, error) {
	b := v.get(address{url: url})
	return b.content, b.err
}

func (c *Cache) get(ctx context.Context, at address, since time.Time) base {
	now := time.Now()
	c.mu.Lock()
	b := c.bases[at]
	c.mu.Unlock()

	if b.fetched.IsZero() || b.fetched.Before(since) && !plumbing.IsHash(at.ref) {
		kube.ReleaseWorker(ctx)
		ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
		defer cancel()
		if at.git {
			b.err = c.clone(ctx, at, &b)
		} else {
			b.content, b.err = web.Get(ctx, http.DefaultClient, at.url, c.fileSize)
		}
		if b.fetched = now; b.err != nil {
			return b
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.bases, func(_ address, old base) bool { return now.Sub(old.used) > idleAge })
	b.used = now
	c.bases[at] = b
	return b
}

// clone downloads nothing if the ref is where it was.
func (c *Cache) clone(ctx context.Context, at address, b *base) error {
	if !strings.HasPrefix(at.url, "http://") && !strings.HasPrefix(at.url, "https://") {
		return errors.New("a remote base is fetched without credentials, so over HTTP(S) only; for others use a GitRepository and include")
	}
	url, err := remote.ParseURL(at.url)
	if err != nil {
		return err
	}
	repository, err := remote.New(url, remote.Credentials{})
	if err != nil {
		return err
	}
	commit, err := resolve(ctx, repository, at.ref)
	if err != nil || commit == b.commit {
		return err
	}
	// A checkout outlasts its mirror.
	owner := git.Owner("base-" + rand.Text())
	query := git.Query{Remote: repository, Ref: remote.Ref{Commit: commit.String()}, Options: git.CheckoutOptions{Submodules: true, Whole: true}}
	checkout, err := c.mirrors.Fetch(ctx, owner, query)
	if err == nil {
		b.files, b.commit = checkout.Files, commit
	}
	return errors.Join(err, c.mirrors.Release(owner))
}

// resolve looks for a name where Git does, and in that order.
func resolve(ctx context.Context, repository *remote.Remote, name string) (plumbing.Hash, error) {
	if plumbing.IsHash(name) {
		return plumbing.NewHash(name), nil
	}
	session, err := repository.Connect(ctx)
	if err != nil {
		return plumbing.ZeroHash, err
	}
	defer session.Close()
	if name == "" {
		name = plumbing.HEAD.String()
	}
	for _, ref := range []remote.Ref{{Name: name}, {Tag: name}, {Branch: name}} {
		if targets, err := session.Resolve(ref); err == nil {
			return targets[0].Commit, nil
		}
	}
	return plumbing.ZeroHash, errors.New("it has no branch or tag " + name)
}
