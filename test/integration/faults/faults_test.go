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
	strike, heal func(*injection)
	needsPair    bool
	// needsCommit is for a fault that an idle Lockstep might not notice.
	needsCommit bool
	// worst is the event at which it does most harm, if there is one.
	worst event
}

// An injection is one occurrence of a fault.
type injection struct {
	*scene
	*rand.Rand

	// victim was the leader when the fault struck.
	victim        *run
	answersToLose int
	lift          func()
}

var faults = []fault{
	{name: "kill", strike: (*injection).killAll, heal: (*injection).restartVictimFirst, worst: remoteMade},
	{name: "lost answers", strike: (*injection).loseAnswers, heal: (*injection).settle, needsCommit: true},
	{name: "API server restart", strike: (*injection).killAPIServer, heal: (*injection).restartAPIServer},
	{name: "expired watches", strike: (*injection).stallWatches, heal: (*injection).expireWatches, needsCommit: true},
	{name: "forge down", strike: (*injection).breakForge, heal: (*injection).mendForge, needsCommit: true},
	{name: "store truncated", strike: damage(truncate), heal: (*injection).perhapsRestart, needsCommit: true},
	{name: "store corrupted", strike: damage(flipBytes), heal: (*injection).perhapsRestart, needsCommit: true},
	{name: "store deleted", strike: (*injection).deleteStore, heal: (*injection).perhapsRestart, needsCommit: true},
	{name: "store full", strike: (*injection).fillStore, heal: (*injection).freeStore, needsCommit: true},
	{name: "leader killed", strike: (*injection).killLeader, heal: (*injection).awaitSuccessor, needsPair: true, worst: created},
	{name: "leader stopped", strike: (*injection).stopLeader, heal: (*injection).awaitCleanExit, needsPair: true},
	{name: "leader frozen", strike: (*injection).freezeLeader, heal: (*injection).thawLeader, needsPair: true, needsCommit: true},
}

func (in *injection) killAll() {
	in.victim.kill()
	for _, r := range in.running() {
		r.kill()
	}
}

// restartVictimFirst gives it a head start, so that it is likely to go on from its own store.
func (in *injection) restartVictimFirst() {
	if in.victim.replica.run.Load() == in.victim {
		in.start(in.victim.replica)
	}
}

func (in *injection) loseAnswers() { in.answersToLose = 1 + in.IntN(6) }

func (in *injection) killAPIServer() {
	in.apiDown.Store(true)
	for _, r := range in.running() {
		r.disturbed.Store(true)
	}
	in.KillAPIServer()
}

func (in *injection) restartAPIServer() {
	in.RestartAPIServer()
	in.apiDown.Store(false)
}

func (in *injection) stallWatches() {
	for _, r := range in.replicas {
		r.api.Stall()
	}
}

