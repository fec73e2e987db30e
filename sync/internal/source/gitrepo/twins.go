package gitrepo

import (
	"fmt"
	"strings"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/remote"
)

// Repository is equal for sources of one repository, over whichever protocol. It is empty if
// that cannot be told.
func Repository(source *sourcev1.GitRepository) string {
	address, err := remote.ParseURL(source.Spec.URL)
	if err != nil {
		return ""
	}
	return address.Repository()
}

// Follows is equal for sources that get the same commits. It is empty if that cannot be told.
func Follows(source *sourcev1.GitRepository) string {
	repository, ref := Repository(source), Ref(source)
	if repository == "" {
		return ""
	}
	if branch, isBranch := strings.CutPrefix(ref.Name, "refs/heads/"); isBranch {
		ref = remote.Ref{Branch: branch}
	}
	return fmt.Sprint(repository, ref)
}

// AreTwins reports whether two different sources get the same commits.
func AreTwins(a, b *sourcev1.GitRepository) bool {
	return a.UID != b.UID && Follows(a) != "" && Follows(a) == Follows(b)
}
