// Package metrics has Lockstep's own series. docs/operation.md describes them.
package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	runtimemetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
)

var (
	factory  = promauto.With(runtimemetrics.Registry)
	ofObject = []string{"namespace", "name"}
)

// These are labelled with an object's namespace and name.
var (
	TimeToLive = factory.NewHistogramVec(prometheus.HistogramOpts{
		Name: "lockstep_commit_live_seconds", Help: "Time from the fetch of a commit to its green verdict, by Report.",
		Buckets: []float64{0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800},
	}, ofObject)
	LastGoodPoll = factory.NewGaugeVec(prometheus.GaugeOpts{
		Name: "lockstep_source_last_good_poll_timestamp_seconds", Help: "When a GitRepository was last polled with success, or 0 if not by this process.",
	}, ofObject)
	DriftRepairs = factory.NewCounterVec(prometheus.CounterOpts{
		Name: "lockstep_drift_repairs_total", Help: "Writes that undid drift, by Kustomization.",
	}, ofObject)
	HeldDeletions = factory.NewGaugeVec(prometheus.GaugeOpts{
		Name: "lockstep_held_deletions", Help: "Deletions that wait for an approval, by Kustomization.",
	}, ofObject)
	SuspendedSince = factory.NewGaugeVec(prometheus.GaugeOpts{
		Name: "lockstep_suspended_timestamp_seconds", Help: "When an app was suspended by hand.",
	}, ofObject)
	GateWaitingSince = factory.NewGaugeVec(prometheus.GaugeOpts{
		Name: "lockstep_gate_waiting_timestamp_seconds", Help: "Since when the oldest commit at a Gate has waited.",
	}, ofObject)
	GateRolledBack = factory.NewGaugeVec(prometheus.GaugeOpts{
		Name: "lockstep_gate_rollback_timestamp_seconds", Help: "When a Gate rolled back, until it admits another commit.",
	}, ofObject)
)

var lookups = factory.NewCounterVec(prometheus.CounterOpts{
	Name: "lockstep_cache_lookups_total", Help: "Renders and objects that needed no work (hit), or did (miss).",
}, []string{"cache", "result"})

// CountLookups adds to the hits and misses of a cache.
func CountLookups(cache string, hits, misses int) {
	lookups.WithLabelValues(cache, "hit").Add(float64(hits))
	lookups.WithLabelValues(cache, "miss").Add(float64(misses))
}
