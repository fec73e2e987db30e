package source

import (
	"errors"
	"fmt"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/remote"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/gitrepo"
)

const (
	newArtifactReason     = "NewArtifact"
	emptyRepositoryReason = "EmptyGitRepository"
	// maxRefusalCause is more than any forge shows.
	maxRefusalCause = 1000
)

var errUnsupported = errors.New("not supported")

// A failure is what an error means for the conditions.
type failure struct {
	condition, reason string
	// stalls is true when only a change of the spec can help.
	stalls bool
}

func classify(err error) failure {
	if reasoned, isReasoned := errors.AsType[reasonedError](err); isReasoned {
		return reasoned.failure
	}
	const fetch = sourcev1.FetchFailedCondition
	switch unverified, isUnverified := errors.AsType[unverifiedError](err); {
	case isUnverified:
		return failure{sourcev1.SourceVerifiedCondition, unverified.reason, unverified.reason == invalidModeReason}
	case errors.Is(err, gitrepo.ErrIncludeMissing):
		return failure{sourcev1.IncludeUnavailableCondition, "NotFound", false}
	case errors.Is(err, gitrepo.ErrIncludeEmpty):
		return failure{sourcev1.IncludeUnavailableCondition, "NoArtifact", false}
	case errors.Is(err, git.ErrInclude):
		return failure{sourcev1.StorageOperationFailedCondition, "CopyFailure", false}
	case errors.Is(err, errPacking):
		return failure{sourcev1.StorageOperationFailedCondition, sourcev1.ArchiveOperationFailedReason, false}
	case errors.Is(err, errUnsupported):
		return failure{fetch, kube.UnsupportedFieldReason, true}
	case errors.Is(err, remote.ErrInvalidURL) && !errors.Is(err, git.ErrSubmodule):
		return failure{fetch, sourcev1.URLInvalidReason, true}
	case errors.Is(err, remote.ErrInvalidRef):
		return failure{fetch, sourcev1.GitOperationFailedReason, true}
	case errors.Is(err, gitrepo.ErrProvider):
		return failure{fetch, sourcev1.InvalidProviderConfigurationReason, false}
	case errors.Is(err, remote.ErrInvalidCredentials), errors.Is(err, gitrepo.ErrSecret):
		return failure{fetch, sourcev1.AuthenticationFailedReason, false}
	case errors.Is(err, remote.ErrEmptyRepository):
		return failure{fetch, emptyRepositoryReason, false}
	}
	return failure{fetch, sourcev1.GitOperationFailedReason, false}
}

// failureConditions are the conditions that are true while something is wrong.
var failureConditions = []string{
	sourcev1.FetchFailedCondition, sourcev1.IncludeUnavailableCondition, sourcev1.StorageOperationFailedCondition, sourcev1.ArtifactOutdatedCondition,
	sourcev1.BuildFailedCondition,
}

func storedMessage(source *sourcev1.GitRepository) string {
	return fmt.Sprintf("stored artifact for revision '%s'", source.Status.Artifact.Revision)
}

func markInStorage(source *sourcev1.GitRepository, stored bool) {
	if stored && source.Status.Artifact != nil {
		kube.Set(source, sourcev1.ArtifactInStorageCondition, metav1.ConditionTrue, meta.SucceededReason, storedMessage(source))
	} else {
		kube.Remove(source, sourcev1.ArtifactInStorageCondition)
	}
}

// markReady reports whether the source was failing. Signers is empty if nothing was verified.
func markReady(source *sourcev1.GitRepository, signers string) (recovered bool) {
	recovered = apimeta.IsStatusConditionFalse(source.Status.Conditions, meta.ReadyCondition)
	kube.Set(source, meta.ReadyCondition, metav1.ConditionTrue, meta.SucceededReason, storedMessage(source))
	markInStorage(source, true)
	kube.Remove(source, meta.ReconcilingCondition, meta.StalledCondition, v1alpha1.CheckpointCondition)
	kube.Remove(source, failureConditions...)
	if signers != "" {
		kube.Set(source, sourcev1.SourceVerifiedCondition, metav1.ConditionTrue, meta.SucceededReason, signers)
		source.Status.SourceVerificationMode = new(source.Spec.Verification.GetMode())
	} else if source.Spec.Verification == nil {
		kube.Remove(source, sourcev1.SourceVerifiedCondition)
		source.Status.SourceVerificationMode = nil
	}
	source.Status.ObservedGeneration = source.Generation
	return recovered
}

// markFailed sets the conditions of a failure, and reports whether Ready has changed. As in
// Flux, observedGeneration stays behind while there are retries to come.
func markFailed(source *sourcev1.GitRepository, err error) (changed bool) {
	f := classify(err)
	if f.stalls {
		source.Status.ObservedGeneration = source.Generation
	}
	changed = markFailure(source, f, err)
	if refused, isRefused := errors.AsType[*git.CommitError](err); isRefused {
		markRefused(source, v1alpha1.Refusal{Commit: refused.Commit.String(), Cause: kube.Shorten(err.Error(), maxRefusalCause)})
	}
	return changed
}

// markFailure is the part of that which is the same for every kind.
func markFailure(source kube.Object, f failure, err error) (changed bool) {
	changed = kube.Set(source, meta.ReadyCondition, metav1.ConditionFalse, f.reason, err.Error())
	if f.stalls {
		kube.Set(source, meta.StalledCondition, metav1.ConditionTrue, f.reason, err.Error())
		kube.Remove(source, meta.ReconcilingCondition)
	} else {
		kube.Set(source, meta.ReconcilingCondition, metav1.ConditionTrue, meta.ProgressingWithRetryReason, "reconciliation in progress")
		kube.Remove(source, meta.StalledCondition)
	}
	status := metav1.ConditionFalse
	for _, conditionType := range failureConditions {
		if conditionType == f.condition {
			status = metav1.ConditionTrue
		} else {
			kube.Remove(source, conditionType)
		}
	}
	kube.Set(source, f.condition, status, f.reason, err.Error())
	return changed
}

// markRefused tells the source's Report, in whichever shard, of a commit that no app will be given.
func markRefused(source *sourcev1.GitRepository, refusal v1alpha1.Refusal) {
	kube.Set(source, v1alpha1.CheckpointCondition, metav1.ConditionTrue, "Stored", v1alpha1.Checkpoint{Refusal: refusal}.Encode())
	v1alpha1.TieCheckpointToReady(source.Status.Conditions)
}

// acknowledgeRequest tells whoever asked for a poll that it is over.
func acknowledgeRequest(source *sourcev1.GitRepository) {
	if token, asked := meta.ReconcileAnnotationValue(source.Annotations); asked {
		source.Status.LastHandledReconcileAt = token
	}
}
