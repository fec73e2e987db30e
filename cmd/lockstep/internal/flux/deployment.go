// Package flux finds Flux's controllers in a cluster, takes their work over, and
// hands it back.
package flux

import (
	"context"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Namespace is where Flux is installed, as a rule.
const Namespace = "flux-system"

// The controllers whose work Lockstep can do.
const (
	Source       = "source-controller"
	Kustomize    = "kustomize-controller"
	Helm         = "helm-controller"
	Watcher      = "source-watcher"
	Notification = "notification-controller"
)

// Controllers are stopped before those that they depend on, and started after them. The first
// would also bring the others back.
var takeOverOrder = []string{Kustomize, Helm, Watcher, Source, Notification}

var partOfFlux = client.MatchingLabels{"app.kubernetes.io/part-of": "flux"}

// IsInstalled reports whether the cluster has any of Flux's controllers, running or not.
func IsInstalled(ctx context.Context, c client.Reader) (bool, error) {
	var list appsv1.DeploymentList
	err := c.List(ctx, &list, partOfFlux)
	return slices.ContainsFunc(list.Items, func(d appsv1.Deployment) bool { return controllerOf(&d).Name != "lockstep" }), err
}

// component names the controller that a Deployment runs. A shard has a name of its own.
func component(d *appsv1.Deployment) string {
	for _, name := range takeOverOrder {
		if strings.HasPrefix(d.Name, name) || d.Labels["app.kubernetes.io/component"] == name {
			return name
		}
	}
	return d.Name
}

// isAdopted reports whether a take-over has stopped a controller.
func isAdopted(d *appsv1.Deployment) bool { return d.Annotations[beforeAdoptionKey] != "" }

// A flag is one of a controller's arguments. Its value is "true" if it has none.
type flag struct{ name, value string }

func (f flag) String() string { return "--" + f.name + "=" + f.value }

// controllerOf returns the container that is no sidecar.
func controllerOf(d *appsv1.Deployment) corev1.Container {
	containers := d.Spec.Template.Spec.Containers
	return containers[max(0, slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == "manager" }))]
}

func flagsOf(d *appsv1.Deployment) []flag {
	container := controllerOf(d)
	return parseFlags(slices.Concat(container.Command, container.Args))
}

func parseFlags(args []string) (flags []flag) {
	for _, arg := range args {
		name, value, hasValue := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		switch {
		case strings.HasPrefix(arg, "-") && hasValue:
			flags = append(flags, flag{name, value})
		case strings.HasPrefix(arg, "-"):
			flags = append(flags, flag{name, "true"})
		case len(flags) > 0:
			flags[len(flags)-1].value = arg
		}
	}
	return flags
}

func valueOf(d *appsv1.Deployment, name string) string { return lastValue(flagsOf(d), name) }

// lastValue returns the value of a flag that counts.
func lastValue(flags []flag, name string) (value string) {
	for _, f := range flags {
		if f.name == name {
			value = f.value
		}
	}
	return value
}
