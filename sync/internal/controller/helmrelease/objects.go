package helmrelease

import (
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/release/common"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/engine"
	"github.com/lockstep-gitops/lockstep/sync/internal/helm"
)

// minSecretText is the shortest secret value that is looked for in names. A shorter one would be
// found in most of them.
const minSecretText = 4

// objects are those of a manifest, as the engine gets them.
type objects struct {
	result       *kustomize.Result
	areSensitive bool
}

func (in *installation) liveObjects(s engine.Situation) *kustomize.Result {
	manifest := in.stored.objects
	if newest := in.stored.history.Newest; newest != nil && newest.Info.Status == common.StatusUninstalled {
		manifest = nil
	}
	return in.stored.live.of(in, s, in.stored.release.Identity, manifest)
}

// of keeps its result for as long as that holds.
func (o *objects) of(in *installation, s engine.Situation, id helm.Identity, manifest []kustomize.Object) *kustomize.Result {
	if o.result != nil && o.areSensitive == in.isSensitive(s) {
		return o.result
	}
	*o = objects{result: &kustomize.Result{Objects: helm.AsApplied(id, manifest)}, areSensitive: in.isSensitive(s)}
	if o.areSensitive {
		secretTexts := in.secretTexts(s)
		for i, obj := range o.result.Objects {
			o.result.Objects[i].SecretFields = secretFieldsOf(obj, secretTexts)
		}
	}
	return o.result
}

// isSensitive reports whether a secret value has reached the templates. Those can put it anywhere,
// in any form, so all of the release's objects count as having it.
func (in *installation) isSensitive(s engine.Situation) bool {
	for reference := range s.Data {
		if reference.IsSecret() || len(s.SecretData[reference]) > 0 {
			return true
		}
	}
	return in.readsSecrets || slices.ContainsFunc(valueFields, s.SecretSpec.Overlap)
}

func secretFieldsOf(obj kustomize.Object, secretTexts []string) kustomize.Fields {
	fields := kustomize.Fields{"metadata.annotations", "metadata.labels"}
	if slices.ContainsFunc(secretTexts, func(text string) bool { return strings.Contains(obj.GetName(), text) }) {
		fields = append(fields, "metadata.name")
	}
	for field := range obj.Object {
		if field != "apiVersion" && field != "kind" && field != "metadata" {
			fields = append(fields, field)
		}
	}
	slices.Sort(fields)
	return fields
}

// secretTexts are the strings among the secret values.
func (in *installation) secretTexts(s engine.Situation) (texts []string) {
	collect := func(document any, isSecret func(path string) bool) {
		for path, value := range kustomize.Walk(document) {
			if text, isText := value.(string); isText && len(text) >= minSecretText && isSecret(path) {
				texts = append(texts, text)
			}
		}
	}
	for reference, entries := range s.Data {
		for key, entry := range entries {
			var document any
			if (reference.IsSecret() || s.SecretData[reference].Overlap("data."+key)) && yaml.Unmarshal([]byte(entry), &document) == nil {
				collect(document, func(string) bool { return true })
			}
		}
	}
	spec, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&in.Spec) // It was decoded from JSON.
	collect(map[string]any{"spec": spec}, s.SecretSpec.Overlap)
	return texts
}
