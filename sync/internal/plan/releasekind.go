package plan

import (
	"context"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"helm.sh/helm/v4/pkg/chart/loader/archive"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/helm"
	"github.com/lockstep-gitops/lockstep/sync/internal/helm/render"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/artifact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// A ReleaseKind is the kind of app whose objects come from a chart.
type ReleaseKind interface {
	app.Kind
	SpecOf(*app.App) ReleaseSpec
	// ReadChart finds the chart in a source's files.
	ReadChart(snapshot.Source, snapshot.Snapshot) (*Chart, error)
}

// A ReleaseSpec is what a release asks of Helm.
type ReleaseSpec struct {
	helm.Identity
	// Chart is nil if the app names a source that has the chart.
	Chart *sourcev1.HelmChart
	// Values lack the entries of their references.
	Values       render.Values
	PostRenderer render.PostRenderer

	Install, Upgrade, Uninstall ActionSpec
	CreatesNamespace            bool
	PreservesValues             bool
	// UpgradesAnyChart is set if a chart of another name needs no uninstall.
	UpgradesAnyChart bool
	// IsTested is set if each revision is, and RunsTest reports whether with the test of some name.
	IsTested bool
	RunsTest func(name string) bool
}

// An ActionSpec has the options of one of Helm's actions.
type ActionSpec struct{ SkipsHooks, SkipsSchema, SkipsCRDs, ReplacesCRDs bool }

// A Chart is ready to be rendered.
type Chart struct {
	Name, Version string
	Files         []*archive.BufferedFile
}

// String gives name@version.
func (c *Chart) String() string { return c.Name + "@" + c.Version }

// Downloads gets what the files name and do not hold. It uses the credentials that a source names,
// so a plan passes it only those that the source may have.
type Downloads interface {
	// Chart also returns the version that a range selects.
	Chart(ctx context.Context, from *sourcev1.HelmRepository, name, version string) (*artifact.Archive, string, error)
	Artifact(context.Context, *sourcev1.OCIRepository) (snapshot.Snapshot, error)
}
