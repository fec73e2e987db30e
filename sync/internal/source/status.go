package source

import (
	"errors"
	"fmt"
	"path"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/internal/git"
	"github.com/lockstep-gitops/lockstep/sync/internal/git/remote"
	"github.com/lockstep-gitops/lockstep/sync/internal/origin"
	"github.com/lockstep-gitops/lockstep/sync/internal/record"
)

const (
	newArtifactReason     = "NewArtifact"
	emptyRepositoryReason = "EmptyGitRepository"
)

// A failure is what an error means for the conditions.
type failure struct {
	reason string
	// stalls is true when only a change of the spec can help.
	stalls bool
}

func classify(err error) failure {
	switch {
	case errors.Is(err, errUnsupported):
		return failure{reason: record.UnsupportedFieldReason, stalls: true}
	case errors.Is(err, remote.ErrInvalidURL):
		return failure{reason: sourcev1.URLInvalidReason, stalls: true}
	case errors.Is(err, remote.ErrInvalidRef):
		return failure{reason: sourcev1.GitOperationFailedReason, stalls: true}
	case errors.Is(err, remote.ErrInvalidCredentials), errors.Is(err, origin.ErrSecret):
		return failure{reason: sourcev1.AuthenticationFailedReason}
	case errors.Is(err, remote.ErrEmptyRepository):
		return failure{reason: emptyRepositoryReason}
	}
	return failure{reason: sourcev1.GitOperationFailedReason}
}

// setArtifact records a checkout, and reports whether it is a new one.
func setArtifact(source *sourcev1.GitRepository, checkout *git.Checkout, ignore *string) bool {
	source.Status.ObservedIgnore = ignore
	revision, digest := checkout.Revision.String(), checkout.Files.Digest()
	if source.Status.Artifact.HasRevision(revision) && source.Status.Artifact.HasDigest(digest) {
		return false
	}
	source.Status.Artifact = &meta.Artifact{
		Revision:       revision,
		Digest:         digest,
		Path:           path.Join("gitrepository", source.Namespace, source.Name, checkout.Revision.Commit.String()),
		LastUpdateTime: metav1.Now(),
	}
	return true
}

func storedMessage(source *sourcev1.GitRepository) string {
	return fmt.Sprintf("stored artifact for revision '%s'", source.Status.Artifact.Revision)
}

func markInStorage(source *sourcev1.GitRepository, stored bool) {
	if stored && source.Status.Artifact != nil {
		record.Set(source, sourcev1.ArtifactInStorageCondition, metav1.ConditionTrue, meta.SucceededReason, storedMessage(source))
	} else {
		record.Remove(source, sourcev1.ArtifactInStorageCondition)
	}
}

// awaitsStorage is true while the status says that the artifact is lost.
func awaitsStorage(source *sourcev1.GitRepository) bool {
	return !apimeta.IsStatusConditionTrue(source.Status.Conditions, sourcev1.ArtifactInStorageCondition)
}

// markReady reports whether the source was failing.
func markReady(source *sourcev1.GitRepository) (recovered bool) {
	recovered = apimeta.IsStatusConditionFalse(source.Status.Conditions, meta.ReadyCondition)
	record.Set(source, meta.ReadyCondition, metav1.ConditionTrue, meta.SucceededReason, storedMessage(source))
	markInStorage(source, true)
	record.Remove(source, meta.ReconcilingCondition, meta.StalledCondition, sourcev1.FetchFailedCondition,
		// Flux may have left these behind.
		sourcev1.ArtifactOutdatedCondition, sourcev1.StorageOperationFailedCondition,
		sourcev1.IncludeUnavailableCondition, sourcev1.SourceVerifiedCondition)
	source.Status.ObservedGeneration = source.Generation
	return recovered
}

// markFailed reports whether the failure is news. As in Flux, observedGeneration
// stays behind while there are retries to come.
func markFailed(source *sourcev1.GitRepository, err error) (isNews bool) {
	f := classify(err)
	isNews = record.Set(source, meta.ReadyCondition, metav1.ConditionFalse, f.reason, err.Error())
	if f.stalls {
		record.Set(source, meta.StalledCondition, metav1.ConditionTrue, f.reason, err.Error())
		record.Remove(source, meta.ReconcilingCondition)
		source.Status.ObservedGeneration = source.Generation
	} else {
		record.Set(source, meta.ReconcilingCondition, metav1.ConditionTrue, meta.ProgressingWithRetryReason, "reconciliation in progress")
		record.Remove(source, meta.StalledCondition)
	}
	record.Set(source, sourcev1.FetchFailedCondition, metav1.ConditionTrue, f.reason, err.Error())
	return isNews
}

// acknowledgeRequest tells whoever asked for a poll that it is over.
func acknowledgeRequest(source *sourcev1.GitRepository) {
	if token, asked := meta.ReconcileAnnotationValue(source.Annotations); asked {
		source.Status.LastHandledReconcileAt = token
	}
}
