package install

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/pflag"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/flux"
)

// Name is that of the Deployment, its container and its account.
const Name = "lockstep"

// Labels are on what Lockstep installs, and on a shard's copy of the Deployment.
var Labels = client.MatchingLabels{"app.kubernetes.io/name": Name}

// IsOwn reports whether an object came from `lockstep install`, directly or through its export.
func IsOwn(obj client.Object) bool {
	return labels.Set(Labels).AsSelector().Matches(labels.Set(obj.GetLabels())) || hasManager(obj, fieldManager)
}

// A Scope is the objects that one Lockstep reconciles.
type Scope struct {
	// Namespace is empty for all.
	Namespace string
	Shard     labels.Selector
}

// Equal reports whether two scopes are written alike.
func (s Scope) Equal(other Scope) bool {
	return s.Namespace == other.Namespace && s.Shard.String() == other.Shard.String()
}

// Overlaps reports whether an object could be in both scopes.
func (s Scope) Overlaps(other Scope) bool {
	return (s.Namespace == "" || other.Namespace == "" || s.Namespace == other.Namespace) && !flux.Disjoint(s.Shard, other.Shard)
}

// Contains reports whether an object is in the scope.
func (s Scope) Contains(obj client.Object) bool {
	return (s.Namespace == "" || s.Namespace == obj.GetNamespace()) && s.Shard.Matches(labels.Set(obj.GetLabels()))
}

// An Installation is a Deployment that runs Lockstep.
type Installation struct {
	*appsv1.Deployment
	Image string
	// Args are those after "run".
	Args  []string
	Scope Scope
	// OwnNamespace is the Deployment's, unless --namespace names another.
	OwnNamespace string
}

// Installations returns those of a cluster, oldest first, and the version of their list.
func Installations(ctx context.Context, c client.Reader, options ...client.ListOption) (found []Installation, version string, err error) {
	var list appsv1.DeploymentList
	if err := c.List(ctx, &list, append(options, Labels)...); err != nil {
		return nil, "", fmt.Errorf("looking for Lockstep's Deployments: %w", err)
	}
	for i := range list.Items {
		if installation, ok := InstallationOf(&list.Items[i]); ok {
			found = append(found, installation)
		}
	}
	slices.SortFunc(found, func(a, b Installation) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return found, list.ResourceVersion, nil
}

// InstallationOf reads a Deployment. It reports false if that does not run Lockstep.
func InstallationOf(d *appsv1.Deployment) (Installation, bool) {
	containers := d.Spec.Template.Spec.Containers
	i := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == Name && len(c.Args) > 0 && c.Args[0] == "run" })
	if i < 0 {
		return Installation{}, false
	}
	installation := Installation{Deployment: d, Image: containers[i].Image, Args: containers[i].Args[1:]}

	// The Deployment may be of another release, with other flags.
	flags := pflag.NewFlagSet("run", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.StringVarP(&installation.OwnNamespace, "namespace", "n", d.Namespace, "")
	allNamespaces, selector := flags.Bool("watch-all-namespaces", true, ""), flags.String("watch-label-selector", "", "")
	_ = flags.Parse(installation.Args) // Arguments that Lockstep would refuse leave the widest scope.
	installation.Scope.Shard = labels.Everything()
	if shard, err := labels.Parse(*selector); err == nil {
		installation.Scope.Shard = shard
	}
	if !*allNamespaces {
		installation.Scope.Namespace = installation.OwnNamespace
	}
	return installation, true
}
