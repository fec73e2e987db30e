package faults_test

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

// A fault strikes on any goroutine. It is healed on the test's, once Lockstep has met it.
type fault struct {
	name         string
	strike, heal func(*blow)
	needsPair    bool
	// needsCommit is for a fault that an idle Lockstep might not notice.
	needsCommit bool
	// worst is the event at which it does most harm, if there is one.
	worst event
}

// A blow is one occurrence of a fault.
type blow struct {
	*scene
	*rand.Rand

	// victim was the leader when the fault struck.
	victim        *run
	answersToLose int
	lift          func()
}

var faults = []fault{
	{name: "kill", strike: (*blow).killAll, heal: (*blow).restartVictimFirst, worst: remoteMade},
	{name: "lost answers", strike: (*blow).loseAnswers, heal: (*blow).settle, needsCommit: true},
	{name: "API server restart", strike: (*blow).killAPIServer, heal: (*blow).restartAPIServer},
	{name: "expired watches", strike: (*blow).stallWatches, heal: (*blow).expireWatches, needsCommit: true},
	{name: "forge down", strike: (*blow).breakForge, heal: (*blow).mendForge, needsCommit: true},
	{name: "store truncated", strike: damage(truncate), heal: (*blow).perhapsRestart, needsCommit: true},
	{name: "store corrupted", strike: damage(flipBytes), heal: (*blow).perhapsRestart, needsCommit: true},
	{name: "store deleted", strike: (*blow).deleteStore, heal: (*blow).perhapsRestart, needsCommit: true},
	{name: "store full", strike: (*blow).fillStore, heal: (*blow).freeStore, needsCommit: true},
	{name: "leader killed", strike: (*blow).killLeader, heal: (*blow).awaitSuccessor, needsPair: true, worst: created},
	{name: "leader stopped", strike: (*blow).stopLeader, heal: (*blow).awaitCleanExit, needsPair: true},
	{name: "leader frozen", strike: (*blow).freezeLeader, heal: (*blow).thawLeader, needsPair: true, needsCommit: true},
}

func (b *blow) killAll() {
	b.victim.kill()
	for _, r := range b.running() {
		r.kill()
	}
}

// restartVictimFirst gives it a head start, so that it is likely to go on from its own store.
func (b *blow) restartVictimFirst() {
	if b.victim.replica.run.Load() == b.victim {
		b.start(b.victim.replica)
	}
}

func (b *blow) loseAnswers() { b.answersToLose = 1 + b.IntN(6) }

func (b *blow) killAPIServer() {
	b.apiDown.Store(true)
	for _, r := range b.running() {
		r.disturbed.Store(true)
	}
	b.KillAPIServer()
}

func (b *blow) restartAPIServer() {
	b.RestartAPIServer()
	b.apiDown.Store(false)
}

func (b *blow) stallWatches() {
	for _, r := range b.replicas {
		r.api.Stall()
	}
}

