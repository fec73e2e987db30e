package forge

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLinksLeadToEachForgesPages(t *testing.T) {
	for provider, want := range map[[2]string]string{
		{"github", "https://user:token@github.com/a/b.git?x=1"}:   "https://github.com/a/b/blob/c0/x/y%20%23.yaml#L3",
		{"gitlab", "https://gitlab.com/a/b/c/"}:                   "https://gitlab.com/a/b/c/-/blob/c0/x/y%20%23.yaml#L3",
		{"forgejo", "http://forge:3000/a/b"}:                      "http://forge:3000/a/b/src/commit/c0/x/y%20%23.yaml#L3",
		{"bitbucket", "https://bitbucket.org/a/b"}:                "https://bitbucket.org/a/b/src/c0/x/y%20%23.yaml#lines-3",
		{"bitbucketserver", "https://host/bb/scm/a/b.git"}:        "https://host/bb/projects/a/repos/b/browse/x/y%20%23.yaml?at=c0#3",
		{"azuredevops", "https://dev.azure.com/a/project/_git/b"}: "https://dev.azure.com/a/project/_git/b?version=GCc0&path=/x/y%20%23.yaml&line=3",
		{"github", "git@github.com:a/b.git"}:                      "",
		{"github", "javascript:alert(1)"}:                         "",
		{"slack", "https://hooks.example.com/secret"}:             "",
	} {
		assert.Equal(t, want, LinksOf(provider[0], provider[1]).File("c0", "x/y #.yaml", 3))
	}
}
