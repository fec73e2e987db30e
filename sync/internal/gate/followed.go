package gate

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/opencontainers/go-digest"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/gitrepo"
)

// Followed is for the status field of that name. It is a digest, since a URL may have a secret value.
func Followed(source *sourcev1.GitRepository) string {
	ref := gitrepo.Ref(source)
	return followedOf(source, cmp.Or(ref.FollowedBranch(), fmt.Sprint(ref)))
}

// FollowedAtFirst is for a new Gate, whose source may have its artifact from another branch than its spec now names.
func FollowedAtFirst(source *sourcev1.GitRepository) string {
	if source.Status.Artifact == nil || gitrepo.Ref(source).FollowedBranch() == "" {
		return Followed(source)
	}
	revision, _ := git.ParseRevision(source.Status.Artifact.Revision) // Any other revision is of no branch.
	return followedOf(source, strings.TrimPrefix(revision.Label, "refs/heads/"))
}

func followedOf(source *sourcev1.GitRepository, ref string) string {
	const digits = 12
	return digest.FromString(gitrepo.Repository(source) + " " + ref).Encoded()[:digits]
}

// Withholds reports whether a source has yet to get a commit of the repository and ref that it follows, because of its Gate.
func Withholds(g *v1alpha1.Gate, source *sourcev1.GitRepository) bool {
	switch status, stored := g.Status, source.Status.Artifact; {
	case status.ObservedGeneration <= 0:
		return true
	case status.Followed == "":
		return false // It has no say in the source.
	case stored == nil:
		return kube.Current(source, meta.ReadyCondition).Reason == v1alpha1.AwaitingGateReason
	default:
		return status.Followed != Followed(source) || !strings.HasSuffix(stored.Revision, status.Admitted.Commit)
	}
}
