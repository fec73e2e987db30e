package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"strings"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/artifact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/chart"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// buildSuffix stands for the commit or the generation in a chart's version. The true one would
// change a label on every object.
const buildSuffix = "build"

// A chartOrigin is all that the files say of a release's chart.
type chartOrigin struct {
	// source is what has the chart. It is a HelmChart only if the files lack that.
	source snapshot.Source
	// address is what the files say of where the source gets its content.
	address map[string]any
	// content is a hash of the chart's files, if those are the repository's own.
	content string

	// These are empty if the source's content is the chart. In Git, name is a path.
	name, version string
	values        chart.ValuesFiles
	// isTracked is set if any change to the content makes a new version.
	isTracked bool
	// isSigned is set if the controller will verify a signature.
	isSigned bool
}

// needsNewVersion is true of a chart in the repository whose edits are released only with one.
func (o chartOrigin) needsNewVersion() bool { return o.content != "" && !o.isTracked }

// isWithheld is true if a stand-in chooses the chart. One in a server's address does not.
func (o chartOrigin) isWithheld() bool {
	return isStandIn(fmt.Sprint(o.source, o.name, o.version, o.values.Paths)) || o.content == "" && isStandIn(fmt.Sprint(o.address["ref"]))
}

// hasSpecOf reports whether two origins ask the same of the same source, whatever that has.
func (o chartOrigin) hasSpecOf(other chartOrigin) bool {
	o.address, o.content = other.address, other.content
	return reflect.DeepEqual(o, other)
}

// An unknownError keeps a plan from knowing something, and says nothing against the change.
type unknownError string

func (e unknownError) Error() string { return string(e) }

func (w *walk) originOf(ctx context.Context, n *node) chartOrigin {
	o, template := chartOrigin{source: n.Chart, isTracked: true}, n.release.Chart
	if obj, inGit := w.sources[n.Chart]; template == nil && inGit && n.Chart.Kind == sourcev1.HelmChartKind {
		template = &sourcev1.HelmChart{}
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, template) // Its dry run tells of a misfit.
	}
	if template != nil {
		spec := template.Spec
		o = chartOrigin{
			source: snapshot.Source{Kind: spec.SourceRef.Kind, NamespacedName: types.NamespacedName{Namespace: n.Chart.Namespace, Name: spec.SourceRef.Name}},
			name:   spec.Chart, version: cmp.Or(spec.Version, "*"), values: chart.ValuesFiles{Paths: spec.ValuesFiles, IgnoreMissing: spec.IgnoreMissingValuesFiles},
			isTracked: spec.ReconcileStrategy == sourcev1.ReconcileStrategyRevision, isSigned: spec.Verify != nil,
		}
	}
	spec := specOf(w.sources[o.source])
	o.address, o.isSigned = pick(spec, contentFields...), o.isSigned || spec["verify"] != nil
	if w.hasFilesOf(o.source) {
		o.content = w.contentOf(ctx, o)
	}
	return o
}

// hasFilesOf is true of a source that is made from the repository. An image never counts, as only
// a download tells what it has.
func (w *walk) hasFilesOf(source snapshot.Source) bool {
	return source.Kind != sourcev1.OCIRepositoryKind && w.follows(source)
}

// contentOf gives the error in place of a hash, since to be broken is a state too.
func (w *walk) contentOf(ctx context.Context, o chartOrigin) string {
	own, err := w.filesOf(ctx, o.source)
	if err != nil {
		return err.Error()
	} else if o.name == "" {
		return "files " + hashOfRoot(own)
	}
	draft, err := w.local(own, o).Inspect()
	if err != nil {
		return err.Error()
	}
	return draft.Inputs
}

func (j *job) local(own fs.FS, o chartOrigin) chart.Local {
	return chart.Local{Source: own, Path: o.name, Values: o.values, Limits: j.ChartLimits}
}

// fetchCharts gives each node its chart, an error, or the reason why neither is known.
func (p *releasePair) fetchCharts(ctx context.Context) {
	isSame := p.before != nil && (p.after == nil || reflect.DeepEqual(p.before.release.origin, p.after.release.origin))
	var found *Chart
	var err error
	if p.before != nil {
		found, err = p.chartBefore(ctx, isSame)
		p.before.release.chart = found
		p.before.fail(err)
	}
	if p.after == nil {
		return
	}
	if !isSame {
		found, err = p.is.fetchChart(ctx, p.after.release.origin)
	}
	p.after.release.chart = found
	p.after.fail(err)
	p.keepUnreleasedChart()
}

