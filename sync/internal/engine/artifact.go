package engine

import (
	"context"
	"errors"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/source"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/generator"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// An app of a generated artifact is an app of the source that the artifact is made from: see
// [app.App.Follow]. Only its files differ, and the paths that they have.

// An artifactError is about an artifact that cannot be generated.
type artifactError struct{ error }

func (e artifactError) Unwrap() error { return e.error }

// ungenerated stands for the render of an artifact that has failed.
func ungenerated(made source.Generated) rendering {
	r := rendering{err: artifactError{made.Err}, permanent: true, digest: made.ID()}
	if input, isInputs := errors.AsType[*source.UnavailableError](made.Err); isInputs {
		if r.permanent = false; input.Availability == source.NotFound {
			r.err = missingReferenceError{r.err, app.SourceRef(input.Source)}
		}
	}
	return r
}

// filesAt returns what an app would render from at another commit of its source, or nil.
func (e *engine) filesAt(ctx context.Context, a *app.App, commit *files.FS) (*files.FS, generator.View) {
	if commit == nil || !a.HasArtifact() {
		return commit, generator.View{}
	}
	view := e.Sources.Regenerate(ctx, a.Artifact, a.Source, commit)
	return view.Result.Files, view
}

// describeArtifacts gives a decision what is on offer to each app that has one.
func describeArtifacts(ctx context.Context, now source.Moment, apps []*app.App) map[app.Key]decide.Artifact {
	artifacts := map[app.Key]decide.Artifact{}
	for _, a := range apps {
		if a.HasArtifact() {
			offer := now.OfferThrough(ctx, a.Source, a.Artifact)
			artifacts[a.Key] = decide.Artifact{Snapshot: offer.ID(), View: offer.View}
		}
	}
	return artifacts
}

// awaitsGenerator is true of a new app whose parent is still applying, and may yet create the
// generator of its artifact.
func (e *engine) awaitsGenerator(ctx context.Context, a *app.App) bool {
	isNew := e.Clock.Since(a.Object.GetCreationTimestamp().Time).Abs() < cachePatience && a.Status.LastAttemptedRevision == ""
	if !isNew || e.Sources.Outputs == nil || !generator.IsArtifact(a.Source) || a.Lineage.IsGenerated() {
		return false
	}
	parent := e.Apps.Graph(ctx)(a.Parent)
	return parent != nil && parent.IsApplying()
}

// sourceKeys are an app's values in the sourceIndex.
func sourceKeys(a *app.App) []string {
	if named := a.Named(); generator.IsArtifact(named) {
		return []string{named.String(), artifactsIn(named.Namespace)}
	}
	return []string{a.Named().String()}
}

func artifactsIn(namespace string) string { return generator.Kind.Kind + "/" + namespace }

// onOutput wakes the apps of all artifacts in a generator's namespace, since that may have begun or
// ceased to make any. Other files void an app's last turn, so that no Report takes it for done.
func (e *engine) onOutput(ctx context.Context) func(string, source.Output, source.Output) {
	return func(namespace string, before, after source.Output) {
		all, byArtifact := e.indexed(ctx, sourceIndex, artifactsIn(namespace)), map[snapshot.Source][]*app.App{}
		for _, a := range all {
			byArtifact[a.Named()] = append(byArtifact[a.Named()], a)
		}
		changes := map[snapshot.Source][]string{}
		for artifact := range byArtifact {
			changes[artifact] = after.Artifacts[artifact.Name].ChangesSince(before.Artifacts[artifact.Name], maxConcerns)
		}
		e.Board.prioritize(all, func(a *app.App) []string { return changes[a.Named()] }, e.Clock.Now())
		for artifact, apps := range byArtifact {
			if before.Artifacts[artifact.Name].ID() != after.Artifacts[artifact.Name].ID() {
				e.outdate(apps, 0)
			}
		}
		e.Board.enqueue(all, e.Clock.Now())
	}
}
