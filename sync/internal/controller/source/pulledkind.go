package source

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/opencontainers/go-digest"

	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/artifact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/chart"
)

// errAwaitingSource is no failure: what a chart is made from has yet to be fetched, and will wake it.
var errAwaitingSource = errors.New("waiting for the chart's source")

// A pulledKind is a HelmRepository, a HelmChart or an OCIRepository. One loop runs all three.
type pulledKind[T kube.Object] interface {
	View(T) view
	// Pull returns what the object names now. It edits no status.
	Pull(context.Context, pass[T]) (pulled, error)
	// Read makes content from the file that was kept on disk.
	Read(*os.File, digest.Digest) (content, error)
	// Describe words the artifact in an object's status.
	Describe(T) description
}

// A view is what the kinds have in common. Its pointers lead into the object's status.
type view struct {
	interval  time.Duration
	suspended bool
	// isStatic is set for an object that only holds settings, and has no status.
	isStatic bool
	// url is empty for a HelmChart.
	url string
	// builtFrom is the revision of a chart's GitRepository that its status names, or the settings of its HelmRepository.
	builtFrom string
	// verification is nil if no signature is required.
	verification *sourcev1.OCIRepositoryVerification

	artifact           **meta.Artifact
	artifactURL        *string
	observedGeneration *int64
	request            *meta.ReconcileRequestStatus
}

// content is what a source has pulled: an archive or an index.
type content struct {
	// Artifact has the revision, the digest, the size and the metadata.
	meta.Artifact

	archive *artifact.Archive
	index   *chart.Index
	// madeFrom keeps the downloads behind a chart in the cache.
	madeFrom []*artifact.Archive
}

func archiveContent(archive *artifact.Archive, revision string, metadata map[string]string) *content {
	return &content{archive: archive, Artifact: meta.Artifact{
		Revision: revision, Digest: archive.Digest.String(), Size: new(int64(len(archive.Packed))), Metadata: metadata,
	}}
}

func (c *content) is(a *meta.Artifact) bool {
	return c != nil && a != nil && c.Digest == a.Digest && c.Revision == a.Revision
}

// A pass is what one reconciliation knows.
type pass[T kube.Object] struct {
	object T
	*memory
	// isCurrent is set if the artifact in the status was made for the present spec.
	isCurrent bool
	// isPinned asks for that artifact, whatever the spec names now.
	isPinned bool
	// owner is the object's folder on disk.
	owner string
	trustReading
}

// memory is what an object keeps from one reconciliation to the next. All of it may be lost.
type memory struct {
	// held is the content of the artifact in the status, or nil.
	held *content
	// fetched are the indexes that the object has downloaded, by URL.
	fetched map[string]fetchedIndex
	// askedFor is what a chart last looked for in an index, and askedAt is since when.
	askedFor string
	askedAt  time.Time
	// warnedOf is the inputs of a chart that were last said not to be released.
	warnedOf string
	// queued is zero unless the last reconciliation found its server busy.
	queued trustReading
}

// A trustReading spares a source that waits for a slot from reading its keys at each try.
type trustReading struct {
	trust *trust
	// version is the resource version of the source.
	version string
	at      time.Time
}

const trustReadingLife = 10 * time.Second

// pulled is the result of a pull.
type pulled struct {
	// content is the held one if nothing has changed.
	*content
	// observe, if not nil, fills in the status fields of the kind's own.
	observe func()
	// builtFrom is the Git revision, or the settings of a HelmRepository, that a chart answers. It comes
	// with an error too, if the held content is no answer to that.
	builtFrom string
}

// An answer is what a source has for its readers.
type answer struct {
	*content

	generation         int64
	problem, builtFrom string
	// polledAt is when the poll began that has led to it, or zero.
	polledAt time.Time
}
