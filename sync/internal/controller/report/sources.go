package report

import (
	"cmp"
	"context"
	"slices"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/gate"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/gitrepo"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// A followedSource is one whose apps a Report judges.
type followedSource struct {
	snapshot.Source
	// repository is nil for an OCIRepository.
	repository *sourcev1.GitRepository
	// revision is its name for the Report's commit. It is empty while it is at another.
	revision string
	// pause says why it is not about to get that commit.
	pause string
}

// neighbours are all Reports, GitRepositories and Gates, as the cache has them.
type neighbours struct {
	reports v1alpha1.ReportList
	sources sourcev1.GitRepositoryList
	gates   v1alpha1.GateList
}

func (p *pass) listNeighbours(ctx context.Context) (n neighbours, err error) {
	if p.Git.Gates != nil {
		err = p.Git.Gates.List(ctx, &n.gates, client.UnsafeDisableDeepCopy)
	}
	return n, cmp.Or(err, p.Cache.List(ctx, &n.reports, client.UnsafeDisableDeepCopy), p.Cache.List(ctx, &n.sources, client.UnsafeDisableDeepCopy))
}

func sourceOf(report *v1alpha1.Report) snapshot.Source {
	ref := report.Spec.SourceRef
	return snapshot.Source{Kind: cmp.Or(ref.Kind, sourcev1.GitRepositoryKind), NamespacedName: types.NamespacedName{Namespace: report.Namespace, Name: ref.Name}}
}

// twinsOf returns the other sources that get the same commits, and have no Report of their own.
// Where tenants are kept apart, none may have a say in another's verdict.
func (n neighbours) twinsOf(own *sourcev1.GitRepository, commit string, isConfined bool) (twins []followedSource) {
	for i := range n.sources.Items {
		other := &n.sources.Items[i]
		key := snapshot.Git(client.ObjectKeyFromObject(other))
		hasReport := func(r v1alpha1.Report) bool { return sourceOf(&r) == key }
		if !gitrepo.AreTwins(own, other) || isConfined && other.Namespace != own.Namespace || slices.ContainsFunc(n.reports.Items, hasReport) {
			continue
		}
		// A Gate keeps its source at a commit of its own.
		if gate.Among(n.gates.Items, key.NamespacedName) != nil || gate.Among(n.gates.Items, client.ObjectKeyFromObject(own)) != nil {
			continue
		}
		twin := followedSource{Source: key, repository: other}
		switch artifact := other.Status.Artifact; {
		case artifact != nil && commitOf(artifact.Revision) == commit:
			twin.revision = artifact.Revision
		case other.Spec.Suspend:
			twin.pause = "its source " + other.Name + " is suspended"
		case apimeta.IsStatusConditionFalse(other.Status.Conditions, meta.ReadyCondition):
			twin.pause = "its source " + other.Name + " is failing"
		}
		twins = append(twins, twin)
	}
	slices.SortFunc(twins, func(a, b followedSource) int { return cmp.Compare(a.String(), b.String()) })
	return twins
}

// defaultContext is the cluster's name for the oldest Report on a repository. Any other has its
// own name after that, and keeps it when the oldest goes. So has the Report of an OCIRepository,
// since one commit often makes several artifacts.
func (n neighbours) defaultContext(report *v1alpha1.Report, cluster string) string {
	shared := "lockstep/" + cluster
	own := shared + "/" + report.Namespace + "/" + report.Name
	repositoryOf := func(r *v1alpha1.Report) string {
		i := slices.IndexFunc(n.sources.Items, func(s sourcev1.GitRepository) bool {
			return snapshot.Git(client.ObjectKeyFromObject(&s)) == sourceOf(r)
		})
		if i < 0 {
			return ""
		}
		return gitrepo.Repository(&n.sources.Items[i])
	}
	// One that has the name comes before one that would take it.
	rank := func(a, b *v1alpha1.Report) int {
		if aHas, bHas := a.Status.Context == shared, b.Status.Context == shared; aHas != bHas {
			return map[bool]int{true: -1, false: 1}[aHas]
		}
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	}
	isTaken := slices.ContainsFunc(n.reports.Items, func(other v1alpha1.Report) bool {
		wantsIt := other.Spec.Context == shared || other.Spec.Context == "" && cmp.Or(other.Status.Context, shared) == shared && rank(&other, report) < 0
		return other.UID != report.UID && wantsIt && repositoryOf(report) != "" && repositoryOf(&other) == repositoryOf(report)
	})
	if isTaken || report.Status.Context == own || !sourceOf(report).IsGit() {
		return own
	}
	return shared
}

// commitOf is empty for a revision that names none.
func commitOf(revision string) string {
	parsed, err := git.ParseRevision(revision)
	if err != nil {
		return ""
	}
	return parsed.Commit.String()
}
