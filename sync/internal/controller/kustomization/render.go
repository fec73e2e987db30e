package kustomization

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// render returns the objects that the snapshot asks for. It runs kustomize only
// if something that the last run read has changed.
func (p *pass) render(ctx context.Context, snap snapshot.Snapshot) (*apply.Set, error) {
	ctx, cancel := context.WithTimeout(ctx, p.ks.GetTimeout())
	defer cancel()
	defer kube.ReleaseWorkerIfSlow(ctx)()

	m := p.memory
	if err := p.loadVariables(ctx); err != nil {
		p.asked = p.unrendered(err)
		return nil, err
	}

	files := p.withRemoteBases(ctx, snap.Files)
	rendered, err := m.renders.Build(ctx, files, p.ks.Spec.Path, p.renderOptions())
	m.variables.hide(rendered)
	if err != nil {
		// The cache keeps a failure only if the files are at fault.
		p.asked, p.filesAtFault = m.renders.Inputs().Digest(), ctx.Err() == nil && m.renders.Inputs().Unchanged(files)
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return nil, fmt.Errorf("building %q took more than the timeout of %s", p.ks.Spec.Path, p.ks.GetTimeout())
	case errors.Is(err, kustomize.ErrRemote):
		return nil, fmt.Errorf("%w (Lockstep runs with --no-remote-bases)", err)
	case err != nil:
		return nil, err
	}
	if countRender(rendered != m.rendered); rendered != m.rendered || m.set == nil {
		policy := app.Policy(p.ks)
		policy.CustomStageKinds, policy.Guard = p.reconciler.CustomStageKinds, p.Guard
		set, err := apply.NewSet(p.Owner, rendered.Objects, policy)
		if err == nil {
			err = p.Inventory.CheckRoom(set, p.reconciler.InventorySize)
		}
		if err != nil {
			p.asked, p.filesAtFault = rendered.Inputs.Digest(), true
			return nil, err
		}
		p.warnings = p.newWarnings(rendered, set)
		m.rendered, m.set = rendered, set
	}
	p.asked = m.set.Digest
	return m.set, nil
}

// unrendered stands for a render that could not begin. It changes with the app's folder,
// into which an object may have moved.
func (p *pass) unrendered(err error) string {
	var folder string
	if p.snapshot.Files != nil {
		folder, _ = p.snapshot.Files.Hash(app.Folder(p.ks)) // It may be missing too.
	}
	return err.Error() + " " + folder
}

// newWarnings leaves out those of the last render. After a restart, those of a render
// that is applied already are taken for told.
func (p *pass) newWarnings(rendered *kustomize.Result, set *apply.Set) []string {
	if earlier := p.memory.rendered; earlier != nil {
		return slices.DeleteFunc(slices.Clone(rendered.Warnings), func(warning string) bool { return slices.Contains(earlier.Warnings, warning) })
	}
	if last := p.ks.Status.History.Latest(); last != nil && last.Digest == set.Digest {
		return nil
	}
	return rendered.Warnings
}

// renderEarlier returns the objects of an older commit's files, or nil if they have none to give.
func (p *pass) renderEarlier(ctx context.Context, earlier *files.FS) *apply.Set {
	defer kube.ReleaseWorkerIfSlow(ctx)()
	if p.loadVariables(ctx) != nil {
		return nil
	}
	rendered, err := kustomize.Build(ctx, p.withRemoteBases(ctx, earlier), p.ks.Spec.Path, p.renderOptions())
	if err != nil {
		return nil
	}
	set, _ := apply.NewSet(p.Owner, rendered.Objects, apply.Policy{})
	return set
}

func (p *pass) renderOptions() kustomize.Options {
	options := app.RenderOptions(p.ks, p.memory.variables.values)
	options.Limits = p.reconciler.RenderLimits
	if options.Decryption != nil {
		options.Decryption = &kustomize.Decryption{Keys: p.memory.variables.keys}
	}
	return options
}

func (p *pass) withRemoteBases(ctx context.Context, own *files.FS) fs.FS {
	if bases := p.reconciler.RemoteBases; bases != nil {
		return bases.Around(ctx, own, p.memory.sweptAt)
	}
	return own
}
