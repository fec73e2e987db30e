package kustomization_test

import (
	"fmt"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

const (
	verdictName = "verdict"
	withTrailer = "Remove it\n\n" + v1alpha1.ApprovalTrailer
)

// judge has a Report post a verdict on each commit, once the first is green.
func (f *fixture) judge() {
	f.t.Helper()
	f.Repo().Provider("gitea", f.Repo().URL)
	f.Create(&v1alpha1.Report{ObjectMeta: f.Meta("repo"), Spec: v1alpha1.ReportSpec{Context: verdictName, Repository: v1alpha1.Repository{
		SourceRef: v1alpha1.SourceRef{Name: sourceName}, ProviderRef: v1alpha1.ProviderRef{Name: "gitea"},
	}}})
	f.awaitVerdict(gitea.Success)
}

func (f *fixture) awaitVerdict(state gitea.State) string {
	f.t.Helper()
	return f.Repo().AwaitStatus(f.commit, verdictName, state).Description
}

// awaitOnly waits for the last push's verdict, which must be its first.
func (f *fixture) awaitOnly(state gitea.State) string {
	f.t.Helper()
	description := f.awaitVerdict(state)
	for _, status := range f.Repo().StatusHistory(f.commit) {
		if status.Context == verdictName && status.State != gitea.Pending {
			assert.Equal(f.t, state, status.State, status.Description)
		}
	}
	return description
}

// pushWithTrailer is push for a commit that approves its deletions.
func (f *fixture) pushWithTrailer(files rig.Files, remove ...string) {
	f.t.Helper()
	f.commit = f.Repo().PushMessage(withTrailer, files, remove...)
	f.revision = rig.Revision(f.commit)
	f.Repo().Poll()
}

// awaitHeld waits until the app is Ready at the last push and holds deletions, and returns the message.
func (f *fixture) awaitHeld(ks *kustomization, reason string) string {
	f.t.Helper()
	f.awaitApplied(ks)
	return f.AwaitCondition(ks, v1alpha1.PruneHeldCondition, metav1.ConditionTrue, reason).Message
}

// awaitPruned waits until the app is Ready at the last push, with nothing left to delete or hand over.
func (f *fixture) awaitPruned(ks *kustomization) {
	f.t.Helper()
	f.awaitApplied(ks)
	f.AwaitObject(ks, "to finish its prune", func() bool {
		return condition(ks, v1alpha1.PruneHeldCondition).Type+condition(ks, v1alpha1.PrunePendingCondition).Type == ""
	})
}

func (f *fixture) named(name string) *kustomization { return &kustomization{ObjectMeta: f.Meta(name)} }

// nested is the manifest of a child, with further lines of spec.
func (f *fixture) nested(name string, spec ...string) string {
	return sample.App(f.Namespace, sourceName, name, spec...)
}

// owned returns the UID of each ConfigMap that some app has applied, and its owner.
func (f *fixture) owned() (uids map[string]types.UID, owners map[string]string) {
	f.t.Helper()
	var list corev1.ConfigMapList
	require.NoError(f.t, f.Client.List(f.t.Context(), &list, client.InNamespace(f.Namespace), client.HasLabels{markPrefix + "name"}))
	uids, owners = map[string]types.UID{}, map[string]string{}
	for _, live := range list.Items {
		uids[live.Name], owners[live.Name] = live.UID, live.Labels[markPrefix+"name"]
	}
	return uids, owners
}

func (f *fixture) count() int {
	f.t.Helper()
	uids, _ := f.owned()
	return len(uids)
}

// configMaps are prefix0, prefix1 and so on.
func configMaps(prefix string, count int) string {
	var manifests strings.Builder
	for i := range count {
		manifests.WriteString(sample.ConfigMap(fmt.Sprint(prefix, i), "x"))
	}
	return manifests.String()
}
