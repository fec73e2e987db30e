package plan

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/generator"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/gitrepo"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// Unfollowed is something that the change may affect in a way that the plan does not show. All of
// its text may come from the change.
type Unfollowed struct {
	// Name is that of an app, a HelmRelease or a submodule.
	Name, Why string
}

// A survey finds what a comparison has not followed. Its one rule: whatever may read the
// repository, and was not rendered to the end, is named if the change touches what it might read.
type survey struct {
	*comparison
	changed func() []string
	// layouts has the cluster's GitRepositories.
	layouts func() map[snapshot.Source]layout
	// hasEffects is set if the change does something to what was followed.
	hasEffects bool
	found      map[string]string
}

// A layout says how the files of another source relate to the repository's.
type layout int

const (
	unrelated layout = iota
	// sameLayout has, or may have, the same files at the same paths.
	sameLayout
	// rearranged may have any of the files, at any path.
	rearranged
	// uploaded gets its files from a pipeline, which may take them from the repository.
	uploaded
)

// unfollowed leaves out the apps that have an effect of their own, which says as much.
func (c *comparison) unfollowed(effects []Effect) (all []Unfollowed) {
	s := &survey{comparison: c, found: map[string]string{}, hasEffects: len(effects) > 0}
	s.changed = sync.OnceValue(func() []string { return changedFiles(c.base.repository, c.merged.repository) })
	s.layouts = sync.OnceValue(s.relatedRepositories)
	for _, n := range c.merged.sorted() {
		s.surveyNode(n)
		s.surveyCharts(n)
		s.surveyResourceSets(n)
	}
	for key := range s.resumed {
		if before := s.base.nodes[key]; before != nil && s.merged.nodes[key] == nil && before.DeletesObjects() {
			s.note(s.name(key), removedNote)
		}
	}
	s.surveyOtherSources()
	s.surveyOtherReleases()
	for _, effect := range effects {
		if effect.Object == "" {
			delete(s.found, effect.App)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.found)) {
		all = append(all, Unfollowed{name, s.found[name]})
	}
	return all
}

func (s *survey) note(name, why string) { s.found[name] = cmp.Or(s.found[name], why) }

// surveyNode is for an app of the plan's own files.
func (s *survey) surveyNode(n *node) {
	switch name := s.name(n.Key); {
	case n.release != nil:
		s.surveyRelease(n)
	case n.Suspended && s.mayAffect(n):
		s.note(name, suspendedNote)
	case errors.Is(n.err, kustomize.ErrRemote) && s.mayAffect(n):
		s.note(name, "it needs a remote base, which is not fetched")
	case n.problem() != nil && s.mayAffect(n):
		s.note(name, "it cannot be built, with or without the change")
	case n.result == nil:
	case s.resumed.Has(n.Key):
		s.note(name, resumedNote)
	case s.merged.locations[n.Source].layout == uploaded && s.touches(uploaded, nil):
		s.note(name, "it has the files of the last upload to "+n.Source.String()+", and the next may be made from this change")
	case n.isUnsettled && len(s.changed()) > 0:
		s.note(name, "its variables come through too long a chain of apps")
	case s.readsChangedHolder(n.App, isWithheld):
		s.note(name, "it takes variables from something that changes, and whose values are withheld")
	case n.Remote && !n.sealed:
		for _, child := range s.children(n) {
			if s.mayRead(child.App, layoutByKind(child.Source)) {
				s.note(s.name(child.Key)+" of "+name, "it belongs to another cluster")
			}
		}
	}
}

// mayAffect reports whether the change touches the spec, the variables or the files of an app.
func (s *survey) mayAffect(n *node) bool {
	before := s.base.nodes[n.Key]
	switch {
	case before == nil, !reflect.DeepEqual(manifestOf(before), manifestOf(n)), s.readsChangedHolder(n.App, func(kustomize.Object) bool { return true }):
		return true
	case n.Source == s.source && s.layoutOf(n.Source) == sameLayout:
		return s.mayRead(n.App, sameLayout)
	case before.files == nil || n.files == nil:
		return s.mayRead(n.App, rearranged)
	default:
		return s.reaches([]fs.FS{before.files, n.files}, changedFiles(before.files, n.files), func(r *reach) { r.addApp(n.App) })
	}
}

func manifestOf(n *node) map[string]any {
	if n.manifest == nil {
		return nil
	}
	return n.manifest.Object
}

func isWithheld(holder kustomize.Object) bool {
	return holder.GetKind() == secretKind || holder.Incomplete
}

// readsChangedHolder looks at the ConfigMaps and Secrets in Git that an app takes variables from.
func (s *survey) readsChangedHolder(a *app.App, counts func(kustomize.Object) bool) bool {
	return slices.ContainsFunc(a.ReferencesFor(app.Variables), func(reference app.Reference) bool {
		was, is := s.base.holders[holderOf(a, reference)], s.merged.holders[holderOf(a, reference)]
		return was.Unstructured != nil && is.Unstructured != nil && counts(is) && !reflect.DeepEqual(was.Object, is.Object)
	})
}

