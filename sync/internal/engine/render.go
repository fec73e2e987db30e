package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fluxcd/pkg/apis/meta"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
)

// A rendering is the objects that a snapshot asks for, or why they are unknown.
type rendering struct {
	set *apply.Set
	err error
	// permanent is set if the files or the spec are at fault, so that a retry would fail too.
	permanent bool
	// digest identifies the objects or, after an error, what was read.
	digest string
	// warnings are those that have not been told before.
	warnings []string
}

func (r rendering) outcome() outcome {
	if errors.Is(r.err, kustomize.ErrPathNotFound) {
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
}

// render runs kustomize only if something that the last run read has changed.
func (e *engine) render(ctx context.Context, j job, c *appCache) rendering {
	a, last := j.app, c.render
	ctx, cancel := context.WithTimeout(ctx, a.Policy.Timeout)
	defer cancel()
	defer kube.ReleaseWorkerIfSlow(ctx)()

	if err := e.loadReferences(ctx, a, c); err != nil {
		return unrendered(j, err)
	}
	in := e.inputs(ctx, j.offer.Files, c.references.data, c.schedule.intervalAt)
	built, err := e.kind.Render(ctx, a, in, &c.render.cache)
	if read := c.render.cache.Inputs(); err != nil {
		// The cache keeps a failure only if the files are at fault.
		return rendering{err: explainRenderError(a, err), digest: read.Digest(), permanent: ctx.Err() == nil && read.Unchanged(in.Files)}
	}
	if countRender(built != last.result); built == last.result && last.set != nil {
		return rendering{set: last.set, digest: last.set.Digest}
	}

	hideDecrypted(c.references.secrets, built)
	set, err := apply.NewSet(a, built.Objects, e.Apply)
	if err != nil {
		return rendering{err: err, digest: built.Inputs.Digest(), permanent: true}
	}
	c.render.result, c.render.set = built, set
	return rendering{set: set, digest: set.Digest, warnings: newWarnings(a, last.result, built, set)}
}

// inputs gives a render remote bases that are no older than a time.
func (e *engine) inputs(ctx context.Context, own *files.FS, data map[app.Reference]map[string]string, since time.Time) app.Inputs {
	in := app.Inputs{Files: own, Data: data, Limits: e.RenderLimits}
	if e.RemoteBases != nil {
		in.Files = e.RemoteBases.WithBases(ctx, own, since)
	}
	return in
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
	return rendering{err: err, digest: err.Error() + " " + folder}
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