// chartBefore returns the chart that the release has without the change.
func (p *releasePair) chartBefore(ctx context.Context, isSame bool) (*Chart, error) {
	origin, live := p.before.release.origin, p.liveChart()
	if isSame && live != nil {
		return live, nil // It needs no download.
	}
	found, err := p.was.fetchChart(ctx, origin)
	switch {
	case live == nil:
		return found, err
	case found == nil:
		return live, nil // It may be all that is left of an old version.
	case origin.needsNewVersion() && withoutSuffix(live) == withoutSuffix(found):
		// The base may have edits that were never released.
		found.Files = live.Files
	}
	return found, nil
}

func withoutSuffix(c *Chart) string {
	text, _, _ := strings.Cut(c.String(), "+")
	return text
}

// fail takes nil for no error.
func (n *node) fail(err error) {
	if _, isUnknown := errors.AsType[unknownError](err); isUnknown {
		n.release.unknown = err.Error()
	} else if err != nil {
		n.err = err
	}
}

// keepUnreleasedChart leaves the last package in use while a HelmChart's spec and its chart's
// version stay the same.
func (p *releasePair) keepUnreleasedChart() {
	if p.before == nil || p.before.release.chart == nil || p.after.release.chart == nil {
		return
	}
	was, is := p.before.release, p.after.release
	if !is.origin.needsNewVersion() || !is.origin.hasSpecOf(was.origin) || p.hasNewChart() {
		return
	}
	if is.chart = was.chart; was.origin.content != is.origin.content {
		is.notes = append(is.notes, "the chart's files change and its version does not, so they are not released; raise it in Chart.yaml, or set reconcileStrategy: Revision")
	}
}

// liveChart is nil outside the controller, and where its name or version would give a secret away.
func (p *releasePair) liveChart() *Chart {
	live := p.own[p.before.Key]
	if live == nil || p.before.release.origin.isWithheld() || p.Snapshots == nil || p.CheckSource(live) != nil || p.Snapshots.Entry(live.Chart).Files == nil {
		return nil
	}
	found, _ := p.Releases.ReadChart(live.Chart, p.Snapshots.Entry(live.Chart).Snapshot) // The download may do better.
	return found
}

func (w *walk) fetchChart(ctx context.Context, o chartOrigin) (*Chart, error) {
	if o.isWithheld() {
		return nil, unknownError("its chart is chosen by a value that is withheld")
	}
	var content *files.FS
	var err error
	switch {
	case w.hasFilesOf(o.source):
		content, err = w.buildChart(ctx, o)
	case o.source.Kind == sourcev1.HelmRepositoryKind:
		content, err = w.downloadChart(ctx, o)
	case o.source.Kind == sourcev1.OCIRepositoryKind:
		pulled, err := w.pull(ctx, o.source)
		if err != nil {
			return nil, err
		}
		return w.Releases.ReadChart(o.source, pulled)
	default:
		return nil, unknownError("its chart comes from " + o.source.String() + ", which is not read here")
	}
	if err != nil {
		return nil, err
	}
	return w.Releases.ReadChart(o.source, snapshot.Snapshot{Files: content})
}

func (w *walk) buildChart(ctx context.Context, o chartOrigin) (*files.FS, error) {
	own, err := w.filesOf(ctx, o.source)
	if err != nil {
		return nil, err
	} else if o.name == "" {
		return files.Of(own)
	}
	draft, err := w.local(own, o).Inspect()
	if err != nil {
		return nil, err
	}
	version, err := o.versionOf(draft.Version)
	if err != nil {
		return nil, err
	}
	built, _, err := draft.Build(version, func(url, name, version string) (*artifact.Archive, error) {
		if !strings.Contains(url, "://") {
			return nil, errors.New("a repository must be named by its URL")
		}
		found, _, err := w.download(ctx, w.repositoryAt(ctx, o.source.Namespace, url), name, version)
		return found, err
	})
	if err != nil {
		return nil, err
	}
	return built.Files, nil
}

func (w *walk) downloadChart(ctx context.Context, o chartOrigin) (*files.FS, error) {
	found, version, err := w.download(ctx, w.permit(ctx, o.source), o.name, o.version)
	if err != nil {
		return nil, err
	} else if len(o.values.Paths) == 0 {
		return found.Files, nil
	}
	if version, err = chart.WithSuffix(version, buildSuffix); err != nil {
		return nil, err
	}
	if found, _, err = chart.WithValues(found, version, o.values, w.ChartLimits); err != nil {
		return nil, err
	}
	return found.Files, nil
}

func (o chartOrigin) versionOf(declared string) (string, error) {
	if o.isTracked || len(o.values.Paths) > 0 {
		return chart.WithSuffix(declared, buildSuffix)
	}
	return declared, nil
}