// expireWatches first makes a change that only a new list can tell Lockstep of.
func (b *blow) expireWatches() {
	newest := b.history().newest()
	revision := rig.Revision(b.shas[newest.number])
	b.await("the root to meet the commit", func() error {
		if err := b.read(b.root); err != nil || b.root.Status.LastAttemptedRevision == revision {
			return err
		}
		return fmt.Errorf("it is at %s", b.root.Status.LastAttemptedRevision)
	})
	// An object with a controller would soon have another event.
	quiet := newest.ids(func(i id) bool { return i.kind == configMap && !newest.stuck(newest.objects[i].owner) })
	if i := pick(b.Rand, quiet); i.name != "" {
		b.note("edit %s by hand", i)
		patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"annotations":{%q:"hand"}}}`, driftKey))
		require.NoError(b.t, client.IgnoreNotFound(b.Client.Patch(b.t.Context(), b.object(i), patch)))
	}
	for _, r := range b.replicas {
		r.api.Expire()
	}
	b.await("a list after a 410", func() error {
		return unless(slices.ContainsFunc(b.replicas, func(r *replica) bool { return r.api.Relists() > 0 }), "there was none")
	})
	b.settle()
}

func (b *blow) breakForge() {
	b.git.Break()
	b.forge.Break()
}

// mendForge mends Git first, so that there are verdicts which cannot be posted.
func (b *blow) mendForge() {
	b.await("a poll to fail", func() error { return unless(b.git.Refused() > 0, "none was refused") })
	b.git.Mend()
	b.awaitFetch(func() bool { return false })
	b.await("a post to fail", func() error { return unless(b.forge.Refused() > 0, "none was refused") })
	b.forge.Mend()
}

// damage spoils about half of the files in the victim's store, and at least one.
func damage(spoil func(*rand.Rand, *os.File, int64) error) func(*blow) {
	return func(b *blow) {
		var paths []string
		// Files come and go meanwhile.
		_ = filepath.WalkDir(b.victim.replica.storage(), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				paths = append(paths, path)
			}
			return nil
		})
		b.Shuffle(len(paths), func(i, j int) { paths[i], paths[j] = paths[j], paths[i] })
		for _, path := range paths[:(len(paths)+1)/2] {
			file, err := os.OpenFile(path, os.O_RDWR, 0)
			if err != nil {
				assert.ErrorIs(b.t, err, fs.ErrNotExist)
				continue
			}
			info, err := file.Stat()
			if err == nil && info.Size() > 0 {
				err = spoil(b.Rand, file, info.Size())
			}
			assert.NoError(b.t, errors.Join(err, file.Close()))
		}
	}
}

func truncate(r *rand.Rand, file *os.File, size int64) error { return file.Truncate(r.Int64N(size)) }

func flipBytes(r *rand.Rand, file *os.File, size int64) error {
	for range 1 + size/256 {
		at, value := r.Int64N(size), []byte{0}
		if _, err := file.ReadAt(value, at); err != nil {
			return err
		}
		if _, err := file.WriteAt([]byte{^value[0]}, at); err != nil {
			return err
		}
	}
	return nil
}

func (b *blow) deleteStore() {
	b.victim.disturbed.Store(true)
	_ = os.RemoveAll(b.victim.replica.storage()) // Fails if Lockstep writes there meanwhile, which is damage too.
}

// perhapsRestart has the damage found by a new process, or leaves it to one with the files open.
func (b *blow) perhapsRestart() {
	if b.IntN(2) == 0 {
		b.note("kill lockstep")
		b.victim.kill()
	}
}

// fillStore leaves room for part of a pack, but not for its index.
func (b *blow) fillStore() {
	b.victim.disturbed.Store(true)
	var err error
	if b.lift, err = b.victim.LimitFileSize(b.Uint64N(1000)); !b.victim.Exited() {
		assert.NoError(b.t, err)
	}
}

func (b *blow) freeStore() {
	b.awaitFetch(func() bool {
		ready := apimeta.FindStatusCondition(b.source.Status.Conditions, meta.ReadyCondition)
		return ready != nil && strings.Contains(ready.Message, "file too large")
	})
	if b.lift != nil {
		b.lift()
	}
}

func (b *blow) killLeader() { b.victim.kill() }

// awaitSuccessor keeps the victim down until then, so that it is the other that takes over.
func (b *blow) awaitSuccessor() {
	down := b.victim.replica.run.CompareAndSwap(b.victim, nil)
	b.awaitLeader(b.victim)
	if down {
		b.start(b.victim.replica)
	}
}

func (b *blow) stopLeader() {
	b.victim.ended.Store(true)
	b.victim.Terminate()
}

func (b *blow) awaitCleanExit() {
	b.awaitSuccessor()
	b.await("the former leader to stop", func() error { return unless(b.victim.Exited(), "it runs") })
	if b.victim.Wait() != nil {
		b.victim.ended.Store(false)
		b.judgeExit(b.victim)
	}
}

func (b *blow) freezeLeader() { b.victim.Freeze() }

// thawLeader wakes one that has an old commit, in a cluster that has the new.
func (b *blow) thawLeader() {
	b.awaitLeader(b.victim)
	b.settle()
	b.note("thaw the former leader")
	b.victim.Thaw()
	b.await("the former leader to exit", func() error { return unless(b.victim.Exited(), "it runs") })
}

func unless(holds bool, otherwise string) error {
	if holds {
		return nil
	}
	return errors.New(otherwise)
}
