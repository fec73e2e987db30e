package render

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/kustomize/internal/inputs"
	"github.com/lockstep-gitops/lockstep/kustomize/internal/limit"
)

// A shuffler writes repositories that are plain, or nearly.
type shuffler struct {
	*rand.Rand

	// odd is how often, in a thousand objects, one has a quirk.
	odd int
}

func (s shuffler) one(choices ...string) string { return choices[s.IntN(len(choices))] }

// name is mostly new, and else one that references use.
func (s shuffler) name() string {
	if s.IntN(6) == 0 {
		return s.one("a", "b", "default", "a-b", "a.b", `"12"`)
	}
	return fmt.Sprint(s.one("n", "N", "n-", "~n"), s.IntN(100_000))
}

func (s shuffler) object() string {
	const pod = "{serviceAccountName: a, priorityClassName: b, volumes: [{configMap: {name: a}}, {secret: {secretName: b}}]}"
	kind := s.one(
		"v1 ConfigMap data: {a: 'yes', b: on, c: 2001-01-01, d: 0o17, e: 1e3}", "v1 ConfigMap data:\n  text: |+\n    kept\n\n",
		"v1 Secret stringData: &x {a: b}\nmore: {<<: *x}", "v1 Service spec:", "v1 ServiceAccount secrets: [{name: a}]",
		"apps/v1 Deployment spec: {template: {spec: "+pod+"}}", "apps/v1beta1 Deployment", "v1 Pod spec: "+pod,
		"apiregistration.k8s.io/v1 APIService spec: {service: {name: a, namespace: x}}",
		"apiextensions.k8s.io/v1 CustomResourceDefinition spec: {conversion: {webhook: {clientConfig: {service: {name: a, namespace: x}}}}}",
		"rbac.authorization.k8s.io/v1 ClusterRole rules: [{resourceNames: [a, b]}]", "scheduling.k8s.io/v1 PriorityClass",
		"a.example.com/v1 Widget", "a.example.com/v1alpha1 Widget", "a.example/v1 Service", "v1 Widget",
		"example.com/v1 "+s.one(slices.Concat(firstKinds[1:], lastKinds)...),
	)
	metadata := s.one("", "", ", namespace: x", ", namespace: x-y", ", namespace: default", ", annotations: {}", ", annotations: {a: 1, b: ~}", ", labels: {a: b}")
	if s.IntN(1000) < s.odd {
		kind = s.one("v1 Namespace", "v1 Namespace", "example.com/v1 Namespace", "v1 Pod spec: {volumes: text}", "v1 ConfigMap data: {1: a}",
			"v1 Pod spec: {serviceAccountName: {name: a}}", "v1 Node spec: {configSource: {configMap: {name: a}}}",
			"storage.k8s.io/v1 StorageClass parameters: {secretRef: {name: a}}",
			"rbac.authorization.k8s.io/v1 ClusterRoleBinding subjects: [{kind: ServiceAccount, name: a}, {kind: ServiceAccount, name: b}]",
			"admissionregistration.k8s.io/v1 MutatingWebhookConfiguration webhooks: [{clientConfig: {service: {name: a}}}]",
			"v1 List items: [{apiVersion: v1, kind: ConfigMap, metadata: {name: "+s.name()+"}, data: {a: 2001-01-01}}]")
		metadata = s.one("", "", "", `, annotations: {config.kubernetes.io/local-config: "true"}`, ", annotations: {internal.config.kubernetes.io/needsHashSuffix: enabled}")
	}
	fields := strings.SplitN(kind+" ", " ", 3)
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s%s}\n%s\n", fields[0], fields[1], s.name(), metadata, strings.TrimRight(fields[2], " "))
}

