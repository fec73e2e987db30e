package plan

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/utils/ptr"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/remote"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/gitrepo"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/oci"
)

// An identity is what is known of the repository itself.
type identity struct {
	urls []string
	// ref is the one that the cluster's first source follows, or nil if that is unknown.
	ref *remote.Ref
}

// identity takes the first source's manifest, which may be zero.
func (l *locator) identity(first kustomize.Object) identity {
	own, git := identity{urls: slices.Clone(l.Remotes)}, sourcev1.GitRepository{}
	if !l.first.Source.IsGit() {
		return own
	}
	if !decode(first, &git) {
		git.Spec = sourcev1.GitRepositorySpec{URL: l.first.sync.URL, Reference: &sourcev1.GitRepositoryRef{Name: l.first.sync.Ref}}
	}
	if git.Spec.URL != "" {
		own.urls, own.ref = append(own.urls, git.Spec.URL), new(followedRef(&git))
	}
	return own
}

// followedRef spells a branch in one way.
func followedRef(r *sourcev1.GitRepository) remote.Ref {
	if branch := gitrepo.Ref(r).FollowedBranch(); branch != "" {
		return remote.Ref{Branch: branch}
	}
	return gitrepo.Ref(r)
}

func (own identity) has(url string) bool {
	return slices.ContainsFunc(own.urls, func(known string) bool { return isSameRepository(known, url) })
}

// excludes is true of a URL that is known to be another repository's.
func (own identity) excludes(url string) bool {
	return len(own.urls) > 0 && repositoryAt(url) != "" && !isStandIn(url) && !own.has(url)
}

func (own identity) locationOf(r *sourcev1.GitRepository) location {
	ref := followedRef(r)
	p := location{content: fmt.Sprint(r.Spec.URL, ref), layout: sameLayout}
	switch isPinned := ref.Commit != "" || ref.Tag != ""; {
	case len(r.Spec.Include) > 0:
		p.layout, p.why = rearranged, "includes other sources"
	case own.excludes(r.Spec.URL):
		p.layout, p.why = unrelated, "is another repository"
	case !own.has(r.Spec.URL):
		p.why = "may be another repository"
	case !isPinned && (own.ref != nil && ref == *own.ref || ref.Branch == "main" || ref.Branch == "master"):
		p.root = "."
	case isPinned, own.ref != nil:
		p.layout, p.why = unrelated, "is this repository at another ref"
	default:
		p.why = "may be this repository at another ref"
	}
	return p
}

// scpLike is how Git, and not Flux, lets a URL for SSH be written.
var scpLike = regexp.MustCompile(`^([^/:]+):([^/].*)$`)

// repositoryAt is equal for the URLs of one repository, and empty for what is no URL.
func repositoryAt(url string) string {
	address, err := remote.ParseURL(scpLike.ReplaceAllString(url, "ssh://$1/$2"))
	if err != nil {
		return ""
	}
	return address.Repository()
}

func isSameRepository(a, b string) bool {
	return repositoryAt(a) != "" && repositoryAt(a) == repositoryAt(b)
}

// endsInCommit finds a tag that a pipeline has made of a commit's hash.
var endsInCommit = regexp.MustCompile(`(^|[-._])[0-9a-f]{7,40}$`)

// isPinned is true of a source that no new upload changes.
func isPinned(ref sourcev1.OCIRepositoryRef) bool {
	_, isVersion := oci.ParseVersion(ref.Tag)
	return ref.Digest != "" || ref.SemVer == "" && (isVersion || endsInCommit.MatchString(ref.Tag))
}

// locationOfArtifact takes an artifact for a folder of the repository if it follows new uploads, and
// has that folder's files. The registry has only what came before the change.
func (l *locator) locationOfArtifact(ctx context.Context, own identity, r *sourcev1.OCIRepository) location {
	ref := ptr.Deref(r.Spec.Reference, sourcev1.OCIRepositoryRef{})
	p := location{content: fmt.Sprint(r.Spec.URL, ref, r.GetLayerMediaType(), ptr.Deref(r.Spec.Ignore, "")), layout: uploaded}
	if isPinned(ref) {
		p.layout = unrelated
	}
	if l.Downloads == nil {
		return p
	}
	if isStandIn(p.content) {
		p.why = "has a value that is withheld"
		return p
	}
	pulled, err := l.Downloads.Artifact(ctx, r)
	if err != nil {
		p.why = "cannot be fetched: " + err.Error()
		return p
	}
	p.files = pulled.Files
	if origin := l.Downloads.Origin(ctx, r); own.excludes(origin) {
		p.layout = unrelated
	} else if p.layout == uploaded {
		p.root = l.folderLike(pulled, own.has(origin))
	}
	return p
}
