package manifests

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
)

// maxFileSize is the largest manifest that a build reads by default.
const maxFileSize = 32 << 20

// A declaration is an object as a file names it, before kustomize adds a prefix or a namespace.
type declaration struct{ kind, namespace, name string }

type declarations []declaration

// of returns the ways in which an object that was rendered from these declarations may be written.
func (ds declarations) of(ref cluster.Ref) declarations {
	rendered := declaration{ref.GVK.Kind, ref.Namespace, ref.Name}
	for _, fits := range []func(name string) bool{
		func(name string) bool { return name == ref.Name },
		func(name string) bool { return strings.Contains(ref.Name, name) }, // It got a prefix, a suffix or a hash.
		func(name string) bool { return strings.Contains(name, "$") },      // It has a variable.
	} {
		if fitting := slices.DeleteFunc(slices.Clone(ds), func(d declaration) bool { return d.kind != rendered.kind || !fits(d.name) }); len(fitting) > 0 {
			for i := range fitting {
				if fitting[i].namespace == "" {
					fitting[i].namespace = ref.Namespace
				}
			}
			return append(fitting, rendered)
		}
	}
	return declarations{rendered}
}

// haveAny takes a declaration without a namespace to be of any.
func (ds declarations) haveAny(wanted declarations) bool {
	return slices.ContainsFunc(ds, func(d declaration) bool {
		return slices.ContainsFunc(wanted, func(w declaration) bool {
			return d.kind == w.kind && d.name == w.name && (d.namespace == "" || w.namespace == "" || d.namespace == w.namespace)
		})
	})
}

type objectName struct {
	Name      string `yaml:"name"`
	Namespace string `yaml:"namespace"`
}

// document has the fields by which a manifest, a List or a kustomization declares objects.
type document struct {
	Kind       string       `yaml:"kind"`
	Metadata   objectName   `yaml:"metadata"`
	Items      []document   `yaml:"items"`
	ConfigMaps []objectName `yaml:"configMapGenerator"`
	Secrets    []objectName `yaml:"secretGenerator"`
}

func (d document) declarations() (ds declarations) {
	for kind, names := range map[string][]objectName{"ConfigMap": d.ConfigMaps, "Secret": d.Secrets} {
		for _, n := range names {
			ds = append(ds, declaration{kind, n.Namespace, n.Name})
		}
	}
	for _, item := range d.Items {
		ds = append(ds, item.declarations()...)
	}
	if d.Kind != "" && d.Metadata.Name != "" {
		ds = append(ds, declaration{d.Kind, d.Metadata.Namespace, d.Metadata.Name})
	}
	return ds
}

func parse(content []byte) (ds declarations) {
	text, err := files.Text(content)
	if err != nil || !strings.Contains(text, "name") {
		return nil
	}
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var d document
		if err := decoder.Decode(&d); errors.Is(err, io.EOF) {
			return ds
		} else if err != nil {
			return append(ds, salvage(text)...)
		}
		ds = append(ds, d.declarations()...)
	}
}

var kindThenName = regexp.MustCompile(`(?s)\bkind"?:\s*["']?(\w+).*?\bname"?:\s*["']?([^\s"',}]+)`)

// salvage reads what it can of a file with a syntax error. That is just the kind of file into
// which an object moves when its new app cannot be rendered.
func salvage(text string) (ds declarations) {
	for part := range strings.SplitSeq(text, "\n---") {
		if match := kindThenName.FindStringSubmatch(part); match != nil {
			ds = append(ds, declaration{kind: match[1], name: match[2]})
		}
	}
	return ds
}
