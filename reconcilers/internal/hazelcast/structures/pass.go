package structures

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	member "github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/client"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/config"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/fleet"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/wire"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

const (
	reasonApplied        = "Applied"
	reasonStored         = "Stored"
	reasonNameTaken      = "NameTaken"
	reasonAwaitingSecret = "AwaitingReference"
	reasonRefused        = "Refused"
	reasonRestartNeeded  = "RestartNeeded"
)

// pass is one reconciliation of one data structure.
type pass[S structure, E config.Entry] struct {
	*controller[S, E]
	obj S
}

// Converge implements lifecycle.Converger.
func (p *pass[S, E]) Converge(ctx context.Context) (lifecycle.Verdict, error) {
	name := v1alpha1.NameOf(p.obj)
	key := types.NamespacedName{Namespace: p.obj.GetNamespace(), Name: specOf(p.obj).HazelcastResourceName}
	hz, view, err := p.fleet.Cluster(ctx, p.cache, key)
	if err != nil {
		statusOf(p.obj).MemberStatuses = nil
		return lifecycle.Verdict{}, err
	}
	if err := p.checkNameIsFree(ctx, key, name); err != nil {
		return lifecycle.Verdict{}, err
	}
	entry, err := p.entryOf(ctx, p.obj, &hz.Spec)
	if err != nil {
		return lifecycle.Verdict{}, err
	}

	members, missing := view.Serving()
	if hz.Spec.Size() == 0 && len(members) == 0 { // Members run on while their stop is held.
		missing = nil
	}
	if err := cmp.Or(p.applyTo(ctx, members, name, entry), missing); err != nil {
		return lifecycle.Verdict{}, err
	}
	switch stored, found := (*p.section(view.Stored))[name]; {
	case !found || !config.Equal(stored, entry):
		return lifecycle.Progressing(fleet.ReasonPersisting, "waiting for Hazelcast %s to store it in its configuration", hz.Name), nil
	case len(members) == 0:
		return lifecycle.Ready(reasonStored, "it is in the configuration, and no member runs"), nil
	default:
		return lifecycle.Ready(reasonApplied, "it is in force on every ready member, and in the configuration"), nil
	}
}

// checkNameIsFree leaves a name to the oldest object that asks for it.
func (p *pass[S, E]) checkNameIsFree(ctx context.Context, cluster types.NamespacedName, name string) error {
	all, err := p.of(ctx, cluster)
	if i := slices.IndexFunc(all, func(s S) bool { return v1alpha1.NameOf(s) == name }); i >= 0 && all[i].GetName() != p.obj.GetName() {
		return lifecycle.Stall(reasonNameTaken, "spec.name: %q is configured by the older object %s", name, all[i].GetName())
	}
	return err
}

// applyTo goes on after a failure, so that the status tells of every member.
func (p *pass[S, E]) applyTo(ctx context.Context, members []fleet.Member, name string, entry E) error {
	states := map[string]v1alpha1.State{}
	var first error
	for _, m := range members {
		err := p.applyToOne(ctx, m, name, entry)
		switch first = cmp.Or(first, err); {
		case err == nil:
			states[m.Client.UUID] = v1alpha1.StateSuccess
		case lifecycle.IsStall(err):
			states[m.Client.UUID] = v1alpha1.StateFailed
		default:
			states[m.Client.UUID] = v1alpha1.StatePending
		}
	}
	statusOf(p.obj).MemberStatuses = states
	return first
}

func (p *pass[S, E]) applyToOne(ctx context.Context, m fleet.Member, name string, entry E) error {
	differing, err := m.Client.Ensure(ctx, name, entry)
	if err == nil && p.update != nil {
		var more []string
		more, err = p.update(ctx, m.Client, name, entry)
		differing = append(differing, more...)
	}
	switch {
	case wire.HasCode(err, wire.CodeInvalidConfiguration), wire.HasCode(err, wire.CodeUnsupportedOperation), wire.HasCode(err, wire.CodeIllegalArgument):
		return lifecycle.Stall(reasonRefused, "member %s: %v", m.Pod, err)
	case member.IsRefusal(err):
		return fmt.Errorf("member %s: %w", m.Pod, err)
	case err != nil:
		return lifecycle.Wait(fleet.ReasonUnreachable, "member %s: %v", m.Pod, err)
	case len(differing) > 0:
		slices.Sort(differing)
		return lifecycle.Stall(reasonRestartNeeded, "member %s has another %s, which only a restart changes; to roll the members, change spec.annotations of Hazelcast %s",
			m.Pod, strings.Join(slices.Compact(differing), ", "), specOf(p.obj).HazelcastResourceName)
	default:
		return nil
	}
}
