package plan

import (
	"cmp"
	"context"
	"path"
	"regexp"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/helm"
	"github.com/lockstep-gitops/lockstep/sync/internal/helm/render"
)

// capabilities are what templates are told of a cluster.
type capabilities struct {
	version common.KubeVersion
	served  []string
	// areGuessed is set if no cluster was asked.
	areGuessed bool
}

// capabilitiesOf gives both sides of a pair the same, so that those alone change nothing.
func (p *releasePair) capabilitiesOf(ctx context.Context) capabilities {
	isAsked := !p.isOffline() && !p.last().Remote
	if known, isKnown := p.capabilities[isAsked]; isKnown {
		return known
	}
	c := capabilities{areGuessed: true}
	if isAsked {
		own, err := p.Cluster.As("")
		if err == nil {
			c.version, c.served, err = helm.Capabilities(ctx, own)
		}
		c.areGuessed = err != nil
	}
	served := sets.New(c.served...)
	serve := func(gvk schema.GroupVersionKind) {
		served.Insert(gvk.GroupVersion().String(), path.Join(gvk.GroupVersion().String(), gvk.Kind))
	}
	if c.areGuessed {
		c.version = common.DefaultCapabilities.KubeVersion
		for gvk := range scheme.Scheme.AllKnownTypes() {
			if gvk.Version != "__internal" && !strings.Contains(gvk.Version, "alpha") && !strings.Contains(gvk.Version, "beta") {
				serve(gvk)
			}
		}
		serve(schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"})
		serve(schema.GroupVersionKind{Group: "apiregistration.k8s.io", Version: "v1", Kind: "APIService"})
	}
	for _, n := range append(p.was.sorted(), p.is.sorted()...) {
		for _, obj := range cmp.Or(n.result, &kustomize.Result{}).Objects {
			// A cluster serves what its repository uses.
			if c.areGuessed {
				serve(obj.GroupVersionKind())
			}
			for _, gvk := range definedBy(obj.Unstructured) {
				serve(gvk)
			}
		}
	}
	c.served = sets.List(served)
	p.capabilities[isAsked] = c
	return c
}

// definedBy is empty for an object that is no CRD.
func definedBy(obj *unstructured.Unstructured) (kinds []schema.GroupVersionKind) {
	if obj.GetKind() != "CustomResourceDefinition" {
		return nil
	}
	versions, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "spec", "versions")
	all, _ := versions.([]any)
	for _, version := range all {
		fields, _ := version.(map[string]any)
		if name, _ := fields["name"].(string); name != "" {
			kinds = append(kinds, apply.DefinedKind(obj).WithVersion(name))
		}
	}
	return kinds
}

// withAskedAPIs adds to guessed capabilities all that the pair's charts test for.
func (p *releasePair) withAskedAPIs() capabilities {
	c := p.serves
	if c.areGuessed {
		served := sets.New(c.served...)
		for n := range p.inputs {
			served.Insert(n.release.chart.askedAPIs()...)
		}
		c.served = sets.List(served)
	}
	return c
}

// noteGatedTemplates says if an upgrade would add or drop more objects in a cluster that serves
// what was not guessed. Many charts make a ServiceMonitor only there.
func (p *releasePair) noteGatedTemplates(ctx context.Context, guessed *attempt) {
	last, other := p.last().release, &attempt{capabilities: p.withAskedAPIs(), isUpgrade: guessed.isUpgrade}
	if last.action != Upgrade || len(guessed.results) < 2 || len(other.capabilities.served) == len(p.serves.served) {
		return
	}
	if p.try(ctx, other); len(other.errs) > 0 {
		return
	}
	switched := func(a *attempt) sets.Set[string] {
		return templatesOf(a.results[p.before]).SymmetricDifference(templatesOf(a.results[p.after]))
	}
	if gated := sets.List(switched(other).Difference(switched(guessed))); len(gated) > 0 {
		last.unknown = "only the cluster can say whether it serves the APIs for " + strings.Join(gated, ", ")
	}
}

// templatesOf returns those that yield an object.
func templatesOf(result *render.Result) sets.Set[string] {
	paths := sets.New[string]()
	for _, document := range result.Documents {
		paths.Insert(document.Path)
	}
	return paths
}

var apiQuestion = regexp.MustCompile(`APIVersions\.Has\s+"([^"]+)"`)

// askedAPIs are those that a chart's templates test for.
func (c *Chart) askedAPIs() (versions []string) {
	for _, file := range c.Files {
		for _, match := range apiQuestion.FindAllSubmatch(file.Data, -1) {
			versions = append(versions, string(match[1]))
		}
	}
	return versions
}
