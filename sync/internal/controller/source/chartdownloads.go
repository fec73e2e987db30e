package source

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/source"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/artifact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/chart"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/oci"
)

// chartDownloads gets packages for one reconciliation of a HelmChart: its own, or its dependencies.
type chartDownloads struct {
	*puller

	pass chartPass
	// inputs are those of a chart from Git.
	inputs string
	// fetched are the indexes that no HelmRepository of this process has, by URL.
	fetched  map[string]fetchedIndex
	packages []*artifact.Archive
}

type wantedChart struct {
	// version may be a range.
	name, version string
	verify        *sourcev1.HelmChartVerification
	// isKnown is true of a version that need not be downloaded.
	isKnown func(version string) bool
}

type foundChart struct {
	version string
	// archive is nil for a known version.
	archive *artifact.Archive
	// indexRevision is empty for a registry.
	indexRevision string
}

func (d *chartDownloads) get(ctx context.Context, r *sourcev1.HelmRepository, want wantedChart) (found foundChart, err error) {
	switch {
	case r.Spec.Type == sourcev1.HelmRepositoryTypeOCI:
		found, err = d.fromRegistry(ctx, r, strings.TrimRight(r.Spec.URL, "/")+"/"+want.name, want)
	case want.verify != nil:
		err = errVerifyNeedsOCI
	default:
		found, err = d.fromIndex(ctx, r, want)
	}
	if err != nil && !isRetryLater(err) && !errors.Is(err, errAwaitingSource) && r.UID != "" && d.isSensitive(ctx, sourcev1.HelmRepositoryKind, r) {
		err = withheldError{classifyChart(err)}
	}
	if found.archive != nil {
		d.packages = append(d.packages, found.archive)
	}
	return found, err
}

var errVerifyNeedsOCI = unsupported("spec.verify, unless the source is a HelmRepository of the type oci")

// dependency is a chart.Downloader. It has the credentials of the namespace's HelmRepository of
// that URL, if there is one.
func (d *chartDownloads) dependency(ctx context.Context, url, name, version string) (*artifact.Archive, error) {
	if !strings.Contains(url, "://") {
		return nil, errors.New("a repository must be named by its URL")
	}
	var from sourcev1.GitRepository
	if err := d.Git.Sources.Get(ctx, source.OfChart(d.pass.object).NamespacedName, &from); err != nil {
		return nil, err
	}
	if err := checkDependency(&from, url, name); err != nil {
		return nil, err
	}
	var repositories sourcev1.HelmRepositoryList
	if d.Sources.Pulled.Has(sourcev1.HelmRepositoryKind) {
		if err := d.Git.Sources.List(ctx, &repositories, client.InNamespace(d.pass.object.Namespace)); err != nil {
			return nil, err
		}
	}
	matching := slices.DeleteFunc(repositories.Items, func(r sourcev1.HelmRepository) bool {
		return strings.TrimRight(r.Spec.URL, "/") != strings.TrimRight(url, "/")
	})
	r := sourcev1.HelmRepository{Spec: sourcev1.HelmRepositorySpec{URL: url}}
	if len(matching) > 0 {
		r = slices.MinFunc(matching, func(a, b sourcev1.HelmRepository) int { return strings.Compare(a.Name, b.Name) })
	}
	if from.Labels[v1alpha1.PullRequestLabel] != "" {
		r.Spec.Provider = "" // An environment is lent no cloud identity.
	}
	if strings.HasPrefix(url, oci.Scheme) {
		r.Spec.Type = sourcev1.HelmRepositoryTypeOCI
	}
	found, err := d.get(ctx, &r, wantedChart{name: name, version: version, isKnown: func(string) bool { return false }})
	return found.archive, err
}

func (d *chartDownloads) fromIndex(ctx context.Context, r *sourcev1.HelmRepository, want wantedChart) (foundChart, error) {
	version, revision, err := d.find(ctx, r, want)
	found := foundChart{version: version.Version, indexRevision: revision}
	if err != nil || want.isKnown(version.Version) {
		return found, err
	}
	base, err := chart.ParseURL(r.Spec.URL)
	if err != nil {
		return found, err
	}
	address, err := chart.Locate(base, version.URL)
	if err != nil {
		return found, err
	}
	if url, tagged, isInRegistry := chart.InRegistry(address, version); isInRegistry {
		// The repository's credentials are for its own server.
		want.version = tagged
		anonymous := &sourcev1.HelmRepository{Spec: sourcev1.HelmRepositorySpec{Timeout: r.Spec.Timeout}}
		inRegistry, err := d.fromRegistry(ctx, anonymous, url, want)
		found.archive = inRegistry.archive
		return found, err
	}
	ctx, done, err := d.converse(ctx, address.Host, r.Spec.Timeout)
	if err != nil {
		return found, err
	}
	defer done()
	repository, err := d.openIndexed(ctx, r, base)
	if err != nil {
		return found, authenticationFailed(err)
	}
	defer repository.Close()
	found.archive, err = d.unpacked(fmt.Sprintf("%s %q %q", repository.Scope(), address, version.Digest), func() ([]byte, error) {
		// Flux does not compare a package with the index, so what it has released stays in use.
		return repository.Download(ctx, address, version, digestOf(d.pass.object.Status.Artifact), d.ChartLimits.SizeLimit())
	})
	return found, err
}

