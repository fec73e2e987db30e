package render

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing/fstest"
)

// An author writes repositories with every edit that a direct build knows. It has few names,
// so that references, patches and generators often find an object, and at times several.
type author struct {
	shuffler

	files fstest.MapFS
}

// known is an object that a patch can name.
type known struct{ apiVersion, kind, name, namespace string }

// listed is an entry of resources, with what it declares.
type listed struct {
	entry   string
	objects []known
}

func (a *author) chance(percent int) bool { return a.IntN(100) < percent }

func (a *author) isOdd() bool { return a.IntN(1000) < a.odd }

// fill replaces each placeholder by a choice of its own.
func (a *author) fill(text string) string {
	for _, choices := range [][]string{
		{"POD", `{serviceAccountName: NAME, priorityClassName: NAME, imagePullSecrets: [{name: NAME}], initContainers: OPTIONAL,
    volumes: [{name: v, configMap: {name: NAME}}, {name: w, secret: {secretName: NAME}}, {name: i, image: {reference: "IMAGE"}}],
    containers: [{name: main, image: "IMAGE", envFrom: [{configMapRef: {name: NAME}}], env: [{name: A, value: a}]}, {name: side, image: "IMAGE"}]}`},
		{"SUBJECT", "{kind: ServiceAccount, name: NAME}", "{kind: ServiceAccount, name: NAME, namespace: SPACE}", "{kind: User, name: NAME, namespace: SPACE}"},
		{"NAME", "a", "a", "b", "b", "c", "p-a", "default"},
		{"SPACE", "x", "z", "default"},
		{"IMAGE", "nginx", "nginx:1", "redis:2", "example.com/app@sha256:abc"},
		{"OPTIONAL", "[]", "null", "[{name: init, image: nginx}]"},
		{"VALUE", "a", "b", `"12"`, `"true"`, `"on"`, `""`, `"two\nlines\n"`, `"1e3"`, `"é: #"`},
		{"SCALAR", "text", "12", "0x1F", "1.50", "true", "True", "yes", "~", "", "2001-01-01", "'12'", "text # A comment", "[a, {b: }]",
			"|\n    two\n    lines", "|+\n    kept\n", ">\n    folded\n      more\n    text", "|2\n     indented", `"\ttab\n"`, "!!str 12", "# A comment\n    - a"},
	} {
		for strings.Contains(text, choices[0]) {
			text = strings.Replace(text, choices[0], a.one(choices[1:]...), 1)
		}
	}
	return text
}

func (a *author) object() (known, string) {
	const rbac, workload = "rbac.authorization.k8s.io/v1", "spec:\n  selector: {matchLabels: {app: a}}\n  template:\n   spec: POD"
	kind := a.one(
		"v1 ConfigMap data:\n  key: value\nmore:\n  key: SCALAR\n  # A comment\n  other: SCALAR", "v1 ConfigMap data: &x {a: b}\nmore: {<<: *x}",
		"v1 Secret stringData: {a: b}", "v1 ServiceAccount imagePullSecrets: [{name: NAME}]", "v1 ServiceAccount", "v1 Service spec: {ports: [{port: 80}]}",
		"apps/v1 Deployment "+workload, "apps/v1 Deployment "+workload, "v1 Pod spec: POD",
		"apps/v1 StatefulSet "+workload+"\n  serviceName: NAME\n  volumeClaimTemplates: [{metadata: {name: a}}]",
		"batch/v1 CronJob spec: {jobTemplate: {spec: {template: {spec: POD}}}}", "autoscaling/v2 HorizontalPodAutoscaler spec: {scaleTargetRef: {name: NAME}}",
		"networking.k8s.io/v1 Ingress spec: {tls: [{secretName: NAME}], defaultBackend: {service: {name: NAME}}}",
		rbac+" Role rules: [{resourceNames: [NAME, NAME]}]", rbac+" ClusterRole rules: [{resourceNames: [NAME]}]",
		rbac+" RoleBinding subjects: [SUBJECT, SUBJECT]\nroleRef: {apiGroup: rbac.authorization.k8s.io, kind: "+a.one("Role", "ClusterRole")+", name: NAME}",
		rbac+" ClusterRoleBinding subjects: [SUBJECT]\nroleRef: {name: NAME}", "scheduling.k8s.io/v1 PriorityClass",
		"admissionregistration.k8s.io/v1 ValidatingWebhookConfiguration webhooks: [{clientConfig: {service: {name: NAME, namespace: SPACE}}}]",
		"apiregistration.k8s.io/v1 APIService spec: {service: {name: NAME}}", "example.com/v1 Widget spec: {deep: {containers: [{image: IMAGE}]}}",
	)
	metadata := a.one("", "", "", ", labels: {app: a}", ", annotations: {}", ", annotations: {a: 1, b: ~}", `, annotations: {config.kubernetes.io/local-config: "true"}`)
	if a.isOdd() {
		kind = a.one("v1 Namespace", "example.com/v1 Namespace", "v1 Pod spec: {volumes: text}", "v1 Pod spec: {serviceAccountName: {name: NAME}}",
			"v1 Pod spec: {serviceAccountName: {}}", "v1 Pod spec: {containers: [{image: [a]}]}", "v1 ConfigMap data: {1: a}", "v1 Node spec: {configSource: {configMap: {name: NAME}}}",
			rbac+" RoleBinding subjects: [text]", rbac+" RoleBinding subjects: [{kind: ServiceAccount, name: a, namespace: 1}]",
			"v1 List items: [{apiVersion: v1, kind: ConfigMap, metadata: {name: listed}, data: {a: 2001-01-01}}]")
	}
	fields := strings.SplitN(kind+" ", " ", 3)
	o := known{fields[0], fields[1], a.fill("NAME"), a.one("", "", "", "x", "z", "default")}
	return o, a.fill(o.header(metadata) + strings.TrimRight(fields[2], " ") + "\n")
}

