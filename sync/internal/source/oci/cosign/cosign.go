// Package cosign checks that an OCI artifact is signed with one of some public keys. It reads
// the formats of cosign 2 and 3 itself, and asks nobody but the artifact's registry: there is
// no transparency log, and no keyless signature.
package cosign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote"
)

const (
	// bundleType begins the media type of every version of Sigstore's bundle.
	bundleType          = "application/vnd.dev.sigstore.bundle"
	predicateAnnotation = "dev.sigstore.bundle.predicateType"

	payloadType         = "application/vnd.dev.cosign.simplesigning.v1+json"
	signatureAnnotation = "dev.cosignproject.cosign/signature"
	// referrerType is that of a version 2 signature that is stored as a referrer.
	referrerType = "application/vnd.dev.cosign.artifact.sig.v1+json"

	// maxSignatures is how many are tried among the referrers, and how many more under the tag.
	maxSignatures = 50
)

// ErrUnsigned means that the registry has answered, and has no signature that would do. Any
// other error of [Keys.Verify] leaves that open.
var ErrUnsigned = errors.New("no matching signatures were found")

var errTooMany = fmt.Errorf("was not tried, as the limits are %d signatures and %d referrers", maxSignatures, maxReferrers)

// Verify returns the key that has signed an artifact. The signature covers only that digest, so
// the caller must pull by it, and not by a tag. Version 3 bundles are tried first.
func (k Keys) Verify(ctx context.Context, repository *remote.Repository, artifact digest.Digest) (Key, error) {
	if err := artifact.Validate(); err != nil {
		return Key{}, err
	}
	s := &search{keys: k, repository: repository, digest: artifact}
	if s.amongReferrers(ctx) || s.underTag(ctx) {
		return s.signer, nil
	}
	return Key{}, s.failure()
}

// A search tries the signatures of one digest. No fault of one keeps it from the next.
type search struct {
	keys       Keys
	repository *remote.Repository
	digest     digest.Digest

	// left is how many more signatures may be tried in the present place.
	left   int
	signer Key
	// faults are those of the signatures that were tried, each once.
	faults []error
	// unanswered is the registry's first error.
	unanswered error
}

func (s *search) amongReferrers(ctx context.Context) (found bool) {
	referrers, err := readReferrers(ctx, s.repository, s.digest)
	s.note(err)
	referrers = slices.DeleteFunc(referrers, func(d ocispec.Descriptor) bool { return !mayBeSignature(d) || s.isAttestation(d.Annotations) })
	if s.left = maxSignatures; len(referrers) > maxSignatures {
		s.note(errTooMany)
		referrers = referrers[:maxSignatures]
	}
	return slices.ContainsFunc(referrers, func(d ocispec.Descriptor) bool { return s.inManifest(ctx, d.Digest.String()) })
}

// mayBeSignature allows for registries that list a bundle by the type of its config, which is empty.
func mayBeSignature(referrer ocispec.Descriptor) bool {
	isOfType := strings.HasPrefix(referrer.ArtifactType, bundleType) || slices.Contains([]string{referrerType, ocispec.MediaTypeEmptyJSON, ""}, referrer.ArtifactType)
	return isOfType && referrer.Digest.Validate() == nil
}

// isAttestation saves fetching one, which may be large. Annotations are not signed, so they
// can only rule a bundle out.
func (s *search) isAttestation(annotations map[string]string) bool {
	return cmp.Or(annotations[predicateAnnotation], signPredicate) != signPredicate && !s.note(errAttestation)
}

// underTag looks where cosign 2 stores signatures.
func (s *search) underTag(ctx context.Context) (found bool) {
	s.left = maxSignatures
	return s.inManifest(ctx, tagFor(s.digest)+".sig")
}

// inManifest begins with the last layer, which is the newest signature.
func (s *search) inManifest(ctx context.Context, reference string) (found bool) {
	manifest, err := readManifest(ctx, s.repository, reference)
	if !s.note(err) || s.isAttestation(manifest.Annotations) {
		return false
	}
	for _, layer := range slices.Backward(manifest.Layers) {
		isBundle := strings.HasPrefix(layer.MediaType, bundleType)
		if !isBundle && layer.MediaType != payloadType {
			continue
		}
		if s.left--; s.left < 0 {
			return s.note(errTooMany)
		}
		document, err := readBlob(ctx, s.repository, layer)
		if err == nil && isBundle {
			s.signer, err = s.keys.checkBundle(document, s.digest)
		} else if err == nil {
			s.signer, err = s.keys.checkPayload(document, layer.Annotations[signatureAnnotation], s.digest)
		}
		if s.note(err) {
			return true
		}
	}
	return false
}

// note keeps an error for the failure's message, and reports whether there was none.
func (s *search) note(err error) (ok bool) {
	if err == nil || errors.Is(err, errdef.ErrNotFound) {
		return err == nil
	}
	faults := []error{errMalformed, errOtherKey, errOtherDigest, errAttestation, errTooLarge, errTooMany}
	if i := slices.IndexFunc(faults, func(fault error) bool { return errors.Is(err, fault) }); i < 0 {
		s.unanswered = cmp.Or(s.unanswered, err)
	} else if !slices.Contains(s.faults, faults[i]) {
		s.faults = append(s.faults, faults[i])
	}
	return false
}

func (s *search) failure() error {
	if s.unanswered != nil {
		return fmt.Errorf("reading the signatures: %w", s.unanswered)
	}
	details := []string{"it is not signed"}
	if len(s.faults) > 0 {
		details = nil
	}
	for _, fault := range s.faults {
		details = append(details, "one "+fault.Error())
	}
	if slices.Contains(s.faults, errOtherKey) {
		details = append(details, s.keys.unusable...)
	}
	return fmt.Errorf("%w: %s", ErrUnsigned, strings.Join(details, "; "))
}
