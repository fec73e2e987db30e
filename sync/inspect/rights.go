package inspect

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/internal/crd"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/plan"
)

// A survey is what the user may read of the cluster's apps and sources.
type survey struct {
	plan.Live
	// unread are the Repositories that are known only from the apps that use them.
	unread []client.ObjectKey
}

// surveyCluster reads the sources of a namespace, or of all. It reads all apps, unless the user's
// rights end at that namespace.
func surveyCluster(ctx context.Context, lister app.Lister, namespace string) (s survey, err error) {
	if s.Apps, err = lister.List(ctx); apierrors.IsForbidden(err) && namespace != "" {
		s.ConfinedTo = namespace
		s.Apps, err = lister.List(ctx, client.InNamespace(namespace))
	} else if apierrors.IsForbidden(err) {
		err = fmt.Errorf("%w; if your rights end at one namespace, name it with --namespace", err)
	}
	if err != nil {
		return s, err
	}
	s.Generators = lister.Generators(ctx, s.Apps)
	var sources sourcev1.GitRepositoryList
	if err := lister.Reader.List(ctx, &sources, client.InNamespace(namespace)); err != nil && (s.ConfinedTo == "" || !apierrors.IsForbidden(err)) {
		return s, err
	}
	if s.Repositories = sources.Items; s.ConfinedTo != "" {
		s.inferSources()
	}
	return s, nil
}

// inferSources stands in for the GitRepositories that the apps use and the user cannot list. Each
// has the revision that one of its apps was last given.
func (s *survey) inferSources() {
	for _, a := range s.Apps {
		key := a.Source.NamespacedName
		isKnown := slices.ContainsFunc(s.Repositories, func(r sourcev1.GitRepository) bool { return client.ObjectKeyFromObject(&r) == key })
		if isKnown || !a.Source.IsGit() || a.IsRelease() || a.Suspended || a.Status.LastAttemptedRevision == "" {
			continue
		}
		s.unread = append(s.unread, key)
		s.Repositories = append(s.Repositories, sourcev1.GitRepository{
			ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name},
			Status:     sourcev1.GitRepositoryStatus{Artifact: &meta.Artifact{Revision: a.Status.LastAttemptedRevision}},
		})
	}
}

// detachFromUnseen has the source's apps planned without the parents that the user cannot read,
// and says what is unknown. A plan shows nothing of an app whose unknown parent may have put a
// secret into its spec. That stays so only for an app with secret values on record.
func (s *survey) detachFromUnseen() (unseen []string) {
	if slices.Contains(s.unread, s.Source.NamespacedName) {
		unseen = append(unseen, s.Source.String()+", and so which files it ignores or includes")
	}
	for _, a := range s.Apps {
		if s.ConfinedTo == "" || a.Source != s.Source || a.Parent == (app.Key{}) || a.Parent.Namespace == s.ConfinedTo {
			continue
		}
		unseen = append(unseen, fmt.Sprintf("%s %s, which applies %s", a.Parent.Kind, a.Parent, app.LocalName(a.Key)))
		if a.Checkpoint().Sensitive == nil {
			labels, ofParent := a.Object.GetLabels(), a.Parent.Labels()
			maps.DeleteFunc(labels, func(label, _ string) bool { return ofParent[label] != "" })
			a.Object.SetLabels(labels)
			a.Parent = app.Key{}
		}
	}
	return unseen
}

// checkKind lets a kind pass if only rights outside the namespace would tell who serves it.
func (s *survey) checkKind(check crd.KindCheck) crd.KindCheck {
	if s.ConfinedTo == "" || check == nil {
		return check
	}
	return func(ctx context.Context, kind schema.GroupKind) error {
		if err := check(ctx, kind); !apierrors.IsForbidden(err) {
			return err
		}
		return nil
	}
}
