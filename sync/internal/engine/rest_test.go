package engine

import (
	"fmt"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/app/apptest"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// A restScene has one app, which reads its folder web and has had its turn at the commit 0.
type restScene struct {
	Board
	web      *app.App
	inputs   kustomize.Inputs
	queue    priorityqueue.PriorityQueue[reconcile.Request]
	commits  int
	hearsAll bool
}

func inRestScene(t *testing.T, name string, play func(*testing.T, *restScene)) {
	t.Helper()
	built, err := kustomize.Build(t.Context(), fstest.MapFS{"web/a.yaml": {}}, "web", kustomize.Options{})
	require.NoError(t, err)
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			s := &restScene{web: apptest.New("web", apptest.ReadyAt("0", "")), inputs: built.Inputs, queue: priorityqueue.New[reconcile.Request](t.Name()), hearsAll: true}
			defer s.queue.ShutDown()
			defer s.endRest(s.web.Source)
			s.start(s.web.Kind, started{queue: s.queue})
			s.endTurn("0")
			play(t, s)
		})
	})
}

func (s *restScene) endTurn(commit string) {
	s.publish(s.web, "", Turn{Revision: commit, snapshot: commit}, s.inputs)
}

func (s *restScene) commit(paths ...string) {
	s.commits++
	apps, next := []*app.App{s.web}, fmt.Sprint(s.commits)
	s.prioritize(apps, func(*app.App) []string { return paths }, time.Now())
	s.putOff(s.web.Source, snapshot.Change{From: fmt.Sprint(s.commits - 1), To: next, Revision: next, Paths: paths}, apps, func(*app.App) bool { return s.hearsAll }, time.Now())
	s.enqueue(apps, time.Now())
}

// pass moves the clock of the test's bubble on.
func pass(d time.Duration) { <-time.After(d) }

func (s *restScene) isDue() bool {
	synctest.Wait()
	return s.queue.Len() > 0
}

func TestAnAppIsKnownToBeUntouchedOnlyThroughAnUnbrokenChainOfCommits(t *testing.T) {
	for name, c := range map[string]struct {
		play func(*restScene)
		want string
	}{
		"another folder changes":    {func(s *restScene) { s.commit("db/a.yaml") }, "1"},
		"twice":                     {func(s *restScene) { s.commit("db/a.yaml"); s.commit("README") }, "2"},
		"its own changes":           {func(s *restScene) { s.commit("db/a.yaml"); s.commit("web/b.yaml") }, ""},
		"the commit before that":    {func(s *restScene) { s.commit("web/b.yaml"); s.commit("db/a.yaml") }, ""},
		"the changes are unknown":   {func(s *restScene) { s.commit() }, ""},
		"it may miss a write":       {func(s *restScene) { s.hearsAll = false; s.commit("db/a.yaml") }, ""},
		"its spec changes":          {func(s *restScene) { s.commit("db/a.yaml"); s.web.Object.SetGeneration(2) }, ""},
		"its variables change":      {func(s *restScene) { s.commit("db/a.yaml"); s.outdate(s.web.Key, 1) }, ""},
		"an earlier turn ends late": {func(s *restScene) { s.commit("db/a.yaml"); s.endTurn("0") }, ""},
	} {
		inRestScene(t, name, func(t *testing.T, s *restScene) {
			c.play(s)
			turn, isKnown := s.Of(s.web)
			if !isKnown {
				turn = Turn{}
			}
			assert.Equal(t, c.want, turn.UntouchedAt)
		})
	}
}

func TestARestingAppIsQueuedWhenItsTurnIsNeeded(t *testing.T) {
	for name, need := range map[string]func(*restScene){
		"its rest is over":     func(*restScene) { pass(headStart) },
		"another waits for it": func(s *restScene) { s.follow(s.web.Key, apptest.Key("db")) },
		"its variables change": func(s *restScene) { s.outdate(s.web.Key, 1) },
		"a commit touches it":  func(s *restScene) { s.commit("web/a.yaml") },
	} {
		inRestScene(t, name, func(t *testing.T, s *restScene) {
			s.commit("db/a.yaml")
			require.False(t, s.isDue())
			areResting, areAtWork := s.RestOf(s.web.Source)
			require.True(t, areResting && !areAtWork)
			need(s)
			assert.True(t, s.isDue())
		})
	}
}

func TestADeletionWaitsForARestingAppOnlyIfItsClaimIsInDoubt(t *testing.T) {
	for name, c := range map[string]struct {
		claim      decide.Claim
		references []app.Reference
		isCarried  bool
	}{
		"it reads only files":      {decide.Claim{Snapshot: "0"}, nil, true},
		"it has variables":         {decide.Claim{Snapshot: "0"}, []app.Reference{{Kind: "ConfigMap", Name: "vars"}}, false},
		"its children may change":  {decide.Claim{Snapshot: "0", Unapplied: true}, nil, false},
		"its claim is of long ago": {decide.Claim{Snapshot: "older"}, nil, false},
	} {
		inRestScene(t, name, func(t *testing.T, s *restScene) {
			c.claim.UID, s.web.References = s.web.Object.GetUID(), c.references
			s.claim(s.web.Key, c.claim)
			s.commit("db/a.yaml")
			claims := s.read(apptest.New("db"), func(app.Key) {}).Claims
			assert.Equal(t, c.isCarried, claims[s.web.Key].Snapshot == "1")
			assert.Equal(t, !c.isCarried, s.isDue())
		})
	}
}

func TestABurstOfCommitsProlongsARestWithinABound(t *testing.T) {
	inRestScene(t, "", func(t *testing.T, s *restScene) {
		began := time.Now()
		for ; !s.isDue(); pass(headStart * 9 / 10) {
			s.commit("db/a.yaml")
		}
		assert.Greater(t, time.Since(began), maxRenewals*headStart)
		assert.Less(t, time.Since(began), (maxRenewals+3)*headStart, "the last rest and the head start follow")
	})
}
