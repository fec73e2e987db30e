package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/git"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// Why an include cannot be used.
var (
	ErrIncludeMissing = errors.New("could not get resource for include")
	ErrIncludeEmpty   = errors.New("no artifact available for include")
	// ErrIncludeLoading passes in a moment, as it does after a restart.
	ErrIncludeLoading = errors.New("an included source is being opened")
)

// A Selection is the fields of a source that choose among a commit's files, and add to them.
type Selection struct {
	Ignore     *string
	Submodules bool
	Sparse     []string
	Include    []sourcev1.GitRepositoryInclude
}

// Desired returns the selection in a source's spec.
func Desired(source *sourcev1.GitRepository) Selection {
	return Selection{source.Spec.Ignore, source.Spec.RecurseSubmodules, source.Spec.SparseCheckout, source.Spec.Include}
}

// Observed returns the selection that a source's artifact was made with.
func Observed(source *sourcev1.GitRepository) Selection {
	status := source.Status
	return Selection{status.ObservedIgnore, status.ObservedRecurseSubmodules, status.ObservedSparseCheckout, status.ObservedInclude}
}

// Record is the reverse of Observed.
func (s Selection) Record(status *sourcev1.GitRepositoryStatus) {
	status.ObservedIgnore, status.ObservedRecurseSubmodules, status.ObservedSparseCheckout, status.ObservedInclude = s.Ignore, s.Submodules, s.Sparse, s.Include
}

// IsStored reports whether a source's status says that its artifact can be had.
func IsStored(source *sourcev1.GitRepository) bool {
	return apimeta.IsStatusConditionTrue(source.Status.Conditions, sourcev1.ArtifactInStorageCondition)
}

// CheckoutOptions returns a source's selection with the files that it includes, and their artifacts.
func (a Access) CheckoutOptions(ctx context.Context, source *sourcev1.GitRepository, s Selection) (git.CheckoutOptions, []*meta.Artifact, error) {
	opts := git.CheckoutOptions{Ignore: ptr.Deref(s.Ignore, ""), Submodules: s.Submodules, Sparse: s.Sparse}
	if cycle := a.cycle(ctx, source.Namespace, s.Include, []string{source.Name}); cycle != nil {
		return opts, nil, fmt.Errorf("%w: they form a cycle, %s", ErrIncludeMissing, strings.Join(cycle, " -> "))
	}
	var artifacts []*meta.Artifact
	for _, include := range s.Include {
		key := types.NamespacedName{Namespace: source.Namespace, Name: include.GitRepositoryRef.Name}
		var included sourcev1.GitRepository
		if err := a.Sources.Get(ctx, key, &included); err != nil {
			return opts, nil, fmt.Errorf("%w '%s': %w", ErrIncludeMissing, key.Name, err)
		}
		snap, ok := a.Snapshots.Current(&included)
		switch {
		case !ok && !IsStored(&included), a.Snapshots.Entry(snapshot.Git(key)).Problem != "":
			return opts, nil, fmt.Errorf("%w '%s'", ErrIncludeEmpty, key.Name)
		case !ok, !included.Status.Artifact.HasRevision(snap.Revision):
			return opts, nil, ErrIncludeLoading
		}
		opts.Includes = append(opts.Includes, git.Include{Name: key.Name, Files: snap.Files, From: include.GetFromPath(), To: include.GetToPath()})
		artifacts = append(artifacts, included.Status.Artifact)
	}
	return opts, artifacts, nil
}

// cycle finds sources that include each other, and would grow with every poll.
func (a Access) cycle(ctx context.Context, namespace string, includes []sourcev1.GitRepositoryInclude, way []string) []string {
	for _, include := range includes {
		name := include.GitRepositoryRef.Name
		further := append(slices.Clip(way), name)
		if slices.Contains(way, name) {
			return further
		}
		var next sourcev1.GitRepository
		if a.Sources.Get(ctx, types.NamespacedName{Namespace: namespace, Name: name}, &next) == nil {
			if found := a.cycle(ctx, namespace, next.Spec.Include, further); found != nil {
				return found
			}
		}
	}
	return nil
}
