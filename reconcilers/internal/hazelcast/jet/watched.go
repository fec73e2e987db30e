package jet

import (
	"sync"

	"k8s.io/apimachinery/pkg/types"
)

// watchedJobs has the id of the job that this process last saw for each object. A job that is
// not in it may have ended while Lockstep was away.
type watchedJobs struct{ ids sync.Map }

func (w *watchedJobs) set(key types.NamespacedName, id int64) { w.ids.Store(key, id) }

func (w *watchedJobs) forget(key types.NamespacedName) { w.ids.Delete(key) }

// get returns 0 if there is none.
func (w *watchedJobs) get(key types.NamespacedName) int64 {
	stored, _ := w.ids.Load(key)
	id, _ := stored.(int64)
	return id
}
