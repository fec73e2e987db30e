// Package environment makes and removes the environment of one pull request.
//
// That is a namespace, an account confined to it, and a GitRepository and a
// Kustomization like any others. The last three stay in the Preview's namespace,
// out of the pull request's reach, as does the credential for Git.
package environment

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/transport"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/record"
)

// The labels on all that is made. They name the Preview and not its UID, so that
// they outlast a restore from a backup.
const (
	previewLabel          = "lockstep.gitops/preview"
	previewNamespaceLabel = "lockstep.gitops/preview-namespace"
	pullRequestLabel      = "lockstep.gitops/pull-request"
)

// ErrNamespaceTaken means that nothing was made, because the name is in use.
var ErrNamespaceTaken = errors.New("it exists already, and Lockstep takes over no namespace that it did not make")

var errTaken = errors.New("it exists already, and was not made for this environment")

// Name is that of an environment's namespace, account and Kustomization.
func Name(preview *v1alpha1.Preview, number int) string {
	return fmt.Sprintf("%s-pr-%d", preview.Name, number)
}

// Of returns the Preview and the pull request that an object was made for, if any.
func Of(obj client.Object) (types.NamespacedName, int, bool) {
	marks := obj.GetLabels()
	number, err := strconv.Atoi(marks[pullRequestLabel])
	return types.NamespacedName{Namespace: marks[previewNamespaceLabel], Name: marks[previewLabel]}, number, err == nil
}

func marksOf(preview *v1alpha1.Preview, number int) labels.Set {
	return labels.Set{previewLabel: preview.Name, previewNamespaceLabel: preview.Namespace, pullRequestLabel: strconv.Itoa(number)}
}

// Wish describes an environment.
type Wish struct {
	Preview *v1alpha1.Preview
	Source  *sourcev1.GitRepository
	Number  int
	// Ref is where the repository has Commit, or had it.
	Commit, Ref string
}

func (w Wish) name() string { return Name(w.Preview, w.Number) }

func (w Wish) variables() map[string]string {
	return labels.Merge(w.Preview.Spec.Environment.Substitute, map[string]string{
		"PR_NUMBER": strconv.Itoa(w.Number), "PR_COMMIT": w.Commit, "PR_NAMESPACE": w.name(),
	})
}

// URL is where the environment is served, or "".
func (w Wish) URL() string {
	var pairs []string
	for name, value := range w.variables() {
		pairs = append(pairs, "${"+name+"}", value)
	}
	return strings.NewReplacer(pairs...).Replace(w.Preview.Spec.Environment.URL)
}

// Builder makes and removes environments.
type Builder struct {
	// as returns a client without a cache, for a user or for Lockstep itself.
	as      func(user string) (client.Client, error)
	tenancy app.Tenancy
}

// NewBuilder returns a Builder for a manager's cluster.
func NewBuilder(mgr manager.Manager, tenancy app.Tenancy) *Builder {
	return &Builder{tenancy: tenancy, as: func(user string) (client.Client, error) {
		httpClient := *mgr.GetHTTPClient()
		if user != "" {
			httpClient.Transport = transport.NewImpersonatingRoundTripper(transport.ImpersonationConfig{UserName: user}, httpClient.Transport)
		}
		return client.New(mgr.GetConfig(), client.Options{HTTPClient: &httpClient, Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), FieldOwner: record.FieldManager})
	}}
}

