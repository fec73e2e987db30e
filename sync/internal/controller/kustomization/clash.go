package kustomization

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

const clashReason = "Clash"

// isUndecided reports whether an object waits for its owner to render the commit.
func (p *pass) isUndecided() bool {
	return slices.ContainsFunc(p.Result.Clashes, func(clash apply.Clash) bool { return clash.Stance == apply.Undecided })
}

// noteClashes sets the condition. After a failed apply it can only grow, since the other
// app goes by it when it decides whether to delete.
func (p *pass) noteClashes() {
	if p.isUndecided() {
		return
	}
	p.claimContested()
	switch {
	case p.lostClashes() != "":
		kube.Set(p.ks, v1alpha1.ClashCondition, metav1.ConditionTrue, v1alpha1.OtherValuesReason, p.describe(p.Result.Clashes))
	case len(p.Result.Clashes) > 0:
		kube.Set(p.ks, v1alpha1.ClashCondition, metav1.ConditionTrue, clashReason, p.describe(p.Result.Clashes))
	case p.applied:
		kube.Remove(p.ks, v1alpha1.ClashCondition)
	}
}

// lostClashes describes the objects that are not as this app renders them, or is "".
func (p *pass) lostClashes() string {
	return p.describe(slices.DeleteFunc(slices.Clone(p.Result.Clashes), func(clash apply.Clash) bool { return !clash.Differs }))
}

func (p *pass) describe(clashes []apply.Clash) string {
	lines := make([]string, len(clashes))
	for i, clash := range clashes {
		lines[i] = fmt.Sprintf("%s: both %s and %s render it, and %[2]s keeps it", clash.Ref, clash.Owner, p.Owner)
		if clash.Differs {
			lines[i] += " with other values"
		}
	}
	return p.memory.secrets.Hide(enumerate(lines))
}
