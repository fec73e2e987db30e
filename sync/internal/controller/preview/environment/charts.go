package environment

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// Charts says where an environment's charts may come from, besides its own commit. With the zero
// Charts, it can hold no release.
type Charts struct {
	Allowed bool
	// URLs are for the environment's own sources, which have only its own Secrets.
	URLs []string
	// Sources are those in other namespaces that a release may name, as Kind/namespace/name.
	Sources []string
	// Dependencies are the URLs that a chart in Git may name. They are fetched with the credentials
	// of the Preview's namespace.
	Dependencies []string
}

// A Repository is a HelmRepository or an OCIRepository, either beside the Preview or on its branch.
type Repository struct {
	snapshot.Source

	URL string
	// IsOnBranch is set if an app of the Preview's source applies it.
	IsOnBranch    bool
	HasCredential bool
	// HasCloudIdentity is set if that is its credential, which is never lent.
	HasCloudIdentity bool
	// IsSensitive is set if the URL may have a secret value in it.
	IsSensitive bool
}

// TrustedCharts decides from the URLs that a Preview lists, and from the repositories. The branch
// makes an address trusted, but only the list lends a credential.
func TrustedCharts(listedURLs []string, repositories []Repository) Charts {
	listed, onBranch, private, sources := sets.New[string](), sets.New[string](), sets.New[string](), sets.New[string]()
	for _, url := range listedURLs {
		listed.Insert(strings.TrimRight(url, "/"))
	}
	for _, r := range repositories {
		url := strings.TrimRight(r.URL, "/")
		// The URLs are shown in annotations, with spaces between them.
		canBeShown := !r.IsSensitive && !strings.ContainsAny(url, "@? \t\r\n")
		isPublic := canBeShown && !r.HasCredential
		if r.IsOnBranch && canBeShown {
			onBranch.Insert(url)
		}
		if !isPublic {
			private.Insert(url)
		}
		if listed.Has(url) && !r.HasCloudIdentity || r.IsOnBranch && isPublic {
			sources.Insert(r.Kind + "/" + r.NamespacedName.String())
		}
	}
	return Charts{
		Allowed: true, URLs: sets.List(listed.Union(onBranch)), Sources: sets.List(sources),
		Dependencies: sets.List(listed.Union(onBranch.Difference(private))),
	}
}

// allowances are in the words that the admission policy reads.
func (c Charts) allowances() []string {
	if !c.Allowed {
		return nil
	}
	words := []string{"charts"}
	for _, url := range c.URLs {
		words = append(words, "url="+url)
	}
	for _, source := range c.Sources {
		words = append(words, "source="+source)
	}
	return words
}
