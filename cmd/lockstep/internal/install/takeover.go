package install

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// maxNamed is how many objects of one kind a message names.
const maxNamed = 20

// A Survey is what a cluster has of a family.
type Survey struct {
	CRDs

	Family Family
	// Unserved has a line for each object of a kind that Lockstep does not serve.
	Unserved []string
	// OperatorHasObjects is set if another operator was the last to reconcile an object of a served
	// kind, and Lockstep was for none. It is found out only if there are unserved objects.
	OperatorHasObjects bool
}

// Decide reports whether Lockstep is to serve the family, and what to tell the user, if anything.
// With force, the user has asked for a take-over, so one that is refused is an error.
//
// A family that Lockstep serves already is never given up over unserved objects: that would
// abandon the others too.
func (s Survey) Decide(force bool) (serve bool, news string, err error) {
	isTakeOver := s.IsForeign || len(s.Own) == 0 || s.OperatorHasObjects
	unserved := ":\n  " + strings.Join(s.Unserved, "\n  ")
	switch domain := s.Family.Domain; {
	case s.IsForeign && !force && len(s.Unserved) == 0:
		return false, fmt.Sprintf("The kinds of %s are left alone, as the CRD %s is another operator's. `lockstep install --force-conflicts` takes them over.", domain, s.Foreign[0]), nil
	case len(s.Unserved) == 0:
		return true, "", nil
	case !isTakeOver:
		return true, fmt.Sprintf("Lockstep serves the kinds of %s, but not those of these objects, so nothing acts on them%s", domain, unserved), nil
	case force:
		return false, "", fmt.Errorf("the kinds of %s cannot be taken over, so nothing was changed; Lockstep does not serve these objects%s\n"+
			"Delete them while their operator runs, or keep that operator and pass --%s=false", domain, unserved, s.Family.Name)
	default:
		return false, fmt.Sprintf("The kinds of %s are left alone, as Lockstep does not serve these objects%s", domain, unserved), nil
	}
}

// A Surveyor looks at the families of a cluster at one moment.
type Surveyor struct {
	Reader client.Reader
	// Namespace is where objects count, or empty for all.
	Namespace string
	// Objects have Lockstep's CRDs, and so say which kinds it serves.
	Objects []*unstructured.Unstructured
	// FieldOwner is the field manager of Lockstep's reconcilers.
	FieldOwner string

	// live are the cluster's CRDs, once they have been listed.
	live *metav1.PartialObjectMetadataList
}

// Survey reads what the cluster has of a family.
func (s *Surveyor) Survey(ctx context.Context, family Family) (survey Survey, err error) {
	survey.Family = family
	if survey.CRDs, err = family.ReadCRDs(ctx, s.Reader, s.Objects); err != nil {
		return Survey{}, err
	}
	if survey.Unserved, err = s.unservedObjects(ctx, family); err != nil {
		return Survey{}, err
	}
	if len(survey.Unserved) > 0 && !survey.IsForeign {
		survey.OperatorHasObjects, err = s.operatorHasObjects(ctx, family)
	}
	return survey, err
}

func (s *Surveyor) unservedObjects(ctx context.Context, family Family) (lines []string, _ error) {
	crdKind := apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition")
	if s.live == nil {
		var err error
		if s.live, err = s.list(ctx, crdKind); err != nil && !apierrors.IsForbidden(err) {
			return nil, fmt.Errorf("listing the CRDs: %w", err)
		}
	}
	for _, crd := range s.live.Items {
		isServed := slices.ContainsFunc(s.Objects, func(obj *unstructured.Unstructured) bool { return obj.GetName() == crd.Name })
		if isServed || !family.HasGroup(schema.ParseGroupResource(crd.Name).Group) {
			continue
		}
		definition := &unstructured.Unstructured{}
		definition.SetGroupVersionKind(crdKind)
		if err := s.Reader.Get(ctx, client.ObjectKey{Name: crd.Name}, definition); err == nil {
			lines = append(lines, s.nameObjects(ctx, KindOf(definition))...)
		} else if !apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("reading the CRD %s: %w", crd.Name, err)
		}
	}
	return lines, nil
}

// nameObjects also has a line for a kind that cannot be listed, since that may have objects.
func (s *Surveyor) nameObjects(ctx context.Context, kind schema.GroupVersionKind) (lines []string) {
	list, err := s.list(ctx, kind, client.InNamespace(s.Namespace))
	if err != nil {
		return []string{fmt.Sprintf("any %s, as they cannot be listed: %v", kind.Kind, err)}
	}
	for _, obj := range list.Items[:min(len(list.Items), maxNamed)] {
		lines = append(lines, kind.Kind+"/"+strings.TrimPrefix(obj.Namespace+"/"+obj.Name, "/"))
	}
	if more := len(list.Items) - maxNamed; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more of the kind %s", more, kind.Kind))
	}
	return lines
}

func (s *Surveyor) operatorHasObjects(ctx context.Context, family Family) (found bool, _ error) {
	for _, kind := range JudgedKinds(family.DefinitionsIn(s.Objects)) {
		list, err := s.list(ctx, kind, client.InNamespace(s.Namespace))
		if err != nil && !apimeta.IsNoMatchError(err) && !apierrors.IsForbidden(err) {
			return false, fmt.Errorf("listing the objects of the kind %s: %w", kind.Kind, err)
		}
		for _, obj := range list.Items {
			writers := lastStatusWriters(obj.ManagedFields)
			if slices.Contains(writers, s.FieldOwner) {
				return false, nil
			}
			found = found || len(writers) > 0
		}
	}
	return found, nil
}

// lastStatusWriters returns the field managers that wrote a status in the last second that any did.
func lastStatusWriters(entries []metav1.ManagedFieldsEntry) (managers []string) {
	var last metav1.Time
	for _, entry := range entries {
		switch {
		case entry.Subresource != "status", entry.Time == nil, entry.Time.Before(&last):
		case entry.Time.Equal(&last):
			managers = append(managers, entry.Manager)
		default:
			last, managers = *entry.Time, []string{entry.Manager}
		}
	}
	return managers
}

func (s *Surveyor) list(ctx context.Context, kind schema.GroupVersionKind, options ...client.ListOption) (*metav1.PartialObjectMetadataList, error) {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	return list, s.Reader.List(ctx, list, options...)
}
