package kustomization

import (
	"context"
	"errors"
	"fmt"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/snapshot"
)

// render returns the objects that the snapshot asks for. It runs kustomize only
// if something that the last run read has changed.
func (p *pass) render(ctx context.Context, snap snapshot.Snapshot) (*apply.Set, error) {
	ctx, cancel := context.WithTimeout(ctx, p.ks.GetTimeout())
	defer cancel()

	m := p.memory
	if err := p.loadVariables(ctx); err != nil {
		p.asked = err.Error()
		return nil, err
	}

	rendered, err := m.renders.Build(ctx, snap.Files, p.ks.Spec.Path, app.RenderOptions(p.ks, m.variables.values))
	if err != nil {
		p.asked = m.renders.Inputs().Digest()
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("building %q took more than the timeout of %s", p.ks.Spec.Path, p.ks.GetTimeout())
	} else if err != nil {
		return nil, err
	}
	if rendered != m.rendered {
		set, err := apply.NewSet(p.Owner, rendered.Objects, p.reconciler.CustomStageKinds)
		if err != nil {
			p.asked = rendered.Inputs.Digest()
			return nil, err
		}
		m.rendered, m.set = rendered, set
	}
	p.asked = m.set.Digest
	return m.set, nil
}
