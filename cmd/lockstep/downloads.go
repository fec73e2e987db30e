package main

import (
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/lockstep-gitops/lockstep/sync"
	"github.com/lockstep-gitops/lockstep/sync/inspect"
)

// cacheFolder is empty for a user who has no folder for caches, so that nothing is kept.
func cacheFolder(name string) string {
	dir, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "lockstep", name)
}

func bindDownloads(flags *pflag.FlagSet, d *inspect.Downloads) {
	d.Cache = cacheFolder("downloads")
	flags.BoolVar(&d.Offline, "offline", false, "take charts and OCI artifacts from the cache alone")
	defaults := sync.Limits{}.WithDefaults()
	d.ArtifactSize, d.ArtifactFiles, d.ChartSize, d.IndexSize = defaults.ArtifactSize, defaults.ArtifactFiles, defaults.ChartSize, defaults.IndexSize
	flags.Var((*size)(&d.ArtifactSize), "max-artifact-size", "largest OCI artifact, packed and unpacked")
	flags.Var((*count)(&d.ArtifactFiles), "max-artifact-files", "most files and folders in an OCI artifact or a chart")
	flags.Var((*size)(&d.ChartSize), "max-chart-size", "largest Helm chart, packed and unpacked")
	flags.Var((*size)(&d.IndexSize), "max-index-size", "largest index of a Helm repository")
}
