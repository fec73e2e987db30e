package plan

import (
	"bufio"
	"cmp"
	"io/fs"
	"path"
	"strings"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/types"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// An instanceSync is a FluxInstance's spec.sync. From it the Flux Operator makes a cluster's first
// source and its first Kustomization, which are therefore in no manifest.
type instanceSync struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
	URL  string `json:"url"`
	Ref  string `json:"ref"`
	Path string `json:"path"`

	namespace string
	// file declares it.
	file string
}

// instanceValues are those of the chart flux-instance.
type instanceValues struct {
	Instance struct {
		Sync *instanceSync `json:"sync"`
	} `json:"instance"`
}

// instanceDocument is a FluxInstance, a HelmRelease of that chart, or a file of its values.
type instanceDocument struct {
	instanceValues

	Kind     string `json:"kind"`
	Metadata struct {
		Namespace string `json:"namespace"`
	} `json:"metadata"`
	Spec struct {
		Sync            *instanceSync  `json:"sync"`
		TargetNamespace string         `json:"targetNamespace"`
		Values          instanceValues `json:"values"`
	} `json:"spec"`
}

// syncsIn reads a file as it is written, and passes over a document of another form.
func syncsIn(name, text string) (syncs []instanceSync) {
	if !strings.Contains(text, "sync") || !strings.Contains(text, "nstance") {
		return nil
	}
	for documents := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(text))); ; {
		document, err := documents.Read()
		if err != nil {
			return syncs
		}
		var d instanceDocument
		if yaml.Unmarshal(document, &d) != nil {
			continue
		}
		s := map[string]*instanceSync{"FluxInstance": d.Spec.Sync, "HelmRelease": d.Spec.Values.Instance.Sync, "": d.Instance.Sync}[d.Kind]
		if s != nil && s.Path != "" {
			s.namespace, s.file = cmp.Or(d.Spec.TargetNamespace, d.Metadata.Namespace, usualSource.Namespace), name
			syncs = append(syncs, *s)
		}
	}
}

func (s instanceSync) source() snapshot.Source {
	return snapshot.Source{Kind: cmp.Or(s.Kind, sourcev1.GitRepositoryKind), NamespacedName: types.NamespacedName{Namespace: s.namespace, Name: cmp.Or(s.Name, s.namespace)}}
}

// locate returns the repository's folder that the sync applies, and the one that its source holds.
// A pipeline may have uploaded any folder; it is taken to be one above the FluxInstance.
func (s instanceSync) locate(files fs.FS) (dir, root string, ok bool) {
	folder, from := path.Join(".", path.Clean("/"+s.Path)), path.Dir(s.file)
	switch {
	case s.source().IsGit():
		from = "."
	case folder == ".":
		return "", "", false // Any folder would fit.
	}
	root, ok = rootAbove(files, from, folder)
	return path.Join(root, folder), root, ok
}

// rootAbove returns the nearest of a folder and its parents that has another folder in it.
func rootAbove(files fs.FS, dir, folder string) (string, bool) {
	for ; ; dir = path.Dir(dir) {
		if isFolder(files, path.Join(dir, folder)) {
			return dir, true
		} else if dir == "." {
			return "", false
		}
	}
}

func isFolder(files fs.FS, name string) bool {
	info, err := fs.Stat(files, name)
	return err == nil && info.IsDir()
}
