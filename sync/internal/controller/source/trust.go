package source

import (
	"context"
	"fmt"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/opencontainers/go-digest"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/oci"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/oci/cosign"
)

const (
	cosignProvider          = "cosign"
	chartVerificationReason = "ChartVerificationError"
)

// trust is what spec.verify demands in one reconciliation. It is nil if the spec has none.
//
// One rule covers a restart, a removed key, a suspended source and a new spec.verify: an artifact
// is in use only while the Secret has the key that is on record as its signer.
type trust struct {
	keys cosign.Keys
	// problem is why nothing can be verified.
	problem error
	// signed is the last verification. It is zero unless its key is among the keys.
	signed v1alpha1.Signed
}

// readTrust fails only if the API server leaves open what the Secret has.
func (o Options) readTrust(ctx context.Context, obj kube.Object, spec *sourcev1.OCIRepositoryVerification) (*trust, error) {
	switch {
	case spec == nil:
		return nil, nil
	case spec.Provider != "" && spec.Provider != cosignProvider:
		return &trust{problem: unsupported("spec.verify.provider " + spec.Provider)}, nil
	case spec.SecretRef == nil:
		return &trust{problem: unsupported("spec.verify without secretRef (keyless)")}, nil
	}
	t := &trust{}
	entries, err := o.Git.Secret(ctx, obj.GetNamespace(), spec.SecretRef)
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
		return nil, err
	} else if err == nil {
		t.keys, err = cosign.ParseKeys(entries)
	}
	if err != nil {
		t.problem = reasonedError{failure{sourcev1.SourceVerifiedCondition, sourcev1.VerificationError, false}, fmt.Errorf("spec.verify.secretRef '%s': %w", spec.SecretRef.Name, err)}
	}
	checkpoint, _ := v1alpha1.ReadCheckpoint(obj.GetConditions()) // With a damaged one, the artifact is verified again.
	if _, isTrusted := t.keys.Find(checkpoint.Signed.Key); isTrusted {
		t.signed = checkpoint.Signed
	}
	return t, nil
}

// admits reports whether a stored artifact may be used with no further verification.
func (t *trust) admits(a *meta.Artifact) bool {
	return t == nil || a == nil || t.signed.Key != "" && t.signed.Artifact == a.Digest
}

// verifier is nil if no signature is required. It makes no request for the manifest on record.
func (t *trust) verifier() (oci.Verifier, error) {
	if t == nil {
		return nil, nil
	}
	return func(ctx context.Context, repository *oci.Repository, manifest digest.Digest) error {
		if t.signed.Key != "" && t.signed.Manifest == manifest.String() {
			return nil
		}
		key, err := t.keys.Verify(ctx, repository.Remote, manifest)
		if err == nil {
			t.signed = v1alpha1.Signed{Manifest: manifest.String(), Key: key.Fingerprint}
		}
		return err
	}, t.problem
}

// record notes in the status who has signed the content of a pull. Held content keeps its record:
// a chart's tag may have moved to another manifest, which was verified and not pulled.
func (t *trust) record(obj kube.Object, got, held *content) {
	if t == nil {
		kube.Remove(obj, v1alpha1.CheckpointCondition)
	} else if got != held {
		t.signed.Artifact = got.Digest
		kube.Set(obj, v1alpha1.CheckpointCondition, metav1.ConditionTrue, "Stored", v1alpha1.Checkpoint{Signed: t.signed}.Encode())
	}
}

// withhold takes the stored artifact from its readers, until it has been pulled and verified again.
func (l *loop[T]) withhold(p pass[T]) {
	p.held = nil
	if l.Snapshots.Entry(l.source(client.ObjectKeyFromObject(p.object))).Files != nil {
		l.publish(p.object, answer{})
	}
	if l.Storage != nil {
		_ = l.Storage.Clear(p.owner) // Readers also go by the conditions.
	}
	if apimeta.IsStatusConditionTrue(p.object.GetConditions(), sourcev1.SourceVerifiedCondition) {
		kube.Remove(p.object, sourcev1.SourceVerifiedCondition)
	}
}

// isWithheld tells from the status of another shard's source that its artifact must not be used.
func isWithheld(obj kube.Object, v view) bool {
	return v.verification != nil && storedGeneration(obj) == 0 && apimeta.IsStatusConditionFalse(obj.GetConditions(), meta.ReadyCondition)
}

func chartVerification(spec *sourcev1.HelmChartVerification) *sourcev1.OCIRepositoryVerification {
	if spec == nil {
		return nil
	}
	return &sourcev1.OCIRepositoryVerification{Provider: spec.Provider, SecretRef: spec.SecretRef}
}
