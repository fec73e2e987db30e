package health

import (
	_ "crypto/sha256" // A digest parses only if its hash is linked.
	"slices"

	"github.com/distribution/reference"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// hasMalformedImage reports whether a pod or a workload names an image that no kubelet can parse,
// such as `web:` where a variable was empty.
func hasMalformedImage(obj *unstructured.Unstructured) bool {
	path := []string{"spec", "template", "spec"}
	if obj.GetKind() == "Pod" {
		path = path[:1]
	}
	var spec struct {
		InitContainers []imageUser `json:"initContainers"`
		Containers     []imageUser `json:"containers"`
	}
	fields, found, _ := unstructured.NestedMap(obj.Object, path...)
	if !found || runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &spec) != nil {
		return false
	}
	return slices.ContainsFunc(slices.Concat(spec.InitContainers, spec.Containers), func(c imageUser) bool {
		_, err := reference.ParseNormalizedNamed(c.Image)
		return c.Image != "" && err != nil
	})
}

type imageUser struct {
	Image string `json:"image"`
}

// HasInvalidImageName reports whether a kubelet has refused the name of one of a pod's images.
// No retry changes that.
func HasInvalidImageName(pod corev1.Pod) bool {
	reason, _ := reasonOf(&pod)
	return reason == "InvalidImageName" && pod.DeletionTimestamp == nil
}
