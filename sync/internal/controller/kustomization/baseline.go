package kustomization

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"

	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/handover"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// The last line of either condition keeps the baseline, which the inventory loses once it
// has the new objects too.
var baselineLine = regexp.MustCompile(`\nIt had (\d+) objects? (at|until a change at) revision (\S*)\.( Set \w+\.)?$`)

func (p *pass) setPruneCondition(conditionType, reason, message, suffix string) {
	when := "at"
	if p.baseline.Within {
		when = "until a change at"
	}
	objects := "objects"
	if p.baseline.Objects == 1 {
		objects = "object"
	}
	message = kube.Shorten(p.memory.secrets.Hide(message), 18000)
	message += fmt.Sprintf("\nIt had %d %s %s revision %s.%s", p.baseline.Objects, objects, when, p.baseline.Revision, suffix)
	if last := p.pruneCondition(); last != nil && last.Type != conditionType {
		kube.Remove(p.ks, last.Type)
	}
	kube.Set(p.ks, conditionType, metav1.ConditionTrue, reason, message)
}

func (p *pass) pruneCondition() *metav1.Condition {
	return cmp.Or(
		apimeta.FindStatusCondition(p.ks.Status.Conditions, v1alpha1.PruneHeldCondition),
		apimeta.FindStatusCondition(p.ks.Status.Conditions, v1alpha1.PrunePendingCondition),
	)
}

// readBaseline must come before the inventory grows.
func (p *pass) readBaseline() handover.Baseline {
	if condition := p.pruneCondition(); condition != nil {
		if match := baselineLine.FindStringSubmatch(condition.Message); match != nil {
			objects, _ := strconv.Atoi(match[1]) // They are digits.
			return handover.Baseline{Objects: objects, Revision: match[3], Within: match[2] != "at"}
		}
	}
	applied := p.ks.Status.LastAppliedRevision
	return handover.Baseline{Objects: len(p.Inventory), Revision: applied, Within: applied == p.offered}
}

// keepBaseline is for a status that is stored between an apply's first write and its prune.
func (p *pass) keepBaseline() {
	if p.pruneCondition() == nil && p.isShedding() {
		p.setPruneCondition(v1alpha1.PrunePendingCondition, "AwaitingApply", "The prune waits: the commit is not fully applied.", "")
	}
}
