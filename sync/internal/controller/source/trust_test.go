package source

import (
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

func TestOnlyTheArtifactOnRecordIsAdmitted(t *testing.T) {
	stored := &meta.Artifact{Digest: "a"}
	assert.True(t, (*trust)(nil).admits(stored), "no signature is required")
	assert.True(t, (&trust{signed: v1alpha1.Signed{Artifact: "a", Key: "k"}}).admits(stored))
	assert.False(t, (&trust{signed: v1alpha1.Signed{Artifact: "b", Key: "k"}}).admits(stored), "Flux has stored another since")
	assert.False(t, (&trust{}).admits(stored))
}

func TestHeldContentIsNotCreditedToALaterSignature(t *testing.T) {
	chart, held := &sourcev1.HelmChart{}, &content{Artifact: meta.Artifact{Digest: "a"}}
	(&trust{signed: v1alpha1.Signed{Manifest: "1", Key: "old"}}).record(chart, held, nil)
	(&trust{signed: v1alpha1.Signed{Manifest: "2", Key: "new"}}).record(chart, held, held)
	checkpoint, err := v1alpha1.ReadCheckpoint(chart.Status.Conditions)
	require.NoError(t, err)
	assert.Equal(t, v1alpha1.Signed{Artifact: "a", Manifest: "1", Key: "old"}, checkpoint.Signed)

	(*trust)(nil).record(chart, held, held)
	assert.Empty(t, chart.Status.Conditions)
}

func TestAnotherShardUsesNoWithheldArtifactOfASuspendedSource(t *testing.T) {
	source := &sourcev1.OCIRepository{ObjectMeta: metav1.ObjectMeta{Generation: 2}}
	source.Spec.Suspend, source.Spec.Verify, source.Status.Artifact = true, &sourcev1.OCIRepositoryVerification{}, &meta.Artifact{}
	kube.Set(source, meta.ReadyCondition, metav1.ConditionFalse, sourcev1.VerificationError, "")
	assert.NotNil(t, readForeignStatus(source, ociRepositories{}.View(source)).failure)

	kube.Set(source, sourcev1.ArtifactInStorageCondition, metav1.ConditionTrue, meta.SucceededReason, "")
	assert.Nil(t, readForeignStatus(source, ociRepositories{}.View(source)).failure, "only a newer one was refused")
}
