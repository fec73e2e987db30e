package metrics

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"
)

var forgeBudget = factory.NewGaugeVec(prometheus.GaugeOpts{
	Name: "lockstep_forge_requests_remaining", Help: "What a forge last said was left of its rate limit, by Provider.",
}, ofObject)

var budgetEnds = struct {
	sync.Mutex
	timers map[types.NamespacedName]*time.Timer
}{timers: map[types.NamespacedName]*time.Timer{}}

// NoteForgeBudget shows what is left of a Provider's rate limit, for as long as that holds.
func NoteForgeBudget(provider types.NamespacedName, remaining float64, holds time.Duration) {
	budgetEnds.Lock()
	defer budgetEnds.Unlock()
	forgeBudget.WithLabelValues(provider.Namespace, provider.Name).Set(remaining)
	if last := budgetEnds.timers[provider]; last != nil {
		last.Stop()
	}
	budgetEnds.timers[provider] = time.AfterFunc(holds, func() {
		budgetEnds.Lock()
		defer budgetEnds.Unlock()
		forgeBudget.DeleteLabelValues(provider.Namespace, provider.Name)
		delete(budgetEnds.timers, provider)
	})
}
