package gate

import (
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
)

func TestAGateWithholdsUntilItHasAdmittedACommitOfWhatItsSourceFollows(t *testing.T) {
	const https = "https://git.example.com/team/shop"
	old, next := strings.Repeat("a", 40), strings.Repeat("b", 40)
	source := func(url string, ref sourcev1.GitRepositoryRef) *sourcev1.GitRepository {
		return &sourcev1.GitRepository{
			Spec:   sourcev1.GitRepositorySpec{URL: url, Reference: &ref},
			Status: sourcev1.GitRepositoryStatus{Artifact: &meta.Artifact{Revision: "main@sha1:" + old}},
		}
	}
	main, release := source(https, sourcev1.GitRepositoryRef{Branch: "main"}), source(https, sourcev1.GitRepositoryRef{Branch: "release"})
	for name, c := range map[string]struct {
		source             *sourcev1.GitRepository
		followed, admitted string
		want               bool
	}{
		"nothing has changed":              {main, Followed(main), old, false},
		"the branch has another spelling":  {source(https, sourcev1.GitRepositoryRef{Name: "refs/heads/main"}), Followed(main), old, false},
		"the protocol has changed":         {source("ssh://git@git.example.com/team/shop", *main.Spec.Reference), Followed(main), old, false},
		"the repository has changed":       {source(https+"-new", *main.Spec.Reference), Followed(main), old, true},
		"the branch has changed":           {release, Followed(main), old, true},
		"it now names a tag":               {source(https, sourcev1.GitRepositoryRef{Tag: "v1"}), Followed(main), old, true},
		"the source has yet to fetch":      {release, Followed(release), next, true},
		"the new branch is at that commit": {release, Followed(release), old, false},
		"the Gate is new":                  {main, FollowedAtFirst(main), old, false},
		"it has come with the new branch":  {release, FollowedAtFirst(release), old, true},
		"it has no say":                    {release, "", old, false},
	} {
		g := &v1alpha1.Gate{}
		g.Status.ObservedGeneration, g.Status.Followed, g.Status.Admitted.Commit = 1, c.followed, c.admitted
		assert.Equal(t, c.want, Withholds(g, c.source), name)
	}
}
