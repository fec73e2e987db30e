package rig_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

// recordedTest is a test whose failure is recorded instead of passed on.
type recordedTest struct {
	testing.TB
	failed   bool
	output   strings.Builder
	cleanups []func()
}

func (r *recordedTest) Failed() bool                    { return r.failed }
func (r *recordedTest) Cleanup(cleanup func())          { r.cleanups = append(r.cleanups, cleanup) }
func (r *recordedTest) Logf(format string, args ...any) { fmt.Fprintf(&r.output, format+"\n", args...) }
func (r *recordedTest) Error(args ...any)               { r.Errorf("%s", fmt.Sprint(args...)) }

func (r *recordedTest) Errorf(format string, args ...any) {
	r.failed = true
	r.Logf(format, args...)
}

func (r *recordedTest) Fatalf(format string, args ...any) {
	r.Errorf(format, args...)
	runtime.Goexit()
}

// outputOf runs a test that is meant to fail, and returns what it printed.
func outputOf(t *testing.T, test func(*rig.Rig)) string {
	t.Helper()
	recorded := &recordedTest{TB: t}
	done := make(chan struct{})
	go func() {
		defer close(done)
		test(rig.New(recorded))
	}()
	<-done
	for _, cleanup := range slices.Backward(recorded.cleanups) {
		cleanup()
	}
	assert.True(t, recorded.failed, "the test passed")
	return recorded.output.String()
}

func TestDeadLockstepEndsAWaitAndIsExplained(t *testing.T) {
	t.Parallel()

	output := outputOf(t, func(r *rig.Rig) {
		secret := &corev1.Secret{ObjectMeta: r.Meta("login"), Data: map[string][]byte{"password": []byte("hunter2")}}
		r.Create(secret)
		r.Start("--no-such-flag")
		r.AwaitGone(secret)
	})

	assert.Contains(t, output, "lockstep died during the wait for Secret login to be gone")
	assert.Contains(t, output, "lockstep ended by itself")
	assert.Contains(t, output, "unknown flag: --no-such-flag", "the log is printed")
	assert.Contains(t, output, "name: login", "the last state is printed")
	assert.NotContains(t, output, "password", "but not a Secret's data")
}

func TestDataRaceInTheLogFailsTheTest(t *testing.T) {
	t.Parallel()

	// Lockstep repeats an unknown flag in its log.
	output := outputOf(t, func(r *rig.Rig) { r.Start("--DATA RACE").AwaitLog("DATA RACE") })

	assert.Contains(t, output, "lockstep reported a data race")
}
