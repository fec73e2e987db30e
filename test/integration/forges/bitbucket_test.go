package forges_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/lockstep-gitops/lockstep/test/internal/forges"
)

func TestBitbucketCloudRefusesToReplaceAnotherTokensStatus(t *testing.T) {
	onFakes(t, []forges.Kind{forges.BitbucketCloud}, func(t *testing.T, f *forges.Forge, c, _ connection) {
		c.do(t, "Post", args{Commit: greenCommit.Commit, Status: yellow})
		f.SetUp(forges.Setup{User: "next-token"})
		a := c.try(t, "Post", greenCommit)
		assert.True(t, a.Refused)
		assert.Contains(t, a.Error, "needs read access to the repository, or admin access to replace a status that another token has posted")
	})
}

func TestBitbucketServerIsReadByKeyIfTheTokenMayNotList(t *testing.T) {
	onFakes(t, []forges.Kind{forges.BitbucketServer}, func(t *testing.T, f *forges.Forge, c, _ connection) {
		f.SetUp(forges.Setup{RepositoryToken: true})
		c.do(t, "PostUnlessShown", greenCommit)
		c.do(t, "PostUnlessShown", greenCommit)
		assert.Len(t, f.History(greenCommit.Commit), 1)
	})
}

func TestBitbucketServerNamesTheRightsInA401(t *testing.T) {
	onFakes(t, []forges.Kind{forges.BitbucketServer}, func(t *testing.T, f *forges.Forge, c, _ connection) {
		f.SetUp(forges.Setup{ReadOnly: true})
		assert.Contains(t, c.try(t, "Post", greenCommit).Error, "401 Unauthorized (the token is not valid, or needs write access")
	})
}
