package plan

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/apis/meta"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/helm/render"
)

// No secret reaches a chart in a plan, since no mask can find what a template has encoded or cut.
// Only a ConfigMap in Git gives its values. Of any other reference a chart gets the shape.

const standInValue = kustomize.StandInPrefix + "value"

// ciphertext is a value that SOPS has encrypted.
var ciphertext = regexp.MustCompile(`ENC\[[^\]"\s]*\]`)

func isStandIn(text string) bool {
	return strings.Contains(text, kustomize.StandInPrefix) || ciphertext.MatchString(text)
}

// renderInputs are what one node of a pair is rendered from, besides its chart.
type renderInputs struct {
	values render.Values
	// isPartial is set if not even the shape of some values is known.
	isPartial bool
	// hasStandIns is set if some values are not the true ones.
	hasStandIns bool
	// withheld differs whenever what the stand-ins stand for may.
	withheld []string
}

// entries returns the data of the holders in Git.
func (r *release) entries() map[app.Reference]map[string]string {
	all := map[app.Reference]map[string]string{}
	for reference, obj := range r.holders {
		all[reference] = entriesOf(obj)
	}
	return all
}

func entriesOf(obj kustomize.Object) map[string]string {
	entries := map[string]string{}
	for _, field := range []string{"data", "stringData"} {
		found, _, _ := unstructured.NestedStringMap(obj.Object, field)
		for key, entry := range found {
			if decoded, err := base64.StdEncoding.DecodeString(entry); err == nil && field == "data" && obj.GetKind() == secretKind {
				entry = string(decoded)
			}
			entries[key] = entry
		}
	}
	return entries
}

// changesSecrets reports whether the change edits values that a plan withholds.
func (p *releasePair) changesSecrets() bool {
	was, is := p.inputs[p.before], p.inputs[p.after]
	if was == nil || is == nil || slices.Equal(was.withheld, is.withheld) {
		return false
	}
	// The first secret values show as stand-ins if their shape is known, and so does the loss of the last.
	return len(was.withheld) > 0 && len(is.withheld) > 0 || was.isPartial || is.isPartial
}

// withheldOf tells one withheld entry from another: by its text if Git has that, or else by its place.
func (r *release) withheldOf(reference app.Reference, key string) string {
	if obj, inGit := r.holders[reference]; inGit {
		return entriesOf(obj)[key]
	}
	return path.Join(reference.Kind, reference.Name, key)
}

func (p *releasePair) gatherInputs(ctx context.Context) {
	p.inputs = map[*node]*renderInputs{}
	live := p.readLiveValues(ctx)
	for _, n := range []*node{p.before, p.after} {
		if n != nil && n.manifest != nil && n.release.chart != nil && n.err == nil {
			p.inputs[n], n.err = p.inputsOf(n, live)
		}
	}
	maps.DeleteFunc(p.inputs, func(n *node, _ *renderInputs) bool { return n.err != nil })
}

// readLiveValues reads only what the live release refers to, so a change cannot use a plan to
// look around. A reference has nil if it does not exist, and no entry if that is unknown.
func (p *releasePair) readLiveValues(ctx context.Context) map[app.Reference]map[string]string {
	found := map[app.Reference]map[string]string{}
	live := p.own[p.last().Key]
	if live == nil || p.isOffline() || p.before.release.chart == nil {
		return found
	}
	for _, reference := range live.ReferencesFor(app.Values) {
		if entries, err := reference.Read(ctx, p.API, live.Namespace); err == nil {
			found[required(reference)] = maps.Collect(maps.All(entries.Data))
		} else if apierrors.IsNotFound(err) {
			found[required(reference)] = nil
		}
	}
	return found
}

func required(reference app.Reference) app.Reference {
	reference.Optional = false
	return reference
}