// expireWatches first makes a change that only a new list can tell Lockstep of.
func (in *injection) expireWatches() {
	newest := in.history().newest()
	revision := rig.Revision(in.shas[newest.number])
	in.await("the root to meet the commit", func() error {
		if err := in.read(in.root); err != nil || in.root.Status.LastAttemptedRevision == revision {
			return err
		}
		return fmt.Errorf("it is at %s", in.root.Status.LastAttemptedRevision)
	})
	// An object with a controller would soon have another event.
	quiet := newest.ids(func(i id) bool { return i.kind == configMap && !newest.isIdle(newest.objects[i].owner) })
	if i := pick(in.Rand, quiet); i.name != "" {
		in.note("edit %s by hand", i)
		patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"annotations":{%q:"hand"}}}`, driftKey))
		require.NoError(in.t, client.IgnoreNotFound(in.Client.Patch(in.t.Context(), in.object(i), patch)))
	}
	for _, r := range in.replicas {
		r.api.Expire()
	}
	in.await("a list after a 410", func() error {
		return unless(slices.ContainsFunc(in.replicas, func(r *replica) bool { return r.api.Relists() > 0 }), "there was none")
	})
	in.settle()
}

func (in *injection) breakForge() {
	in.git.Break()
	in.forge.Break()
}

// mendForge mends Git first, so that there are verdicts which cannot be posted.
func (in *injection) mendForge() {
	in.await("a poll to fail", func() error { return unless(in.git.Refused() > 0, "none was refused") })
	in.git.Mend()
	in.awaitFetch(func() bool { return false })
	in.await("a post to fail", func() error { return unless(in.forge.Refused() > 0, "none was refused") })
	in.forge.Mend()
}

// damage spoils about half of the files in the victim's store, and at least one.
func damage(spoil func(*rand.Rand, *os.File, int64) error) func(*injection) {
	return func(in *injection) {
		var paths []string
		// Files come and go meanwhile.
		_ = filepath.WalkDir(in.victim.replica.storage(), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				paths = append(paths, path)
			}
			return nil
		})
		in.Shuffle(len(paths), func(i, j int) { paths[i], paths[j] = paths[j], paths[i] })
		for _, path := range paths[:(len(paths)+1)/2] {
			file, err := os.OpenFile(path, os.O_RDWR, 0)
			if err != nil {
				assert.ErrorIs(in.t, err, fs.ErrNotExist)
				continue
			}
			info, err := file.Stat()
			if err == nil && info.Size() > 0 {
				err = spoil(in.Rand, file, info.Size())
			}
			assert.NoError(in.t, errors.Join(err, file.Close()))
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

func (in *injection) deleteStore() {
	in.victim.disturbed.Store(true)
	_ = os.RemoveAll(in.victim.replica.storage()) // Fails if Lockstep writes there meanwhile, which is damage too.
}

// perhapsRestart has the damage found by a new process, or leaves it to one with the files open.
func (in *injection) perhapsRestart() {
	if in.IntN(2) == 0 {
		in.note("kill lockstep")
		in.victim.kill()
	}
}

// fillStore leaves room for part of a pack, but not for its index.
func (in *injection) fillStore() {
	in.victim.disturbed.Store(true)
	var err error
	if in.lift, err = in.victim.LimitFileSize(in.Uint64N(1000)); !in.victim.Exited() {
		assert.NoError(in.t, err)
	}
}

func (in *injection) freeStore() {
	in.awaitFetch(func() bool {
		ready := apimeta.FindStatusCondition(in.source.Status.Conditions, meta.ReadyCondition)
		return ready != nil && strings.Contains(ready.Message, "file too large")
	})
	if in.lift != nil {
		in.lift()
	}
}

func (in *injection) killLeader() { in.victim.kill() }

// awaitSuccessor keeps the victim down until then, so that it is the other that takes over.
func (in *injection) awaitSuccessor() {
	down := in.victim.replica.run.CompareAndSwap(in.victim, nil)
	in.awaitLeader(in.victim)
	if down {
		in.start(in.victim.replica)
	}
}

func (in *injection) stopLeader() {
	in.victim.ended.Store(true)
	in.victim.Terminate()
}

func (in *injection) awaitCleanExit() {
	in.awaitSuccessor()
	in.await("the former leader to stop", func() error { return unless(in.victim.Exited(), "it runs") })
	if in.victim.Wait() != nil {
		in.victim.ended.Store(false)
		in.checkExit(in.victim)
	}
}

func (in *injection) freezeLeader() { in.victim.Freeze() }

// thawLeader wakes one that has an old commit, in a cluster that has the new.
func (in *injection) thawLeader() {
	in.awaitLeader(in.victim)
	in.settle()
	in.note("thaw the former leader")
	in.victim.Thaw()
	in.await("the former leader to exit", func() error { return unless(in.victim.Exited(), "it runs") })
}

func unless(holds bool, otherwise string) error {
	if holds {
		return nil
	}
	return errors.New(otherwise)
}