// find returns a version in a repository's index, and the revision of that.
func (d *chartDownloads) find(ctx context.Context, r *sourcev1.HelmRepository, want wantedChart) (chart.Version, string, error) {
	if r.UID == "" || !d.owns(r) {
		index, err := d.ownIndex(ctx, r)
		if err != nil {
			return chart.Version{}, "", err
		}
		version, err := index.index.Find(want.name, want.version)
		return version, index.Revision, err
	}
	c, key := d.pass.object, client.ObjectKeyFromObject(r)
	if asking := fmt.Sprint(c.Generation, " ", c.Annotations[meta.ReconcileRequestAnnotation], " ", d.inputs); d.pass.askedFor != asking {
		d.pass.askedFor, d.pass.askedAt = asking, time.Now()
	}
	entry := d.indexes.read(key, client.ObjectKeyFromObject(c))
	switch {
	case entry.uid != r.UID || entry.generation < r.Generation:
		return chart.Version{}, "", errAwaitingSource
	case entry.problem != "":
		return chart.Version{}, "", fetchFailed(noSourceArtifactReason, fmt.Errorf("HelmRepository '%s' %s", r.Name, entry.problem))
	}
	version, err := entry.index.Find(want.name, want.version)
	// A commit may name a version that was published since the last poll.
	if errors.Is(err, chart.ErrNotListed) && !r.Spec.Suspend && entry.polledAt.Before(d.pass.askedAt) {
		d.indexes.wakeRepository(key)
		err = errAwaitingSource
	}
	return version, entry.Revision, err
}

// ownIndex fetches the index of a repository that this process does not reconcile.
func (d *chartDownloads) ownIndex(ctx context.Context, r *sourcev1.HelmRepository) (fetchedIndex, error) {
	if index, isFetched := d.fetched[r.Spec.URL]; isFetched {
		return index, nil
	}
	index, err := d.fetchIndex(ctx, r, d.pass.owner, d.pass.fetched[r.Spec.URL])
	if err != nil {
		return index, err
	}
	if d.fetched == nil {
		d.fetched = map[string]fetchedIndex{}
	}
	d.fetched[r.Spec.URL] = index
	return index, nil
}

func (d *chartDownloads) fromRegistry(ctx context.Context, r *sourcev1.HelmRepository, url string, want wantedChart) (foundChart, error) {
	query := oci.Query{Ref: oci.ChartRef(want.version)}
	if query.Ref.Tag != "" && want.verify == nil && want.isKnown(want.version) {
		return foundChart{version: want.version}, nil
	}
	address, err := oci.ParseURL(url)
	if err != nil {
		return foundChart{}, err
	}
	ctx, done, err := d.converse(ctx, address.Host, r.Spec.Timeout)
	if err != nil {
		return foundChart{}, err
	}
	defer done()
	if want.verify != nil {
		if query.Verify, err = d.pass.trust.verifier(); err != nil {
			return foundChart{}, err
		}
	}
	repository, err := d.openRegistry(ctx, r, address)
	if err != nil {
		return foundChart{}, authenticationFailed(err)
	}
	defer repository.Close()
	tag, err := repository.Tag(ctx, query.Ref)
	found := foundChart{version: strings.ReplaceAll(tag, "_", "+")}
	if err != nil || want.verify == nil && want.isKnown(found.version) {
		return found, err
	}
	query.Ref = oci.Ref{Tag: tag}
	manifest, err := repository.Find(ctx, query)
	if err != nil || want.isKnown(found.version) {
		return found, err
	}
	found.archive, err = d.unpacked(repository.Scope()+" "+manifest.Layer.Digest.String(), func() ([]byte, error) {
		return repository.Blob(ctx, manifest.Layer, d.ChartLimits.SizeLimit())
	})
	return found, err
}

func (d *chartDownloads) openRegistry(ctx context.Context, r *sourcev1.HelmRepository, address oci.Address) (*oci.Repository, error) {
	access, err := d.credentials().ChartRegistry(ctx, r, address.Host)
	if err != nil {
		return nil, err
	}
	return oci.Open(ctx, address, access)
}

// unpacked returns a chart's package, which is downloaded unless another chart has it under the same key.
func (d *chartDownloads) unpacked(key string, download func() ([]byte, error)) (*artifact.Archive, error) {
	return d.archives.Get(key, func() (*artifact.Archive, error) {
		packed, err := download()
		if err != nil {
			return nil, err
		}
		return chart.Unpack(packed, d.ChartLimits)
	})
}
