package environment

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

func TestTheBranchMakesAnAddressTrustedAndOnlyTheListLendsACredential(t *testing.T) {
	const url, address, source = "https://charts.example.com", " url=https://charts.example.com", " source=HelmRepository/ns/charts"
	for name, c := range map[string]struct {
		listed       []string
		repositories []Repository
		allowances   string
		isDependency bool
	}{
		"listed":                        {[]string{url + "/"}, nil, address, true},
		"on the branch":                 {nil, []Repository{{URL: url + "/", IsOnBranch: true}}, address + source, true},
		"only beside the Preview":       {nil, []Repository{{URL: url}}, "", false},
		"with a credential":             {nil, []Repository{{URL: url, IsOnBranch: true, HasCredential: true}}, address, false},
		"another has a credential":      {nil, []Repository{{URL: url, IsOnBranch: true}, {URL: url, HasCredential: true}}, address + source, false},
		"listed, with a credential":     {[]string{url}, []Repository{{URL: url, HasCredential: true}}, address + source, true},
		"listed, with a cloud identity": {[]string{url}, []Repository{{URL: url, HasCredential: true, HasCloudIdentity: true}}, address, true},
		"with a secret value":           {nil, []Repository{{URL: url, IsOnBranch: true, IsSensitive: true}}, "", false},
		"with a password":               {nil, []Repository{{URL: "https://a:b@example.com", IsOnBranch: true}}, "", false},
		"with another allowance's word": {nil, []Repository{{URL: url + " service=NodePort", IsOnBranch: true}}, "", false},
	} {
		for i := range c.repositories {
			c.repositories[i].Source = snapshot.Source{Kind: "HelmRepository", NamespacedName: types.NamespacedName{Namespace: "ns", Name: "charts"}}
		}
		charts := TrustedCharts(c.listed, c.repositories)
		assert.Equal(t, "charts"+c.allowances, strings.Join(charts.allowances(), " "), name)
		assert.Equal(t, c.isDependency, len(charts.Dependencies) > 0, name)
	}
}
