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

// doomedTest is a test whose failure is recorded instead of passed on.
type doomedTest struct {
	testing.TB
	failed   bool
	output   strings.Builder
	cleanups []func()
}

func (d *doomedTest) Failed() bool                    { return d.failed }
func (d *doomedTest) Cleanup(cleanup func())          { d.cleanups = append(d.cleanups, cleanup) }
func (d *doomedTest) Logf(format string, args ...any) { fmt.Fprintf(&d.output, format+"\n", args...) }
func (d *doomedTest) Error(args ...any)               { d.Errorf("%s", fmt.Sprint(args...)) }

func (d *doomedTest) Errorf(format string, args ...any) {
	d.failed = true
	d.Logf(format, args...)
}

func (d *doomedTest) Fatalf(format string, args ...any) {
	d.Errorf(format, args...)
	runtime.Goexit()
}

// outputOf runs a test that is meant to fail, and returns what it printed.
func outputOf(t *testing.T, test func(*rig.Rig)) string {
	t.Helper()
	doomed := &doomedTest{TB: t}
	done := make(chan struct{})
	go func() {
		defer close(done)
		test(rig.New(doomed))
	}()
	<-done
	for _, cleanup := range slices.Backward(doomed.cleanups) {
		cleanup()
	}
	assert.True(t, doomed.failed, "the test passed")
	return doomed.output.String()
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
