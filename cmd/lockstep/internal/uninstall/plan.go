// Package uninstall takes Lockstep out of a cluster, and leaves all that it has deployed.
package uninstall

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	ssautils "github.com/fluxcd/pkg/ssa/utils"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/flux"
	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/install"
	"github.com/lockstep-gitops/lockstep/internal/crd"
)

// A Plan says how Lockstep would be removed from a namespace.
type Plan struct {
	namespace string
	// removed are the installations in the namespace, and others are those that stay.
	removed, others []install.Installation
	kinds           []kind
	// objects are the rest of what `install` has made, the Deployments last.
	objects []client.Object
	// fluxIsStopped is set if `adopt` has left Flux with a controller that does not run.
	fluxIsStopped bool
}

// MakePlan reads the cluster, and changes nothing. The definitions are Lockstep's CRDs,
// without those that another operator serves.
func MakePlan(ctx context.Context, c client.WithWatch, namespace string, definitions []*unstructured.Unstructured) (*Plan, error) {
	p := &Plan{namespace: namespace}
	if err := p.findInstallations(ctx, c); err != nil {
		return nil, err
	}
	if len(p.removed) == 0 && len(p.others) > 0 {
		return nil, fmt.Errorf("namespace %s has no Lockstep, but %s has; name it with --namespace", namespace, p.others[0].Namespace)
	}
	if err := p.findKinds(ctx, c, definitions); err != nil {
		return nil, err
	}
	return p, p.findObjects(ctx, c)
}

func (p *Plan) findInstallations(ctx context.Context, c client.Reader) error {
	all, _, err := install.Installations(ctx, c)
	if err != nil {
		return err
	}
	p.others = slices.DeleteFunc(all, func(i install.Installation) bool { return i.Namespace == p.namespace })
	// A shard's copy of the Deployment may have other labels.
	var neighbours appsv1.DeploymentList
	err = c.List(ctx, &neighbours, client.InNamespace(p.namespace))
	for i := range neighbours.Items {
		if installation, ok := install.InstallationOf(&neighbours.Items[i]); ok {
			p.removed = append(p.removed, installation)
		}
	}
	return err
}

func (p *Plan) findKinds(ctx context.Context, c client.WithWatch, definitions []*unstructured.Unstructured) error {
	fluxIsInstalled, err := flux.IsInstalled(ctx, c)
	if err != nil {
		return err
	}
	division, err := flux.Detector{Client: c, Namespaces: []string{metav1.NamespaceAll}, Shard: labels.Everything()}.Detect(ctx)
	if err != nil {
		return err
	}
	adopted, err := flux.Handover{Client: c, Namespace: p.namespace}.Adopted(ctx)
	if err != nil {
		return err
	}
	p.fluxIsStopped = len(adopted) > 0
	running := division.Running
	servedByFlux := map[string]bool{
		"source.toolkit.fluxcd.io":       running.Source,
		"source.extensions.fluxcd.io":    running.Watcher,
		"kustomize.toolkit.fluxcd.io":    running.Kustomize,
		"helm.toolkit.fluxcd.io":         running.Helm,
		"notification.toolkit.fluxcd.io": running.EventsURL != "",
	}
	for _, definition := range definitions {
		k, live := kindOf(definition), crd.Named(definition.GetName())
		switch err := c.Get(ctx, client.ObjectKeyFromObject(live), live); {
		case apierrors.IsNotFound(err):
			k.fate = missing
		case err != nil:
			return err
		case live.DeletionTimestamp != nil:
			k.fate = deleted
		case servedByFlux[k.Group]:
			continue
		case install.IsOfFlux(definition) && (fluxIsInstalled || cameWithFlux(live)):
			k.fate = leftToFlux
		case len(p.others) > 0:
			k.fate = leftToOthers
		default:
			k.fate = deleted
		}
		p.kinds = append(p.kinds, k)
	}
	return nil
}

// cameWithFlux allows for the CRDs of the first release, which lack Lockstep's label.
func cameWithFlux(definition client.Object) bool {
	return !install.IsOwn(definition) || flux.ControllerOfOptional(definition.GetName()) != "" && flux.IsForeign(definition)
}

func (p *Plan) findObjects(ctx context.Context, c client.Reader) error {
	manifests, err := install.Workload{Namespace: p.namespace}.Objects()
	if err != nil {
		return err
	}
	for _, obj := range manifests {
		if kind := obj.GetKind(); kind == "Namespace" || kind == "Deployment" || kind == "ClusterRole" && len(p.others) > 0 {
			continue
		}
		if err := c.Get(ctx, client.ObjectKeyFromObject(obj), obj); client.IgnoreNotFound(err) != nil {
			return err
		} else if err == nil && install.IsOwn(obj) {
			p.objects = append(p.objects, obj)
		}
	}
	for _, installation := range p.removed {
		p.objects = append(p.objects, installation.Deployment)
	}
	return nil
}

// losesController reports whether only a Lockstep that is removed would reconcile an object.
func (p *Plan) losesController(obj client.Object) bool {
	serves := func(i install.Installation) bool { return i.Scope.Contains(obj) }
	return len(p.others) == 0 || slices.ContainsFunc(p.removed, serves) && !slices.ContainsFunc(p.others, serves)
}

// Describe writes the plan for a person.
func (p *Plan) Describe(out io.Writer) {
	for _, obj := range p.objects {
		fmt.Fprintln(out, "Delete", nameOf(obj))
	}
	for _, line := range []struct {
		fate   fate
		format string
	}{
		{deleted, "Delete these CRDs and their objects, but nothing that those have made: %s\n"},
		{leftToOthers, "Keep these CRDs for the other Locksteps, and delete only the objects that none of them serves: %s\n"},
		{leftToFlux, "Keep these CRDs of Flux's and their objects, without finalizers: %s\n"},
	} {
		var names []string
		for _, k := range p.kinds {
			if k.fate == line.fate {
				names = append(names, k.Kind)
			}
		}
		if len(names) > 0 {
			fmt.Fprintf(out, line.format, strings.Join(names, ", "))
		}
	}
	fmt.Fprintf(out, "Keep every workload, volume and outside resource, and the namespace %s\n", p.namespace)
	if p.fluxIsStopped {
		fmt.Fprintln(out, "Take care: Flux stays stopped until `lockstep adopt --undo`")
	}
	for _, installation := range p.removed {
		if app := installation.Labels["kustomize.toolkit.fluxcd.io/name"]; app != "" {
			fmt.Fprintf(out, "Take care: Kustomization %s has %s in Git, and brings it back if Flux applies that\n", app, nameOf(installation.Deployment))
		}
	}
}

func nameOf(obj client.Object) string {
	if u, ok := obj.(*unstructured.Unstructured); ok {
		return ssautils.FmtUnstructured(u)
	}
	return "Deployment/" + client.ObjectKeyFromObject(obj).String()
}
