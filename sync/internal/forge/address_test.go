package forge

import (
	"path"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSplitAddress(t *testing.T) {
	for address, want := range map[string]string{
		"https://git.example.com/team/fleet":               "https://git.example.com",
		"https://git.example.com/team/fleet.git/":          "https://git.example.com",
		"http://me:token@git.example.com:3000/team/fleet":  "http://git.example.com:3000",
		"https://example.com/tools/gitea/team/fleet":       "https://example.com/tools/gitea",
		"ssh://git@git.example.com:2222/team/fleet.git":    "https://git.example.com",
		"git@git.example.com:team/fleet.git":               "https://git.example.com",
		"https://git.example.com/team/fleet?tab=readme#up": "https://git.example.com",
	} {
		base, owner, name, err := splitAddress(address)
		require.NoError(t, err, address)
		assert.Equal(t, []string{want, "team", "fleet"}, []string{base, owner, name}, address)
	}
}

func TestMalformedAddressIsNotEchoed(t *testing.T) {
	for _, address := range []string{"git@s3cret:fleet", "https://s3cret/fleet", "ftp://s3cret/team/fleet", "https://s3cret/team//fleet", "https://%s3cret"} {
		_, _, _, err := splitAddress(address)
		require.ErrorContains(t, err, "the repository's URL", address)
		assert.NotContains(t, err.Error(), "s3cret")
	}
}

func TestHostedForgesHaveTheirAPIElsewhere(t *testing.T) {
	for base, want := range map[string]string{
		"https://github.com":       "https://api.github.com/",
		"https://www.github.com":   "https://api.github.com/",
		"https://acme.ghe.com":     "https://api.acme.ghe.com/",
		"https://git.example.com":  "https://git.example.com/api/v3/",
		"https://notgithub.com:81": "https://notgithub.com:81/api/v3/",
	} {
		assert.Equal(t, want, githubRoot(base))
	}
	cloud, err := NewBitbucketCloud(configFor("https://me@bitbucket.org/acme/shop.git"))
	require.NoError(t, err)
	assert.Equal(t, "https://api.bitbucket.org/2.0/repositories/acme/shop", cloud.(*bitbucketCloud).api)
	assert.Equal(t, "https://bitbucket.org/acme/shop", cloud.Fit(Status{}).URL)
}

func TestEachForgeShowsTheFormOfItsAddress(t *testing.T) {
	for form, open := range map[string]func(Config) (Repository, error){
		"/workspace/name": NewBitbucketCloud, "/scm/": NewBitbucketServer, "/_git/": NewAzureDevOps,
	} {
		_, err := open(configFor("https://s3cret.example.com/projects/acme/repos/shop"))
		require.ErrorContains(t, err, form)
		assert.NotContains(t, err.Error(), "s3cret")
	}
}

func TestAzureIsAlwaysToldTheProject(t *testing.T) {
	const id = "5febef5a-833d-4e14-b9c0-14cb638f91e6"
	for address, want := range map[string]string{
		"dev.azure.com/acme/retail/_git/shop":               "dev.azure.com/acme/retail",
		"dev.azure.com/acme/_git/shop":                      "dev.azure.com/acme/shop",
		"dev.azure.com/acme/_git/" + id:                     "dev.azure.com/acme",
		"acme.visualstudio.com/retail/_git/shop":            "acme.visualstudio.com/retail",
		"acme.visualstudio.com/_git/shop":                   "acme.visualstudio.com/shop",
		"acme.visualstudio.com/DefaultCollection/_git/shop": "acme.visualstudio.com/DefaultCollection/shop",
		"example.com/tfs/Main/retail/_git/shop":             "example.com/tfs/Main/retail",
		"example.com/tfs/Main/_git/shop":                    "example.com/tfs/Main/shop",
	} {
		repository, err := NewAzureDevOps(configFor("https://" + address))
		require.NoError(t, err)
		assert.Equal(t, "https://"+want+"/_apis/git/repositories/"+path.Base(address), repository.(*azureRepository).api)
	}
}
