package apply

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

func TestWhichManifestReachedAMarkedObject(t *testing.T) {
	const id = "ns_a__ConfigMap"
	oldHash, presentHash := cluster.Hash{1}, cluster.Hash{2}
	old, present := v1alpha1.NewManifestVersion(oldHash), v1alpha1.NewManifestVersion(presentHash)
	stored := func(version v1alpha1.ManifestVersion) v1alpha1.ManifestVersions {
		return v1alpha1.NewManifestVersions(map[string]v1alpha1.ManifestVersion{id: version, "ns_other__ConfigMap": present})
	}
	cases := map[string]struct {
		history MarkHistory
		last    entry
		want    v1alpha1.ManifestVersion
	}{
		"marked just now":                  {MarkHistory{}, entry{hash: presentHash}, present},
		"marked and changed at once":       {MarkHistory{}, entry{hash: oldHash}, old},
		"changed since it was marked":      {MarkHistory{IsUnchanged: true}, entry{hash: presentHash, marked: Marked{Reached: old}}, old},
		"the same after a restart":         {MarkHistory{Stored: stored(old), IsUnchanged: true}, entry{}, old},
		"only others changed meanwhile":    {MarkHistory{Stored: stored(present)}, entry{}, present},
		"found marked at an upgrade":       {MarkHistory{IsUnchanged: true}, entry{}, present},
		"found marked at a new commit":     {MarkHistory{}, entry{}, v1alpha1.UnknownManifest},
		"a restart does not end the doubt": {MarkHistory{Stored: stored(v1alpha1.UnknownManifest), IsUnchanged: true}, entry{}, v1alpha1.UnknownManifest},
	}
	for name, c := range cases {
		assert.Equal(t, c.want, c.history.reached(id, c.last, presentHash), name)
	}
}
