package cosign

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/opencontainers/go-digest"
)

const (
	statementType = "application/vnd.in-toto+json"
	// signPredicate marks the statement that `cosign sign` makes. `cosign attest` makes the others.
	signPredicate = "https://sigstore.dev/cosign/sign/v1"
	// simpleSigningType marks the payload of a version 2 signature.
	simpleSigningType = "cosign container image signature"
)

// The faults of a signature. Each completes a sentence that begins with "one".
var (
	errMalformed   = errors.New("is malformed")
	errOtherKey    = errors.New("was made with another key")
	errOtherDigest = errors.New("was made for another digest")
	// An attestation may well say that the artifact is unfit.
	errAttestation = errors.New("is an attestation, and not from `cosign sign`")
)

// signerOf returns the key that has signed a message.
func (k Keys) signerOf(message, signature []byte) (Key, error) {
	if key, found := k.first(func(key Key) bool { return key.verifies(message, signature) }); found {
		return key, nil
	}
	return Key{}, errOtherKey
}

// checkBundle returns the key with which a version 3 bundle signs a digest. It reads the
// statement only once that is known to be the key's.
func (k Keys) checkBundle(document []byte, sum digest.Digest) (Key, error) {
	var bundle struct {
		Envelope struct {
			Payload     []byte `json:"payload"`
			PayloadType string `json:"payloadType"`
			Signatures  []struct {
				Sig []byte `json:"sig"`
			} `json:"signatures"`
		} `json:"dsseEnvelope"`
	}
	envelope := &bundle.Envelope
	// Sigstore's format allows exactly one signature.
	if json.Unmarshal(document, &bundle) != nil || envelope.PayloadType != statementType || len(envelope.Signatures) != 1 {
		return Key{}, errMalformed
	}
	signed := fmt.Appendf(nil, "DSSEv1 %d %s %d %s", len(statementType), statementType, len(envelope.Payload), envelope.Payload)
	key, err := k.signerOf(signed, envelope.Signatures[0].Sig)
	if err != nil {
		return Key{}, err
	}

	type subject struct {
		Digest map[string]string `json:"digest"`
	}
	var statement struct {
		Subjects      []subject `json:"subject"`
		PredicateType string    `json:"predicateType"`
	}
	switch {
	case json.Unmarshal(envelope.Payload, &statement) != nil:
		return Key{}, errMalformed
	case statement.PredicateType != signPredicate:
		return Key{}, errAttestation
	case !slices.ContainsFunc(statement.Subjects, func(s subject) bool { return s.Digest[sum.Algorithm().String()] == sum.Encoded() }):
		return Key{}, errOtherDigest
	}
	return key, nil
}

// checkPayload returns the key with which a version 2 signature, in base64, signs a digest. The
// repository that the payload names does not count, so that an artifact can be mirrored.
func (k Keys) checkPayload(payload []byte, signature string, sum digest.Digest) (Key, error) {
	decoded, err := base64.StdEncoding.DecodeString(signature)
	if err != nil || len(decoded) == 0 {
		return Key{}, errMalformed
	}
	key, err := k.signerOf(payload, decoded)
	if err != nil {
		return Key{}, err
	}

	var claim struct {
		Critical struct {
			Type  string `json:"type"`
			Image struct {
				Digest string `json:"docker-manifest-digest"`
			} `json:"image"`
		} `json:"critical"`
	}
	switch {
	case json.Unmarshal(payload, &claim) != nil || claim.Critical.Type != simpleSigningType:
		return Key{}, errMalformed
	case claim.Critical.Image.Digest != sum.String():
		return Key{}, errOtherDigest
	}
	return key, nil
}