func (o known) header(metadata string) string {
	if o.namespace != "" {
		metadata += ", namespace: " + o.namespace
	}
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s%s}\n", o.apiVersion, o.kind, o.name, metadata)
}

func (a *author) write(dir, name, content string) string {
	a.files[path.Join(dir, name)] = &fstest.MapFile{Data: []byte(content)}
	return name
}

// folder writes a kustomization of a kind, which lists some entries or, as a component,
// only acts on them. It returns the objects that it has.
func (a *author) folder(dir string, given []listed, depth int, kind string) (objects []known) {
	var entries []string
	for _, l := range given {
		if objects = append(objects, l.objects...); l.entry != "" {
			entries = append(entries, l.entry)
		}
	}
	text := ""
	for range a.IntN(9) {
		o, document := a.object()
		// Twins in two namespaces test the references, though they fail if both are moved.
		isTwin := func(other known) bool { return other.kind == o.kind && other.name == o.name }
		if i := slices.IndexFunc(objects, isTwin); i < 0 || objects[i].namespace != o.namespace && a.chance(50) {
			objects, text = append(objects, o), text+"---\n"+document
		}
	}
	entries = append(entries, a.write(dir, "objects.yaml", text))
	own := slices.Clone(objects)
	for i := range a.IntN(depth*2 + 1) {
		name := fmt.Sprint("in", i)
		a.folder(path.Join(dir, name), nil, depth-1, "Kustomization")
		// Names of their own keep the objects of two bases apart.
		a.write(dir, name+"-around/kustomization.yaml", fmt.Sprintf("resources: [../%s]\n%s: %s%s", name, a.one("namePrefix", "nameSuffix", "namespace"), path.Base(dir), name))
		entries = append(entries, name+"-around")
	}
	text = fmt.Sprintf("kind: %s\nresources: [%s]\n", kind, strings.Join(entries, ", ")) + a.edits(dir, own)
	if depth > 0 && a.chance(25) {
		a.folder(path.Join(dir, "part"), []listed{{objects: own}}, 0, "Component")
		text += "components: [part]\n"
	}
	generators, generated := a.generators(dir, own)
	a.write(dir, "kustomization.yaml", a.fill(text+generators))
	return append(objects, generated...)
}

func (a *author) generators(dir string, objects []known) (text string, generated []known) {
	for _, kind := range []string{"ConfigMap", "Secret"} {
		if a.chance(50) {
			continue
		}
		o, behavior := known{"v1", kind, a.fill("NAME"), ""}, "create"
		if i := slices.IndexFunc(objects, func(other known) bool { return other.kind == kind && other.name == o.name }); i >= 0 {
			o, behavior = objects[i], a.one("merge", "replace")
		} else {
			generated = append(generated, o)
		}
		text += fmt.Sprintf("%sGenerator: [{name: %s, namespace: %q, behavior: %s, %s%s}]\n", strings.ToLower(kind[:1])+kind[1:], o.name, o.namespace, behavior,
			a.one("literals: [a=nginx, 'b=\"12\"']", "envs: [values.env]", "files: [values.env, again=objects.yaml]"),
			a.one("", "", ", options: {disableNameSuffixHash: true}", ", options: {immutable: true, labels: {app: VALUE}}"))
		a.write(dir, "values.env", a.fill("# A comment\nKEY=IMAGE\n"))
	}
	return text, generated
}

