package cluster

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/lockstep-gitops/lockstep/sync/internal/health"
)

var theKey = types.NamespacedName{Namespace: "shop", Name: "web"}

// spiedView is a listed and watching view that notes whom it wakes.
type spiedView struct {
	*view

	woken      []string
	recoveries int
}

func newSpiedView(t *testing.T) *spiedView {
	t.Helper()
	v := &spiedView{}
	v.view = &view{
		objects:   map[types.NamespacedName]versioned{},
		recovered: func() { v.recoveries++ },
		changed: func(_ string, before, after Observation) {
			for _, name := range []string{before.Owner.Name, after.Owner.Name} {
				if name != "" {
					v.woken = append(v.woken, name)
				}
			}
		},
	}
	require.NoError(t, v.Replace(nil, "10"))
	v.setWatching(true)
	return v
}

func (v *spiedView) presence() Presence {
	_, presence := v.lookup(theKey)
	return presence
}

func (v *spiedView) answer(t *testing.T, obj metav1.Object) {
	t.Helper()
	key, seen, err := observeVersion(obj)
	require.NoError(t, err)
	v.record(key, seen)
}

func ownedBy(owner, version string) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
		Namespace: theKey.Namespace, Name: theKey.Name, ResourceVersion: version, Labels: map[string]string{"kustomize.toolkit.fluxcd.io/name": owner},
	}}
}

func parse(t *testing.T, manifest string) *unstructured.Unstructured {
	t.Helper()
	encoded, err := yaml.YAMLToJSON([]byte(manifest))
	require.NoError(t, err)
	var obj unstructured.Unstructured
	require.NoError(t, obj.UnmarshalJSON(encoded))
	return &obj
}

func TestViewKnowsNothingWithoutAWorkingWatch(t *testing.T) {
	v := newSpiedView(t)
	assert.Equal(t, Absent, v.presence())

	v.setWatching(false)
	assert.Equal(t, Unknown, v.presence())
	require.NoError(t, v.Replace([]any{ownedBy("a", "11")}, "12"))
	assert.Equal(t, Unknown, v.presence(), "a list alone goes stale")

	v.setWatching(true)
	assert.Equal(t, Present, v.presence())
	assert.Equal(t, 2, v.recoveries)

	require.NoError(t, v.Replace(nil, "opaque"))
	assert.Equal(t, Unknown, v.presence(), "versions without an order prove nothing")
}

func TestLaggingWatchDoesNotUndoAWrite(t *testing.T) {
	v := newSpiedView(t)
	v.answer(t, ownedBy("a", "20"))
	written, _ := v.lookup(theKey)

	require.NoError(t, v.Add(ownedBy("a", "11")))
	require.NoError(t, v.Delete(ownedBy("a", "12")))
	require.NoError(t, v.Replace(nil, "13"))
	require.NoError(t, v.Add(ownedBy("a", "20")))

	seen, presence := v.lookup(theKey)
	assert.Equal(t, Present, presence)
	assert.Equal(t, written, seen)
	assert.Empty(t, v.woken, "our own write is no news")
}

func TestLateAnswerDoesNotReviveADeletedObject(t *testing.T) {
	v := newSpiedView(t)
	require.NoError(t, v.Add(ownedBy("a", "20")))
	require.NoError(t, v.Delete(ownedBy("a", "21")))
	v.answer(t, ownedBy("a", "20"))
	assert.Equal(t, Absent, v.presence())
}

func TestFormerOwnerHearsOfATakeOver(t *testing.T) {
	v := newSpiedView(t)
	v.answer(t, ownedBy("a", "20"))
	v.answer(t, ownedBy("b", "21"))
	assert.Equal(t, []string{"a"}, v.woken)
}

func TestRelistReportsWhatWentInTheGap(t *testing.T) {
	v := newSpiedView(t)
	v.answer(t, ownedBy("a", "20"))
	require.NoError(t, v.Replace(nil, "30"))
	assert.Equal(t, Absent, v.presence())
	assert.Equal(t, []string{"a"}, v.woken)
}

func TestSpentJobIsRememberedUntilForgotten(t *testing.T) {
	const job = `{apiVersion: batch/v1, kind: Job, metadata: {namespace: shop, name: web, resourceVersion: "20"}, spec: {ttlSecondsAfterFinished: 0}`
	v := newSpiedView(t)
	require.NoError(t, v.Delete(parse(t, job+"}")))
	assert.Equal(t, Absent, v.presence(), "a Job deleted before its end has drifted")

	require.NoError(t, v.Delete(parse(t, job+`, status: {conditions: [{type: Failed, status: "True"}]}}`)))
	seen, presence := v.lookup(theKey)
	assert.Equal(t, Present, presence)
	assert.Equal(t, health.Failed, seen.Health.State)

	v.forget(theKey)
	assert.Equal(t, Absent, v.presence())
}
