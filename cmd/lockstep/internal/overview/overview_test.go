package overview

import (
	"strings"
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/screen"
	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
)

func app(name, parent, revision string, conditions ...string) kustomizev1.Kustomization {
	ks := kustomizev1.Kustomization{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name, Labels: map[string]string{
		"kustomize.toolkit.fluxcd.io/namespace": "ns", "kustomize.toolkit.fluxcd.io/name": parent,
	}}}
	ks.Spec.SourceRef = kustomizev1.CrossNamespaceSourceReference{Kind: sourcev1.GitRepositoryKind, Name: "repo"}
	ks.Status.LastAttemptedRevision = revision
	for _, text := range conditions {
		parts := strings.SplitN(text+"::", ":", 3)
		ks.Status.Conditions = append(ks.Status.Conditions, metav1.Condition{Type: parts[0], Status: metav1.ConditionStatus(parts[1]), Message: strings.Trim(parts[2], ":")})
	}
	return ks
}

var older, newer = "main@sha1:" + strings.Repeat("a", 40), "main@sha1:" + strings.Repeat("b", 40)

func TestAppsArePrintedAsATree(t *testing.T) {
	var out strings.Builder
	Overview{Apps: tree([]kustomizev1.Kustomization{
		app("db", "root", newer, "Ready:True", "Healthy:False:it crashes"), app("inner", "db", newer, "Ready:True"),
		app("ping", "pong", older, "Ready:True"), app("pong", "ping", older, "Ready:True"),
		app("root", "root", newer, "Ready:True"), app("web", "root", newer, "Ready:True", "PruneHeld:True:Held 2\nService/web"),
	}, appItem)}.Print(screen.Of(&out))

	assert.Equal(t, `APP             STATE        REVISION
ns/root         Healthy      main@bbbbbbb
├─ ns/db        Failed       main@bbbbbbb
│  │  it crashes
│  └─ ns/inner  Healthy      main@bbbbbbb
└─ ns/web       Held         main@bbbbbbb
      Held 2
      Service/web
ns/ping         Healthy      main@aaaaaaa
└─ ns/pong      Healthy      main@aaaaaaa
`, out.String())
}

func TestWithoutAReportEveryAppMustBeHealthyAtTheCommit(t *testing.T) {
	follower := Follower{Commit: "aaaaaaa"}
	judge := func(revision string, apps ...kustomizev1.Kustomization) State {
		source := sourcev1.GitRepository{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "repo"}}
		source.Status.Artifact = &meta.Artifact{Revision: revision}
		var l Listing
		l.Sources.Items, l.Apps.Items = []sourcev1.GitRepository{source}, apps
		return follower.Judge(&l).State
	}
	assert.Equal(t, Progressing, judge(newer, app("a", "", newer, "Ready:True")), "the source never had it")
	assert.Equal(t, Progressing, judge(older))
	assert.Equal(t, Progressing, judge(older, app("a", "", newer, "Ready:False")), "that failure is another commit's")
	assert.Equal(t, Progressing, judge(older, app("a", "", older, "Ready:True"), app("b", "", older, "Ready:True", "Healthy:Unknown")))
	assert.Equal(t, Failed, judge(older, app("a", "", older), app("b", "", older, "Ready:True", "PruneHeld:True")))
	assert.Equal(t, Healthy, judge(newer, app("a", "", newer, "Ready:True")), "a later commit stands for it")
}

func TestOnlyTheRightSourcesSpeakForACommit(t *testing.T) {
	source := func(name, revision string, ref sourcev1.GitRepositoryRef) sourcev1.GitRepository {
		return sourcev1.GitRepository{
			ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name}, Spec: sourcev1.GitRepositorySpec{Reference: &ref},
			Status: sourcev1.GitRepositoryStatus{Artifact: &meta.Artifact{Revision: revision}},
		}
	}
	var l Listing
	l.Reports.Items = []v1alpha1.Report{{ObjectMeta: metav1.ObjectMeta{Namespace: "ns"}}}
	l.Reports.Items[0].Spec.SourceRef.Name = "repo"
	l.Reports.Items[0].Status.Commits = []v1alpha1.CommitVerdict{
		{Verdict: v1alpha1.Verdict{Commit: "bbbbbbb", State: v1alpha1.Success}}, {Verdict: v1alpha1.Verdict{Commit: "aaaaaaa", State: v1alpha1.Success}},
	}
	judge := func(f Follower, sources ...sourcev1.GitRepository) State {
		l.Sources.Items = sources
		return f.Judge(&l).State
	}
	main, pinned := sourcev1.GitRepositoryRef{Branch: "main"}, sourcev1.GitRepositoryRef{Commit: "bbbbbbb"}
	assert.Equal(t, Healthy, judge(Follower{Commit: "bbbbbbb"}, source("repo", newer, main)))
	assert.Equal(t, Progressing, judge(Follower{Commit: "bbbbbbb"}, source("repo", newer, main), source("twin", older, main)))
	assert.Equal(t, Progressing, judge(Follower{Commit: "bbbbbbb"}, source("repo", newer, pinned), source("main", older, main)))
	assert.Equal(t, Healthy, judge(Follower{Commit: "aaaaaaa"}, source("repo", newer, main)))
	assert.Equal(t, Progressing, judge(Follower{Commit: "aaaaaaa", MustBeNewest: true}, source("repo", newer, main)))
	assert.Equal(t, Progressing, judge(Follower{Commit: "aaaaaaa"}, source("repo", older, main)), "it has been rolled back to")
}
