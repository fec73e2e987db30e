package oci

import (
	"cmp"
	"context"
	_ "crypto/sha512" // For digests in sha384 and sha512.
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/opencontainers/go-digest"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry"
)

var (
	// ErrInvalidRef means that a Ref is malformed.
	ErrInvalidRef = errors.New("invalid reference")
	// ErrNoTag means that a range of versions could not be resolved.
	ErrNoTag = errors.New("failed to determine the artifact tag")
	// ErrNoMatch comes with ErrNoTag if the registry has answered, and has no tag in the range.
	ErrNoMatch = errors.New("no match found for semver")
)

// A Ref selects an artifact by the first of Digest, SemVer and Tag that is set, and else by the
// tag "latest".
type Ref struct {
	Digest, SemVer, Tag string
	// Filter is a regular expression for the tags that SemVer chooses among.
	Filter string
	// IsChart reads "_" in a tag as "+", which is how Helm writes build metadata.
	IsChart bool
}

// ChartRef selects a chart by its version, or by a range. No range is any version but a prerelease.
func ChartRef(version string) Ref {
	if _, isExact := ParseVersion(version); isExact {
		return Ref{Tag: strings.ReplaceAll(version, "+", "_")}
	}
	return Ref{SemVer: cmp.Or(version, "*"), IsChart: true}
}

// A Revision is a manifest, and the tag that led to it, if any.
type Revision struct {
	Tag    string
	Digest digest.Digest
}

// String has Flux's form: <tag>@sha256:<hex>, or the digest alone.
func (r Revision) String() string { return strings.TrimPrefix(r.Tag+"@"+r.Digest.String(), "@") }

// ParseRevision is the reverse of String. It checks nothing.
func ParseRevision(revision string) Revision {
	if tag, sum, hasTag := strings.Cut(revision, "@"); hasTag {
		return Revision{tag, digest.Digest(sum)}
	}
	return Revision{Digest: digest.Digest(revision)}
}

// ParseVersion takes a whole semantic version, perhaps after a "v". So "1.2" is a range, or a
// floating tag.
func ParseVersion(text string) (*semver.Version, bool) {
	version, err := semver.StrictNewVersion(strings.TrimPrefix(text, "v"))
	return version, err == nil
}

// Tag returns the tag that a Ref selects, and "" for a digest. Only a range needs a request.
func (r *Repository) Tag(ctx context.Context, ref Ref) (string, error) {
	switch {
	case ref.Digest != "":
		return "", nil
	case ref.SemVer != "":
		return r.highestTag(ctx, ref)
	}
	tag := registry.Reference{Reference: cmp.Or(ref.Tag, "latest")}
	if tag.ValidateReferenceAsTag() != nil {
		return "", fmt.Errorf("%w: %q is no valid tag", ErrInvalidRef, ref.Tag)
	}
	return tag.Reference, nil
}

func (r *Repository) highestTag(ctx context.Context, ref Ref) (string, error) {
	constraint, err := semver.NewConstraint(ref.SemVer)
	if err != nil {
		return "", fmt.Errorf("%w: the range %q: %w", ErrInvalidRef, ref.SemVer, err)
	}
	filter, err := regexp.Compile(ref.Filter)
	if err != nil {
		return "", fmt.Errorf("%w: semverFilter: %w", ErrInvalidRef, err)
	}
	var best string
	var highest *semver.Version
	err = r.Remote.Tags(ctx, "", func(tags []string) error {
		for _, tag := range tags {
			text := tag
			if ref.IsChart {
				text = strings.ReplaceAll(tag, "_", "+")
			}
			version, ok := ParseVersion(text)
			// Of equal versions the same one must win in whatever order they are listed.
			if ok && filter.MatchString(tag) && constraint.Check(version) && (highest == nil || cmp.Or(version.Compare(highest), strings.Compare(best, tag)) > 0) {
				best, highest = tag, version
			}
		}
		return nil
	})
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrNoTag, r.Explain(err))
	} else if highest == nil {
		return "", fmt.Errorf("%w: %w: %s", ErrNoTag, ErrNoMatch, ref.SemVer)
	}
	return best, nil
}

func (r *Repository) resolve(ctx context.Context, ref Ref) (Revision, error) {
	if ref.Digest != "" {
		sum, err := digest.Parse(ref.Digest)
		if err != nil {
			return Revision{}, fmt.Errorf("%w: the digest %q: %w", ErrInvalidRef, ref.Digest, err)
		}
		return Revision{Digest: sum}, nil
	}
	tag, err := r.Tag(ctx, ref)
	if err != nil {
		return Revision{}, err
	}
	descriptor, err := r.Remote.Resolve(ctx, tag)
	if err == nil {
		return Revision{tag, descriptor.Digest}, nil
	}
	// Some registries answer HEAD without a digest, or not at all, and only GET tells a cause.
	var manifest []byte
	if !errors.Is(err, errdef.ErrNotFound) && ctx.Err() == nil {
		manifest, err = r.readManifest(ctx, tag)
	}
	if err != nil {
		return Revision{}, fmt.Errorf("failed to determine artifact digest: %w", r.Explain(err))
	}
	return Revision{tag, digest.FromBytes(manifest)}, nil
}
