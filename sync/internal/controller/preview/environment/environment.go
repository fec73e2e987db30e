// Package environment makes and removes the environment of one pull request.
//
// That is an isolated namespace, an account confined to it, and a GitRepository and a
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
	"sync"
	"time"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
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

// ErrPending means that nothing is applied yet, because something that confines it is not in force.
var ErrPending = errors.New("is not in force yet")

// ErrStuck means that a namespace is taking too long to go.
var ErrStuck = errors.New("is stuck terminating")

// defaultRemovalTimeout is for the removal of an environment whose spec is gone.
const defaultRemovalTimeout = 10 * time.Minute

var errTaken = errors.New("it exists already, and was not made for this environment")

// Name is that of an environment's namespace, account and Kustomization.
func Name(preview *v1alpha1.Preview, number int) string {
	return v1alpha1.EnvironmentName(preview.Name, number)
}

// Of returns the Preview and the pull request that an object was made for, if any.
func Of(obj client.Object) (types.NamespacedName, int, bool) {
	ownLabels := obj.GetLabels()
	number, err := strconv.Atoi(ownLabels[pullRequestLabel])
	return types.NamespacedName{Namespace: ownLabels[previewNamespaceLabel], Name: ownLabels[previewLabel]}, number, err == nil
}

func ownerLabels(preview *v1alpha1.Preview, number int) labels.Set {
	return labels.Set{previewLabel: preview.Name, previewNamespaceLabel: preview.Namespace, pullRequestLabel: strconv.Itoa(number)}
}

// Desired is an environment as it should be.
type Desired struct {
	Preview *v1alpha1.Preview
	Source  *sourcev1.GitRepository
	Number  int
	// Ref is where the repository has Commit, or had it.
	Commit, Ref string
	// Labels put its objects in the Preview's shard.
	Labels labels.Set
	// Submodules is set if those of Commit are to be fetched.
	Submodules bool
	Cluster    Cluster
	Charts     Charts
}

func (d Desired) name() string { return Name(d.Preview, d.Number) }

// owns reports whether an object has the environment's labels.
func (d Desired) owns(obj client.Object) bool {
	return ownerLabels(d.Preview, d.Number).AsSelector().Matches(labels.Set(obj.GetLabels()))
}

func (d Desired) variables() map[string]string {
	return labels.Merge(d.Preview.Spec.Environment.Substitute, map[string]string{
		"PR_NUMBER": strconv.Itoa(d.Number), "PR_COMMIT": d.Commit, "PR_NAMESPACE": d.name(),
	})
}

// URL is where the environment is served, or "".
func (d Desired) URL() string { return d.expand(d.Preview.Spec.Environment.URL) }

