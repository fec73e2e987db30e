package plan_test

import (
	"flag"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

var (
	seed        = flag.Uint64("seed", 2, "decides the random commits")
	commitCount = flag.Int("commits", 15, "how many random commits are planned and pushed")
	patience    = flag.Duration("patience", rig.Timeout, "bounds the wait for each random commit")
)

// For a long run:
//
//	go test -count=1 -v -timeout=0 -run=RandomCommits ./test/integration/plan -seed=7 -commits=300
func TestThePlanOfRandomCommitsIsWhatTheControllerDoes(t *testing.T) {
	s, author := newScene(t), newAuthor(*seed)
	files := author.files(s.Namespace)
	s.begin(files)
	before := s.awaitCluster(author.tree, s.Repo().Git("rev-parse", "HEAD"), func(*assert.CollectT, cluster) {})

	tally := map[string]int{}
	for n := range *commitCount {
		t.Logf("seed %d, commit %d: %s", *seed, n+1, author.commit())
		old := files
		files = author.files(s.Namespace)
		s.edit(files, slices.DeleteFunc(slices.Collect(maps.Keys(old)), func(file string) bool { return files[file] != "" })...)

		planned := s.plan()
		commit := s.push()
		s.approve(planned, s.awaitCluster(author.tree, commit, func(c *assert.CollectT, now cluster) {
			assert.Equal(c, planned.holds(), now.holds(), "the deletions that each app holds")
		}), before)
		before = s.awaitCluster(author.tree, commit, func(c *assert.CollectT, now cluster) {
			assert.Empty(c, now.holds())
			assert.Equal(c, describe(planned.asDone()), describe(now.since(before, func(file string) bool { return files[file] != old[file] })))
			assert.Len(c, author.apps(func(app string) bool { return now.isBroken(app) && before.isBroken(app) }), planned.Broken)
		})

		tally["hold"] += len(planned.Holds)
		for _, e := range planned.Objects {
			if tally[e.Action]++; e.Replaces != "" {
				tally["regenerate"]++
			}
		}
	}
	t.Logf("seed %d: %d commits went as planned: %v", *seed, *commitCount, tally)
}

// awaitCluster returns the cluster once all apps are done with a commit, and the assertions
// hold. Should it go on changing, that shows as an effect of the next commit.
func (s *scene) awaitCluster(t tree, commit string, assertions func(*assert.CollectT, cluster)) (now cluster) {
	s.t.Helper()
	require.EventuallyWithT(s.t, func(c *assert.CollectT) {
		var err error
		now, err = s.readCluster(s.t.Context())
		require.NoError(c, err)
		assert.NoError(c, now.busy(t, commit))
		assertions(c, now)
	}, *patience, 50*time.Millisecond)
	return now
}

// approve releases the holds, since a plan lists what is held among its deletions. Until
// then, at least as many of those must be left as are held.
func (s *scene) approve(planned plan, now, before cluster) {
	s.t.Helper()
	done := describe(now.since(before, func(string) bool { return false }))
	left := slices.DeleteFunc(planned.asDone(), func(e effect) bool { return e.Action != "delete" || slices.Contains(done, e.String()) })
	held := 0
	for app, count := range now.holds() {
		held += count
		approval := s.Run("approve", "--namespace", s.Namespace, app)
		require.Zero(s.t, approval.ExitCode, approval.Stderr)
	}
	require.GreaterOrEqual(s.t, len(left), held, "something that was held is gone; this was done: %q", done)
}
