package kustomization

import (
	"context"
	"fmt"
	"strings"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/redact"
)

// variables are the values for postBuild substitution, and the keys for decryption.
type variables struct {
	values map[string]string
	keys   map[string]string
	// secrets are those that came from Secrets. Once in an object, they can come
	// back in any error about it.
	secrets redact.Values
	// hidden is the render whose decrypted values are among the secrets.
	hidden *kustomize.Result
}

func (p *pass) loadVariables(ctx context.Context) error {
	if p.memory.variables != nil {
		return nil
	}
	read, err := readVariables(ctx, p.reconciler.api, p.ks)
	if err == nil {
		p.memory.variables, p.memory.secrets = read, &read.secrets
		// The objects of the last render are live, whatever becomes of the next.
		read.hide(p.memory.rendered)
	}
	return err
}

// readVariables merges the references in order, and the inline values over them.
func readVariables(ctx context.Context, api client.Reader, ks *kustomizev1.Kustomization) (*variables, error) {
	v := &variables{values: map[string]string{}}
	if d := ks.Spec.Decryption; d != nil && d.SecretRef != nil {
		var secret corev1.Secret
		if err := api.Get(ctx, types.NamespacedName{Namespace: ks.Namespace, Name: d.SecretRef.Name}, &secret); err != nil {
			return nil, fmt.Errorf("spec.decryption.secretRef: %w", err)
		}
		v.keys = map[string]string{}
		for name, key := range secret.Data {
			v.keys[name] = string(key)
		}
	}
	if ks.Spec.PostBuild == nil {
		return v, nil
	}
	for _, ref := range ks.Spec.PostBuild.SubstituteFrom {
		key := types.NamespacedName{Namespace: ks.Namespace, Name: ref.Name}
		read := v.readConfigMap
		if ref.Kind == "Secret" {
			read = v.readSecret
		}
		if err := read(ctx, api, key); err != nil && (!ref.Optional || !apierrors.IsNotFound(err)) {
			return nil, fmt.Errorf("spec.postBuild.substituteFrom: %s/%s: %w", ref.Kind, key, err)
		}
	}
	for name, value := range ks.Spec.PostBuild.Substitute {
		v.set(name, value)
	}
	return v, nil
}

func (v *variables) readConfigMap(ctx context.Context, api client.Reader, key types.NamespacedName) error {
	var configMap corev1.ConfigMap
	if err := api.Get(ctx, key, &configMap); err != nil {
		return err
	}
	for name, value := range configMap.Data {
		v.set(name, value)
	}
	return nil
}

func (v *variables) readSecret(ctx context.Context, api client.Reader, key types.NamespacedName) error {
	var secret corev1.Secret
	if err := api.Get(ctx, key, &secret); err != nil {
		return err
	}
	for name, value := range secret.Data {
		v.set(name, string(value))
		v.secrets.Add(v.values[name])
	}
	return nil
}

// set drops newlines, as Flux does: they would break the YAML around the value.
func (v *variables) set(name, value string) {
	v.values[name] = strings.ReplaceAll(value, "\n", "")
}

// hide adds what a render has decrypted to the secrets.
func (v *variables) hide(rendered *kustomize.Result) {
	if rendered != nil && rendered != v.hidden {
		v.hidden = rendered
		for _, value := range rendered.Decrypted {
			v.secrets.Add(value)
		}
	}
}
