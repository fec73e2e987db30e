package engine

import (
	"slices"
	"strings"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

// A trace says where one render has put secret values.
type trace struct {
	// rendered are all of its objects, and sensitive those that got such a value or can read one.
	rendered, sensitive *cluster.RefSet
	// names are the parts of the objects' identities that are secret.
	names []string
	// fields are as in [v1alpha1.Sensitive].
	fields v1alpha1.FieldSet
	// assumed is set if some inputs were only taken for secret.
	assumed bool
}

// traceOf reads a render, whose objects are named in rendered.
func traceOf(a *app.App, objects []kustomize.Object, rendered *cluster.RefSet) *trace {
	t := &trace{rendered: rendered}
	var sensitive []cluster.Ref
	fields := map[string][]string{}
	secretNames := secretsWithin(a, objects)
	for _, obj := range objects {
		if len(obj.SecretFields)+len(secretNames) == 0 {
			continue
		}
		ref := cluster.RefOf(obj.Unstructured)
		_, isApp := a.Child(ref)
		// Lockstep itself reads the Secrets that these name, and quotes none.
		isOwnKind := isApp || ref.GVK.Kind == sourcev1.GitRepositoryKind && !a.Remote
		if len(obj.SecretFields) == 0 && (isOwnKind || !namesSecret(obj, secretNames)) {
			continue
		}
		sensitive, t.names = append(sensitive, ref), append(t.names, secretIdentity(obj)...)
		if isApp || ref.GVK.Kind == "ConfigMap" {
			fields[ref.ID()] = obj.SecretFields
		}
	}
	t.sensitive, t.fields = cluster.NewRefSet(sensitive), v1alpha1.NewFieldSet(fields)
	return t
}

func secretIdentity(obj kustomize.Object) (names []string) {
	if obj.SecretFields.Overlap("metadata.name") {
		names = append(names, obj.GetName())
	}
	if obj.SecretFields.Overlap("metadata.namespace") {
		names = append(names, obj.GetNamespace())
	}
	if slices.Contains(obj.SecretFields, "kind") || slices.Contains(obj.SecretFields, "apiVersion") {
		names = append(names, obj.GetKind(), obj.GetAPIVersion())
	}
	return names
}

// secretsWithin names the Secrets that hold an app's secret values: those that it takes
// variables from, and those that it may have put a value into.
func secretsWithin(a *app.App, objects []kustomize.Object) (names []string) {
	for _, reference := range a.ReferencesFor(app.Variables, app.Values) {
		if reference.IsSecret() {
			names = append(names, reference.Name)
		}
	}
	for _, obj := range objects {
		if obj.GroupVersionKind().GroupKind() == app.SecretKind && (a.Decrypts || len(obj.SecretFields) > 0) {
			names = append(names, obj.GetName())
		}
	}
	return names
}

// namesSecret reports whether an object refers to one of some Secrets, so that its controller
// or its pods read the values. It goes by convention: a field such as secretName or
// secretKeyRef.name, or a name beside `kind: Secret`.
func namesSecret(obj kustomize.Object, secrets []string) bool {
	for path, value := range kustomize.Walk(obj.Object) {
		name, _ := value.(string)
		if reference, isMap := value.(map[string]any); isMap && reference["kind"] == app.SecretKind.Kind {
			name, _ = reference["name"].(string)
		} else if !strings.Contains(strings.ToLower(path), "secret") {
			continue
		}
		if slices.Contains(secrets, name) {
			return true
		}
	}
	return false
}