func (s shuffler) file() *fstest.MapFile {
	text := s.one("", "---\n", "# A comment\n---\n")
	for range []int{0, 1, 1, 1, 2, 3, 7, 20}[s.IntN(8)] {
		text += s.object() + s.one("---\n", "---\n", "--- # next\n", "---\n---\n", "...\n")
	}
	if s.IntN(5) == 0 {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return &fstest.MapFile{Data: []byte(strings.TrimSuffix(text, s.one("", "---\n", "\n---\n")))}
}

func (s shuffler) folder(files fstest.MapFS, dir string, depth int) {
	var entries []string
	for i := range 1 + s.IntN(3) {
		name := fmt.Sprint(i, ".yaml")
		if depth > 0 && s.IntN(3) == 0 {
			name = fmt.Sprint(s.one("in", "../"+path.Base(dir)), i)
			s.folder(files, path.Join(dir, name), depth-1)
		} else {
			files[path.Join(dir, name)] = s.file()
		}
		entries = append(entries, name)
	}
	text := fmt.Sprintf("resources: [%s]\n%s", strings.Join(entries, ", "), s.one("", "", "", "", "namespace: x", "namespace: z"))
	if s.IntN(1000) < s.odd {
		text += s.one("\nnamePrefix: p-", "\nsortOptions: {order: fifo}", "\nkind: Component", "\nbases: [..]", "\nbases: [missing]")
	}
	if dir != "app" || s.IntN(3) > 0 {
		files[path.Join(dir, "kustomization.yaml")] = &fstest.MapFile{Data: []byte(text)}
	}
}

type unencrypted struct{ *inputs.Recorder }

func (u unencrypted) Decrypt(name string) ([]byte, error) { return u.ReadFile(name) }

var roomy = limit.Set{FileSize: 32 << 20, Objects: 10_000, Bases: 100, YAMLDepth: 200, YAMLAliases: 250_000}

// comparePlain holds a plain build, if there is one, to one run of kustomize over all.
func comparePlain(t *testing.T, files fs.FS, dir, namespace string, last RenderedFiles, where string) (next RenderedFiles) {
	t.Helper()
	request := Request{Dir: dir, Overrides: Overrides{Namespace: namespace}, Limits: roomy}
	recorder := inputs.NewRecorder(t.Context(), files, roomy.FileSize)
	memory := &FileCache{Last: last, Sum: func(name string) ([sha256.Size]byte, error) { return recorder.Sum(name, nil) }}
	b := newBuild(unencrypted{recorder}, request, false)
	got, isPlain := fromRoot(b, func(root *kustomization) ([]Manifest, bool) { return b.plain(root, memory) })
	if !isPlain {
		return nil
	}
	want, err := newBuild(unencrypted{inputs.NewRecorder(t.Context(), files, roomy.FileSize)}, request, true).run()
	require.NoError(t, err, where)
	lines := func(manifests []Manifest) (text []string) {
		for _, m := range manifests {
			text = append(text, m.File+" "+string(m.JSON))
		}
		return text
	}
	require.Equal(t, lines(want), lines(got), where)
	return memory.Next
}

var seeds = flag.Uint64("seeds", 60, "how many repositories to compare")

func TestAPlainBuildEqualsKustomize(t *testing.T) {
	outcomes := map[string]int{}
	for seed := range *seeds {
		s, files := shuffler{rand.New(rand.NewPCG(seed, 0)), []int{0, 30, 200}[seed%3]}, fstest.MapFS{}
		s.folder(files, "app", 2)
		var rendered RenderedFiles
		for edit := range 2 {
			namespace := s.one("", "target")
			rendered = comparePlain(t, files, "app", namespace, rendered, fmt.Sprintf("seed %d, edit %d", seed, edit))
			outcomes[fmt.Sprintf("plain %t in %q", rendered != nil, namespace)]++
			files["app/0.yaml"] = s.file()
		}
	}
	t.Log(outcomes)
	require.Len(t, outcomes, 4)
	for outcome, count := range outcomes {
		assert.Greater(t, count, 10, "%s must be common, or the test shows little", outcome)
	}
}

// Each of these is in another file than what it names.
func TestReferencesFollowIntoANamespace(t *testing.T) {
	for _, referrer := range []string{
		"kind: ClusterRoleBinding\napiVersion: rbac.authorization.k8s.io/v1\nsubjects: [{kind: ServiceAccount, name: a}]",
		"kind: ValidatingWebhookConfiguration\napiVersion: admissionregistration.k8s.io/v1\nwebhooks: [{clientConfig: {service: {name: a}}}]",
		"kind: Node\napiVersion: v1\nspec: {configSource: {configMap: {name: a}}}",
		"kind: Pod\napiVersion: v1\nspec: {serviceAccountName: {name: a}}",
	} {
		text := []byte(referrer + "\nmetadata: {name: referrer}\n")
		var named []byte
		for _, kind := range []string{"ServiceAccount", "Service", "ConfigMap"} {
			named = fmt.Appendf(named, "---\n{apiVersion: v1, kind: %s, metadata: {name: a}}\n", kind)
		}
		files := fstest.MapFS{"app/a.yaml": {Data: text}, "app/b.yaml": {Data: named}}
		assert.NotNil(t, comparePlain(t, files, "app", "", nil, referrer))
		assert.Nil(t, comparePlain(t, files, "app", "target", nil, referrer))
	}
}

var repositories = flag.String("repositories", "../../../examples", "a folder whose every subfolder is compared")

func TestAPlainBuildEqualsKustomizeInEachFolder(t *testing.T) {
	files, folders, plain := os.DirFS(*repositories), 0, 0
	require.NoError(t, fs.WalkDir(files, ".", func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		folders++
		for _, namespace := range []string{"", "target"} {
			if len(comparePlain(t, files, dir, namespace, nil, dir)) > 0 {
				plain++
			}
		}
		return nil
	}))
	t.Logf("%d folders, with and without a namespace; %d of those builds are plain", folders, plain)
	assert.Positive(t, plain)
}

func TestCommentsCountTowardsWhatAPlainBuildHolds(t *testing.T) {
	files, comment := fstest.MapFS{}, &fstest.MapFile{Data: []byte("#" + strings.Repeat("x", sharedBytes-1))}
	for i := range 40 {
		files[fmt.Sprint("app/", i, ".yaml")] = comment
	}
	assert.Nil(t, comparePlain(t, files, "app", "", nil, "comments"))
}
