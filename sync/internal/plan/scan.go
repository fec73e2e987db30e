package plan

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	ssautils "github.com/fluxcd/pkg/ssa/utils"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
)

// bootstrapFile is where `flux bootstrap` puts the first app, in a cluster's folder. A repository
// that is a template has it empty.
const bootstrapFile = "flux-system/gotk-sync.yaml"

// A candidate is a folder that a cluster may start from, and the file that suggests it.
type candidate struct {
	dir, file string
	// isCertain is set if that file says so.
	isCertain bool
}

// A scan is what one state of the files says about its clusters, before anything is rendered.
type scan struct {
	files fs.FS
	names []string
	// candidates begin with those that are likeliest to reach the others.
	candidates []candidate
	syncs      []instanceSync
}

// Scan reads whole states of the repository for where its clusters start, the newest first.
// Without it, [Offline.Clusters] finds none, and no FluxInstance is known.
func (o *Offline) Scan(states ...fs.FS) {
	o.scans = nil
	for _, state := range states {
		s, users := &scan{files: state}, overlays{}
		// What cannot be read is left to the app that needs it.
		_ = fs.WalkDir(state, ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				s.names = append(s.names, name)
			}
			return nil
		})
		for _, name := range s.names {
			if isYAML(name) {
				raw, _ := fs.ReadFile(state, name)
				users.note(name, raw)
				s.note(o.Kinds, name, raw)
			}
		}
		s.candidates = users.climb(s.candidates)
		slices.SortStableFunc(s.candidates, func(a, b candidate) int { return cmp.Compare(a.rank(), b.rank()) })
		o.scans = append(o.scans, s)
	}
}

func (s *scan) note(kinds app.Kinds, name string, raw []byte) {
	apps := appsIn(kinds, raw)
	for _, a := range apps {
		c := candidate{dir: path.Dir(name), file: name}
		if own, appliesItself := folderAround(a, name); appliesItself {
			c.dir, c.isCertain = own, true
		}
		s.candidates = append(s.candidates, c)
	}
	if strings.HasSuffix("/"+name, "/"+bootstrapFile) && len(apps) == 0 {
		s.candidates = append(s.candidates, candidate{dir: path.Dir(path.Dir(name)), file: name, isCertain: true})
	}
	text, _ := files.Text(raw) // What is no text declares nothing.
	for _, sync := range syncsIn(name, text) {
		if dir, _, isHere := sync.locate(s.files); isHere {
			s.syncs, s.candidates = append(s.syncs, sync), append(s.candidates, candidate{dir: dir, file: name, isCertain: true})
		}
	}
}

// folderAround returns an app's folder in the repository, if a file or folder is in there. An
// artifact's folders could be anywhere, so of its apps only one with a first app's name counts.
func folderAround(a *app.App, name string) (string, bool) {
	own := a.Folder()
	root, _, isInside := strings.Cut("/"+name+"/", "/"+own+"/")
	return path.Join(".", root, own), isInside && (a.Source.IsGit() && root == "" || isUploaded(a.Source) && a.Name == a.Namespace)
}

func (c candidate) isHidden() bool { return strings.Contains("/"+c.file, "/.") }

func (c candidate) rank() int {
	const last = 1 << 16
	switch {
	case c.isCertain:
		return 0
	case c.isHidden():
		return last + strings.Count(c.file, "/")
	default:
		return 1 + strings.Count(c.file, "/")
	}
}

// overlays has, for a file or a folder, the kustomization files that list it.
type overlays map[string][]string

func (o overlays) note(name string, raw []byte) {
	var listed struct{ Resources, Bases, Components []string }
	text, err := files.Text(raw)
	if !strings.HasPrefix(path.Base(name), "kustomization.") || err != nil || yaml.Unmarshal([]byte(text), &listed) != nil {
		return
	}
	for _, entry := range slices.Concat(listed.Resources, listed.Bases, listed.Components) {
		used := path.Join(path.Dir(name), entry)
		o[used] = append(o[used], name)
	}
}

// climb puts the outermost overlays in the place of what they are built on.
func (o overlays) climb(pending []candidate) (outermost []candidate) {
	for visited := sets.New[candidate](); len(pending) > 0; pending = pending[1:] {
		c := pending[0]
		if visited.Has(c) {
			continue
		}
		visited.Insert(c)
		above := slices.Concat(o[c.file], o[c.dir])
		if c.isCertain || len(above) == 0 {
			outermost = append(outermost, c)
			continue
		}
		for _, name := range above {
			pending = append(pending, candidate{dir: path.Dir(name), file: name})
		}
	}
	return outermost
}

func isYAML(name string) bool { return path.Ext(name) == ".yaml" || path.Ext(name) == ".yml" }

// appsIn reads a file as it is written. One that is no YAML, as a chart's template is, has none.
func appsIn(kinds app.Kinds, raw []byte) (apps []*app.App) {
	text, err := files.Text(raw)
	isNamed := func(kind app.Kind) bool {
		return strings.Contains(text, kind.GroupVersionKind().GroupVersion().String())
	}
	if err != nil || !slices.ContainsFunc(kinds, isNamed) {
		return nil
	}
	objects, _ := ssautils.ReadObjects(strings.NewReader(text))
	for _, obj := range objects {
		// A patch has no source.
		if a := kinds.Parse(obj); a != nil && a.Source.Kind != "" {
			apps = append(apps, a)
		}
	}
	return apps
}