func (p *releasePair) inputsOf(n *node, live map[app.Reference]map[string]string) (*renderInputs, error) {
	in := &renderInputs{values: render.Values{
		Inline:     ciphertext.ReplaceAll(n.release.Values.Inline, []byte(standInValue)),
		ConfigMaps: map[string]map[string]string{}, Secrets: map[string]map[string]string{},
	}, withheld: ciphertext.FindAllString(string(n.release.Values.Inline), -1)}
	for _, ref := range n.release.Values.References {
		reference := app.Reference{Kind: ref.Kind, Name: ref.Name, Use: app.Values, Optional: ref.Optional}
		entry, err := p.entryOf(n, reference, ref, live)
		if err != nil {
			return nil, err
		}
		if entry.isUnknown || entry.exists && !entry.isPublic {
			in.withheld = append(in.withheld, n.release.withheldOf(reference, ref.GetValuesKey()))
		}
		if in.isPartial = in.isPartial || entry.isUnknown; !entry.exists {
			continue
		}
		// Two references may read one entry in two ways, so each gets a holder of its own.
		ref.Kind, ref.Name = "ConfigMap", fmt.Sprintf("%s (reference %d)", ref.Name, len(in.values.References)+1)
		in.values.References = append(in.values.References, ref)
		in.values.ConfigMaps[ref.Name] = map[string]string{ref.GetValuesKey(): entry.text}
	}
	in.isPartial = in.isPartial || n.release.PreservesValues && p.before != nil
	in.hasStandIns = in.isPartial || isStandIn(fmt.Sprint(string(in.values.Inline), in.values.ConfigMaps))
	return in, nil
}

// A valuesEntry is what a chart gets of one reference.
type valuesEntry struct {
	text              string
	exists, isUnknown bool
	// isPublic is set if the text is the true one.
	isPublic bool
}

func (p *releasePair) entryOf(n *node, reference app.Reference, ref meta.ValuesReference, live map[app.Reference]map[string]string) (valuesEntry, error) {
	key, h := ref.GetValuesKey(), holderOf(n.App, reference)
	obj, inGit := n.release.holders[reference]
	_, wasInGit := p.was.holders[h]
	entries, isRead := live[required(reference)]
	_, isLive := entries[key]
	// Only the chart of the base says which keys are public. A change could try its guesses otherwise.
	public := cmp.Or(p.before, n).release.chart
	switch {
	case inGit && (!isLive || !ciphertext.MatchString(entriesOf(obj)[key])):
		entries, public = entriesOf(obj), cmp.Or(public, n.release.chart)
	case !inGit && wasInGit:
		entries = nil
	case !isRead && ref.TargetPath != "":
		return valuesEntry{text: standInValue, exists: true}, nil
	case !isRead:
		return valuesEntry{isUnknown: true}, nil
	}
	text, exists := entries[key]
	switch isEncrypted := ciphertext.MatchString(text); {
	case entries == nil && reference.Optional:
		return valuesEntry{}, nil
	case entries == nil:
		return valuesEntry{}, fmt.Errorf("%s: there is no %s/%s", reference.Use, h.kind, h.NamespacedName)
	case !exists && reference.Optional:
		return valuesEntry{}, nil
	case !exists:
		return valuesEntry{}, fmt.Errorf("%s: %s/%s has no key %s", reference.Use, h.kind, h.NamespacedName, key)
	case inGit && !reference.IsSecret() && !isEncrypted && text == entriesOf(obj)[key]:
		return valuesEntry{text: text, exists: true, isPublic: true}, nil
	case ref.TargetPath != "":
		return valuesEntry{text: standInValue, exists: true}, nil
	}
	var document map[string]any
	if isMap := yaml.Unmarshal([]byte(text), &document) == nil; !isMap {
		return valuesEntry{isUnknown: true}, nil // It may be ciphertext as a whole.
	}
	shape, err := yaml.Marshal(shapeOf(document, public.mentions))
	return valuesEntry{text: string(shape), exists: true}, err
}

// mentions reports whether any of a chart's files has some text.
func (c *Chart) mentions(text string) bool {
	return slices.ContainsFunc(c.Files, func(file *archive.BufferedFile) bool { return bytes.Contains(file.Data, []byte(text)) })
}

// shapeOf puts a stand-in for each text and number, and for each key that is not public. Switches
// stay, since they decide which objects there are.
func shapeOf(value any, isPublic func(key string) bool) any {
	switch value := value.(type) {
	case map[string]any:
		shape := make(map[string]any, len(value))
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if within := shapeOf(value[key], isPublic); isPublic(key) {
				shape[key] = within
			} else {
				shape[fmt.Sprint(kustomize.StandInPrefix, "key-", len(shape)+1)] = within
			}
		}
		return shape
	case []any:
		shape := make([]any, len(value))
		for i, item := range value {
			shape[i] = shapeOf(item, isPublic)
		}
		return shape
	case bool, nil:
		return value
	default:
		return standInValue
	}
}
