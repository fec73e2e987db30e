package download

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"strings"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/artifact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/chart"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/oci"
)

// Chart returns the package of a chart, and the version that a range selects. The same package is
// always the same pointer.
func (d *Downloader) Chart(ctx context.Context, r *sourcev1.HelmRepository, name, version string) (*artifact.Archive, string, error) {
	access, scope, err := d.access(ctx, r)
	if err != nil {
		return nil, "", err
	}
	base, isRegistry := strings.TrimRight(r.Spec.URL, "/"), r.Spec.Type == sourcev1.HelmRepositoryTypeOCI
	if strings.HasPrefix(base, oci.Scheme) && !isRegistry {
		return nil, "", chart.ErrInvalidURL
	}
	found, err := d.ask(scope, fmt.Sprintf("chart %s %s of %s", name, cmp.Or(version, "*"), base), func() (answer, error) {
		ctx, cancel := withTimeout(ctx, r.Spec.Timeout)
		defer cancel()
		if isRegistry {
			return d.chartInRegistry(ctx, base+"/"+name, access.Registry, version)
		}
		return d.chartInIndex(ctx, r, access.Index, name, version)
	})
	if err != nil {
		return nil, "", err
	}
	archive, err := d.packages.get(found.Digest.String(), func() (*artifact.Archive, error) {
		return chart.Unpack(found.content, d.Limits.WithDefaults().Chart)
	})
	if err != nil {
		return nil, "", fmt.Errorf("chart %s %s: %w", name, found.Revision, err)
	}
	return archive, found.Revision, nil
}

func (d *Downloader) chartInRegistry(ctx context.Context, url string, access oci.Access, version string) (answer, error) {
	a, err := d.pull(ctx, url, access, oci.Query{Ref: oci.ChartRef(version)}, d.Limits.WithDefaults().Chart)
	return answer{Revision: strings.ReplaceAll(oci.ParseRevision(a.Revision).Tag, "_", "+"), content: a.content}, err
}

func (d *Downloader) chartInIndex(ctx context.Context, r *sourcev1.HelmRepository, access chart.Access, name, wanted string) (answer, error) {
	base, err := chart.ParseURL(r.Spec.URL)
	if err != nil {
		return answer{}, err
	}
	repository, err := chart.OpenRepository(base, access)
	if err != nil {
		return answer{}, err
	}
	defer repository.Close()
	version, err := d.find(ctx, repository, name, wanted)
	if err != nil {
		return answer{}, err
	}
	address, err := chart.Locate(base, version.URL)
	if err != nil {
		return answer{}, err
	}
	a := answer{Revision: version.Version}
	if url, tagged, isInRegistry := chart.InRegistry(address, version); isInRegistry {
		// The repository's credentials are for its own server.
		other, _, err := d.access(ctx, &sourcev1.HelmRepository{Spec: sourcev1.HelmRepositorySpec{URL: url, Type: sourcev1.HelmRepositoryTypeOCI}})
		if err != nil {
			return answer{}, err
		}
		pulled, err := d.chartInRegistry(ctx, url, other.Registry, tagged)
		a.content = pulled.content
		return a, err
	}
	a.content, err = d.blob(version.Sum(), func() ([]byte, error) {
		return repository.Download(ctx, address, version, "", d.Limits.WithDefaults().Chart.SizeLimit())
	})
	return a, err
}

func (d *Downloader) find(ctx context.Context, repository *chart.Repository, name, version string) (chart.Version, error) {
	index, err := d.indexes.get(repository.Scope(), func() (*chart.Index, error) {
		var text bytes.Buffer
		if _, err := repository.FetchIndex(ctx, &text, chart.Validators{}, d.Limits.WithDefaults().Index); err != nil {
			return nil, err
		}
		return chart.ParseIndex(bytes.NewReader(text.Bytes()))
	})
	if err != nil {
		return chart.Version{}, err
	}
	return index.Find(name, version)
}
