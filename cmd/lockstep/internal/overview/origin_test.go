package overview

import (
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/inspect"
)

func withArtifact(revision, origin string, apps ...inspect.AppState) *Listing {
	source := sourcev1.OCIRepository{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "repo"}}
	source.Status.Artifact = &meta.Artifact{Revision: revision, Metadata: map[string]string{"org.opencontainers.image.revision": origin}}
	l := &Listing{Apps: apps}
	l.OCISources.Items = []sourcev1.OCIRepository{source}
	return l
}

func ofArtifact(revision, fingerprint string, state State) inspect.AppState {
	a := app("web", "", revision, state)
	a.SourceKind, a.Fingerprint = sourcev1.OCIRepositoryKind, fingerprint
	return a
}

func TestAnArtifactStandsForItsOrigin(t *testing.T) {
	f := Follower{Commit: "aaaaaaa"}
	assert.Equal(t, Progressing, f.Judge(withArtifact("r0", "", ofArtifact("r0", "0", Healthy))).State, "it has no origin")
	assert.Equal(t, "no source has fetched it", f.Judge(withArtifact("r1", older)).Message, "nothing uses it")
	assert.Equal(t, Progressing, f.Judge(withArtifact("r1", older, ofArtifact("r0", "0", Healthy))).State)
	assert.Equal(t, Healthy, f.Judge(withArtifact("r1", older, ofArtifact("r1", "1", Healthy))).State)
	assert.Equal(t, Progressing, f.Judge(withArtifact("r2", older, ofArtifact("r1", "1", Healthy))).State, "it was built again")
	assert.Equal(t, Failed, f.Judge(withArtifact("r2", older, ofArtifact("r2", "2", Failed))).State)
	assert.Equal(t, Superseded, f.Judge(withArtifact("r3", newer, ofArtifact("r3", "3", Healthy))).State)
}

func TestAReportSpeaksForTheArtifactThatItHasJudged(t *testing.T) {
	judge := func(kind, revision string) State {
		l, report := withArtifact(revision, older), v1alpha1.Report{ObjectMeta: metav1.ObjectMeta{Namespace: "ns"}}
		report.Spec.SourceRef = v1alpha1.SourceRef{Kind: kind, Name: "repo"}
		report.Status.Commits = []v1alpha1.CommitVerdict{{Verdict: v1alpha1.Verdict{Commit: "aaaaaaa", State: v1alpha1.Success}, Artifact: "r1"}}
		l.Reports.Items = []v1alpha1.Report{report}
		return (&Follower{Commit: "aaaaaaa"}).Judge(l).State
	}
	assert.Equal(t, Healthy, judge(sourcev1.OCIRepositoryKind, "r1"))
	assert.Equal(t, Progressing, judge(sourcev1.OCIRepositoryKind, "r2"))
	assert.Equal(t, Progressing, judge("", "r1"), "that is the Report of a GitRepository")
}
