// Package flux finds Flux's controllers in a cluster, takes their work over, and
// hands it back.
package flux

import (
	"context"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Namespace is where Flux is installed, as a rule.
const Namespace = "flux-system"

// The controllers whose work Lockstep can do.
const (
	Source       = "source-controller"
	Kustomize    = "kustomize-controller"
	Notification = "notification-controller"
)

var partOfFlux = client.MatchingLabels{"app.kubernetes.io/part-of": "flux"}

// component names the controller that a Deployment runs. A shard has a name of its own.
func component(d *appsv1.Deployment) string {
	for _, name := range []string{Source, Kustomize, Notification} {
		if strings.HasPrefix(d.Name, name) || d.Labels["app.kubernetes.io/component"] == name {
			return name
		}
	}
	return d.Name
}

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

// valueOf returns a flag's last value, which is the one that counts.
func valueOf(d *appsv1.Deployment, name string) (value string) {
	for _, f := range flagsOf(d) {
		if f.name == name {
			value = f.value
		}
	}
	return value
}

func hasReplicas(d *appsv1.Deployment) bool { return ptr.Deref(d.Spec.Replicas, 1) > 0 }

// hasPods also counts those that are terminating, which a Deployment's status does not.
func hasPods(ctx context.Context, c client.Reader, d *appsv1.Deployment) (bool, error) {
	selector, err := metav1.LabelSelectorAsSelector(d.Spec.Selector)
	if err != nil {
		return false, err
	}
	var pods corev1.PodList
	err = c.List(ctx, &pods, client.InNamespace(d.Namespace), client.MatchingLabelsSelector{Selector: selector})
	return slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool {
		return pod.Status.Phase != corev1.PodFailed && pod.Status.Phase != corev1.PodSucceeded
	}), err
}
