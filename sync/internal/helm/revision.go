package helm

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/fluxcd/pkg/chartutil"
	"github.com/opencontainers/go-digest"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	release "helm.sh/helm/v4/pkg/release/v1"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/helm/render"
)

// A Revision is one stored version of a release, without the chart's files.
type Revision struct {
	// record is what Flux's digest covers.
	record
	// IsOurs is set if Lockstep has made it.
	IsOurs bool
	// Intent is that of the [Chart] that Lockstep made it from, or that it is a rollback to.
	Intent string
	// Tests are the hooks that `helm test` runs.
	Tests []release.Hook
	// IsServerSide is set if it was applied on the server side.
	IsServerSide bool
}

// record has the fields, the order and the encoding of Flux's, since each program must recognise
// the other's revisions.
type record struct {
	Name      string         `json:"name"`
	Number    int            `json:"version"`
	Info      release.Info   `json:"info"`
	Chart     chart.Metadata `json:"chartMetadata"`
	Config    map[string]any `json:"config"`
	Manifest  string         `json:"manifest"`
	Hooks     []release.Hook `json:"hooks"`
	Namespace string         `json:"namespace"`
	OCIDigest string         `json:"ociDigest,omitempty"`
}

func revisionOf(stored *release.Release) *Revision {
	r := &Revision{
		record:       record{Name: stored.Name, Number: stored.Version, Info: *stored.Info, Chart: *stored.Chart.Metadata, Manifest: stored.Manifest, Namespace: stored.Namespace},
		IsOurs:       stored.Labels[numberLabel] == strconv.Itoa(stored.Version),
		IsServerSide: stored.ApplyMethod == string(release.ApplyMethodServerSideApply),
	}
	if r.IsOurs {
		r.Intent = stored.Labels[intentLabel]
	}
	if len(stored.Config) > 0 {
		r.Config = stored.Config
	}
	for _, hook := range stored.Hooks {
		if slices.Contains(hook.Events, release.HookTest) {
			r.Tests = append(r.Tests, *hook)
		} else {
			r.Hooks = append(r.Hooks, *hook)
		}
	}
	return r
}

// Digest identifies the revision as Flux does, which mixes in the digest of an OCI chart.
func (r *Revision) Digest(algorithm digest.Algorithm, ociDigest string) digest.Digest {
	covered := r.record
	covered.OCIDigest = ociDigest
	return DigestOf(algorithm, covered)
}

// ConfigDigest identifies its values.
func (r *Revision) ConfigDigest() string {
	return chartutil.DigestValues(digest.Canonical, r.Config).String()
}

// DigestOf is Flux's digest of anything but values.
func DigestOf[T any](algorithm digest.Algorithm, value T) digest.Digest {
	digester := algorithm.Digester()
	_ = json.NewEncoder(digester.Hash()).Encode(value) // All of it was decoded from JSON.
	return digester.Digest()
}

// Objects are those of the manifest.
func (r *Revision) Objects() (objects []kustomize.Object, _ error) {
	const source = "---\n# Source: "
	for part := range strings.SplitSeq("\n"+strings.TrimSuffix(r.Manifest, "\n"), "\n"+source) {
		file, text, _ := strings.Cut(part, "\n")
		parsed, err := render.Objects(cmp.Or(file, "the stored manifest"), text+"\n")
		if err != nil {
			return nil, err
		}
		objects = append(objects, parsed...)
	}
	return objects, nil
}
