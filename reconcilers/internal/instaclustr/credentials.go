package instaclustr

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/instaclustr/rest"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

const (
	secretName  = api.InstaclustrSecret
	usernameKey = "username"
	apiKeyKey   = "apiKey"

	// secretGrace is how long a deleted Secret is kept in case the object's
	// deletion follows. If none does, the Secret is being replaced or withdrawn.
	secretGrace = 30 * time.Second
)

// A credentialStore gives the objects of one kind their namespace's credentials.
//
// A commit or a namespace's deletion usually removes the Secret together with
// the objects that need it to clean up. So each object holds the Secret with a
// finalizer of its own, which, unlike a copy in memory, survives a restart.
type credentialStore struct {
	live    client.Reader
	writer  client.Writer
	service *rest.Service
	kind    string
}

// clientFor returns a client with the credentials of obj's namespace.
func (c credentialStore) clientFor(ctx context.Context, obj client.Object) (*rest.Client, error) {
	secret, err := c.read(ctx, obj.GetNamespace())
	if apierrors.IsNotFound(err) {
		return nil, missingCredentials(obj, "doesn't exist")
	}
	if err != nil {
		return nil, err
	}
	if err := c.protect(ctx, secret, obj); err != nil {
		return nil, err
	}

	value := func(key string) string { return strings.TrimSpace(string(secret.Data[key])) }
	for _, key := range []string{usernameKey, apiKeyKey} {
		if value(key) == "" {
			return nil, missingCredentials(obj, "has no "+key)
		}
	}
	return c.service.As(rest.Credentials{Username: value(usernameKey), APIKey: value(apiKeyKey)}), nil
}

func missingCredentials(obj client.Object, problem string) error {
	need := "it must have"
	if !obj.GetDeletionTimestamp().IsZero() {
		need = "the deletion at Instaclustr waits until it has"
	}
	return lifecycle.Wait(reasonCredentialsMissing, "Secret %s/%s %s; %s the keys %s and %s",
		obj.GetNamespace(), secretName, problem, need, usernameKey, apiKeyKey)
}

// protect puts obj's finalizer on the Secret. A Secret that is being deleted serves only to
// clean up.
func (c credentialStore) protect(ctx context.Context, secret *corev1.Secret, obj client.Object) error {
	finalizer := c.finalizer(obj.GetName())
	switch {
	case secret.DeletionTimestamp.IsZero():
		return c.addFinalizer(ctx, secret, finalizer)
	case !obj.GetDeletionTimestamp().IsZero():
		return nil
	case time.Since(secret.DeletionTimestamp.Time) > secretGrace:
		if err := c.removeFinalizer(ctx, secret, finalizer); err != nil {
			return err
		}
	}
	return missingCredentials(obj, "is being deleted")
}

// release removes an object's finalizer from the Secret.
func (c credentialStore) release(ctx context.Context, obj types.NamespacedName) error {
	secret, err := c.read(ctx, obj.Namespace)
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	return c.removeFinalizer(ctx, secret, c.finalizer(obj.Name))
}

func (c credentialStore) read(ctx context.Context, namespace string) (*corev1.Secret, error) {
	secret := &corev1.Secret{}
	if err := c.live.Get(ctx, types.NamespacedName{Namespace: namespace, Name: secretName}, secret); err != nil {
		return nil, fmt.Errorf("reading the credentials: %w", err)
	}
	return secret, nil
}

// finalizer names the object that holds the Secret, within 63 characters.
func (c credentialStore) finalizer(name string) string {
	if len(name) > validation.DNS1123LabelMaxLength {
		sum := sha256.Sum256([]byte(name))
		name = fmt.Sprintf("%.46s-%x", name, sum[:8])
	}
	return api.SecretFinalizer(c.kind, name)
}

func (c credentialStore) addFinalizer(ctx context.Context, secret *corev1.Secret, finalizer string) error {
	if slices.Contains(secret.Finalizers, finalizer) {
		return nil
	}
	return c.patchFinalizers(ctx, secret, "finalizers", finalizer)
}

func (c credentialStore) removeFinalizer(ctx context.Context, secret *corev1.Secret, finalizer string) error {
	if !slices.Contains(secret.Finalizers, finalizer) {
		return nil
	}
	return client.IgnoreNotFound(c.patchFinalizers(ctx, secret, "$deleteFromPrimitiveList/finalizers", finalizer))
}

// patching lets one patch through at a time. The API server starts a patch over
// whenever another gets in first, so many at once on one Secret starve each other.
var patching sync.Mutex

// patchFinalizers uses a strategic merge, so that objects which share the
// Secret don't conflict.
func (c credentialStore) patchFinalizers(ctx context.Context, secret *corev1.Secret, directive, finalizer string) error {
	patching.Lock()
	defer patching.Unlock()
	patch := fmt.Appendf(nil, `{"metadata":{%q:[%q]}}`, directive, finalizer)
	if err := c.writer.Patch(ctx, secret, client.RawPatch(types.StrategicMergePatchType, patch)); err != nil {
		return fmt.Errorf("changing the finalizers of Secret %s/%s: %w", secret.Namespace, secret.Name, err)
	}
	return nil
}
