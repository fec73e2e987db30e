package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	notificationv1 "github.com/fluxcd/notification-controller/api/v1beta3"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge/provider"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/remote"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/gitrepo"
)

// Tip is the newest commit of a branch.
type Tip struct{ Branch, Commit string }

// CheckAccess lists a source's repository, and reads a commit's statuses through a Provider,
// unless that is nil. Both take their credentials from the Secret, which need not be stored.
// A source without a branch stands for the repository's default one.
func CheckAccess(ctx context.Context, source *sourcev1.GitRepository, to *notificationv1.Provider, secret *corev1.Secret) (Tip, error) {
	ctx, cancel := gitrepo.WithTimeout(ctx, source)
	defer cancel()
	secrets := oneSecret{secret: secret}
	access := gitrepo.Access{Secrets: secrets, Providers: provider.NewPool(secrets)}
	repository, err := access.Remote(ctx, source)
	if err != nil {
		return Tip{}, err
	}
	session, err := repository.Connect(ctx)
	if err != nil {
		return Tip{}, fmt.Errorf("reading %s: %w", repository, err)
	}
	defer session.Close()
	branch := cmp.Or(gitrepo.Ref(source).Branch, session.DefaultBranch(), "main")
	targets, err := session.Resolve(remote.Ref{Branch: branch})
	if err != nil {
		return Tip{}, fmt.Errorf("reading %s: %w", repository, err)
	}
	tip := Tip{branch, targets[0].Commit.String()}
	if to == nil {
		return tip, nil
	}
	api, err := access.Providers.Open(ctx, to, provider.Verdict)
	if err == nil {
		_, err = (&forge.Poster{Commit: tip.Commit}).Current(ctx, api, "lockstep")
	}
	if err != nil {
		return Tip{}, fmt.Errorf("reading commit statuses from %s: %w", to.Spec.Type, err)
	}
	return tip, nil
}

// oneSecret is a cluster with nothing else in it.
type oneSecret struct{ secret *corev1.Secret }

func (o oneSecret) Get(_ context.Context, key client.ObjectKey, obj client.Object, _ ...client.GetOption) error {
	secret, ok := obj.(*corev1.Secret)
	if !ok || o.secret == nil {
		return apierrors.NewNotFound(corev1.Resource("secrets"), key.Name)
	}
	o.secret.DeepCopyInto(secret)
	return nil
}

func (oneSecret) List(context.Context, client.ObjectList, ...client.ListOption) error {
	return errors.ErrUnsupported
}
