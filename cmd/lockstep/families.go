package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/pflag"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/flux"
	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/install"
	"github.com/lockstep-gitops/lockstep/internal/crd"
	"github.com/lockstep-gitops/lockstep/reconcilers"
)

// A family is the embedded kinds that one other operator might serve instead.
type family struct {
	install.Family

	off func(*reconcilers.Options) *bool
}

var families = []family{
	{install.Family{Name: "hazelcast", Domain: "hazelcast.com", Anchor: "hazelcasts.hazelcast.com"}, func(o *reconcilers.Options) *bool { return &o.NoHazelcast }},
	{install.Family{Name: "akka", Domain: "app.lightbend.com"}, func(o *reconcilers.Options) *bool { return &o.NoAkka }},
	{install.Family{Name: "instaclustr", Domain: "instaclustr.com"}, func(o *reconcilers.Options) *bool { return &o.NoInstaclustr }},
}

// familyFlags say, by name, which families are wanted.
type familyFlags map[string]*bool

func (f *familyFlags) bind(flags *pflag.FlagSet) {
	*f = familyFlags{}
	for _, family := range families {
		(*f)[family.Name] = flags.Bool(family.Name, true, "serve the kinds of "+family.Domain+", unless another operator does")
	}
}

// overriddenBy returns the families that a workload's run flags choose, or f if there is no
// workload.
func (f familyFlags) overriddenBy(workload *install.Workload) familyFlags {
	if workload == nil {
		return f
	}
	var run runFlags
	flags := pflag.NewFlagSet("run", pflag.ContinueOnError)
	run.bind(flags)
	_ = flags.Parse(workload.RunFlags) // They have been checked, or a Deployment has run with them.
	return run.families
}

func (f familyFlags) wants(family family) bool { return ptr.Deref(f[family.Name], true) }

// withoutUnwanted drops the CRDs of the families that are turned off.
func (f familyFlags) withoutUnwanted(objects []*unstructured.Unstructured) []*unstructured.Unstructured {
	for _, family := range families {
		if !f.wants(family) {
			objects = slices.DeleteFunc(objects, family.Defines)
		}
	}
	return objects
}

// A selection is Lockstep's objects without the CRDs of the families that it is not to serve.
type selection struct {
	objects []*unstructured.Unstructured
	// leftovers name those of the CRDs that the cluster still has in another operator's form.
	leftovers []string
	// news is for the user.
	news []string
}

// choose decides which families Lockstep serves in a namespace, or in all. Every take-over
// passes through it. Force takes a family from its operator.
func (f familyFlags) choose(ctx context.Context, c client.Reader, namespace string, objects []*unstructured.Unstructured, force bool) (selection, error) {
	surveyor := newSurveyor(c, namespace, objects)
	chosen := selection{objects: f.withoutUnwanted(slices.Clone(objects))}
	var refusals []error
	for _, family := range families {
		if !f.wants(family) {
			continue
		}
		survey, err := surveyor.Survey(ctx, family.Family)
		if err != nil {
			return selection{}, err
		}
		serve, news, refusal := survey.Decide(force)
		if refusals = append(refusals, refusal); news != "" {
			chosen.news = append(chosen.news, news)
		}
		if serve {
			chosen.leftovers = append(chosen.leftovers, survey.Foreign...)
		} else {
			chosen.objects = slices.DeleteFunc(chosen.objects, family.Defines)
		}
	}
	return chosen, errors.Join(refusals...)
}

func newSurveyor(c client.Reader, namespace string, objects []*unstructured.Unstructured) *install.Surveyor {
	return &install.Surveyor{Reader: c, Namespace: namespace, Objects: objects, FieldOwner: reconcilers.FieldOwner}
}

// checkInstalled fails, with the remedy, unless the cluster has each chosen CRD that Lockstep cannot
// run without, in Lockstep's form.
func (s selection) checkInstalled(mapper apimeta.RESTMapper) error {
	if len(s.leftovers) > 0 {
		return fmt.Errorf("%s left over from another operator: run `lockstep install --crds-only` first", strings.Join(s.leftovers, ", "))
	}
	return install.CheckServed(mapper, slices.DeleteFunc(slices.Clone(s.objects), func(definition *unstructured.Unstructured) bool {
		return flux.ControllerOfOptional(definition.GetName()) != ""
	}))
}

// kindCheck refuses the unserved kinds of the families that Lockstep has. It asks the cluster each
// time that it meets such a kind, since a commit may have installed the family's operator.
func (f familyFlags) kindCheck(c client.Reader, namespace string) crd.KindCheck {
	return func(ctx context.Context, kind schema.GroupKind) error {
		i := slices.IndexFunc(families, func(family family) bool { return family.HasGroup(kind.Group) && f.wants(family) })
		if i < 0 {
			return nil
		}
		family := families[i]
		kinds, err := embeddedKinds()
		if err != nil || slices.Contains(kinds, kind) {
			return err
		}
		definitions, err := install.Outlines(reconcilers.CRDs())
		if err != nil {
			return err
		}
		survey, err := newSurveyor(c, namespace, definitions).Survey(ctx, family.Family)
		if serve, _, _ := survey.Decide(false); err != nil || !serve || len(survey.Own) == 0 {
			return err
		}
		served := slices.DeleteFunc(slices.Clone(kinds), func(kind schema.GroupKind) bool { return !family.HasGroup(kind.Group) })
		return &crd.UnservedError{Kind: kind, Family: family.Name, Served: served}
	}
}

// embeddedKinds returns the kinds that the embedded reconcilers define.
var embeddedKinds = sync.OnceValues(func() (kinds []schema.GroupKind, _ error) {
	definitions, err := install.Outlines(reconcilers.CRDs())
	for _, definition := range definitions {
		kinds = append(kinds, install.KindOf(definition).GroupKind())
	}
	return kinds, err
})

// withoutForeign drops the CRDs that the cluster has in another operator's form, and the rest of a
// family that is that operator's.
func withoutForeign(ctx context.Context, c client.Reader, objects []*unstructured.Unstructured) ([]*unstructured.Unstructured, error) {
	for _, family := range families {
		live, err := family.ReadCRDs(ctx, c, objects)
		if err != nil {
			return nil, err
		}
		objects = slices.DeleteFunc(objects, func(obj *unstructured.Unstructured) bool {
			return family.Defines(obj) && (live.IsForeign || slices.Contains(live.Foreign, obj.GetName()))
		})
	}
	return objects, nil
}
