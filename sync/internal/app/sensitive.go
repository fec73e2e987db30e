package app

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

// SecretKind is sensitive wherever its values come from.
var SecretKind = schema.GroupKind{Kind: "Secret"}

// A Tracer follows secret values from app to app, by the records in their statuses. It needs
// nothing but the apps, so its answers are the same after a restart, in every shard and on
// the command line. Where a record is missing, it assumes the worst.
type Tracer struct {
	Graph Graph
	// Latest, if set, gives the record of an app that may not have stored it yet, or nil.
	Latest func(Key) *v1alpha1.Sensitive
}

// SecretInput is what is secret in an object that an app reads: its own, or a ConfigMap.
type SecretInput struct {
	Fields kustomize.Fields
	// Texts are the strings in those fields, by their paths.
	Texts map[string]string
	// Assumed is set if they may well be public.
	Assumed bool
}

// ReadsSecrets reports whether the app decrypts, or takes variables from a Secret.
func (a *App) ReadsSecrets() bool {
	return a.Decrypts || slices.ContainsFunc(a.References, func(r Reference) bool { return r.IsSecret() && r.Use != Kubeconfig })
}

// IsSensitive reports whether what other programs say of an object may quote a secret value.
// The owner is the app that applies it, or zero.
func (t Tracer) IsSensitive(ref cluster.Ref, owner Key) bool {
	if ref.GVK.GroupKind() == SecretKind {
		return true
	}
	record := t.recordOf(ref, owner, nil)
	return record == nil || record.Objects.Has(ref.ID())
}

// recordOf returns the record that speaks of an app's object, or nil.
func (t Tracer) recordOf(ref cluster.Ref, owner Key, descendants []Key) *v1alpha1.Sensitive {
	record := t.record(owner, descendants)
	if record != nil && !record.Objects.Has(ref.ID()) && t.isLeftBehind(ref, owner) {
		return nil
	}
	return record
}

// isLeftBehind reports whether an app with secret values has dropped an object from its inventory,
// and so from its record, without deleting it.
func (t Tracer) isLeftBehind(ref cluster.Ref, owner Key) bool {
	if owner == (Key{}) {
		return false
	}
	a := t.Graph(owner)
	return a != nil && a.Checkpoint().Sensitive != nil && !a.Lists(ref)
}

// Record returns an app's record. It is nil if the app is unknown, or may have applied secret
// values without keeping one, as Flux does.
func (t Tracer) Record(key Key) *v1alpha1.Sensitive { return t.record(key, nil) }

// record is asked on behalf of some descendants, which a cycle of parents leads back to.
func (t Tracer) record(key Key, descendants []Key) *v1alpha1.Sensitive {
	if key == (Key{}) || slices.Contains(descendants, key) {
		return &v1alpha1.Sensitive{}
	}
	if t.Latest != nil {
		if latest := t.Latest(key); latest != nil {
			return latest
		}
	}
	a := t.Graph(key)
	if a == nil {
		return nil
	}
	if stored := a.Checkpoint().Sensitive; stored != nil {
		return stored
	}
	if a.ReadsSecrets() || len(t.spec(a, append(descendants, key)).Fields) > 0 {
		return nil
	}
	return &v1alpha1.Sensitive{}
}

// Spec says which fields of an app's spec its parent has put secret values into.
func (t Tracer) Spec(a *App) SecretInput { return t.spec(a, nil) }

func (t Tracer) spec(a *App, descendants []Key) SecretInput {
	owner := cluster.OwnerOf(a.Object)
	record := t.recordOf(a.Ref(), owner, descendants)
	if record != nil && !record.Objects.Has(a.Ref().ID()) {
		return SecretInput{}
	}
	content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(a.Object) // It was decoded from JSON.
	return secretInput(a.Ref(), map[string]any{"spec": content["spec"]}, record, a.ValueFields, owner == a.Key)
}

// Variables says which entries of a ConfigMap that an app has read have secret values. Their
// paths are data.NAME.
func (t Tracer) Variables(a *App, configMap Reference, read Entries) SecretInput {
	record := t.recordOf(configMap.Ref(a.Namespace), read.Owner, nil)
	if record != nil && !record.Objects.Has(configMap.Ref(a.Namespace).ID()) {
		return SecretInput{}
	}
	data := make(map[string]any, len(read.Data))
	for name, value := range read.Data {
		data[name] = value
	}
	return secretInput(configMap.Ref(a.Namespace), map[string]any{"data": data}, record, kustomize.Fields{"data"}, read.Owner == a.Key)
}

// secretInput looks an object's fields up in the record of the app that applies it. Without a
// record, the suspects count. An app's own record passes no assumption on, which would never end.
func secretInput(ref cluster.Ref, content map[string]any, record *v1alpha1.Sensitive, suspects kustomize.Fields, isOwnRecord bool) SecretInput {
	id, input := ref.ID(), SecretInput{Texts: map[string]string{}}
	for path, value := range kustomize.Walk(content) {
		isWithin := len(input.Fields) > 0 && kustomize.Covers(input.Fields[len(input.Fields)-1], path)
		isListed := record == nil && slices.Contains(suspects, path) || record != nil && record.Fields.Has(id, path)
		if isListed && !isWithin {
			input.Fields = append(input.Fields, path)
		}
		if text, isText := value.(string); isText && (isListed || isWithin) {
			input.Texts[path] = text
		}
	}
	input.Assumed = len(input.Fields) > 0 && (record == nil || record.Assumed && !isOwnRecord)
	return input
}

// SecretNames returns the names and namespaces in the app's inventory that are secret.
func (a *App) SecretNames() (names []string) {
	record := a.Checkpoint().Sensitive
	if record == nil || record.Names == "" {
		return nil
	}
	for _, ref := range a.Objects() {
		names = append(names, ref.Namespace, ref.Name)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" || !record.Names.Has(name) })
}
