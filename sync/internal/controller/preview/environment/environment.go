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
	"slices"
	"strconv"
	"strings"
	"time"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/transport"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// The labels on all that is made. They name the Preview and not its UID, so that
// they outlast a restore from a backup.
const (
	previewLabel          = "lockstep.gitops/preview"
	previewNamespaceLabel = "lockstep.gitops/preview-namespace"
	pullRequestLabel      = v1alpha1.PullRequestLabel
)

// ErrNamespaceTaken means that nothing was made, because the name is in use.
var ErrNamespaceTaken = errors.New("it exists already, and Lockstep takes over no namespace that it did not make")

// ErrQuotaPending means that nothing is applied yet, because the quota is not in force.
var ErrQuotaPending = errors.New("the quota is not in force yet")

// ErrStuck means that a namespace is taking too long to go.
var ErrStuck = errors.New("is stuck terminating")

// defaultPatience is for the removal of an environment whose spec is gone.
const defaultPatience = 10 * time.Minute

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
	// Labels put its objects in the Preview's shard.
	Labels labels.Set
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
		return client.New(mgr.GetConfig(), client.Options{HTTPClient: &httpClient, Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), FieldOwner: kube.FieldManager})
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
	quota, source, ks := w.quota(), w.source(), w.kustomization()
	if err := w.ensureAll(ctx, author, append(secrets, quota, w.account(), w.role(), w.binding())...); err != nil {
		return 0, err
	}
	// Admission goes by the status, which a controller fills in.
	if q, ok := quota.obj.(*corev1.ResourceQuota); ok && !equality.Semantic.DeepEqual(q.Spec.Hard, q.Status.Hard) {
		return 0, ErrQuotaPending
	}
	if err := errors.Join(w.removeUnlistedSecrets(ctx, author), w.ensureAll(ctx, author, source, ks)); err != nil {
		return 0, err
	}
	return ks.obj.GetGeneration(), removeSources(ctx, author, w.Preview, w.Number, source.obj.GetName())
}

// A part is one object of an environment, and what makes it right.
type part struct {
	obj   client.Object
	shape func()
}

func (w Wish) ensureAll(ctx context.Context, c client.Client, parts ...part) error {
	for _, p := range parts {
		if err := w.ensure(ctx, c, p); err != nil {
			return err
		}
	}
	return nil
}

func (w Wish) removeUnlistedSecrets(ctx context.Context, c client.Client) error {
	var copies corev1.SecretList
	err := c.List(ctx, &copies, client.InNamespace(w.name()), client.MatchingLabels(marksOf(w.Preview, w.Number)))
	for i := range copies.Items {
		if secret := &copies.Items[i]; !slices.Contains(w.Preview.Spec.Environment.Secrets, secret.Name) {
			err = errors.Join(err, client.IgnoreNotFound(c.Delete(ctx, secret)))
		}
	}
	return err
}

func (w Wish) ensure(ctx context.Context, c client.Client, p part) error {
	marks := marksOf(w.Preview, w.Number)
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		_, err := controllerutil.CreateOrUpdate(ctx, c, p.obj, func() error {
			inside := p.obj.GetNamespace() == w.name()
			if !inside && p.obj.GetUID() != "" && !marks.AsSelector().Matches(labels.Set(p.obj.GetLabels())) {
				return errTaken
			}
			p.obj.SetLabels(labels.Merge(p.obj.GetLabels(), labels.Merge(w.Labels, marks)))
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
