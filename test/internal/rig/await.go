package rig

import (
	"errors"
	"fmt"
	"strings"
	"time"

	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// Timeout bounds every wait, unless pods are real. It is generous because only a failing test spends it.
const Timeout = 90 * time.Second

const (
	firstPollDelay = 10 * time.Millisecond
	maxPollDelay   = 200 * time.Millisecond
)

// Await waits until check returns nil. After [Timeout], or as soon as a
// Lockstep has died, the test fails with check's last error.
func (r *Rig) Await(what string, check func() error) {
	r.t.Helper()
	r.AwaitWithin(shared.timeout, what, check)
}

// AwaitWithin is [Rig.Await] for work that takes much CPU, and so long on a busy machine.
func (r *Rig) AwaitWithin(timeout time.Duration, what string, check func() error) {
	r.t.Helper()
	deadline := time.After(timeout)
	for delay := firstPollDelay; ; delay = min(2*delay, maxPollDelay) {
		err := check()
		if err == nil {
			return
		}
		if r.lockstepDied() {
			r.t.Fatalf("lockstep died during the wait for %s: %v", what, err)
		}
		select {
		case <-time.After(delay):
		case <-deadline:
			r.t.Fatalf("waited %s for %s: %v", timeout, what, err)
		}
	}
}

// Eventually waits until the assertions made on c all hold, and otherwise
// fails the test with those of the last round.
func (r *Rig) Eventually(assertions func(c *assert.CollectT)) {
	r.t.Helper()
	require.EventuallyWithT(r.t, func(c *assert.CollectT) {
		if !r.lockstepDied() {
			assertions(c)
		}
	}, shared.timeout, maxPollDelay/4)
	require.False(r.t, r.lockstepDied(), "lockstep died during the wait")
}

// AwaitObject reads into object until it exists and holds returns true.
func (r *Rig) AwaitObject(object client.Object, what string, holds func() bool) {
	r.t.Helper()
	r.Await(r.identify(object)+" "+what, func() error {
		if err := r.get(object); err != nil {
			return err
		}
		if !holds() {
			return r.lastSeen(object)
		}
		return nil
	})
}

// AwaitExists waits until object exists, and reads it.
func (r *Rig) AwaitExists(object client.Object) {
	r.t.Helper()
	r.AwaitObject(object, "to exist", func() bool { return true })
}

// AwaitGone waits until object does not exist.
func (r *Rig) AwaitGone(object client.Object) {
	r.t.Helper()
	r.Await(r.identify(object)+" to be gone", func() error {
		switch err := r.get(object); {
		case apierrors.IsNotFound(err):
			return nil
		case err != nil:
			return err
		default:
			return r.lastSeen(object)
		}
	})
}

// AwaitReady waits until object is Ready in its current generation.
func (r *Rig) AwaitReady(object client.Object) metav1.Condition {
	r.t.Helper()
	return r.AwaitCondition(object, fluxmeta.ReadyCondition, metav1.ConditionTrue, "")
}

// AwaitNotReady waits until Ready is False for the reason, or for any if that is empty.
func (r *Rig) AwaitNotReady(object client.Object, reason string) metav1.Condition {
	r.t.Helper()
	return r.AwaitCondition(object, fluxmeta.ReadyCondition, metav1.ConditionFalse, reason)
}

// AwaitCondition waits for a condition and returns it. An empty reason matches
// any. A condition that names an older generation of the object does not count.
func (r *Rig) AwaitCondition(object client.Object, conditionType string, status metav1.ConditionStatus, reason string) metav1.Condition {
	r.t.Helper()
	var found *metav1.Condition
	r.AwaitObject(object, fmt.Sprintf("to have %s=%s %s", conditionType, status, reason), func() bool {
		found = meta.FindStatusCondition(r.statusOf(object).Conditions, conditionType)
		return found != nil && found.Status == status &&
			(reason == "" || found.Reason == reason) &&
			(found.ObservedGeneration == 0 || found.ObservedGeneration == object.GetGeneration())
	})
	return *found
}

// AwaitProgress waits until an object that is neither ready nor failed says text. Such an
// object may first name other things that it waits for.
func (r *Rig) AwaitProgress(object client.Object, text string) {
	r.t.Helper()
	r.AwaitObject(object, "to be in progress with "+text, func() bool {
		ready := meta.FindStatusCondition(r.statusOf(object).Conditions, fluxmeta.ReadyCondition)
		return ready != nil && ready.Status == metav1.ConditionUnknown && strings.Contains(ready.Message, text)
	})
}

// Reconcile requests a reconciliation of object, and waits until its status
// says that the request was handled, successfully or not.
func (r *Rig) Reconcile(object client.Object) {
	r.t.Helper()
	token := r.RequestReconcile(object)
	r.AwaitObject(object, "to handle the request "+token, func() bool {
		return r.statusOf(object).LastHandledReconcileAt == token
	})
}

// commonStatus is what the statuses of all kinds have in common.
type commonStatus struct {
	Conditions             []metav1.Condition `json:"conditions"`
	LastHandledReconcileAt string             `json:"lastHandledReconcileAt"`
}

func (r *Rig) statusOf(object client.Object) commonStatus {
	r.t.Helper()
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	require.NoError(r.t, err)
	var view struct {
		Status commonStatus `json:"status"`
	}
	require.NoError(r.t, runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &view))
	return view.Status
}

// lastSeen is the error of a wait whose object is in the wrong state.
func (r *Rig) lastSeen(object client.Object) error {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object.DeepCopyObject())
	if err != nil {
		return err
	}
	unstructured.RemoveNestedField(fields, "metadata", "managedFields")
	if r.kindOf(object) == "Secret" {
		delete(fields, "data")
		unstructured.RemoveNestedField(fields, "metadata", "annotations") // kubectl keeps a copy there.
	}
	text, err := yaml.Marshal(fields)
	if err != nil {
		return err
	}
	return errors.New("last seen as\n" + string(text))
}
