package overview

import (
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/screen"
	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/inspect"
)

func app(name, parent, revision string, state State, message ...string) inspect.AppState {
	key := func(name string) inspect.AppKey {
		return inspect.AppKey{Kind: "Kustomization", Namespace: "ns", Name: name}
	}
	return inspect.AppState{
		Key: key(name), Parent: key(parent), SourceKind: sourcev1.GitRepositoryKind, Source: types.NamespacedName{Namespace: "ns", Name: "repo"},
		Phase: inspect.Phase(state), Revision: revision, Message: strings.Join(message, ""),
	}
}

var older, newer = "main@sha1:" + strings.Repeat("a", 40), "main@sha1:" + strings.Repeat("b", 40)

func TestAppsArePrintedAsATree(t *testing.T) {
	var out strings.Builder
	Overview{Apps: tree([]inspect.AppState{
		app("db", "root", newer, Failed, "it crashes"), app("inner", "db", newer, Healthy),
		app("ping", "pong", older, Healthy), app("pong", "ping", older, Healthy),
		app("root", "", newer, Healthy), app("web", "root", newer, Held, "Held 2\nService/web"),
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
	judge := func(revision string, apps ...inspect.AppState) State {
		source := sourcev1.GitRepository{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "repo"}}
		source.Status.Artifact = &meta.Artifact{Revision: revision}
		var l Listing
		l.Sources.Items, l.Apps = []sourcev1.GitRepository{source}, apps
		return follower.Judge(&l).State
	}
	assert.Equal(t, Progressing, judge(newer, app("a", "", newer, Healthy)), "the source never had it")
	assert.Equal(t, Progressing, judge(older))
	assert.Equal(t, Progressing, judge(older, app("a", "", newer, Failed)), "that failure is another commit's")
	assert.Equal(t, Progressing, judge(older, app("a", "", older, Healthy), app("b", "", older, Progressing)))
	assert.Equal(t, Failed, judge(older, app("a", "", older, Progressing), app("b", "", older, Held)))
	assert.Equal(t, Progressing, judge(older, app("a", "", older, Healthy), app("b", "", newer, Suspended)), "the commit may change b")

	asked := func(name, revision, fingerprint string, state State) inspect.AppState {
		a := app(name, "", revision, state)
		a.Fingerprint = fingerprint
		return a
	}
	assert.Equal(t, Progressing, judge(older, asked("a", older, "1", Healthy), asked("b", older, "1", Progressing)))
	assert.Equal(t, Superseded, judge(newer, asked("a", newer, "1", Healthy), asked("b", newer, "2", Healthy)), "b was reverted")
	assert.Equal(t, Superseded, judge(newer, asked("c", newer, "1", Healthy)), "nobody knows what the commit made of c")
	assert.Equal(t, Healthy, judge(newer, asked("a", newer, "2", Failed), asked("b", newer, "1", Healthy)), "a had done its part")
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
	twin := source("twin", older, main)
	assert.Equal(t, Healthy, judge(Follower{Commit: "bbbbbbb"}, source("repo", newer, main), twin), "the Report has waited for it")
	twin.Namespace = "other"
	assert.Equal(t, Healthy, judge(Follower{Commit: "bbbbbbb"}, source("repo", newer, main), twin), "no app uses it")
	l.Apps = []inspect.AppState{app("a", "", older, Healthy)}
	l.Apps[0].Source.Namespace, l.Apps[0].Source.Name, twin.Spec.Suspend = twin.Namespace, twin.Name, true
	assert.Equal(t, Progressing, judge(Follower{Commit: "bbbbbbb"}, source("repo", newer, main), twin))
	assert.Equal(t, Progressing, judge(Follower{Commit: "bbbbbbb"}, source("repo", newer, pinned), source("main", older, main)))
	assert.Equal(t, Healthy, judge(Follower{Commit: "aaaaaaa"}, source("repo", newer, main)))
	assert.Equal(t, Progressing, judge(Follower{Commit: "aaaaaaa", MustBeNewest: true}, source("repo", newer, main)))
	assert.Equal(t, Progressing, judge(Follower{Commit: "aaaaaaa"}, source("repo", older, main)), "it has been rolled back to")
}