// surveyOtherSources covers the apps of other sources that the files declare, and the live ones
// of sources that get the same commits.
func (s *survey) surveyOtherSources() {
	others := maps.Clone(s.merged.foreign)
	for _, live := range s.apps {
		if !live.IsRelease() && live.Source != s.source && others[live.Key] == nil && s.base.nodes[live.Key] == nil && s.isRelated(live.Source) {
			others[live.Key] = live
		}
	}
	for key, a := range others {
		was := s.base.foreign[key]
		isDeclaredAnew := s.merged.foreign[key] != nil && (was == nil || !reflect.DeepEqual(was.Object, a.Object))
		if isDeclaredAnew || s.readsChangedHolder(a, func(kustomize.Object) bool { return true }) || s.touchesSource(a.Source, func(r *reach) { r.addApp(a) }) {
			s.note(s.name(key), s.merged.describeUnread(a.Source))
		}
	}
	for key, a := range s.base.foreign {
		if s.merged.foreign[key] == nil && s.merged.nodes[key] == nil && s.isDropped(a) {
			s.note(s.name(key), "it is removed, and its objects, which come from "+a.Source.String()+", are not listed")
		}
	}
}

// isDropped tells an app that its parent no longer renders from one whose parent has broken.
func (s *survey) isDropped(a *app.App) bool {
	parent := s.merged.nodes[a.Parent]
	return asResumed(a).DeletesObjects() && (parent == nil || parent.result != nil)
}

// isRelated is true of another source that gets its files from the repository. A generator
// that is not in Git is unknown, so the artifacts beside the source count too.
func (s *survey) isRelated(other snapshot.Source) bool {
	isOwn := func(of snapshot.Source) bool { return of == s.source || s.layouts()[of] != unrelated }
	if other.Kind != sourcev1.ExternalArtifactKind {
		return isOwn(other)
	}
	return other.Namespace == s.source.Namespace || slices.ContainsFunc(s.catalogOf(s.merged).LineageOf(other).Sources, isOwn)
}

// touchesSource is touches for a source. Of an artifact whose generator is known, it looks at
// what is copied.
func (s *survey) touchesSource(of snapshot.Source, start func(*reach)) bool {
	artifact, isKnown := s.catalogOf(s.merged).Declaration(of)
	if !isKnown {
		return s.base.locations[of].content != s.merged.locations[of].content || s.touches(s.layoutOf(of), start)
	}
	before, _ := s.catalogOf(s.base).Declaration(of)
	return !reflect.DeepEqual(artifact, before) || slices.ContainsFunc(artifact.Copies, func(step generator.Copy) bool {
		return s.touches(s.layoutOf(step.Source), func(r *reach) { r.add(step.Root()) })
	})
}

// layoutByKind is all that can be said of a source without a look at it.
func layoutByKind(of snapshot.Source) layout {
	switch of.Kind {
	case sourcev1.GitRepositoryKind:
		return sameLayout
	case sourcev1.ExternalArtifactKind:
		return rearranged
	case sourcev1.OCIRepositoryKind, sourcev1.BucketKind:
		return uploaded
	default:
		return unrelated
	}
}

func (s *survey) layoutOf(of snapshot.Source) layout {
	if p, isLocated := s.merged.locations[of]; isLocated {
		return p.layout
	}
	if known, isKnown := s.layouts()[of]; isKnown && of != s.source {
		return known
	}
	return layoutByKind(of)
}

func (s *survey) relatedRepositories() map[snapshot.Source]layout {
	layouts, follows := map[snapshot.Source]layout{}, map[snapshot.Source]string{}
	for i := range s.repositories {
		follows[snapshot.Git(client.ObjectKeyFromObject(&s.repositories[i]))] = gitrepo.Follows(&s.repositories[i])
	}
	isTwin := func(key client.ObjectKey) bool {
		return follows[s.source] != "" && follows[snapshot.Git(key)] == follows[s.source]
	}
	for i := range s.repositories {
		key := client.ObjectKeyFromObject(&s.repositories[i])
		if layouts[snapshot.Git(key)] = unrelated; isTwin(key) {
			layouts[snapshot.Git(key)] = sameLayout
		}
		for _, included := range s.repositories[i].Spec.Include {
			if isTwin(client.ObjectKey{Namespace: key.Namespace, Name: included.GitRepositoryRef.Name}) {
				layouts[snapshot.Git(key)] = rearranged
			}
		}
	}
	return layouts
}

func (s *survey) mayRead(a *app.App, l layout) bool {
	return s.touches(l, func(r *reach) { r.addApp(a) })
}

// touches reports whether the change touches what a reader of a source might read. start gives
// the paths that the reader names.
func (s *survey) touches(l layout, start func(*reach)) bool {
	switch l {
	case sameLayout:
		return s.reaches([]fs.FS{s.base.repository, s.merged.repository}, s.changed(), start)
	case rearranged:
		return slices.ContainsFunc(s.changed(), func(name string) bool { return !isAboutTheRepository(name) })
	case uploaded:
		// A change that has shown its effect elsewhere is taken to be meant for there.
		return slices.ContainsFunc(s.changed(), func(name string) bool {
			return !isAboutTheRepository(name) && (!s.hasEffects || !s.base.hasRead(name) && !s.merged.hasRead(name))
		})
	default:
		return false
	}
}

func (s *survey) reaches(states []fs.FS, changed []string, start func(*reach)) bool {
	return len(changed) > 0 && slices.ContainsFunc(states, func(files fs.FS) bool {
		r := &reach{files: files, kinds: s.Kinds, isUnaffected: s.isUnaffectedInArtifact, paths: sets.New[string]()}
		start(r)
		return slices.ContainsFunc(changed, r.has)
	})
}

// UnfollowedNames lists, in one line, what the plan has not followed.
func (p *Plan) UnfollowedNames() string {
	names := make([]string, len(p.Unfollowed))
	for i, u := range p.Unfollowed {
		names[i] = u.Name
	}
	return strings.Join(names, ", ")
}
