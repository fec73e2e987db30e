package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/opencontainers/go-digest"
	"k8s.io/utils/ptr"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/chart"
)

// helmRepositories fetches indexes. A repository of the type oci has none, and only holds the
// settings for its charts.
type helmRepositories struct{ *puller }

func (helmRepositories) View(r *sourcev1.HelmRepository) view {
	s := &r.Status
	return view{
		interval: r.GetRequeueAfter(), suspended: r.Spec.Suspend, isStatic: r.Spec.Type == sourcev1.HelmRepositoryTypeOCI, url: r.Spec.URL,
		artifact: &s.Artifact, artifactURL: &s.URL, observedGeneration: &s.ObservedGeneration, request: &s.ReconcileRequestStatus,
	}
}

func (helmRepositories) Describe(r *sourcev1.HelmRepository) description {
	a := r.Status.Artifact
	return description{
		reason: meta.SucceededReason, message: fmt.Sprintf("stored artifact: revision '%s'", a.Revision),
		newReason: newArtifactReason, event: "stored fetched index of size " + decimalSize(ptr.Deref(a.Size, 0)),
	}
}

// decimalSize spells a size as Flux's events do.
func decimalSize(bytes int64) string {
	size, units := float64(bytes), []string{"B", "kB", "MB", "GB"}
	for size >= 1000 && len(units) > 1 {
		size, units = size/1000, units[1:]
	}
	return fmt.Sprintf("%.4g%s", size, units[0])
}

func (k helmRepositories) Read(file *os.File, sum digest.Digest) (content, error) {
	index, err := k.parsed.Get(sum.String(), func() (*chart.Index, error) { return chart.ParseIndex(file) })
	return content{index: index}, err
}

func (k helmRepositories) Pull(ctx context.Context, p pass[*sourcev1.HelmRepository]) (pulled, error) {
	if p.isPinned && p.held != nil {
		return pulled{content: p.held}, nil
	}
	last := p.fetched[p.object.Spec.URL]
	if last.content != p.held {
		last = fetchedIndex{content: p.held}
	}
	next, err := k.fetchIndex(ctx, p.object, p.owner, last)
	if err == nil {
		p.fetched = map[string]fetchedIndex{p.object.Spec.URL: next}
	}
	return pulled{content: next.content}, err
}

// A fetchedIndex is an index, and what lets its server say that it has not changed.
type fetchedIndex struct {
	*content

	validators chart.Validators
}

// fetchIndex downloads an index into an owner's folder on disk, and parses it unless it is the last one.
func (u *puller) fetchIndex(ctx context.Context, r *sourcev1.HelmRepository, owner string, last fetchedIndex) (fetchedIndex, error) {
	base, err := chart.ParseURL(r.Spec.URL)
	if err != nil {
		return fetchedIndex{}, stalled(sourcev1.URLInvalidReason, err)
	}
	ctx, done, err := u.converse(ctx, base.Host, r.Spec.Timeout)
	if err != nil {
		return fetchedIndex{}, err
	}
	defer done()
	repository, err := u.openIndexed(ctx, r, base)
	if err != nil {
		return fetchedIndex{}, authenticationFailed(err)
	}
	defer repository.Close()

	next := fetchedIndex{content: last.content}
	var fetchErr error
	sum, size, err := u.Disk.Write(owner, func(to io.Writer) error {
		next.validators, fetchErr = repository.FetchIndex(ctx, to, last.validators, u.IndexSize)
		return fetchErr
	})
	switch {
	case errors.Is(fetchErr, chart.ErrNotModified), err == nil && last.content != nil && last.Digest == sum.String():
		return next, nil
	case fetchErr != nil:
		return fetchedIndex{}, fetchFailed(meta.FailedReason, fmt.Errorf("failed to fetch Helm repository index: %w", fetchErr))
	case err != nil:
		return fetchedIndex{}, reasonedError{classify(errPacking), fmt.Errorf("%w: %w", errPacking, err)}
	}
	index, err := u.parsed.Get(sum.String(), func() (*chart.Index, error) {
		file, err := u.Disk.Open(owner, sum)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		return chart.ParseIndex(file)
	})
	if err != nil {
		return fetchedIndex{}, fetchFailed(sourcev1.IndexationFailedReason, err)
	}
	next.content = &content{index: index, Artifact: meta.Artifact{Revision: sum.String(), Digest: sum.String(), Size: &size}}
	return next, nil
}

// openIndexed returns a repository that has an index, with the credentials that it has now.
func (u *puller) openIndexed(ctx context.Context, r *sourcev1.HelmRepository, base *url.URL) (*chart.Repository, error) {
	access, err := u.credentials().Index(ctx, r)
	if err != nil {
		return nil, err
	}
	return chart.OpenRepository(base, access)
}
