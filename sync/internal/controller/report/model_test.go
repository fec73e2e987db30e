package report

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/app/apptest"
)

// A modelApp is an app as the cluster has it.
type modelApp struct {
	name, parent string
	// at is the commit at which it has last had its turn.
	at int
	// respecifiedAt is the newest commit when the Report has last seen another generation, seenGeneration.
	respecifiedAt  int
	seenGeneration int64
	// generation and variables are changed by hand.
	generation, variables           int64
	isHealthy, isPruning, suspended bool
}

// A model is a branch, its apps and their Report. A commit's name is its number.
type model struct {
	*rand.Rand
	judge

	apps []*modelApp
	// changes has the apps that each commit changes.
	changes [][]string
	// seenHealthy has each app's versions that the Report has been shown healthy.
	seenHealthy map[appVersion]bool
	isAccounted bool
	events      []string
}

// An appVersion is an app as a commit has changed it.
type appVersion struct {
	name   string
	commit int
}

func newModel(seed uint64) *model {
	m := &model{
		Rand: rand.New(rand.NewPCG(seed, 0)), judge: judge{culprits: map[string]string{}}, seenHealthy: map[appVersion]bool{},
		apps:    []*modelApp{{name: "db"}, {name: "root"}, {name: "web", parent: "root"}},
		changes: [][]string{{"db", "root", "web"}},
	}
	advance(&m.status, "0", false)
	return m
}

func (m *model) tip() int { return len(m.changes) - 1 }

func (m *model) versionAt(name string, commit int) appVersion {
	for !slices.Contains(m.changes[commit], name) {
		commit--
	}
	return appVersion{name, commit}
}

// happen changes Git or one app.
func (m *model) happen() {
	var event string
	a := m.apps[m.IntN(len(m.apps))]
	switch lot := m.IntN(16); {
	case lot < 3:
		changed := slices.DeleteFunc([]string{"db", "root", "web"}, func(string) bool { return m.IntN(3) > 0 })
		m.changes = append(m.changes, changed)
		m.events = append(m.events, fmt.Sprintf("commit %d changes %v", m.tip(), changed))
		return
	case lot == 3, a.suspended:
		event, a.suspended, a.generation = "is suspended or resumed", !a.suspended, a.generation+1
	case lot == 4:
		event, a.generation, a.isHealthy = "gets another spec", a.generation+1, false
	case lot == 5:
		event, a.variables, a.isHealthy = "gets other variables", a.variables+1, false
	case lot == 6:
		event, a.isPruning = "is pruning", true
	case lot < 12:
		event, a.at, a.isHealthy = "has its turn", m.tip(), a.isHealthy && m.versionAt(a.name, a.at) == m.versionAt(a.name, m.tip())
	default:
		event, a.isHealthy, a.isPruning = "is healthy", true, false
	}
	m.events = append(m.events, a.name+" "+event)
}

func (m *model) live(a *modelApp) *app.App {
	options := []apptest.Option{
		func(live *app.App) { live.Object.SetGeneration(1 + a.generation); live.Suspended = a.suspended },
	}
	if a.parent != "" {
		options = append(options, apptest.ChildOf(a.parent))
	}
	if a.isPruning {
		options = append(options, apptest.With(v1alpha1.PrunePendingCondition, "True", "AwaitingSibling", ""))
	}
	digest := fmt.Sprint(m.versionAt(a.name, a.at), a.variables)
	if a.isHealthy {
		return healthyAt(a.name, strconv.Itoa(a.at), digest, options...)
	}
	return startingAt(a.name, strconv.Itoa(a.at), digest, options...)
}

// report makes one pass. It asks Git when a Report does, and otherwise leaves the apps to tell.
func (m *model) report(t *testing.T) {
	t.Helper()
	m.events = append(m.events, "the Report looks")
	var apps []*app.App
	for _, a := range m.apps {
		if a.generation != a.seenGeneration && !a.suspended {
			a.seenGeneration, a.respecifiedAt = a.generation, m.tip()
		}
		if apps = append(apps, m.live(a)); a.isHealthy && !a.suspended && a.at == m.tip() {
			m.seenHealthy[m.versionAt(a.name, a.at)] = true
		}
	}
	current, err := strconv.Atoi(m.status.Current().Commit)
	require.NoError(t, err)
	hasPaused := slices.ContainsFunc(m.apps, func(a *modelApp) bool { return a.suspended })
	if current < m.tip() || hasPaused && !m.isAccounted {
		first := current + 1
		if current > 0 && (!m.isAccounted || hasPresumed(&m.status)) {
			first = current
		}
		m.isAccounted = first != m.tip() || hasPaused || slices.ContainsFunc(m.status.Apps, cannotTell)
		var steps []step
		for n := first; n <= m.tip(); n++ {
			if steps = append(steps, step{commit: strconv.Itoa(n)}); m.isAccounted {
				steps[len(steps)-1].affected = m.changes[n]
			}
		}
		take(&m.status, steps, survey{namespace: apptest.Namespace, own: apps}.byName())
	}
	m.at(t, strconv.Itoa(m.tip()), apps...)
	m.isAccounted = m.isAccounted || m.status.Current().State == v1alpha1.Success ||
		!slices.ContainsFunc(m.apps, func(a *modelApp) bool { return a.at < m.tip() })
	m.check(t)
}

// check holds each verdict against what Git and the apps have really done.
func (m *model) check(t *testing.T) {
	t.Helper()
	for n, changed := range m.changes {
		isReplaced := slices.ContainsFunc(m.apps, func(a *modelApp) bool {
			// A child's spec that changes during its parent's rollout cannot be told from a late part of that.
			isIts := slices.Contains(changed, a.name) || slices.Contains(changed, a.parent) && a.respecifiedAt > n
			return isIts && m.versionAt(a.name, m.tip()).commit > n
		})
		isUnproven := slices.ContainsFunc(changed, func(name string) bool { return !m.seenHealthy[appVersion{name, n}] })
		state := m.status.Commits[indexOf(&m.status, strconv.Itoa(n))].State
		if state == v1alpha1.Superseded && !isReplaced || state == v1alpha1.Success && isUnproven || state == v1alpha1.Failure {
			require.FailNowf(t, "wrong verdict", "commit %d is %s after:\n%s", n, m.of(strconv.Itoa(n)), strings.Join(m.events, "\n"))
		}
	}
}

func TestNoCommitIsSupersededOrGreenWithoutCause(t *testing.T) {
	for seed := range uint64(500) {
		m := newModel(seed)
		m.report(t)
		for range 40 {
			if m.happen(); m.IntN(3) > 0 {
				m.report(t)
			}
		}
		for _, a := range m.apps {
			a.at, a.isHealthy, a.isPruning, a.suspended = m.tip(), true, false, false
		}
		m.report(t)
		for _, v := range m.status.Commits {
			require.NotEqual(t, v1alpha1.Pending, v.State, "commit %s has nothing to wait for after:\n%s", v.Commit, strings.Join(m.events, "\n"))
		}
	}
}
