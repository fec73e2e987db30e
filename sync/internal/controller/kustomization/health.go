package kustomization

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/health"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

const (
	// pollInterval applies only to unhealthy objects that no watch covers.
	pollInterval = 5 * time.Second
	// maxNamed is how many unhealthy objects a message names.
	maxNamed = 10
)

// judgement is the health of a group of objects.
type judgement struct {
	status  metav1.ConditionStatus
	message string
	// culprits are the objects that make it False, with their causes.
	culprits string
	// wakeAt is when the judgement can change without a watch saying so.
	wakeAt time.Time
}

// assess judges an applied commit. Healthy covers all objects; Ready covers those
// that the spec says to wait for.
func (p *pass) assess(ctx context.Context) outcome {
	applied := p.byRules(ctx, p.withoutSelf(p.Result.Objects))
	awaited, all := applied, applied
	if !p.ks.Spec.Wait {
		awaited = p.byRules(ctx, p.withoutSelf(p.healthChecks(ctx, applied)))
		all = union(applied, awaited)
	}

	all, silenceEnds := p.heedSilence(ctx, all)
	p.judged = all

	ready := p.judgeAndExplain(ctx, awaited, p.waitStart(meta.HealthCheckFailedReason))
	healthy := ready
	if p.ks.Spec.Wait && silenceEnds.IsZero() {
		p.setHealthy(ready)
	} else {
		healthy = p.judgeHealthy(ctx, all)
	}

	result := outcome{state: succeeded, reason: meta.ReconciliationSucceededReason, message: "Applied revision: " + p.revision}
	switch ready.status {
	case metav1.ConditionUnknown:
		result = progress(fmt.Sprintf("Running health checks for revision %s with a timeout of %s", p.revision, p.ks.GetTimeout()), time.Time{})
	case metav1.ConditionFalse:
		result = outcome{state: failed, reason: meta.HealthCheckFailedReason, message: ready.message}
	case metav1.ConditionTrue:
	}
	result.wakeAt = kube.Earliest(ready.wakeAt, healthy.wakeAt, silenceEnds)
	return result
}

// assessInventory keeps Healthy true to what runs while the newest commit
// cannot be applied, and returns when to look again.
func (p *pass) assessInventory(ctx context.Context) time.Time {
	objects, unaccounted, watched := p.Survey(ctx)
	objects = p.byRules(ctx, p.withoutSelf(objects))
	// What is missing may be why the last process found the app unhealthy.
	looksHealthy := !slices.ContainsFunc(objects, func(obj apply.Object) bool { return obj.Health.State != health.Healthy })
	if !watched || len(objects) == 0 || unaccounted && looksHealthy {
		return time.Time{}
	}
	if p.memory.secrets == nil && p.loadVariables(ctx) != nil {
		for i := range objects {
			objects[i].Health.Message = "its message is withheld, as it may quote a Secret that cannot be read"
		}
	}
	return p.judgeHealthy(ctx, objects).wakeAt
}

// judgeHealthy sets the Healthy condition by its own clock, which is the
// condition's transition time.
func (p *pass) judgeHealthy(ctx context.Context, objects []apply.Object) judgement {
	now, timeout := time.Now(), p.ks.GetTimeout()
	last, start := kube.Current(p.ks, meta.HealthyCondition), now
	switch {
	case p.restartsWaits():
	case last.Status == metav1.ConditionUnknown:
		start = last.LastTransitionTime.Time
	case last.Status == metav1.ConditionFalse:
		start = now.Add(-timeout)
	}
	j := p.judgeAndExplain(ctx, objects, start)
	p.setHealthy(j)
	return j
}

func (p *pass) setHealthy(j judgement) {
	reasons := map[metav1.ConditionStatus]string{
		metav1.ConditionTrue:    meta.SucceededReason,
		metav1.ConditionUnknown: meta.ProgressingReason,
		metav1.ConditionFalse:   meta.HealthCheckFailedReason,
	}
	if last := kube.Current(p.ks, meta.HealthyCondition); j.status == metav1.ConditionUnknown && (p.restartsWaits() || last.Status == "") {
		kube.Remove(p.ks, meta.HealthyCondition)
	}
	if j.status == metav1.ConditionTrue && len(p.silent) > 0 {
		j.message += ", though no controller has written a status for " + enumerate(p.silent)
	}
	kube.Set(p.ks, meta.HealthyCondition, j.status, reasons[j.status], p.memory.secrets.Hide(j.message))
}

// judge fails at the first object that has failed, and otherwise at the timeout.
func judge(objects []apply.Object, start time.Time, timeout time.Duration, now time.Time) judgement {
	var j judgement
	var broken, pending []string
	for _, obj := range objects {
		switch obj.Health.State {
		case health.Healthy:
			continue
		case health.Failed:
			broken = append(broken, fmt.Sprintf("%s: %s", obj.Ref, obj.Health.Message))
		case health.Progressing:
			pending = append(pending, fmt.Sprintf("%s: %s", obj.Ref, obj.Health.Message))
		}
		if obj.Unwatched {
			j.wakeAt = now.Add(pollInterval)
		}
	}
	switch deadline := start.Add(timeout); {
	case len(broken) > 0:
		j.culprits = enumerate(broken)
		j.status, j.message = metav1.ConditionFalse, j.culprits
	case len(pending) == 0:
		j.status, j.message = metav1.ConditionTrue, "Health check passed"
	case now.Before(deadline):
		j.status, j.message = metav1.ConditionUnknown, "waiting for "+enumerate(pending)
		j.wakeAt = kube.Earliest(j.wakeAt, deadline)
	default:
		j.culprits = enumerate(pending)
		j.status, j.message = metav1.ConditionFalse, fmt.Sprintf("timeout after %s waiting for %s", timeout, j.culprits)
	}
	return j
}

func enumerate(items []string) string {
	if extra := len(items) - maxNamed; extra > 0 {
		return fmt.Sprintf("%s; and %d more", strings.Join(items[:maxNamed], "; "), extra)
	}
	return strings.Join(items, "; ")
}

// withoutSelf keeps a Kustomization that applies itself from waiting for itself.
func (p *pass) withoutSelf(objects []apply.Object) []apply.Object {
	self := p.selfID()
	return slices.DeleteFunc(slices.Clone(objects), func(obj apply.Object) bool {
		return obj.Ref.Name == p.ks.Name && obj.Ref.ID() == self
	})
}

// selfID is empty for an app of another cluster, where its namesake is somebody else.
func (p *pass) selfID() string {
	if p.ks.Spec.KubeConfig != nil {
		return ""
	}
	return app.Ref(p.ks).ID()
}

func union(objects, more []apply.Object) []apply.Object {
	all := slices.Clone(objects)
	for _, obj := range more {
		if !slices.Contains(objects, obj) {
			all = append(all, obj)
		}
	}
	return all
}
