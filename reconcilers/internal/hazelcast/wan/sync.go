package wan

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

const (
	reasonAwaitingReplication = "AwaitingReplication"
	reasonAwaitingTurn        = "AwaitingTurn"
	reasonInvalidAnnotation   = "InvalidAnnotation"
	reasonSyncing             = "Syncing"
	reasonCompleted           = "Completed"
	reasonSyncFailed          = "SyncFailed"

	defaultSilenceTimeout = 2 * time.Minute
)

// syncPass is one reconciliation of one WanSync.
type syncPass struct {
	*controller
	ws   *v1alpha1.WanSync
	save lifecycle.Checkpoint
}

// Converge implements lifecycle.Converger. The maps go one at a time, and a
// failed one does not keep the rest from going.
func (p *syncPass) Converge(ctx context.Context) (lifecycle.Verdict, error) {
	if len(p.ws.Status.Maps) == 0 {
		if err := p.selectMaps(ctx); err != nil {
			return lifecycle.Verdict{}, err
		}
	}
	var failures []string
	var records int64
	for _, key := range sortedKeys(p.ws.Status.Maps) {
		if err := p.advance(ctx, key); err != nil {
			return lifecycle.Verdict{}, err
		}
		switch sync := p.ws.Status.Maps[key]; sync.Phase {
		case v1alpha1.SyncCompleted:
			records += totalOf(sync.Members).RecordsSynced
		case v1alpha1.SyncFailed:
			failures = append(failures, fmt.Sprintf("Map %s: %s", sync.ResourceName, sync.Message))
		default:
			return lifecycle.Progressing(reasonSyncing, "Map %s: %s", sync.ResourceName, sync.Message), nil
		}
	}
	if len(failures) > 0 {
		return lifecycle.Stalled(reasonSyncFailed, "%s; a new WanSync would try again", strings.Join(failures, "; ")), nil
	}
	return lifecycle.Ready(reasonCompleted, "every map is synced; records sent: %d", records), nil
}

func (p *syncPass) advance(ctx context.Context, key string) error {
	switch p.ws.Status.Maps[key].Phase {
	case v1alpha1.SyncCompleted, v1alpha1.SyncFailed:
		return nil
	case v1alpha1.SyncPending:
		return p.follow(ctx, key)
	default:
		return p.start(ctx, key)
	}
}

// replication returns nil if there is none.
func (p *syncPass) replication(ctx context.Context) (*v1alpha1.WanReplication, error) {
	wr := &v1alpha1.WanReplication{}
	err := p.cache.Get(ctx, types.NamespacedName{Namespace: p.ws.Namespace, Name: p.ws.Spec.WanReplicationResourceName}, wr)
	if apierrors.IsNotFound(err) || wr.DeletionTimestamp != nil {
		return nil, nil
	}
	return wr, err
}

// selectMaps settles which maps to send, once all have their publisher.
func (p *syncPass) selectMaps(ctx context.Context) error {
	name := p.ws.Spec.WanReplicationResourceName
	wr, err := p.replication(ctx)
	switch {
	case err != nil:
		return err
	case wr == nil:
		return lifecycle.Wait(reasonAwaitingReplication, "WanReplication %s does not exist", name)
	}
	// A sync is what makes up for dropped changes, and may be the first thing to send.
	ready := meta.FindStatusCondition(wr.Status.Conditions, fluxmeta.ReadyCondition)
	switch current := ready != nil && ready.ObservedGeneration == wr.Generation; {
	case current && slices.Contains([]string{reasonReplicating, reasonAwaitingTarget, reasonDropped}, ready.Reason):
	case current && meta.IsStatusConditionTrue(wr.Status.Conditions, fluxmeta.StalledCondition):
		return lifecycle.Stall(ready.Reason, "WanReplication %s: %s", name, ready.Message)
	default:
		return lifecycle.Wait(reasonAwaitingReplication, "WanReplication %s is not ready: %s", name, wr.Status.Message)
	}
	// Its status may not yet show a Map that the same commit has brought.
	wanted, missing, err := (&replication{controller: p.controller, wr: wr}).resolve(ctx)
	if err := cmp.Or(err, missing); err != nil {
		return err
	}
	syncs := map[string]v1alpha1.MapSync{}
	for key, m := range wanted {
		publisher := wr.Status.Maps[key]
		if publisher.State != v1alpha1.StateSuccess {
			return lifecycle.Wait(reasonAwaitingReplication, "WanReplication %s is yet to take up Map %s", name, m.Name)
		}
		syncs[key] = v1alpha1.MapSync{ResourceName: m.Name, PublisherID: publisher.PublisherID, Phase: v1alpha1.SyncNotStarted}
	}
	if len(syncs) == 0 {
		return lifecycle.Wait(reasonAwaitingReplication, "WanReplication %s has no Map", name)
	}
	p.ws.Status.Maps = syncs
	return nil
}

func (p *syncPass) fail(key, format string, args ...any) {
	p.ws.Status.Maps[key] = failed(p.ws.Status.Maps[key], format, args...)
}

func (p *syncPass) silenceTimeout() (time.Duration, error) {
	text, set := p.ws.Annotations[v1alpha1.SilenceAnnotation]
	if !set {
		return defaultSilenceTimeout, nil
	}
	limit, err := time.ParseDuration(strings.TrimSpace(text))
	if err != nil || limit <= 0 {
		return 0, lifecycle.Stall(reasonInvalidAnnotation, "annotation %s: %q is no duration such as 10m", v1alpha1.SilenceAnnotation, text)
	}
	return limit, nil
}

func mirrorSync(ws *v1alpha1.WanSync, verdict lifecycle.Verdict) {
	switch ws.Status.Message = verdict.Message(); {
	case verdict.IsReady():
		ws.Status.Phase = v1alpha1.SyncCompleted
	case verdict.IsStalled():
		ws.Status.Phase = v1alpha1.SyncFailed
	default:
		ws.Status.Phase = v1alpha1.SyncPending
	}
}
