package cluster

import (
	"cmp"
	"context"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/config"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/fleet"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/identity"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

// pass is one reconciliation of one cluster.
type pass struct {
	*controller
	hz *v1alpha1.Hazelcast

	// What observe found. The set and the identity are nil if there is none.
	set      *appsv1.StatefulSet
	identity *identity.Identity
	stores   identity.Stores
	pods     memberPods
	view     fleet.View
	// file is the members' configuration, as it was stored.
	file []byte

	volume dataVolume
	// held is the verdict on a step that waits for an approval.
	held error
	// applied is set once the StatefulSet has the spec's template.
	applied bool
	// unmovable is set if a member may not be evicted, and Lockstep cannot move it either.
	unmovable bool
}

// Converge implements lifecycle.Converger.
func (p *pass) Converge(ctx context.Context) (lifecycle.Verdict, error) {
	if err := p.observe(ctx); err != nil {
		return lifecycle.Verdict{}, err
	}
	if p.view.WarmingUp() && p.hz.Status.Phase == v1alpha1.PhaseRunning && p.hz.Status.ObservedGeneration == p.hz.Generation {
		return lifecycle.Verdict{}, lifecycle.ErrNotKnownYet
	}

	// A size or version that is held back gives way to the running one, for this pass only.
	defer func(asked v1alpha1.HazelcastSpec) { p.hz.Spec = asked }(p.hz.Spec)
	p.hz.Status.HeldSet = ""
	if err := p.holdStop(ctx); err != nil {
		return lifecycle.Verdict{}, err
	}
	if err := p.guardAgainstDrains(ctx); err != nil {
		return lifecycle.Verdict{}, cmp.Or(p.held, err)
	}
	unsupported, unrollable := p.checkSupported(), p.checkRollable()
	if unsupported != nil || unrollable != nil && !p.keepVersion() {
		p.moveLoneMember(ctx)
		return lifecycle.Verdict{}, cmp.Or(p.held, unsupported, unrollable)
	}
	verdict, err := p.converge(ctx)
	if !p.applied {
		p.moveLoneMember(ctx)
	}
	return verdict, cmp.Or(p.held, unrollable, err)
}

func (p *pass) converge(ctx context.Context) (_ lifecycle.Verdict, err error) {
	if p.volume, err = dataVolumeOf(&p.hz.Spec, p.set, p.file); err != nil {
		return lifecycle.Verdict{}, err
	}
	stored, err := p.storeConfiguration(ctx)
	if err != nil {
		return lifecycle.Verdict{}, err
	}
	if err := cmp.Or(p.applyRBAC(ctx), p.applyNetworkPolicy(ctx)); err != nil {
		return lifecycle.Verdict{}, err
	}
	now := p.rolloutState()
	if now.addressed, err = p.applyServices(ctx, now.size()); err != nil {
		return lifecycle.Verdict{}, err
	}
	on, err := p.readPlatform(ctx)
	if err != nil {
		return lifecycle.Verdict{}, err
	}

	// An error from the members must not block a rollout, which may fix it.
	executors, executorErr := p.addExecutors(ctx)
	recoveryErr := p.reconcileRecovery(ctx)
	move, err := p.advance(ctx, p.podTemplate(stored, executors.restartMark, on), now)
	if err != nil {
		return lifecycle.Verdict{}, err
	}

	if failing := p.pods.failing(); failing != "" && p.hz.Spec.Size() > 0 {
		return lifecycle.Stalled(reasonFailing, "%s", failing), nil
	}
	if err := cmp.Or(p.checkNodeAddresses(ctx), recoveryErr, p.checkPodsAreAdmitted(ctx), move, executorErr, executors.stuck); err != nil {
		return lifecycle.Verdict{}, err
	}
	return p.settled(stored), nil
}

func (p *pass) settled(stored configuration) lifecycle.Verdict {
	var note string
	if len(stored.ignored) > 0 {
		note = "; generated settings override these of customConfigCmName: " + strings.Join(stored.ignored, ", ")
	}
	if p.unmovable {
		note += "; a drain waits until you roll the members off the node, since Lockstep may not read Nodes or the pods tolerate the drain"
	}
	if p.hz.Spec.Size() == 0 {
		return lifecycle.Ready(reasonStopped, "no member runs, as clusterSize asks%s", note)
	}
	return lifecycle.Ready(reasonRunning, "%s members form the cluster%s", p.hz.Status.Cluster.ReadyMembers, note)
}

// observe reads the StatefulSet and its pods, gives the fleet the members to monitor, and
// updates the status.
func (p *pass) observe(ctx context.Context) error {
	set, secret := &appsv1.StatefulSet{ObjectMeta: p.meta("")}, &corev1.Secret{ObjectMeta: p.meta("")}
	var pods corev1.PodList
	hasSet, setErr := p.children.Get(ctx, p.hz, set)
	hasSecret, secretErr := p.children.Get(ctx, p.hz, secret)
	if err := cmp.Or(setErr, secretErr, p.children.List(ctx, p.hz, &pods)); err != nil {
		return err
	}
	if hasSet {
		p.set = set
	}
	if !hasSecret {
		secret.Data = nil
	}
	p.stores = identity.StoresIn(secret.Data)
	p.identity = p.stores.Identity()
	p.file = secret.Data[config.FileName]
	p.pods = memberPodsOf(p.hz.Name, pods.Items)

	key := client.ObjectKeyFromObject(p.hz)
	p.fleet.Track(key, p.targets())
	p.fleet.Stored(key, config.ParseLive(secret.Data[liveKey]))
	p.view, _ = p.fleet.View(key)
	for i, s := range p.pods {
		p.pods[i].member, _ = p.view.Member(s.pod.Name)
	}
	p.recordMembers()
	return nil
}

func (p *pass) targets() []fleet.Target {
	var targets []fleet.Target
	for _, s := range p.pods {
		if s.running() == nil || s.pod.Status.PodIP == "" {
			continue
		}
		target := fleet.Target{
			Pod: s.pod.Name, IP: s.pod.Status.PodIP, StartID: s.startID(), Ready: s.ready(),
			ClusterName: cmp.Or(traitsOfPod(s.pod).Get(traitClusterName), p.hz.Spec.ClusterName),
		}
		if p.identity != nil {
			target.Security = p.identity.ClientConfig()
		}
		targets = append(targets, target)
	}
	return targets
}

// meta names a child after the cluster, with a suffix if there is one.
func (p *pass) meta(suffix string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: p.hz.Namespace, Name: strings.TrimSuffix(p.hz.Name+"-"+suffix, "-")}
}

// metaWithUserLabels is meta with the user's labels and annotations.
func (p *pass) metaWithUserLabels(suffix string) metav1.ObjectMeta {
	meta := p.meta(suffix)
	meta.Labels, meta.Annotations = labels.Merge(p.hz.Spec.Labels, nil), labels.Merge(p.hz.Spec.Annotations, nil)
	return meta
}
