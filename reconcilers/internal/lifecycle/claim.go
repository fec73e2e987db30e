package lifecycle

import (
	"context"
	"fmt"
	"strings"
	"time"
	"unicode"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
)

// A claim is what an object owns, or is about to.
type claim struct {
	api.Tracking

	owner       types.NamespacedName
	id          string
	intent      *api.Intent
	annotations map[string]string
	deleting    bool
	// likeness compares the object with the one that is being reconciled.
	likeness Likeness
}

func (c claim) annotation(name string) string { return strings.TrimSpace(c.annotations[name]) }

// adopts returns the id that a person has declared the object's own.
func (c claim) adopts() string { return c.annotation(api.AdoptAnnotation) }

// foreign returns the ids that a person has declared somebody else's.
func (c claim) foreign() []string {
	return strings.FieldsFunc(c.annotations[api.ForeignAnnotation], func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// keeps reports whether deleting the object leaves its resource in place.
func (c claim) keeps() bool {
	keep := c.annotations[api.KeepAnnotation]
	return keep != "" && keep != "false"
}

// claimOf returns what an object claims, as self sees it.
func (l *loop[T]) claimOf(obj T, self ServerNamed) claim {
	resource, _ := l.kind.Resource(obj).(ServerNamed) // It is of the same kind as self.
	status := l.kind.Status(obj)
	c := claim{
		Tracking: *resource.Tracking(), owner: client.ObjectKeyFromObject(obj), id: resource.ID(), intent: status.Intent,
		annotations: obj.GetAnnotations(), deleting: !obj.GetDeletionTimestamp().IsZero(), likeness: self.Compare(resource),
	}
	// In a status from the previous release, only the condition says so.
	if reason, _ := notReadyFor(status, time.Now()); reason == reasonDeleting {
		c.DeletionRequested = true
	}
	return c
}

// readClaims returns the object's own claim, and those of the kind's other objects as the API
// server has them.
func (p *pass[T]) readClaims(ctx context.Context, resource ServerNamed) (self claim, others []claim, err error) {
	list, err := p.newList()
	if err != nil {
		return claim{}, nil, err
	}
	err = p.live.List(ctx, list)
	if apierrors.IsForbidden(err) {
		// Lockstep may be confined to one namespace.
		err = p.live.List(ctx, list, client.InNamespace(p.obj.GetNamespace()))
	}
	if err != nil {
		return claim{}, nil, fmt.Errorf("listing the other objects of this kind: %w", err)
	}

	self = p.claimOf(p.obj, resource)
	err = meta.EachListItem(list, func(item runtime.Object) error {
		if other, ok := item.(T); ok && client.ObjectKeyFromObject(other) != self.owner {
			others = append(others, p.claimOf(other, resource))
		}
		return nil
	})
	return self, others, err
}

func (l *loop[T]) newList() (client.ObjectList, error) {
	gvk, err := l.client.GroupVersionKindFor(l.kind.New())
	if err != nil {
		return nil, err
	}
	gvk.Kind += "List"
	obj, _ := l.client.Scheme().New(gvk)
	list, ok := obj.(client.ObjectList)
	if !ok {
		return nil, fmt.Errorf("the scheme has no list type %s", gvk)
	}
	return list, nil
}
