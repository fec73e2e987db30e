package inspect

import (
	"github.com/lockstep-gitops/lockstep/sync/internal/limit"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/artifact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/download"
)

// Downloads say how charts and OCI artifacts are fetched. That is done with the credentials that
// Helm and Docker have for the user.
type Downloads struct {
	// Cache is a folder of the user's own. If it is empty, nothing is kept.
	Cache string
	// Offline uses only the cache.
	Offline bool

	// These are the limits that a controller has too. One that is zero has its default.
	ArtifactSize, ChartSize, IndexSize int64
	ArtifactFiles                      int
}

func (d Downloads) downloader() *download.Downloader {
	limits := download.Limits{
		Artifact: artifact.Limits{Size: d.ArtifactSize, Files: d.ArtifactFiles},
		Chart:    artifact.Limits{Size: d.ChartSize, Files: d.ArtifactFiles},
		Index:    limit.Size{Most: d.IndexSize},
	}
	return &download.Downloader{Access: new(download.User).Access, Cache: d.Cache, Offline: d.Offline, Limits: limits.WithDefaults()}
}
