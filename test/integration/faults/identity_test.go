package faults_test

import (
	"sync"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"
)

// watch fails the test as soon as an object is deleted that Git has not dropped, or goes
// back to an older commit. It sees what happens between two checks.
func (s *scene) watch() {
	api, err := dynamic.NewForConfig(s.Config)
	require.NoError(s.t, err)
	var running sync.WaitGroup
	s.t.Cleanup(running.Wait)
	for k := range apiVersions {
		informer := dynamicinformer.NewFilteredDynamicInformer(api, k.gvk().GroupVersion().WithResource(k.resource()), s.Namespace, 0, nil, nil).Informer()
		// An outage of the API server is no news.
		require.NoError(s.t, informer.SetWatchErrorHandler(func(*cache.Reflector, error) {}))
		_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{UpdateFunc: s.sawUpdate, DeleteFunc: s.sawDeletion})
		require.NoError(s.t, err)
		running.Go(func() { informer.RunWithContext(s.t.Context()) })
	}
}

func idOf(obj *unstructured.Unstructured) id { return id{kind(obj.GetKind()), obj.GetName()} }

func (s *scene) sawUpdate(earlier, later any) {
	before, _ := earlier.(*unstructured.Unstructured)
	after, _ := later.(*unstructured.Unstructured)
	was, _ := editionOf(before)
	is, _ := editionOf(after)
	// A revert brings an older edition back.
	if is < was && s.history().always(was, func(t *tree) bool { return !t.has(idOf(after)) || t.objects[idOf(after)].edition != is }) {
		s.violation("%s went back from commit %d to %d", idOf(after), was, is)
	}
	// An object that is being deleted may yet be given the content of its successor.
	if before.GetUID() != after.GetUID() || after.GetDeletionTimestamp() != nil {
		s.sawDeletion(before)
	}
}

func (s *scene) sawDeletion(last any) {
	if missed, ok := last.(cache.DeletedFinalStateUnknown); ok {
		last = missed.Obj
	}
	obj, _ := last.(*unstructured.Unstructured)
	if edition, fromGit := editionOf(obj); fromGit && obj.GetDeletionTimestamp() == nil && s.history().kept(idOf(obj), edition) {
		s.violation("%s of %s was deleted, though Git has had it since commit %d", idOf(obj), obj.GetLabels()[ownerLabel], edition)
	}
}

// violation may be called from any goroutine.
func (s *scene) violation(format string, args ...any) {
	s.note(format, args...)
	s.t.Errorf(format, args...)
}

type identity struct {
	uid      types.UID
	remoteID string
	// since is the commit at which it was seen.
	since int
}

// checkIdentities needs no watch, which has gaps while the API server is down.
func (s *scene) checkIdentities() {
	live, err := s.picture()
	require.NoError(s.t, err)
	h := s.history()
	for i, was := range s.known {
		if !h.kept(i, was.since) {
			delete(s.known, i)
		} else if assert.NotNil(s.t, live[i], "%s is gone", i) {
			now := identity{live[i].GetUID(), remoteID(live[i]), was.since}
			assert.Equal(s.t, was, now, "%s was made again", i)
		}
	}
	if newest := h.newest(); newest.broken == "" {
		for i, obj := range live {
			s.known[i] = identity{obj.GetUID(), remoteID(obj), newest.number}
		}
	}
}
