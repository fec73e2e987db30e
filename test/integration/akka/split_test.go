package akka_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/akka/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/akkahost"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

const connection = `
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: app}
spec: {sourceRef: {kind: GitRepository, name: repo}, path: ./app, targetNamespace: %s, interval: 10m, prune: true, wait: true}
---
apiVersion: notification.toolkit.fluxcd.io/v1beta3
kind: Provider
metadata: {name: forge}
spec: {type: gitea, address: %q, secretRef: {name: %s}}
---
apiVersion: notification.toolkit.fluxcd.io/v1beta3
kind: Alert
metadata: {name: forge}
spec: {providerRef: {name: forge}, eventSources: [{kind: Kustomization, name: app}]}
`

func TestOnlyALastingSplitTurnsTheCommitRed(t *testing.T) {
	for reason, fault := range map[string]akkahost.Fault{"Partitioned": {CutOff: true}, "SeparateClusters": {Apart: true}} {
		t.Run(reason, func(t *testing.T) {
			f := start(t)
			repo := f.Repo()
			commit := repo.Push(rig.Files{"app/cluster.yaml": manifest("replicas: 3, " + template("1"))})
			repo.GitRepository("repo")
			context := fmt.Sprintf("kustomization/app/%.8s", f.Apply(fmt.Sprintf(connection, f.Namespace, repo.URL, repo.Secret))[1].GetUID())
			repo.AwaitStatus(commit, context, gitea.Success)
			nodes := f.settle()
			change := func(fault akkahost.Fault, want metav1.ConditionStatus) {
				nodes[0].Set(fault)
				f.Reconcile(f.cluster)
				assert.True(t, meta.IsStatusConditionPresentAndEqual(f.cluster.Status.Conditions, v1alpha1.SplitBrainCondition, want), f.cluster.Status.Conditions)
			}

			change(fault, metav1.ConditionUnknown)
			change(akkahost.Fault{}, metav1.ConditionFalse)
			change(fault, metav1.ConditionUnknown)
			assert.Len(t, repo.StatusHistory(commit), 1)

			f.AwaitCondition(f.cluster, v1alpha1.SplitBrainCondition, metav1.ConditionTrue, reason)
			assert.Equal(t, nodes[1].Address(), f.cluster.Status.Cluster.Leader, "the status is the larger side's")
			assert.Contains(t, repo.AwaitStatus(commit, context, gitea.Failure).Description, "split brain")

			f.lockstep.Restart()
			change(fault, metav1.ConditionTrue)
			fault.Handler = http.NotFound
			change(fault, metav1.ConditionTrue)
			change(akkahost.Fault{}, metav1.ConditionFalse)
			repo.AwaitStatus(commit, context, gitea.Success)
			assert.Len(t, repo.StatusHistory(commit), 3, "green, red, green")
		})
	}
}

func TestDeadMemberIsNoSplit(t *testing.T) {
	f := start(t)
	nodes := f.three()
	nodes[0].Set(akkahost.Fault{CutOff: true, Handler: func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }})
	f.AwaitNotReady(f.cluster, "MemberUnreachable")
	require.Len(t, f.cluster.Status.Cluster.Unreachable, 1)
	assert.Equal(t, v1alpha1.Unreachable{Node: nodes[0].Address(), ObservedBy: []v1alpha1.Address{nodes[1].Address()}}, f.cluster.Status.Cluster.Unreachable[0])
	assert.True(t, meta.IsStatusConditionFalse(f.cluster.Status.Conditions, v1alpha1.SplitBrainCondition))
}
