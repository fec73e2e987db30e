// Package download gets charts and OCI artifacts for one plan or one command. Unlike the source
// controllers it never polls: each question gets one answer, so both sides of a diff agree.
//
// It checks digests, and no signatures. What it returns is for showing, never for applying.
package download

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/limit"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/artifact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/chart"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/oci"
)

const (
	defaultTimeout = time.Minute
	// maxTimeout bounds spec.timeout, which may come from a pull request.
	maxTimeout = 5 * time.Minute
)

// Access is how to reach a source, and as whom. The zero value is anonymous.
type Access struct {
	// Index is for a HelmRepository that has one.
	Index chart.Access
	// Registry is for an OCIRepository, or a HelmRepository of the type oci.
	Registry oci.Access
}

// Limits bound what is downloaded. A field that is zero has its default.
type Limits struct {
	Chart, Artifact artifact.Limits
	Index           limit.Size
}

// WithDefaults returns the limits that are in force.
func (l Limits) WithDefaults() Limits {
	l.Chart.Size, l.Chart.SizeFlag = cmp.Or(l.Chart.Size, 100<<20), "--max-chart-size"
	return Limits{
		Chart: l.Chart.WithDefaults(), Artifact: l.Artifact.WithDefaults(),
		Index: limit.Size{Most: cmp.Or(l.Index.Most, 128<<20), Flag: "--max-index-size"},
	}
}

// A Downloader remembers each answer and each failure for as long as it lives. Its methods may be
// called at the same time. The zero value is anonymous, and writes nothing to disk.
type Downloader struct {
	// Access is asked once about each HelmRepository and OCIRepository. If it fails, no request is
	// made. A registry that an index refers to comes as a HelmRepository without a name or a Secret.
	Access func(ctx context.Context, source client.Object) (Access, error)
	// Cache is a folder, or empty. It serves its content whatever the credentials, so it must be
	// one user's own.
	Cache string
	// Offline answers from the cache alone.
	Offline bool
	Limits  Limits

	accesses  memo[Access]
	indexes   memo[*chart.Index]
	answers   memo[answer]
	packages  memo[*artifact.Archive]
	artifacts memo[*artifact.Archive]
}

// access also returns a scope, which is equal for two sources only if their credentials are.
func (d *Downloader) access(ctx context.Context, source client.Object) (_ Access, scope string, _ error) {
	if d.Access == nil || d.Offline {
		return Access{}, "", nil
	}
	encoded, err := json.Marshal(source)
	if err != nil {
		return Access{}, "", err
	}
	access, err := d.accesses.get(fmt.Sprintf("%T %s", source, encoded), func() (Access, error) { return d.Access(ctx, source) })
	return access, fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%#v", access))), err
}

func withTimeout(ctx context.Context, timeout *metav1.Duration) (context.Context, context.CancelFunc) {
	most := defaultTimeout
	if timeout != nil {
		most = min(timeout.Duration, maxTimeout)
	}
	return context.WithTimeoutCause(ctx, most, fmt.Errorf("timed out after %s", most))
}

// A memo makes each key's value, or error, once.
type memo[T any] struct{ results sync.Map }

func (m *memo[T]) get(key string, create func() (T, error)) (T, error) {
	stored, _ := m.results.LoadOrStore(key, sync.OnceValues(create))
	once, _ := stored.(func() (T, error))
	return once()
}
