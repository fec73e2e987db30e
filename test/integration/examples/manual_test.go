package examples_test

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	ssautils "github.com/fluxcd/pkg/ssa/utils"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

const root = "../../.."

var (
	yamlBlock = regexp.MustCompile("(?s)```yaml\n(.*?)```")
	isWhole   = regexp.MustCompile(`(?m)^apiVersion:`)
	link      = regexp.MustCompile(`\]\(([^):]+)\)`)
	heading   = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInName = regexp.MustCompile(`[^\w -]`)
)

// pages returns the manual by path.
func pages(t *testing.T) map[string]string {
	t.Helper()
	found := map[string]string{}
	for _, pattern := range []string{"README.md", "CHANGELOG.md", "docs/*.md", "examples/*.md", "examples/*/*.md"} {
		names, err := filepath.Glob(filepath.Join(root, pattern))
		require.NoError(t, err)
		for _, name := range names {
			content, err := os.ReadFile(name)
			require.NoError(t, err)
			found[name] = string(content)
		}
	}
	return found
}

// A block without an apiVersion shows a part of an object: of the kind that it names, or else of
// a Kustomization. It is tried within a whole example of that kind, from its own page if that has one.
func TestTheClusterAcceptsEveryManifestOfTheManual(t *testing.T) {
	r, all := rig.New(t), pages(t)
	examples, parts := map[string][]*unstructured.Unstructured{}, map[string][]string{}
	names := slices.Sorted(maps.Keys(all))
	for _, name := range names {
		for _, block := range yamlBlock.FindAllStringSubmatch(all[name], -1) {
			if !isWhole.MatchString(block[1]) {
				parts[name] = append(parts[name], block[1])
				continue
			}
			objects, err := ssautils.ReadObjects(strings.NewReader(block[1]))
			require.NoError(t, err, name)
			assert.Len(t, objects, len(isWhole.FindAllString(block[1], -1)), "%s: an object lacks its kind or name", name)
			examples[name] = append(examples[name], objects...)
		}
	}
	var everywhere []*unstructured.Unstructured
	for _, name := range names {
		everywhere = append(everywhere, examples[name]...)
	}
	require.Greater(t, len(everywhere), 10)

	for _, name := range names {
		objects := examples[name]
		for _, text := range parts[name] {
			part := map[string]any{"kind": "Kustomization"}
			require.NoError(t, yaml.Unmarshal([]byte(text), &part), name)
			candidates := slices.Concat(examples[name], everywhere)
			at := slices.IndexFunc(candidates, func(obj *unstructured.Unstructured) bool { return obj.GetKind() == part["kind"] })
			require.NotEqual(t, -1, at, "%s: the manual has no whole %s", name, part["kind"])
			obj := candidates[at].DeepCopy()
			merge(obj.Object, part)
			objects = append(objects, obj)
		}
		for _, obj := range objects {
			obj = obj.DeepCopy()
			obj.SetNamespace(r.Namespace)
			err := r.Client.Create(t.Context(), obj, client.DryRunAll, client.FieldValidation(metav1.FieldValidationStrict))
			assert.NoError(t, err, "%s: %s/%s", name, obj.GetKind(), obj.GetName())
		}
	}
}

func merge(whole, part map[string]any) {
	for key, value := range part {
		into, wasMap := whole[key].(map[string]any)
		if from, isMap := value.(map[string]any); wasMap && isMap {
			merge(into, from)
		} else {
			whole[key] = value
		}
	}
}

func TestEveryLinkOfTheManualLeadsSomewhere(t *testing.T) {
	all := pages(t)
	for name, page := range all {
		for _, match := range link.FindAllStringSubmatch(page, -1) {
			file, fragment, _ := strings.Cut(match[1], "#")
			target := filepath.Join(filepath.Dir(name), cmp.Or(file, filepath.Base(name)))
			_, err := os.Stat(target)
			assert.NoError(t, err, name)
			isFragment := func(title []string) bool {
				return strings.ReplaceAll(notInName.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-") == fragment
			}
			assert.True(t, fragment == "" || slices.ContainsFunc(heading.FindAllStringSubmatch(all[target]+all[filepath.Join(target, "README.md")], -1), isFragment), "%s: %s", name, match[1])
		}
	}
}
