package engine

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// Writes describes what has been written for an app since its fingerprint changed. Repairs
// do not count.
type Writes struct {
	// Summary counts them, or names the only one.
	Summary string
	// Objects has a line for each of the first, and Since is when they began.
	Objects string
	Since   time.Time
}

type writeLog struct {
	Writes
	fingerprint string
	changes     sets.Set[apply.Change]
	deleted     v1alpha1.Deleted
}

// with returns the log after some more changes. Another fingerprint starts it over.
func (l writeLog) with(fingerprint string, changes []apply.Change, secrets *secrets, now time.Time) writeLog {
	if fingerprint != l.fingerprint {
		l = writeLog{fingerprint: fingerprint}
	}
	changes = slices.DeleteFunc(slices.Clone(changes), func(change apply.Change) bool { return change.Repair || l.changes.Has(change) })
	if len(changes) == 0 {
		return l
	}
	for _, change := range changes[:max(0, min(len(changes), maxListed-len(l.changes)))] {
		l.Objects = strings.TrimPrefix(l.Objects+"\n"+secrets.Hide(change.String()), "\n")
	}
	l.changes, l.Since = l.changes.Union(sets.New(changes...)), kube.Earliest(l.Since, now)
	if l.Summary = l.Objects; len(l.changes) > 1 {
		l.Summary = countVerbs(l.changes)
	}
	return l
}

func countVerbs(changes sets.Set[apply.Change]) string {
	counts := map[apply.Verb]int{}
	for change := range changes {
		counts[change.Action]++
	}
	var parts []string
	for _, verb := range []apply.Verb{apply.Created, apply.Configured, apply.Deleted} {
		if counts[verb] > 0 {
			parts = append(parts, fmt.Sprint(counts[verb], " ", verb))
		}
	}
	return strings.Join(parts, ", ")
}
