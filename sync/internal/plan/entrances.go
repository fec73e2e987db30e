package plan

import (
	"context"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
)

// A role is what a folder with Kustomizations is to the repository. Where two states of the files
// differ about a folder, the later role in this list holds.
type role int

const (
	// likelyCluster is reached from no other folder, so somebody applies it by hand.
	likelyCluster role = iota + 1
	// unapplied looks like a part of a cluster, which leaves it out.
	unapplied
	// reached is a part of a cluster.
	reached
	certainCluster
	// newEntrance is added by the change, and reaches what was a cluster, or mostly the objects of one whose
	// folder the change removes. It may be that same cluster.
	newEntrance
)

// Clusters returns the folders from which the scanned states' Kustomizations are reached: as a
// rule, one for each cluster.
func (o *Offline) Clusters(ctx context.Context) ([]string, error) {
	o.roles = map[string]role{}
	roles, trees := make([]map[string]role, len(o.scans)), make([]clusterTrees, len(o.scans))
	for i, s := range o.scans {
		roles[i], trees[i] = o.rolesIn(ctx, s)
		for dir, r := range roles[i] {
			o.roles[dir] = max(o.roles[dir], r)
		}
	}
	if len(o.scans) == 2 {
		o.keepClusters(o.scans[1], roles[1], trees[0], newEntrance)
		o.keepClusters(o.scans[0], roles[0], trees[1], likelyCluster)
		o.noteMoves(trees[1], trees[0])
	}
	return o.folders(likelyCluster, certainCluster, newEntrance), context.Cause(ctx)
}

// keepClusters lets a likely cluster of one state remain one, if in the other state it is reached
// from a folder that this one lacks. That folder gets at least some role.
func (o *Offline) keepClusters(s *scan, roles map[string]role, others clusterTrees, atLeast role) {
	for _, c := range s.candidates {
		for dir, t := range others {
			if roles[c.dir] == likelyCluster && o.roles[c.dir] == reached && !isFolder(s.files, dir) && t.reaches(o, c.file) {
				o.roles[c.dir], o.roles[dir] = likelyCluster, max(o.roles[dir], atLeast)
			}
		}
	}
}

// noteMoves finds the new folders that may be a removed one under another name. Shown as clusters
// of their own, they would seem to create all that is live already.
func (o *Offline) noteMoves(before, after clusterTrees) {
	left := sets.New[string]()
	o.oldProblems = sets.New[string]()
	for dir, t := range before {
		if !isFolder(o.scans[0].files, dir) {
			left = left.Union(t.objectIDs())
		}
		for _, n := range t.nodes {
			if problem := n.problem(); problem != nil {
				o.oldProblems.Insert(problem.Error())
			}
		}
	}
	for dir, t := range after {
		if left.Len() > 0 && !isFolder(o.scans[1].files, dir) {
			if ids := t.objectIDs(); 2*ids.Intersection(left).Len() >= ids.Len() {
				o.roles[dir] = newEntrance
			}
		}
	}
}

// objectIDs leaves out the Kustomizations, which have the same names in most clusters, and new ones after a move.
func (t *tree) objectIDs() sets.Set[string] {
	ids := sets.New[string]()
	for _, n := range t.nodes {
		for _, ref := range n.objects.Refs() {
			if ref.GVK.Kind != app.DefaultKind {
				ids.Insert(ref.ID())
			}
		}
	}
	return ids
}

func (o *Offline) folders(roles ...role) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(o.roles)), func(dir string) bool { return !slices.Contains(roles, o.roles[dir]) })
}

// Unapplied returns the folders whose Kustomizations no cluster applies, and in which the change
// touches a file that no cluster reads. It comes after each of the clusters has been compared.
func (o *Offline) Unapplied(before, after fs.FS) []string {
	unread := slices.DeleteFunc(changedFiles(before, after), func(name string) bool {
		return slices.ContainsFunc(o.folders(likelyCluster, certainCluster), func(dir string) bool {
			p := o.planner(dir)
			return p.latest != nil && (p.base.hasRead(name) || p.latest.hasRead(name))
		})
	})
	return slices.DeleteFunc(o.folders(unapplied), func(dir string) bool {
		return !slices.ContainsFunc(unread, func(name string) bool { return strings.HasPrefix(name, dir+"/") })
	})
}

// clusterTrees has the tree that grows from each folder.
type clusterTrees map[string]*tree

func (o *Offline) rolesIn(ctx context.Context, s *scan) (map[string]role, clusterTrees) {
	roles, trees := map[string]role{}, clusterTrees{}
	var likely []candidate
	for _, c := range s.candidates {
		if trees[c.dir] != nil {
			continue
		}
		r := trees.roleOf(o, c)
		if r == likelyCluster || r == certainCluster {
			_, trees[c.dir] = o.outline(ctx, c.dir, s.files)
		}
		if roles[c.dir] = max(roles[c.dir], r); r == likelyCluster {
			likely = append(likely, c)
		}
	}
	// One may turn out to be a part of a later one.
	for _, c := range slices.Backward(likely) {
		if roles[c.dir] = trees.roleOf(o, c); roles[c.dir] != likelyCluster {
			delete(trees, c.dir)
		}
	}
	return roles, trees
}

// roleOf goes by the clusters of the other folders.
func (trees clusterTrees) roleOf(o *Offline, c candidate) role {
	var others []*tree
	for dir, t := range trees {
		if dir != c.dir {
			others = append(others, t)
		}
	}
	switch {
	case c.isCertain:
		return certainCluster
	case slices.ContainsFunc(others, func(t *tree) bool { return t.reaches(o, c.file) }):
		return reached
	case slices.ContainsFunc(others, func(t *tree) bool { return t.buildsAround(c.file) }),
		len(others) > 0 && (c.isHidden() || trees[c.dir].lacksItsGenerator()):
		return unapplied
	default:
		return likelyCluster
	}
}

// reaches reports whether an app reads a file of the repository, or would if it were rendered.
func (t *tree) reaches(o *Offline, file string) bool {
	return t.hasCopied(file) || slices.ContainsFunc(t.sorted(), func(n *node) bool {
		name, isInside := t.pathIn(n.Source, file)
		if !isInside || n.result != nil || n.files == nil {
			return isInside && n.renders.Inputs().Read(name)
		}
		r := &reach{files: n.files, kinds: o.Kinds, paths: sets.New[string]()}
		r.addApp(n.App)
		r.isEverything = false
		return r.has(name)
	})
}

// buildsAround reports whether an app builds a folder above a file, other than its source's top.
func (t *tree) buildsAround(file string) bool {
	for _, n := range t.nodes {
		name, isInside := t.pathIn(n.Source, file)
		for dir := path.Dir(name); isInside && dir != "."; dir = path.Dir(dir) {
			if n.renders.Inputs().Concern(path.Join(dir, "kustomization.yaml")) {
				return true
			}
		}
	}
	return false
}

// lacksItsGenerator is true of a tree that leads only to artifacts which it does not make.
func (t *tree) lacksItsGenerator() bool {
	if t == nil || len(t.generators) > 0 {
		return false
	}
	for _, a := range t.foreign {
		if a.Source.Kind != sourcev1.ExternalArtifactKind {
			return false
		}
	}
	return len(t.foreign) > 0 && !slices.ContainsFunc(t.sorted(), func(n *node) bool { return n.parent != nil })
}
