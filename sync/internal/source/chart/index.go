package chart

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	"github.com/opencontainers/go-digest"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/oci"
)

// ErrNotListed means that an index has no such chart or version, which a later one may have.
var ErrNotListed = errors.New("the index has no")

// An Index is what it takes to download the charts of a repository. It never changes.
type Index struct{ charts map[string][]Version }

// A Version is one package of a chart.
type Version struct {
	Version string
	// URL may be relative to the repository's.
	URL string
	// Digest is the SHA-256 of the package in hex, or whatever else the index has there.
	Digest string

	created time.Time
}

// Sum returns Digest in the usual form. It is not valid unless the index has a SHA-256.
func (v Version) Sum() digest.Digest {
	return digest.NewDigestFromEncoded(digest.SHA256, strings.TrimPrefix(strings.ToLower(v.Digest), "sha256:"))
}

// entry is a version as an index spells it.
type entry struct {
	Version string   `json:"version" yaml:"version"`
	URLs    []string `json:"urls"    yaml:"urls"`
	Digest  string   `json:"digest"  yaml:"digest"`
	Created string   `json:"created" yaml:"created"`
}

// add passes over an entry that nobody could download, as Helm does.
func (i *Index) add(name string, e entry) {
	if e.Version != "" && len(e.URLs) > 0 {
		created, _ := time.Parse(time.RFC3339, e.Created) // It only breaks ties.
		i.charts[name] = append(i.charts[name], Version{e.Version, e.URLs[0], e.Digest, created})
	}
}

// Find returns the version that is spelled as wanted, or else the highest in that range, and of
// equals the latest. No range is any version but a prerelease.
func (i *Index) Find(name, wanted string) (Version, error) {
	versions := i.charts[name]
	if len(versions) == 0 {
		return Version{}, fmt.Errorf("%w: %w chart named '%s'", ErrReference, ErrNotListed, name)
	}
	if exact := slices.IndexFunc(versions, func(v Version) bool { return v.Version == wanted }); exact >= 0 {
		return versions[exact], nil
	}
	constraint, err := semver.NewConstraint(cmp.Or(wanted, "*"))
	if err != nil {
		return Version{}, fmt.Errorf("%w: the version %q: %w", ErrReference, wanted, err)
	}
	var best Version
	var highest *semver.Version
	for _, v := range versions {
		parsed, ok := oci.ParseVersion(v.Version)
		if ok && constraint.Check(parsed) && (highest == nil || cmp.Or(parsed.Compare(highest), v.created.Compare(best.created)) > 0) {
			best, highest = v, parsed
		}
	}
	if highest == nil {
		return Version{}, fmt.Errorf("%w: %w '%s' chart with version matching '%s'", ErrReference, ErrNotListed, name, cmp.Or(wanted, "*"))
	}
	return best, nil
}
