package sync

import (
	"cmp"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/limit"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/artifact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/download"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git"
	"github.com/lockstep-gitops/lockstep/sync/internal/web"
)

// Limits keep one source, app or caller from taking what the others need. Sizes are in
// bytes, and a field that is zero has its default.
type Limits struct {
	// Render bounds each build.
	Render kustomize.Limits
	// InventorySize bounds the list of an app's objects in its status.
	InventorySize int64

	// RepositorySize bounds a download from Git, and BlobSize any one file in it.
	RepositorySize, BlobSize int64
	// RepositoryFiles is the most files and folders in a commit.
	RepositoryFiles int

	// ArtifactSize bounds an OCI artifact or another controller's tarball, packed and unpacked.
	ArtifactSize int64
	// ArtifactFiles is the most files and folders in one, or in a chart.
	ArtifactFiles int
	// ChartSize bounds a Helm chart, packed and unpacked, and IndexSize a chart repository's index.
	ChartSize, IndexSize int64

	// RequestSize bounds the body of a webhook or an event.
	RequestSize int64
	// RequestRate is how many of those a second may come to a Receiver, or from a sender of events.
	RequestRate int
}

// WithDefaults returns the limits that are in force.
func (l Limits) WithDefaults() Limits {
	repository, tarball, request := l.repository().WithDefaults(), l.artifact().WithDefaults(), l.request().WithDefaults()
	downloads := download.Limits{Chart: l.chart(), Index: l.index()}.WithDefaults()
	return Limits{
		Render: l.Render.WithDefaults(), InventorySize: cmp.Or(l.InventorySize, apply.DefaultInventorySize),
		RepositorySize: repository.Size, BlobSize: repository.BlobSize, RepositoryFiles: repository.Files,
		ArtifactSize: tarball.Size, ArtifactFiles: tarball.Files,
		ChartSize: downloads.Chart.Size, IndexSize: downloads.Index.Most,
		RequestSize: request.BodySize, RequestRate: request.Rate,
	}
}

func (l Limits) repository() git.Limits {
	return git.Limits{Size: l.RepositorySize, BlobSize: l.BlobSize, Files: l.RepositoryFiles}
}

func (l Limits) artifact() artifact.Limits {
	return artifact.Limits{Size: l.ArtifactSize, Files: l.ArtifactFiles}
}

func (l Limits) chart() artifact.Limits {
	return artifact.Limits{Size: l.ChartSize, Files: l.ArtifactFiles, SizeFlag: "--max-chart-size"}
}

func (l Limits) index() limit.Size { return limit.Size{Most: l.IndexSize, Flag: "--max-index-size"} }

func (l Limits) request() web.Limits { return web.Limits{BodySize: l.RequestSize, Rate: l.RequestRate} }
