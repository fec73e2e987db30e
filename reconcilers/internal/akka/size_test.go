package akka

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestTheDefaultIsNoGivenCount(t *testing.T) {
	const count, noCount = `{"spec":{"replicas":1}}`, `{"spec":{}}`
	for name, tc := range map[string]struct {
		manager, lastApplied string
		want                 bool
	}{
		"nobody manages it":             {},
		"Git gives it":                  {manager: "kustomize-controller", want: true},
		"kubectl apply gives it":        {manager: clientSideApply, lastApplied: count, want: true},
		"kubectl apply got the default": {manager: clientSideApply, lastApplied: noCount},
		"and then somebody scaled":      {manager: "kubectl", lastApplied: noCount, want: true},
	} {
		cluster := &metav1.ObjectMeta{Annotations: map[string]string{corev1.LastAppliedConfigAnnotation: tc.lastApplied}}
		if tc.manager != "" {
			cluster.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: tc.manager, FieldsV1: metav1.NewFieldsV1(`{"f:spec":{"f:replicas":{}}}`)}}
		}
		assert.Equal(t, tc.want, givesReplicas(cluster), name)
	}
}
