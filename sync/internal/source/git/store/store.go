// Package store keeps Git objects on disk, as a folder of packs.
//
// Two rules make it simple to use. A pack joins a store only if it completes the
// commits it was fetched for, so a commit that is present has its whole tree.
// And pack files stay open for as long as their Store is reachable, so a Store
// can be read even after its files are discarded.
package store

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// ErrDamaged means that an object that should be there cannot be read.
var ErrDamaged = errors.New("the Git store is damaged")

const objectCacheSize = 4 * cache.MiByte

// Store is a set of packs. It is safe for concurrent use.
type Store struct {
	dir     string
	cache   cache.Object
	damaged atomic.Bool

	// mu is held to read one object, since go-git's readers share a file
	// position. It is never held while waiting for the network.
	mu        sync.Mutex
	packs     []*pack // oldest first
	discarded bool
}

// New returns an empty store that will keep its packs in dir.
func New(dir string) *Store {
	return &Store{dir: dir, cache: cache.NewObjectLRU(objectCacheSize)}
}

// Open returns a store of the packs in dir. It removes what cannot be read or
// was left half-written, so the caller must Verify the commits it relies on.
func Open(dir string) *Store {
	s := New(dir)
	entries, _ := os.ReadDir(dir) // A folder that cannot be listed is a cold cache.
	for _, entry := range entries {
		base, isPack := strings.CutSuffix(filepath.Join(dir, entry.Name()), packSuffix)
		if !isPack {
			continue
		}
		if p, err := openPack(base, s.cache); err == nil {
			s.packs = append(s.packs, p)
		} else {
			removePack(base)
		}
	}
	return s
}

// Packs is the number of packs. Each costs a file descriptor and slows lookups.
func (s *Store) Packs() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.packs)
}

// Damaged reports whether a read has failed, or a file has vanished or changed
// its size.
func (s *Store) Damaged() bool {
	s.mu.Lock()
	packs := s.packs
	s.mu.Unlock()
	return s.damaged.Load() || slices.ContainsFunc(packs, func(p *pack) bool { return !p.onDisk() })
}

// Discard removes the store's files. The disk space returns when the last
// reader has let go of the Store.
func (s *Store) Discard() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.discarded = true
	for _, p := range s.packs {
		removePack(p.base)
	}
}

// Has reports whether the store holds an object.
func (s *Store) Has(hash plumbing.Hash) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	p, _ := s.locate(hash)
	return p != nil
}

func (s *Store) locate(hash plumbing.Hash) (_ *pack, offset int64) {
	for _, p := range slices.Backward(s.packs) {
		if offset, err := p.FindOffset(hash); err == nil {
			return p, offset
		}
	}
	return nil, 0
}

// Size is the length of an object's content.
func (s *Store) Size(hash plumbing.Hash) (int64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p, offset := s.locate(hash)
	if p == nil {
		return 0, s.damage(hash, plumbing.ErrObjectNotFound)
	}
	size, err := p.GetSizeByOffset(offset)
	if err != nil {
		return 0, s.damage(hash, err)
	}
	return size, nil
}

func (s *Store) object(hash plumbing.Hash) (plumbing.EncodedObject, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p, _ := s.locate(hash)
	if p == nil {
		return nil, s.damage(hash, plumbing.ErrObjectNotFound)
	}
	encoded, err := p.Get(hash)
	if err != nil {
		return nil, s.damage(hash, err)
	}
	if encoded.Hash() != hash {
		return nil, s.damage(hash, errors.New("its content has another hash"))
	}
	return encoded, nil
}

// damage keeps only the text of the cause: were it to match fs.ErrNotExist, a
// caller would take a broken disk for a file that was deleted in Git.
func (s *Store) damage(hash plumbing.Hash, cause error) error {
	s.damaged.Store(true)
	return fmt.Errorf("%w: object %s: %s", ErrDamaged, hash, cause.Error())
}

// Blob returns a file's content, which the caller may modify.
func (s *Store) Blob(hash plumbing.Hash) ([]byte, error) {
	encoded, err := s.object(hash)
	if err != nil {
		return nil, err
	}
	reader, err := encoded.Reader()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	content := make([]byte, encoded.Size())
	_, err = io.ReadFull(reader, content)
	return content, err
}

// Tree returns a folder's entries.
func (s *Store) Tree(hash plumbing.Hash) ([]object.TreeEntry, error) {
	encoded, err := s.object(hash)
	if err != nil {
		return nil, err
	}
	var tree object.Tree
	if err := tree.Decode(encoded); err != nil {
		return nil, fmt.Errorf("reading tree %s: %w", hash, err)
	}
	return tree.Entries, nil
}

// Tag returns an annotated tag's fields.
func (s *Store) Tag(hash plumbing.Hash) (*object.Tag, error) {
	encoded, err := s.object(hash)
	if err != nil {
		return nil, err
	}
	var tag object.Tag
	if err := tag.Decode(encoded); err != nil {
		return nil, fmt.Errorf("reading tag %s: %w", hash, err)
	}
	return &tag, nil
}

// Commit returns a commit's fields. Its methods that load other objects do not
// work.
func (s *Store) Commit(hash plumbing.Hash) (*object.Commit, error) {
	encoded, err := s.object(hash)
	if err != nil {
		return nil, err
	}
	if encoded.Type() != plumbing.CommitObject {
		return nil, fmt.Errorf("%s is a %s, not a commit", hash, encoded.Type())
	}
	var commit object.Commit
	if err := commit.Decode(encoded); err != nil {
		return nil, fmt.Errorf("reading commit %s: %w", hash, err)
	}
	return &commit, nil
}