func (d Desired) expand(text string) string {
	var pairs []string
	for name, value := range d.variables() {
		pairs = append(pairs, "${"+name+"}", value)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// Builder makes and removes environments.
type Builder struct {
	// as returns a client without a cache, for a user or for Lockstep itself.
	as      func(user string) (client.Client, error)
	tenancy app.Tenancy
	// namespace is Lockstep's own.
	namespace string

	mu         sync.Mutex
	cluster    Cluster
	preparedAt time.Time
}

// NewBuilder returns a Builder for a manager's cluster, in which Lockstep has a namespace.
func NewBuilder(mgr manager.Manager, tenancy app.Tenancy, namespace string) *Builder {
	return &Builder{tenancy: tenancy, namespace: namespace, as: func(user string) (client.Client, error) {
		httpClient := *mgr.GetHTTPClient()
		if user != "" {
			httpClient.Transport = transport.NewImpersonatingRoundTripper(transport.ImpersonationConfig{UserName: user}, httpClient.Transport)
		}
		return client.New(mgr.GetConfig(), client.Options{HTTPClient: &httpClient, Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), FieldOwner: kube.FieldManager})
	}}
}

// clients returns one that acts as Lockstep, and one that acts as a Preview's author.
func (b *Builder) clients(preview *v1alpha1.Preview) (lockstep, author client.Client, err error) {
	if lockstep, err = b.as(""); err != nil {
		return nil, nil, err
	}
	author, err = b.as(b.tenancy.User(preview.Namespace, preview.Spec.Environment.ServiceAccountName))
	return lockstep, author, err
}

// Build makes an environment or brings it up to date, and returns the generation
// of its Kustomization. It acts as a Kustomization beside the Preview would, so
// it can make nothing that the Preview's author could not.
func (b *Builder) Build(ctx context.Context, d Desired) (int64, error) {
	lockstep, author, err := b.clients(d.Preview)
	if err != nil {
		return 0, err
	}
	var namespace corev1.Namespace
	if err := d.ensure(ctx, author, d.namespace(&namespace)); errors.Is(err, errTaken) {
		return 0, fmt.Errorf("namespace %s: %w", d.name(), ErrNamespaceTaken)
	} else if err != nil {
		return 0, err
	}
	// What confines the pull request comes before what applies it.
	if err := d.isolate(ctx, lockstep, author, &namespace); err != nil {
		return 0, err
	}
	secrets, err := d.secrets(ctx, author)
	if err != nil {
		return 0, err
	}
	// An author who lacks these rights still gets an environment, which can hold no release.
	if err := d.ensureAll(ctx, author, d.releaseParts()...); err != nil && !apierrors.IsForbidden(err) {
		return 0, err
	}
	quota, source, ks := d.quota(), d.source(), d.kustomization()
	if err := d.ensureAll(ctx, author, append(secrets, quota, d.account(), d.role(), d.binding(objectName))...); err != nil {
		return 0, err
	}
	// Admission goes by the status, which a controller fills in.
	if q, ok := quota.obj.(*corev1.ResourceQuota); ok && !equality.Semantic.DeepEqual(q.Spec.Hard, q.Status.Hard) {
		return 0, fmt.Errorf("the quota %w", ErrPending)
	}
	if err := errors.Join(d.removeUnlistedSecrets(ctx, author), d.ensureAll(ctx, author, source, ks)); err != nil {
		return 0, err
	}
	return ks.obj.GetGeneration(), removeSources(ctx, author, d.Preview, d.Number, source.obj.GetName())
}

// A part is one object of an environment, and the function that sets its fields.
type part struct {
	obj    client.Object
	mutate func()
}

func (d Desired) ensureAll(ctx context.Context, c client.Client, parts ...part) error {
	for _, p := range parts {
		if err := d.ensure(ctx, c, p); err != nil {
			return err
		}
	}
	return nil
}

func (d Desired) removeUnlistedSecrets(ctx context.Context, c client.Client) error {
	var copies corev1.SecretList
	err := c.List(ctx, &copies, client.InNamespace(d.name()), client.MatchingLabels(ownerLabels(d.Preview, d.Number)))
	for i := range copies.Items {
		if secret := &copies.Items[i]; !slices.Contains(d.Preview.Spec.Environment.Secrets, secret.Name) {
			err = errors.Join(err, client.IgnoreNotFound(c.Delete(ctx, secret)))
		}
	}
	return err
}

func (d Desired) ensure(ctx context.Context, c client.Client, p part) error {
	ownLabels := ownerLabels(d.Preview, d.Number)
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		_, err := controllerutil.CreateOrUpdate(ctx, c, p.obj, func() error {
			inside := p.obj.GetNamespace() == d.name()
			if !inside && p.obj.GetUID() != "" && !d.owns(p.obj) {
				return errTaken
			}
			p.obj.SetLabels(labels.Merge(p.obj.GetLabels(), labels.Merge(d.Labels, ownLabels)))
			if p.mutate(); p.obj.GetNamespace() == d.Preview.Namespace {
				return controllerutil.SetOwnerReference(d.Preview, p.obj, c.Scheme())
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
