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

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
)

const (
	// bundleType begins the media type of every version of Sigstore's bundle.
	bundleType          = "application/vnd.dev.sigstore.bundle"
	predicateAnnotation = "dev.sigstore.bundle.predicateType"

	payloadType         = "application/vnd.dev.cosign.simplesigning.v1+json"
	signatureAnnotation = "dev.cosignproject.cosign/signature"
	// referrerType is that of a version 2 signature that is stored as a referrer.
	referrerType = "application/vnd.dev.cosign.artifact.sig.v1+json"
	// emptyType is what some registries list for a bundle, going by its config.
	emptyType = "application/vnd.oci.empty.v1+json"

	// maxSignatures is how many are tried among the referrers, and how many more under the tag.
	maxSignatures = 50
)

// ErrUnsigned means that the registry has answered, and has no signature that would do. Any
// other error of [Keys.Verify] leaves that open.
var ErrUnsigned = errors.New("no matching signatures were found")

var errTooMany = fmt.Errorf("was not tried, as the limit is %d", maxSignatures)

// Verify returns the key that has signed an artifact. The signature covers only that digest, so
// the caller must pull by it, and not by a tag. Version 3 bundles are tried first.
func (k Keys) Verify(ctx context.Context, artifact name.Digest, access Access) (Key, error) {
	digest, err := v1.NewHash(artifact.DigestStr())
	if err != nil {
		return Key{}, err
	}
	repository, err := openRepository(artifact.Context(), access)
	if err != nil {
		return Key{}, err
	}
	s := &search{keys: k, repository: repository, digest: digest}
	if s.amongReferrers(ctx) || s.underTag(ctx) {
		return s.signer, nil
	}
	return Key{}, s.failure()
}

// A search tries the signatures of one digest. No fault of one keeps it from the next.
type search struct {
	keys       Keys
	repository repository
	digest     v1.Hash

	// left is how many more signatures may be tried in the present place.
	left   int
	signer Key
	// faults are those of the signatures that were tried, each once.
	faults []error
	// unanswered is the registry's first error.
	unanswered error
}

func (s *search) amongReferrers(ctx context.Context) (found bool) {
	referrers, err := s.repository.referrers(ctx, s.digest)
	if !s.note(err) {
		return false
	}
	referrers = slices.DeleteFunc(referrers, func(d v1.Descriptor) bool { return !mayBeSignature(d) || s.isAttestation(d.Annotations) })
	if s.left = maxSignatures; len(referrers) > maxSignatures {
		s.note(errTooMany)
		referrers = referrers[:maxSignatures]
	}
	return slices.ContainsFunc(referrers, func(d v1.Descriptor) bool {
		return s.inManifest(ctx, s.repository.name.Digest(d.Digest.String()))
	})
}

func mayBeSignature(referrer v1.Descriptor) bool {
	isOfType := strings.HasPrefix(referrer.ArtifactType, bundleType) || slices.Contains([]string{referrerType, emptyType, ""}, referrer.ArtifactType)
	return isOfType && referrer.Digest.Hex != ""
}

// isAttestation saves fetching one, which may be large. Annotations are not signed, so they
// can only rule a bundle out.
func (s *search) isAttestation(annotations map[string]string) bool {
	return cmp.Or(annotations[predicateAnnotation], signPredicate) != signPredicate && !s.note(errAttestation)
}

// underTag looks where cosign 2 stores signatures.
func (s *search) underTag(ctx context.Context) (found bool) {
	s.left = maxSignatures
	return s.inManifest(ctx, s.repository.name.Tag(s.digest.Algorithm+"-"+s.digest.Hex+".sig"))
}

// inManifest begins with the last layer, which is the newest signature.
func (s *search) inManifest(ctx context.Context, ref name.Reference) (found bool) {
	manifest, err := s.repository.manifest(ctx, ref)
	if !s.note(err) || s.isAttestation(manifest.Annotations) {
		return false
	}
	for _, layer := range slices.Backward(manifest.Layers) {
		isBundle := strings.HasPrefix(string(layer.MediaType), bundleType)
		if !isBundle && layer.MediaType != payloadType {
			continue
		}
		if s.left--; s.left < 0 {
			return s.note(errTooMany)
		}
		document, err := s.repository.blob(ctx, layer)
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
	if err == nil || isNotFound(err) {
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
		return fmt.Errorf("reading the signatures of %s: %w", s.digest, s.unanswered)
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
	return fmt.Errorf("%w for %s: %s", ErrUnsigned, s.digest, strings.Join(details, "; "))
}