// Build makes an environment or brings it up to date, and returns the generation
// of its Kustomization. It acts as a Kustomization beside the Preview would, so
// it can make nothing that the Preview's author could not.
func (b *Builder) Build(ctx context.Context, w Wish) (int64, error) {
	author, err := b.as(b.tenancy.User(w.Preview.Namespace, w.Preview.Spec.Environment.ServiceAccountName))
	if err != nil {
		return 0, err
	}
	if err := w.ensure(ctx, author, w.namespace()); errors.Is(err, errTaken) {
		return 0, fmt.Errorf("namespace %s: %w", w.name(), ErrNamespaceTaken)
	} else if err != nil {
		return 0, err
	}
	secrets, err := w.secrets(ctx, author)
	if err != nil {
		return 0, err
	}
	// What confines the pull request comes before what applies it.
	source, ks := w.source(), w.kustomization()
	for _, p := range append(secrets, w.quota(), w.account(), w.role(), w.binding(), source, ks) {
		if err := w.ensure(ctx, author, p); err != nil {
			return 0, err
		}
	}
	return ks.obj.GetGeneration(), removeSources(ctx, author, w.Preview, w.Number, source.obj.GetName())
}

// A part is one object of an environment, and what makes it right.
type part struct {
	obj   client.Object
	shape func()
}

func (w Wish) ensure(ctx context.Context, c client.Client, p part) error {
	marks := marksOf(w.Preview, w.Number)
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		_, err := controllerutil.CreateOrUpdate(ctx, c, p.obj, func() error {
			inside := p.obj.GetNamespace() == w.name()
			if !inside && p.obj.GetUID() != "" && !marks.AsSelector().Matches(labels.Set(p.obj.GetLabels())) {
				return errTaken
			}
			p.obj.SetLabels(labels.Merge(p.obj.GetLabels(), marks))
			if p.shape(); p.obj.GetNamespace() == w.Preview.Namespace {
				return controllerutil.SetOwnerReference(w.Preview, p.obj, c.Scheme())
			}
			return nil
		})
		return err
	})
	if err != nil {
		kind, _ := c.GroupVersionKindFor(p.obj)
		return fmt.Errorf("making %s %s: %w", kind.Kind, p.obj.GetName(), err)
	}
	return nil
}

// Remove takes an environment a step towards its end, and reports whether it is
// there. It acts as Lockstep, since the author's rights may be gone first, and
// deletes only what has this environment's labels.
func (b *Builder) Remove(ctx context.Context, preview *v1alpha1.Preview, number int) (bool, error) {
	c, err := b.as("")
	if err != nil {
		return false, err
	}
	beside := metav1.ObjectMeta{Namespace: preview.Namespace, Name: Name(preview, number)}
	// The Kustomization goes first, or it would put things back.
	for _, obj := range []client.Object{
		&kustomizev1.Kustomization{ObjectMeta: beside},
		&corev1.ServiceAccount{ObjectMeta: beside},
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: beside.Name}},
	} {
		if gone, err := remove(ctx, c, obj, marksOf(preview, number)); !gone {
			return false, err
		}
	}
	err = removeSources(ctx, c, preview, number, "")
	return err == nil, err
}

// remove reports whether an object is gone, or is somebody else's.
func remove(ctx context.Context, c client.Client, obj client.Object, marks labels.Set) (bool, error) {
	key := client.ObjectKeyFromObject(obj)
	err := c.Get(ctx, key, obj)
	if err == nil && !marks.AsSelector().Matches(labels.Set(obj.GetLabels())) {
		return true, nil
	}
	if err == nil && obj.GetDeletionTimestamp() == nil {
		if err = c.Delete(ctx, obj, client.Preconditions{UID: new(obj.GetUID())}); err == nil {
			err = c.Get(ctx, key, obj)
		}
	}
	return apierrors.IsNotFound(err), client.IgnoreNotFound(err)
}

func removeSources(ctx context.Context, c client.Client, preview *v1alpha1.Preview, number int, except string) error {
	var sources sourcev1.GitRepositoryList
	err := c.List(ctx, &sources, client.InNamespace(preview.Namespace), client.MatchingLabels(marksOf(preview, number)))
	for i := range sources.Items {
		if source := &sources.Items[i]; source.Name != except {
			err = errors.Join(err, client.IgnoreNotFound(c.Delete(ctx, source)))
		}
	}
	return err
}
