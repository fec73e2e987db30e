package plan_test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

// A tree is the repository at one commit: its apps by name. It is only there to make
// commits from, and does not know what Lockstep should do with them.
type tree map[string]*app

type app struct {
	// parent is empty for the root.
	parent string
	prunes bool
	broken bool
	// objects are its ConfigMaps by name.
	objects map[string]object
}

type object struct {
	value int
	// spared is the mark "prune: disabled".
	spared bool
}

// apps is sorted, as is all that a seed chooses from.
func (t tree) apps(keep func(name string) bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t)), func(name string) bool { return !keep(name) })
}

func (t tree) children(parent string) []string {
	return t.apps(func(name string) bool { return t[name].parent == parent })
}

// subtree returns an app and all beneath it.
func (t tree) subtree(name string) []string {
	names := []string{name}
	for _, child := range t.children(name) {
		names = append(names, t.subtree(child)...)
	}
	return names
}

// renderers returns the apps that have an object: two if they clash.
func (t tree) renderers(object string) []string {
	return t.apps(func(name string) bool {
		_, has := t[name].objects[object]
		return has
	})
}

func (t tree) files(namespace string) rig.Files {
	files := rig.Files{}
	for name, a := range t {
		// Git has no empty folders.
		files[name+"/README.md"] = name
		for objectName, o := range a.objects {
			files[fileOf(name, objectName)] = o.manifest(objectName)
		}
		if a.parent != "" {
			files[a.parent+"/"+name+".yaml"] = a.manifest(namespace, name)
		}
		if a.broken {
			files[name+"/typo.yaml"] = "kind: [\n"
		}
	}
	return files
}

// generated matches the names of the objects that come from a generator, in Git and in the cluster.
var generated = regexp.MustCompile(`^(map-\d*[147])(-\w{10})?$`)

func fileOf(app, object string) string {
	if match := generated.FindStringSubmatch(object); match != nil {
		return app + "/" + match[1] + "/kustomization.yaml"
	}
	return app + "/" + object + ".yaml"
}

func (o object) manifest(name string) string {
	annotations := ""
	if o.spared {
		annotations = ", annotations: {kustomize.toolkit.fluxcd.io/prune: disabled}"
	}
	if generated.MatchString(name) {
		return fmt.Sprintf("configMapGenerator: [{name: %s, literals: [value=%d], options: {immutable: false%s}}]\n", name, o.value, annotations)
	}
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s%s}\ndata: {value: '%d'}\n", name, annotations, o.value)
}

func (a *app) manifest(namespace, name string) string {
	return fmt.Sprintf(`apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: %[1]s}
spec:
  sourceRef: {kind: GitRepository, name: %[2]s}
  interval: 10m
  path: ./%[1]s
  prune: %[3]t
  targetNamespace: %[4]s
`, name, source, a.prunes, namespace)
}
