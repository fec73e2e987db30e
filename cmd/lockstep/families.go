package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	ssautils "github.com/fluxcd/pkg/ssa/utils"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/install"
	"github.com/lockstep-gitops/lockstep/reconcilers"
)

// A family is the embedded kinds that one other operator might serve instead.
type family struct {
	// name is its flag, and groups is how those of its kinds end.
	name, groups string
	off          func(*reconcilers.Options) *bool
}

var families = []family{
	{"hazelcast", "hazelcast.com", func(o *reconcilers.Options) *bool { return &o.NoHazelcast }},
	{"akka", "app.lightbend.com", func(o *reconcilers.Options) *bool { return &o.NoAkka }},
	{"instaclustr", "instaclustr.com", func(o *reconcilers.Options) *bool { return &o.NoInstaclustr }},
}

func (f family) defines(obj *unstructured.Unstructured) bool {
	return ssautils.IsCRD(obj) && strings.HasSuffix(obj.GetName(), "."+f.groups)
}

// familyFlags say, by name, which families are wanted.
type familyFlags map[string]*bool

func (f *familyFlags) bind(flags *pflag.FlagSet) {
	*f = familyFlags{}
	for _, family := range families {
		(*f)[family.name] = flags.Bool(family.name, true, "serve the kinds of "+family.groups+", unless another operator does")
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

// leaveOut drops the CRDs of the families that are turned off. With a client, it also drops
// those of which the cluster has another operator's, and tells of that.
func (f familyFlags) leaveOut(ctx context.Context, c client.Reader, objects []*unstructured.Unstructured, tell func(string)) ([]*unstructured.Unstructured, error) {
	for _, family := range families {
		wanted := ptr.Deref(f[family.name], true)
		if wanted && c != nil {
			own := slices.DeleteFunc(slices.Clone(objects), func(obj *unstructured.Unstructured) bool { return !family.defines(obj) })
			foreign, err := install.Foreign(ctx, c, own)
			if err != nil {
				return nil, err
			}
			if wanted = foreign == ""; !wanted {
				tell(fmt.Sprintf("The kinds of %s are left alone, as the CRD %s is another operator's. `lockstep install --force-conflicts` takes them over.", family.groups, foreign))
			}
		}
		if !wanted {
			objects = slices.DeleteFunc(objects, family.defines)
		}
	}
	return objects, nil
}
