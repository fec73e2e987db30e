package flux

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

// cloudIdentity is the word for --drop.
const cloudIdentity = "cloud-identity"

// identityAnnotations give a service account an identity in AWS, Azure or GCP.
var identityAnnotations = []string{"eks.amazonaws.com/role-arn", "azure.workload.identity/client-id", "iam.gke.io/gcp-service-account"}

// lostIdentities names each cloud that a replaced controller has an identity in, and Lockstep none.
// To copy the annotation would not do: the cloud must also trust Lockstep's service account.
func lostIdentities(replaced []appsv1.Deployment, accounts []corev1.ServiceAccount) (blockers []string) {
	has := func(name, annotation string) bool {
		return slices.ContainsFunc(accounts, func(a corev1.ServiceAccount) bool { return a.Name == name && a.Annotations[annotation] != "" })
	}
	for _, d := range replaced {
		for _, annotation := range identityAnnotations {
			if has(d.Spec.Template.Spec.ServiceAccountName, annotation) && !has("lockstep", annotation) {
				blockers = append(blockers, fmt.Sprintf("%s has a cloud identity, and the ServiceAccount lockstep lacks the annotation %s; --drop=%s goes on without it",
					d.Name, annotation, cloudIdentity))
			}
		}
	}
	return blockers
}
