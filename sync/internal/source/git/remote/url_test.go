package remote

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAMistypedURLIsAnsweredWithTheFormThatWorks(t *testing.T) {
	for raw, want := range map[string]string{
		"ssh://git@git.invalid:team/repo":           "write ssh://git@git.invalid/team/repo",
		"ssh://git@git.invalid:3rd-team/repo.git":   "write ssh://git@git.invalid/3rd-team/repo.git",
		"git@git.invalid:team/repo.git":             "write ssh://git@git.invalid/team/repo.git",
		"git.invalid:team/repo":                     "write scheme://host/path, with a slash",
		"https://git.invalid:team/repo":             "write scheme://host/path, with a slash",
		"https://hunter2@git.invalid:team/repo":     "write scheme://host/path, with a slash",
		"ssh://me:hunter2@git.invalid:team/repo":    "write scheme://host/path, with a slash",
		"https://me:hunter2/more@git.invalid/a/b":   "percent-encoded",
		"https://me:hunter2%@git.invalid/team/repo": "percent-encoded",
	} {
		_, err := ParseURL(raw)
		if assert.ErrorIs(t, err, ErrInvalidURL, raw) {
			assert.ErrorContains(t, err, want, raw)
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
	_, err := ParseURL("ssh://git@git.invalid:2222/team/repo")
	assert.NoError(t, err)
}
