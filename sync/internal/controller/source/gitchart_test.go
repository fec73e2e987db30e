package source

import (
	"context"
	"strings"
	"testing"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/record"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/notify"
	"github.com/lockstep-gitops/lockstep/sync/internal/source"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/artifact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

func commit(digit string) string { return "main@sha1:" + strings.Repeat(digit, 40) }

func TestPlanBuild(t *testing.T) {
	const a, b = "aaaaaaaaaaaa", "bbbbbbbbbbbb"
	for name, test := range map[string]struct {
		byCommit, hasValues, isNewSpec bool
		lastVersion, version, inputs   string
		wantVersion, wantCommit        string
	}{
		"another folder":               {byCommit: true, lastVersion: "1.0.0+" + a, version: "1.0.0", inputs: "old", wantVersion: "1.0.0+" + a, wantCommit: "a"},
		"an edit":                      {byCommit: true, lastVersion: "1.0.0+" + a, version: "v1.0.0+x", inputs: "new", wantVersion: "1.0.0+" + b, wantCommit: "b"},
		"a new spec keeps the commit":  {byCommit: true, hasValues: true, isNewSpec: true, version: "1.0.0", inputs: "old", wantVersion: "1.0.0+" + a + ".3", wantCommit: "a"},
		"an edit under one version":    {lastVersion: "v1.0.0", version: "v1.0.0", inputs: "new", wantVersion: "v1.0.0", wantCommit: "a"},
		"a new spec takes that edit":   {isNewSpec: true, lastVersion: "1.0.0", version: "1.0.0", inputs: "new", wantVersion: "1.0.0", wantCommit: "b"},
		"a new version, with values":   {hasValues: true, lastVersion: "1.0.0+3", version: "1.1.0", inputs: "new", wantVersion: "1.1.0+3", wantCommit: "b"},
		"a commit that Flux failed on": {byCommit: true, lastVersion: "1.0.0+cccccccccccc", version: "1.0.0", inputs: "old", wantVersion: "1.0.0+" + a, wantCommit: "a"},
	} {
		c := &sourcev1.HelmChart{ObjectMeta: metav1.ObjectMeta{Generation: 3}}
		if test.byCommit {
			c.Spec.ReconcileStrategy = sourcev1.ReconcileStrategyRevision
		}
		if test.hasValues {
			c.Spec.ValuesFiles = []string{"a.yaml"}
		}
		got, err := planBuild(c, !test.isNewSpec, chartBuild{"web", test.lastVersion, commit("a"), "old"}, chartBuild{"web", test.version, commit("b"), test.inputs})
		require.NoError(t, err, name)
		assert.Equal(t, []string{test.wantVersion, commit(test.wantCommit)}, []string{got.version, got.revision}, name)
	}
}

// clientCache is a cache that can only get.
type clientCache struct {
	cache.Cache

	from client.Reader
}

func (c clientCache) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	return c.from.Get(ctx, key, obj, opts...)
}

func TestAChartsEntryAnswersEachCommit(t *testing.T) {
	scheme, named := runtime.NewScheme(), metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, UID: "uid", Generation: 1}
	require.NoError(t, sourcev1.AddToScheme(scheme))
	c := &sourcev1.HelmChart{ObjectMeta: named, Spec: sourcev1.HelmChartSpec{
		Chart: "web", ReconcileStrategy: sourcev1.ReconcileStrategyRevision, SourceRef: sourcev1.LocalHelmChartSourceReference{Kind: sourcev1.GitRepositoryKind, Name: key.Name},
	}}
	api := fake.NewClientBuilder().WithScheme(scheme).WithObjects(c, &sourcev1.GitRepository{ObjectMeta: named}).WithStatusSubresource(c).Build()
	disk := artifact.Disk{Dir: t.TempDir()}
	start := func() *loop[*sourcev1.HelmChart] {
		snapshots := &snapshot.Registry{}
		opts := Options{
			Snapshots: snapshots, Sources: source.Sources{Snapshots: snapshots, Cache: clientCache{from: api}}, Disk: disk,
			Events: notify.Recorder{Kubernetes: &record.FakeRecorder{}, Send: func(*notify.Event) {}},
		}
		return &loop[*sourcev1.HelmChart]{
			Options: opts, name: sourcev1.HelmChartKind, kind: helmCharts{&puller{Options: opts}}, schedule: newSchedule(),
			objects: kube.NewStatusWriter(api, fieldManager, kube.Shard{}, func() *sourcev1.HelmChart { return &sourcev1.HelmChart{} }),
		}
	}
	l := start()
	reconcile := func() snapshot.Entry {
		_, err := l.Reconcile(t.Context(), ctrl.Request{NamespacedName: key})
		require.NoError(t, err)
		return l.Snapshots.Entry(l.source(key))
	}
	push := func(digit, metadata string) snapshot.Entry {
		builder := files.NewTreeBuilder()
		tree := files.NewReader(builder).WholeFS(builder.AddFiles(map[string][]byte{"web/Chart.yaml": []byte(metadata), digit: nil}))
		l.Snapshots.Publish(snapshot.Git(key), named.UID, snapshot.Snapshot{Files: tree, Revision: commit(digit)})
		return reconcile()
	}
	const good, version = "{name: web, version: 1.0.0}", "1.0.0+aaaaaaaaaaaa"
	summary := func(e snapshot.Entry) []any { return []any{e.Generation, e.Revision, e.BuiltFrom, e.Problem != ""} }

	l.Snapshots.Miss(l.source(key))
	assert.Equal(t, []any{int64(0), "", "", false}, summary(reconcile()), "before the first fetch")
	first := push("a", good)
	assert.Equal(t, []any{int64(1), version, commit("a"), false}, summary(first))
	assert.Equal(t, []any{int64(1), version, commit("b"), false}, summary(push("b", good)))
	assert.Equal(t, []any{int64(1), version, commit("c"), true}, summary(push("c", "name: web")))
	assert.Equal(t, []any{int64(1), version, commit("d"), false}, summary(push("d", good)))

	l = start()
	restored := reconcile()
	assert.Equal(t, []any{int64(1), version, commit("a"), false}, summary(restored), "from disk, before Git is open")
	assert.Equal(t, first.Digest, restored.Digest)
	assert.Equal(t, []any{int64(1), version, commit("e"), false}, summary(push("e", good)))
}
