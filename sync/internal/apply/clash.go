package apply

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/go-openapi/jsonpointer"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// yield leaves an object to the app that has it. The dry run proves that this app may write
// it, without which it has no say in whether the owner deletes it.
func (a Applier) yield(ctx context.Context, s *step) error {
	preview, err := a.dryRunManifest(ctx, s)
	mayWrite := err == nil || apierrors.IsInvalid(err)
	if !mayWrite && !s.createOnly {
		return err
	}
	differs := !s.createOnly && (err != nil || a.addsTo(s.live, preview))
	a.settle(s, s.live)
	a.Watches.Record(s.ref, s.live, s.entry.live)
	s.entry.exempt, s.entry.unwatched = true, false
	s.entry.yielded, s.entry.differs, s.entry.mayWrite = true, differs, mayWrite
	return nil
}

// addsTo reports whether a preview has a value that the live object lacks, its owner aside.
func (a Applier) addsTo(live, preview *unstructured.Unstructured) bool {
	labels := preview.GetLabels()
	for label := range a.Owner.Labels() {
		delete(labels, label)
	}
	content := maps.Clone(preview.Object)
	delete(content, "metadata")
	delete(content, "status")
	derivative := equality.Semantic.DeepDerivative
	return !derivative(content, live.Object) || !derivative(labels, live.GetLabels()) || !derivative(preview.GetAnnotations(), live.GetAnnotations())
}

// relabel changes an object's owner and nothing else.
func (a Applier) relabel(ctx context.Context, s *step) (*unstructured.Unstructured, error) {
	var operations []string
	for label, value := range a.Owner.Labels() {
		operations = append(operations, fmt.Sprintf(`{"op":"add","path":"/metadata/labels/%s","value":%q}`, jsonpointer.Escape(label), value))
	}
	return a.Client.JSONPatch(ctx, s.ref, []byte("["+strings.Join(operations, ",")+"]"))
}
