package cluster

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
)

const (
	// defaultMemory is both the request and the limit, so that a node under pressure picks a member last.
	defaultMemory = "1Gi"
	// defaultHeapPercentage leaves the JVM enough for itself, which the image's 80 would not at this size.
	defaultHeapPercentage = "65.0"

	// defaultMemoryAnnotation is on the template of members that have the default.
	defaultMemoryAnnotation = "lockstep.gitops/default-memory"
)

// getsDefaultMemory is true only of a cluster that has had the default from its start. Any
// other may hold more than would fit, which is why this is no default of the CRD.
func getsDefaultMemory(spec *v1alpha1.HazelcastSpec, former *corev1.PodTemplateSpec) bool {
	resources := ptr.Deref(spec.Resources, corev1.ResourceRequirements{})
	_, requested := resources.Requests[corev1.ResourceMemory]
	_, limited := resources.Limits[corev1.ResourceMemory]
	if requested || limited || spec.NativeMemory != nil || slices.ContainsFunc(ptr.Deref(spec.JVM, v1alpha1.JVM{}).Args, sizesHeap) {
		return false
	}
	return former == nil || former.Annotations[defaultMemoryAnnotation] != ""
}

func sizesHeap(arg string) bool {
	return slices.ContainsFunc([]string{"-Xmx", "-Xms", "HeapSize="}, func(option string) bool { return strings.Contains(arg, option) })
}

// withDefaultMemory returns a spec as if the user had asked for the default.
func withDefaultMemory(spec *v1alpha1.HazelcastSpec) *v1alpha1.HazelcastSpec {
	spec = spec.DeepCopy()
	resources, jvm := ptr.Deref(spec.Resources, corev1.ResourceRequirements{}), ptr.Deref(spec.JVM, v1alpha1.JVM{})
	for _, list := range []*corev1.ResourceList{&resources.Requests, &resources.Limits} {
		if *list == nil {
			*list = corev1.ResourceList{}
		}
		(*list)[corev1.ResourceMemory] = resource.MustParse(defaultMemory)
	}
	if jvm.Memory == nil {
		jvm.Memory = &v1alpha1.JVMMemory{MaxRAMPercentage: defaultHeapPercentage}
	}
	spec.Resources, spec.JVM = &resources, &jvm
	return spec
}
