package apply

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster/mark"
	"github.com/lockstep-gitops/lockstep/sync/internal/fields"
	"github.com/lockstep-gitops/lockstep/sync/internal/redact"
)

// An UnknownFieldsError refuses an object for fields that its kind does not have. It quotes
// no value.
type UnknownFieldsError struct {
	Paths []string
	// ByCluster is set if it is the cluster's present definition of the kind that lacks them,
	// which another app may be about to change.
	ByCluster bool
}

func (e *UnknownFieldsError) Error() string {
	var quoted []string
	for _, path := range e.Paths[:min(len(e.Paths), maxProblems)] {
		quoted = append(quoted, strconv.Quote(path))
	}
	if extra := len(e.Paths) - maxProblems; extra > 0 {
		quoted = append(quoted, fmt.Sprintf("and %d more", extra))
	}
	if len(quoted) == 1 {
		return "unknown field " + quoted[0]
	}
	return "unknown fields " + strings.Join(quoted, ", ")
}

// refuse names an object's mistakes, but no key that a secret value may have made.
func (d desired) refuse(mistakes []fields.Unknown, byCluster bool) *UnknownFieldsError {
	paths := pathsOf(mistakes)
	for i, path := range paths {
		paths[i] = redact.Key(path, d.rendered)
	}
	return &UnknownFieldsError{Paths: paths, ByCluster: byCluster}
}

func pathsOf(unknown []fields.Unknown) []string {
	paths := make([]string, len(unknown))
	for i, field := range unknown {
		paths[i] = field.Path
	}
	return paths
}

// DescribeUnknownFields has a line for each object of a built-in kind that has unknown fields
// which are neither harmless nor ignored.
func DescribeUnknownFields(objects []kustomize.Object) (lines []string) {
	for _, obj := range objects {
		if len(fields.OfBuiltIn(obj.GroupVersionKind()).Unknown(obj.Unstructured)) == 0 {
			continue
		}
		d, _ := newDesired(cluster.Owner{}, obj) // One with another fault has no unknown fields.
		if mistakes := d.mistakes(d.unknown); len(mistakes) > 0 && !d.ignoresUnknown && !d.handsOff {
			lines = append(lines, d.describe(d.refuse(mistakes, false).Error()))
		}
	}
	return lines
}

// mistakes returns those of an object's unknown fields that were meant to have an effect.
func (d desired) mistakes(unknown []fields.Unknown) []fields.Unknown {
	return slices.DeleteFunc(slices.Clone(unknown), func(field fields.Unknown) bool {
		switch {
		case field.IsNull, field.Path == "status":
			return true
		case field.Path == "sops":
			// SOPS signs every document of a file, also those in which it encrypts nothing.
			return mark.DecryptDisabled.On(d.rendered) || !hasCiphertext(field, d.manifest)
		default:
			// A plan cannot tell what a withheld variable makes of a name.
			return d.rendered.Incomplete && strings.Contains(field.Path, kustomize.StandInPrefix)
		}
	})
}

func hasCiphertext(sops fields.Unknown, manifest []byte) bool {
	return bytes.Contains(copyField(sops.Pointer, manifest, nil), []byte("ENC[AES256_GCM,"))
}

// hashWith makes mistakes count as a change of the object, though normalising has dropped them.
func (d desired) hashWith(mistakes []fields.Unknown) cluster.Hash {
	content := slices.Clip(d.manifest)
	for _, field := range mistakes {
		content = fmt.Appendf(content, "\n%q %s", field.Path, valueAt(field.Pointer, d.rendered.Unstructured))
	}
	return sha256.Sum256(content)
}

// without returns the object as it is applied when its unknown fields are let pass. Those that
// the API server prunes stay: to leave them out would be a write, of the managed fields.
func (d desired) without(unknown []fields.Unknown) desired {
	manifest := d.manifest
	for _, field := range unknown {
		if !field.IsPruned {
			manifest = copyField(field.Pointer, manifest, nil)
		}
	}
	return d.sending(manifest)
}

// with returns the object with the fields put back that normalising has dropped.
func (d desired) with(unknown []fields.Unknown) desired {
	manifest := d.manifest
	for _, field := range unknown {
		manifest = copyField(field.Pointer, manifest, d.rendered.Unstructured)
	}
	return d.sending(manifest)
}

// sending gives the object another manifest, and a hash that no unchecked object has.
func (d desired) sending(manifest []byte) desired {
	d.manifest, d.hash = manifest, sha256.Sum256(slices.Concat(d.hash[:], manifest))
	return d
}

// dryRunManifest makes a step's dry run. It holds the fields that only the API server finds
// unknown to the rules of CheckFields: those of an aggregated API, or of a later Kubernetes.
func (a Applier) dryRunManifest(ctx context.Context, s *step) (*unstructured.Unstructured, error) {
	for {
		preview, refusal := a.Client.DryRun(ctx, s.ref, s.manifest)
		var sent unstructured.Unstructured
		if !fields.IsRefusal(refusal) || sent.UnmarshalJSON(s.manifest) != nil {
			return preview, refusal
		}
		unknown := fields.Refused(&sent, refusal)
		if mistakes := s.mistakes(unknown); len(mistakes) > 0 && !s.ignoresUnknown {
			return nil, s.refuse(mistakes, true)
		}
		shorter := s.without(unknown).manifest
		if len(shorter) >= len(s.manifest) {
			return nil, refusal
		}
		s.manifest = shorter
	}
}
