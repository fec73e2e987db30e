// Package gate says which commit of a branch may go out, and which one to go back to. It makes no
// request but to find a source's Gate.
package gate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// Of returns the Gate of a GitRepository, or nil. A nil reader stands for a cluster without Gates.
func Of(ctx context.Context, gates client.Reader, source types.NamespacedName) (*v1alpha1.Gate, error) {
	var list v1alpha1.GateList
	if gates == nil {
		return nil, nil
	}
	err := gates.List(ctx, &list, client.InNamespace(source.Namespace))
	return Among(list.Items, source), err
}

// Among returns the one of some Gates that counts for a GitRepository, or nil. It is the oldest, but
// one with no rules, as `lockstep rollback` makes, gives way to any other.
func Among(gates []v1alpha1.Gate, source types.NamespacedName) *v1alpha1.Gate {
	gates = slices.DeleteFunc(slices.Clone(gates), func(g v1alpha1.Gate) bool { return SourceOf(&g) != source || g.DeletionTimestamp != nil })
	if len(gates) == 0 {
		return nil
	}
	rank := func(g v1alpha1.Gate) int {
		if HasRules(g.Spec) {
			return 0
		}
		return 1
	}
	return new(slices.MinFunc(gates, func(a, b v1alpha1.Gate) int {
		return cmp.Or(rank(a)-rank(b), a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	}))
}

// HasRules is false of a Gate that only does as it is asked.
func HasRules(spec v1alpha1.GateSpec) bool { return Describe(spec) != "" || spec.Rollback }

// SourceOf names a Gate's GitRepository.
func SourceOf(g *v1alpha1.Gate) types.NamespacedName {
	return types.NamespacedName{Namespace: g.Namespace, Name: g.Spec.SourceRef.Name}
}

// Describe lists what a new commit will wait for. It is empty if that is nothing.
func Describe(spec v1alpha1.GateSpec) string {
	var waits []string
	switch {
	case spec.Suspend:
		return forResumption
	case spec.Manual:
		return forPromotion
	case len(spec.RequiredChecks) > 0:
		waits = append(waits, strings.Join(spec.RequiredChecks, ", ")+" to be green")
	}
	if spec.Soak.Duration > 0 {
		waits = append(waits, "a soak of "+spec.Soak.Duration.String())
	}
	if len(spec.Windows) > 0 {
		waits = append(waits, forWindow)
	}
	return strings.Join(waits, " and ")
}

// DescribeWait is the status of a commit that waits.
func DescribeWait(w v1alpha1.WaitingCommit) string {
	if w.Until.IsZero() {
		return "Waiting for " + w.For
	}
	return "Waiting for " + w.For + ", until " + kube.Minute(w.Until.Time)
}

// DescribeAdmission says how a commit has come through: "3f2a9c1 was promoted by alice".
func DescribeAdmission(a v1alpha1.Admission) string {
	text := forge.ShortCommit(a.Commit) + " is admitted"
	switch a.Reason {
	case v1alpha1.Promoted:
		text = forge.ShortCommit(a.Commit) + " was promoted"
	case v1alpha1.RolledBack:
		text = forge.ShortCommit(a.From) + " was rolled back to " + forge.ShortCommit(a.Commit)
	case v1alpha1.Inherited, v1alpha1.Passed:
	}
	if a.By != "" {
		text += " by " + a.By
	}
	return text
}

// Summarize says what a Gate has admitted, and what its newest commit waits for.
func Summarize(status v1alpha1.GateStatus) string {
	text := "No commit is admitted yet"
	if status.Admitted.Commit != "" {
		text = DescribeAdmission(status.Admitted)
	}
	if len(status.Waiting) > 0 {
		text += fmt.Sprintf("; %s: %s", forge.ShortCommit(status.Waiting[0].Commit), DescribeWait(status.Waiting[0]))
	}
	return text
}
