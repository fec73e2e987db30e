package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"helm.sh/helm/v4/pkg/chart/common"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/helm"
	"github.com/lockstep-gitops/lockstep/sync/internal/helm/render"
	"github.com/lockstep-gitops/lockstep/sync/internal/limit"
)

// An attempt renders both sides of a pair under the same assumptions, so that only the change shows.
type attempt struct {
	capabilities capabilities
	lookups      lookups
	isUpgrade    bool

	results map[*node]*render.Result
	errs    map[*node]error
}

// render may run beside that of other pairs. It changes only the pair's own nodes.
func (p *releasePair) render(ctx context.Context) {
	p.last().release.action = p.actionOf(ctx)
	first := &attempt{capabilities: p.serves, isUpgrade: !p.last().release.action.installs()}
	if p.before != nil && p.own[p.before.Key] != nil && !p.isOffline() && !p.before.Remote {
		first.lookups.client, _ = p.Cluster.As(p.before.user) // Without one, nothing is found.
	}
	p.try(ctx, first)
	best := first
	if first.mayBeMistaken() {
		// A chart may insist on an API that is not known here, or on what an upgrade finds in the cluster.
		second := &attempt{capabilities: p.withAskedAPIs(), isUpgrade: first.isUpgrade && !first.lookups.areMade}
		if p.try(ctx, second); len(second.errs) < len(first.errs) {
			best = second
		}
	}
	for n := range p.inputs {
		n.fail(p.explain(n, best, cmp.Or(best.errs[n], p.adopt(n, best.results[n]))))
	}
	if best == first && len(first.errs) == 0 {
		p.noteGatedTemplates(ctx, first)
	}
	if best.lookups.areMade {
		p.last().release.notes = append(p.last().release.notes, "the chart looks up objects, whose values are withheld")
	}
}

func (a *attempt) mayBeMistaken() bool {
	for _, err := range a.errs {
		if dependsOnValues(err) && (a.capabilities.areGuessed || a.lookups.areMade) {
			return true
		}
	}
	return false
}

func dependsOnValues(err error) bool {
	fault, isCharts := errors.AsType[*render.Error](err)
	return isCharts && fault.DependsOnValues
}

func (p *releasePair) try(ctx context.Context, a *attempt) {
	a.results, a.errs, a.lookups.answers = map[*node]*render.Result{}, map[*node]error{}, map[render.Query][]byte{}
	for _, n := range []*node{p.before, p.after} {
		if in := p.inputs[n]; in != nil {
			r := n.release
			identity := common.ReleaseOptions{Name: r.Name, Namespace: r.Namespace, Revision: 1, IsInstall: true}
			if a.isUpgrade {
				identity.Revision, identity.IsInstall, identity.IsUpgrade = 2, false, true
			}
			a.lookups.public = r.chart
			result, err := render.Render(ctx, render.Request{
				Files: r.chart.Files, Version: r.chart.Version, Values: in.values, PostRenderer: r.PostRenderer, Limits: p.RenderLimits,
				SkipSchemaValidation: p.optionsOf(n).SkipsSchema || in.isPartial, SkipCRDs: p.optionsOf(p.last()).SkipsCRDs, StandIns: true, LacksValues: in.isPartial,
				Release: identity, KubeVersion: a.capabilities.version, APIVersions: a.capabilities.served, SkipKubeVersion: a.capabilities.areGuessed,
			}, a.lookups.answer)
			if a.results[n] = result; err != nil {
				a.errs[n] = err
			}
		}
		a.lookups.client = nil
	}
}

// optionsOf are those of the action that the change leads to.
func (p *releasePair) optionsOf(n *node) ActionSpec {
	if p.last().release.action.installs() {
		return n.release.Install
	}
	return n.release.Upgrade
}

// explain blames the change only for an error that the true values would meet too.
func (p *releasePair) explain(n *node, a *attempt, err error) error {
	_, isCharts := errors.AsType[*render.Error](err)
	switch {
	case dependsOnValues(err) && (p.inputs[n].hasStandIns || a.lookups.areMade):
		return unknownError("its chart cannot be rendered with stand-ins for what is withheld: " + err.Error())
	case err != nil && !isCharts && !errors.Is(err, limit.ErrExceeded):
		return unknownError(err.Error())
	default:
		return err
	}
}

// adopt gives a node the objects of a render, which may be nil.
func (p *releasePair) adopt(n *node, result *render.Result) error {
	if result == nil {
		return nil
	}
	var objects []kustomize.Object
	n.release.hooks, n.release.definitions = nil, nil
	for i, document := range slices.Concat(result.Documents, result.CRDs) {
		parsed, err := render.Objects(document.Path, document.YAML)
		if err != nil {
			return fmt.Errorf("reading the chart's output: %w", err)
		}
		for _, obj := range parsed {
			switch obj.Incomplete = document.HasStandIn; {
			case i >= len(result.Documents):
				n.release.definitions = append(n.release.definitions, obj)
			case document.IsHook:
				n.release.hooks = append(n.release.hooks, obj)
			default:
				objects = append(objects, obj)
			}
		}
	}
	n.result = &kustomize.Result{Objects: helm.AsApplied(n.release.Identity, objects)}
	for i, hook := range n.release.hooks {
		n.release.hooks[i].SetNamespace(cmp.Or(hook.GetNamespace(), n.release.Namespace))
	}
	for _, obj := range slices.Concat(n.result.Objects, n.release.hooks) {
		if openapi.IsCertainlyClusterScoped(kyaml.TypeMeta{APIVersion: obj.GetAPIVersion(), Kind: obj.GetKind()}) {
			obj.SetNamespace("")
		}
	}
	return nil
}

// conclude enters a rendered pair in its trees.
func (p *releasePair) conclude() {
	last := p.last()
	switch {
	case p.before != nil && p.before.result == nil && p.isOffline() && (p.after == nil || p.after.err == nil):
		// Only a cluster could say what it has now.
		last.release.unknown = cmp.Or(last.release.unknown, "without the change, "+cmp.Or(p.before.release.unknown, fmt.Sprint("it cannot be built: ", p.before.err)))
		last.result = nil
	case p.after == nil && !p.isOffline():
		last.release.unknown = "" // Its inventory says what goes.
	case last.release.action == NoAction && p.before.result != nil && last.result != nil:
		last.result = p.before.result
	case p.changesSecrets():
		last.release.unknown = cmp.Or(last.release.unknown, "it takes values from something that changes, and whose values are withheld")
	}
	if p.isResumed() {
		last.release.unknown = cmp.Or(last.release.unknown, "it is resumed, and also gets what has changed while it was suspended")
	}
	if in := p.inputs[last]; in != nil && in.isPartial {
		last.release.notes = append(last.release.notes, "some of its values are not known here, and the chart's defaults stand for them")
	}
	if last.release.origin.isSigned && (p.before == nil || p.before.release.chart != last.release.chart) {
		last.release.notes = append(last.release.notes, "a plan does not verify the chart's signature")
	}
	if p.isUntouched {
		last.release.action, last.release.notes, last.release.unknown = NoAction, nil, ""
	}
	for n, w := range map[*node]*walk{p.before: p.was, p.after: p.is} {
		if n != nil && n.result != nil {
			if w.validate(n, &node{}); !n.Remote {
				w.collectHolders(n, n.result)
				w.collectSources(n.result)
			}
		}
	}
}
