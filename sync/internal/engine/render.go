package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/fluxcd/pkg/apis/meta"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/redact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
)

// A rendering is the objects that a snapshot asks for, or why they are unknown.
type rendering struct {
	set    *apply.Set
	trace  *trace
	inputs kustomize.Inputs
	err    error
	// permanent is set if the files or the spec are at fault, so that a retry would fail too.
	permanent bool
	// digest identifies the objects or, after an error, what was read.
	digest string
	// warnings are those that have not been told before.
	warnings []string
}

func (r rendering) outcome() outcome {
	if _, isUngenerated := errors.AsType[artifactError](r.err); isUngenerated || errors.Is(r.err, kustomize.ErrPathNotFound) {
		return failure(meta.ArtifactFailedReason, r.err)
	}
	return failure(meta.BuildFailedReason, r.err)
}

type renderCache struct {
	cache kustomize.Cache
	// result is the last that made a set.
	result *kustomize.Result
	// set is made from the result and the spec. It is nil after a change of the spec.
	set *apply.Set
	// trace is that of the result.
	trace *trace
}

// render runs kustomize only if something that the last run read has changed.
func (e *engine) render(ctx context.Context, j job, refs references, last renderCache) (rendering, renderCache) {
	next, in := last, e.inputs(ctx, j, j.offer.Files, refs)
	assumed := e.markSecretInputs(ctx, j, refs, &in)
	built, err := e.kind.Render(ctx, j.app, in, &next.cache)
	if read := next.cache.Inputs(); err != nil {
		// The cache keeps a failure only if the files are at fault.
		permanent := ctx.Err() == nil && !errors.Is(err, kustomize.ErrKeyService) && read.Unchanged(in.Files)
		return rendering{err: explainRenderError(j.app, err), digest: read.Digest(), permanent: permanent}, next
	}
	if countRender(built != last.result); built == last.result && last.set != nil && assumed == last.trace.assumed {
		return rendering{set: last.set, trace: last.trace, inputs: built.Inputs, digest: last.set.Digest}, next
	}

	set, err := apply.NewSet(j.app, built.Objects, e.Apply)
	if err != nil {
		err = errors.New(redact.Names(traceOf(j.app, built.Objects, nil).names).Hide(err.Error()))
		return rendering{err: err, digest: built.Inputs.Digest(), permanent: true}, next
	}
	next.result, next.set, next.trace = built, set, traceOf(j.app, built.Objects, set.Objects)
	next.trace.assumed = assumed
	return rendering{set: set, trace: next.trace, inputs: built.Inputs, digest: set.Digest, warnings: newWarnings(j.app, last.result, built, set)}, next
}

// inputs gives a render remote bases that are no older than the app's present interval.
func (e *engine) inputs(ctx context.Context, j job, own *files.FS, refs references) app.Inputs {
	in := app.Inputs{Files: own, Data: map[app.Reference]map[string]string{}, Keys: refs.keys, Limits: e.RenderLimits}
	for reference, entries := range refs.data {
		in.Data[reference] = entries.Data
	}
	if e.RemoteBases != nil {
		in.Files = e.RemoteBases.WithBases(ctx, own, j.intervalAt)
	}
	return in
}

// markSecretInputs adds what other apps have put secret values into. It reports whether some
// of that is only assumed.
func (e *engine) markSecretInputs(ctx context.Context, j job, refs references, in *app.Inputs) (assumed bool) {
	in.SecretSpec, in.SecretData, assumed = j.secretSpec.Fields, map[app.Reference]kustomize.Fields{}, j.secretSpec.Assumed
	tracer := e.tracer(ctx)
	tracer.Graph = refs.writersOr(tracer.Graph)
	for reference, entries := range refs.data {
		if !reference.IsSecret() {
			input := tracer.Variables(j.app, reference, entries)
			in.SecretData[reference], assumed = input.Fields, assumed || input.Assumed
		}
	}
	return assumed
}

func explainRenderError(a *app.App, err error) error {
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("building %q took more than the timeout of %s", a.Path, a.Policy.Timeout)
	case errors.Is(err, kustomize.ErrRemote):
		return fmt.Errorf("%w (Lockstep runs with --no-remote-bases)", err)
	default:
		return err
	}
}

// unrendered stands for a render that could not begin. Its digest changes with the app's
// folder, into which an object may have moved.
func unrendered(j job, err error) rendering {
	var folder string
	if j.offer.Files != nil {
		folder, _ = j.offer.Files.Hash(j.app.Folder()) // It may be missing too.
	}
	_, isInvalid := errors.AsType[*app.SpecError](err)
	return rendering{err: err, permanent: isInvalid, digest: err.Error() + " " + folder}
}

// newWarnings leaves out those of the last render. After a restart, those of a render
// that is applied already count as told.
func newWarnings(a *app.App, last, built *kustomize.Result, set *apply.Set) []string {
	if last != nil {
		return slices.DeleteFunc(slices.Clone(built.Warnings), func(warning string) bool { return slices.Contains(last.Warnings, warning) })
	}
	if applied := a.Status.History.Latest(); applied != nil && applied.Digest == set.Digest {
		return nil
	}
	return built.Warnings
}
