package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
)

const (
	unknownFieldReason = "UnknownField"
	publishedReason    = "SecretPublished"
)

// fieldMemory is what the last check for unknown fields left.
type fieldMemory struct {
	// tolerated is nil until the first check. It is ahead of the status of an app that has had
	// nothing to store since.
	tolerated apply.Tolerated
	warned    []string
}

// checkFields looks for unknown fields in all that an app renders.
func (m *fieldMemory) checkFields(ctx context.Context, j job, set *apply.Set) apply.FieldCheck {
	status := j.app.Status
	if m.tolerated == nil {
		m.tolerated = apply.ToleratedIn(status.History)
	}
	isApplied := status.LastAppliedRevision == j.offer.Revision && status.ObservedGeneration == j.app.Generation()
	return j.applier.CheckFields(ctx, set, apply.Tolerance{Tolerated: m.tolerated, IsApplied: isApplied})
}

// applyChecked applies nothing of a set in which an unknown field is refused, or a secret value that
// Lockstep would publish.
func (e *engine) applyChecked(ctx context.Context, wc *workingCopy, j job, r result, c *appCache) applying {
	check := c.fields.checkFields(ctx, j, r.render.set)
	published, err := j.applier.CheckPublished(ctx, r.render.set, j.inventory)
	done := applying{attempted: true, inventory: j.inventory, err: errors.Join(check.Err, err)}
	if r.render.set = check.Set; done.err == nil {
		j.applier.Marks = markHistory(j, r.render.set)
		done = e.apply(ctx, wc, j, r, c.claim, c.prune.approved)
		c.secrets = done.secrets
	}
	done.tolerated = c.fields.tolerated.After(check, done.isComplete())
	if r.render.trace.assumed {
		published = nil // They may well be public.
	}
	done.unknownFields, done.published = c.fields.untold(check.Warnings), c.fields.untold(published)
	c.fields = fieldMemory{done.tolerated, slices.Concat(check.Warnings, published)}
	return done
}

func (m *fieldMemory) untold(warnings []string) []string {
	return slices.DeleteFunc(slices.Clone(warnings), func(warning string) bool { return slices.Contains(m.warned, warning) })
}

func publishedWarning(fields []string) string {
	return "These fields have a secret value that shows in logs and statuses, and another value will be refused; " + apply.PublishedRemedy + ":\n" + strings.Join(fields, "\n")
}

// toleratesOthers reports whether a result tolerates other objects than an app's status says.
func (r result) toleratesOthers(a *app.App) bool {
	return !maps.Equal(r.apply.tolerated, apply.ToleratedIn(a.Status.History))
}

func unknownFieldsWarning(objects []string) string {
	return "These fields have no effect, and the next commit that changes one of the objects will be refused until it mends them:\n" + strings.Join(objects, "\n")
}
