package source

import (
	"context"
	"errors"
	"fmt"
	"strings"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/git"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/signature"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/gitrepo"
)

// An unverifiedError keeps a checkout from being published.
type unverifiedError struct {
	reason string
	error
}

const invalidModeReason = "InvalidVerificationMode"

// verify checks the signatures that a source asks for, and says whose they are.
func (r *reconciler) verify(ctx context.Context, source *sourcev1.GitRepository, checkout *git.Checkout) (string, error) {
	spec := source.Spec.Verification
	if spec == nil {
		return "", nil
	}
	entries, err := r.Git.Secret(ctx, source.Namespace, &spec.SecretRef)
	var keys signature.Keys
	if err == nil {
		keys, err = signature.ParseKeys(entries)
	}
	if err != nil {
		return "", unverifiedError{"VerificationError", fmt.Errorf("spec.verify.secretRef: %w", err)}
	}

	verified := []string{"verified signature of"}
	if spec.VerifyTag() {
		signer, err := verifyTag(source, checkout, keys)
		if err != nil {
			return "", err
		}
		verified = append(verified, fmt.Sprintf("tag '%s@%s' with key '%s'", checkout.Tag.Name, checkout.Tag.Hash, signer))
	}
	if spec.VerifyHEAD() {
		signer, err := keys.Commit(checkout.Commit)
		if err != nil {
			return "", unverifiedError{"InvalidCommitSignature", fmt.Errorf("signature verification of commit '%s' failed: %w", checkout.Commit.Hash, err)}
		}
		verified = append(verified, fmt.Sprintf("commit '%s' with key '%s'", checkout.Commit.Hash, signer))
	}
	return strings.Join(verified, "\n\t- "), nil
}

func verifyTag(source *sourcev1.GitRepository, checkout *git.Checkout, keys signature.Keys) (string, error) {
	if !gitrepo.Ref(source).FollowsTag() {
		return "", unverifiedError{invalidModeReason, errors.New("spec.verify.mode asks for a tag's signature, and spec.ref names no tag")}
	}
	tag, name := checkout.Tag, strings.TrimSuffix(strings.TrimPrefix(checkout.Revision.Label, "refs/tags/"), "^{}")
	if tag == nil || tag.PGPSignature == "" {
		return "", unverifiedError{"InvalidGitObject", fmt.Errorf("cannot verify signature of tag '%s' since it is not signed", name)}
	}
	signer, err := keys.Tag(tag)
	// Otherwise an old release could be passed off under a new name.
	if err == nil && (tag.Name != name || tag.Target != checkout.Commit.Hash) {
		err = fmt.Errorf("what was signed is the tag '%s' of %s", tag.Name, tag.Target)
	}
	if err != nil {
		return "", unverifiedError{"InvalidTagSignature", fmt.Errorf("signature verification of tag '%s' failed: %w", name, err)}
	}
	return signer, nil
}
