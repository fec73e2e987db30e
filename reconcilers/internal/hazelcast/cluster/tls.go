package cluster

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/identity"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

// nextStores moves one step towards the user's certificate each time that all
// members have taken the step before.
func (p *pass) nextStores(ctx context.Context) (identity.Stores, error) {
	if p.hz.Spec.TLS == nil {
		return nil, nil
	}
	var secret corev1.Secret
	if err := p.readReference(ctx, "tls.secretName", p.hz.Spec.TLS.SecretName, &secret); err != nil {
		return nil, err
	}
	wanted, err := identity.FromSecret(secret.Data)
	if err != nil {
		return nil, lifecycle.Stall(reasonInvalidInput, "spec.tls.secretName: Secret %s: %v", secret.Name, err)
	}
	members := p.pods.where(memberPod.mayHoldData)
	lags := func(s memberPod) bool {
		used, known := s.pod.Annotations[keystoreAnnotation]
		return known && used != checksum(p.stores.Contents()...)
	}
	switch {
	case p.identity == nil, len(members) == 0:
		return wanted.Stores()
	case slices.ContainsFunc(members, lags):
		return p.identity.Stores()
	default:
		return p.identity.Toward(wanted).Stores()
	}
}