func (a *author) edits(dir string, objects []known) (text string) {
	for _, edit := range []string{
		"namespace: SPACE", "namePrefix: " + a.one("p-", "q-"), "nameSuffix: -s", "commonLabels: {app: VALUE}", "commonAnnotations: {a: VALUE, c: VALUE}",
		"labels: [{pairs: {app: VALUE, team: VALUE}, " + a.one("", "includeSelectors: true", "includeTemplates: true", "includeVolumeClaimTemplates: true") + "}]",
		"images: [{name: nginx, " + a.one("newTag: '2'", "newName: redis", "digest: 'sha256:def'", "tagSuffix: -s") + "}, {name: " + a.one("redis", "ex.*app", "a|redis") + ", newTag: new}]",
		"generatorOptions: {annotations: {made: VALUE}}",
	} {
		if a.chance(35) {
			text += edit + "\n"
		}
	}
	if i := slices.IndexFunc(objects, func(o known) bool { return o.kind == "Deployment" }); i >= 0 && a.chance(30) {
		text += fmt.Sprintf("replicas: [{name: %s, count: 3}]\n", objects[i].name)
	}
	if len(objects) == 0 {
		return text
	}
	var patches []string
	for i := range a.IntN(4) {
		patches = append(patches, a.patch(dir, fmt.Sprint("patch", i, ".yaml"), objects[a.IntN(len(objects))]))
	}
	o := objects[a.IntN(len(objects))]
	if a.chance(10) {
		text += fmt.Sprintf("patchesStrategicMerge: [%s]\n", a.write(dir, "merge.yaml", a.mergePatch(o)))
	}
	if a.chance(10) {
		text += fmt.Sprintf("patchesJson6902: [{target: {name: %s}, path: %s}]\n", o.name, a.write(dir, "operations.yaml", a.operations()))
	}
	return text + "patches: [" + strings.Join(patches, ", ") + "]\n"
}

func (a *author) mergePatch(o known) string {
	return a.fill(o.header(a.one("", ", labels: {app: VALUE}", ", annotations: {a: null, d: VALUE}")) + a.one(
		"more:\n  key: SCALAR", "more: {key: null}", "more: {$patch: replace, a: b}", a.one("", "", "$patch: delete"),
		"spec: {template: {spec: {containers: [{name: main, image: \"IMAGE\", env: [{name: B, valueFrom: {secretKeyRef: {name: NAME}}}]}, {name: side, $patch: delete}]}}}",
	) + "\n")
}

func (a *author) operations() string {
	return a.fill(a.one("- {op: add, path: /added, value: VALUE}\n", `[{"op": "add", "path": "/metadata/labels", "value": {"app": "c"}}]`,
		"- op: add\n  path: /text\n  value: |\n    last\n", a.one("[]", "- {op: replace, path: /metadata/name, value: NAME}")))
}

// patch returns an entry of patches.
func (a *author) patch(dir, file string, o known) string {
	text, rest := a.mergePatch(o), ""
	target := ", target: {" + a.one("kind: "+o.kind, "name: "+o.name, "name: '[ab]', kind: Dep.*", "labelSelector: app=a", "kind: "+o.kind+", namespace: SPACE") + "}"
	switch a.IntN(10) {
	case 0, 1, 2:
		text, rest = a.operations(), target
	case 3, 4:
		rest = target
	case 5:
		text = known{o.apiVersion, a.one(o.kind, o.kind, "Secret"), a.fill("NAME"), ""}.header("")
		rest = fmt.Sprintf(", target: {kind: %s, name: %s}, options: {allowNameChange: true, allowKindChange: %t}", o.kind, o.name, a.chance(50))
	case 6:
		text += "---\n" + a.mergePatch(o)
	}
	if a.chance(50) {
		return "{path: " + a.write(dir, file, text) + rest + "}"
	}
	inline, _ := json.Marshal(text)
	return "{patch: " + string(inline) + rest + "}"
}
