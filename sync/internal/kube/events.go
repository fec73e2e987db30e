package kube

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	clientrecord "k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// Events writes core/v1 Events, which are the ones that `flux events` reads.
type Events struct {
	broadcaster clientrecord.EventBroadcaster
	scheme      *runtime.Scheme
}

// NewEvents returns an Events that stops with the manager.
func NewEvents(mgr manager.Manager) (*Events, error) {
	core, err := corev1client.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, fmt.Errorf("making the event client: %w", err)
	}
	// The default filter lets one event through every five minutes after the
	// first 25, and folds different messages into one. A busy repository would
	// lose its change lists.
	broadcaster := clientrecord.NewBroadcaster(clientrecord.WithCorrelatorOptions(clientrecord.CorrelatorOptions{
		BurstSize: 200, QPS: 0.2, MaxEvents: 200,
	}))
	broadcaster.StartRecordingToSink(&corev1client.EventSinkImpl{Interface: core.Events("")})
	stop := manager.RunnableFunc(func(ctx context.Context) error {
		<-ctx.Done()
		broadcaster.Shutdown()
		return nil
	})
	return &Events{broadcaster, mgr.GetScheme()}, mgr.Add(stop)
}

// Recorder returns a recorder whose events name the given component.
func (e *Events) Recorder(component string) clientrecord.EventRecorder {
	return e.broadcaster.NewRecorder(e.scheme, corev1.EventSource{Component: component})
}
