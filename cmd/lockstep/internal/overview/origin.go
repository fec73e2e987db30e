package overview

import (
	"slices"
	"strings"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/inspect"
)

// judgeOrigins gives the verdicts of the OCIRepositories that have had an artifact made from the commit.
func (f *Follower) judgeOrigins(l *Listing) (verdicts []Verdict) {
	for i := range l.OCISources.Items {
		source := &l.OCISources.Items[i]
		key := sourceKey{sourcev1.OCIRepositoryKind, client.ObjectKeyFromObject(source)}
		isUsed := l.reportOf(key) != nil || slices.ContainsFunc(l.Apps, key.isUsedBy)
		if source.Name != f.Source && (f.Source != "" || !isUsed) {
			continue
		}
		var revision, newest string
		if artifact := source.Status.Artifact; artifact != nil {
			revision, newest = artifact.Revision, inspect.OriginCommit(artifact)
		}
		if newest != "" && strings.HasPrefix(newest, f.Commit) {
			f.noteArtifact(l.Apps, key, revision)
		}
		if verdict, concerned := f.judgeIn(l, key, revision, newest); concerned {
			verdicts = append(verdicts, verdict)
		}
	}
	return verdicts
}

// noteArtifact makes a revision the commit's. What the apps made of an earlier build of it no longer counts.
func (f *Follower) noteArtifact(apps []inspect.AppState, source sourceKey, revision string) {
	if f.artifacts[source] == revision {
		return
	}
	if f.artifacts == nil {
		f.artifacts = map[sourceKey]string{}
	}
	f.artifacts[source] = revision
	for _, a := range apps {
		if source.isUsedBy(a) {
			delete(f.asked, a.Key)
			f.done.Delete(a.Key)
		}
	}
}
