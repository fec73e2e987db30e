package plan

import (
	"fmt"
	"path"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

// hasher is a file system that can name the content of a file or a folder.
type hasher interface {
	Hash(name string) (string, error)
}

// releaseInputs describes, for each of some live releases, what one state has of the objects and
// the files that it is made from. No chart is rendered for that: a release follows its inputs.
func (t *tree) releaseInputs(state State, releases []*app.App) map[app.Key]string {
	wanted, texts := sets.New[string](), map[string]string{}
	for _, release := range releases {
		wanted.Insert(inputIDs(release)...)
	}
	for _, n := range t.nodes {
		if len(releases) == 0 || n.lastValid == nil || n.Remote {
			continue
		}
		for _, obj := range n.lastValid.Objects {
			if id := cluster.RefOf(obj.Unstructured).ID(); wanted.Has(id) {
				if texts[id] = fmt.Sprint(activeSpec(obj), obj.Object["data"], obj.Object["stringData"]); obj.Incomplete {
					texts[id] += string(t.appendHolders(nil, n, sets.New[holder]()))
				}
			}
		}
	}
	inputs := make(map[app.Key]string, len(releases))
	for _, release := range releases {
		for _, id := range inputIDs(release) {
			inputs[release.Key] += texts[id] + "\n"
		}
		if files, hasChart := state[release.ChartRepository].(hasher); hasChart {
			for _, name := range release.ChartPaths {
				hash, _ := files.Hash(path.Join(".", path.Clean("/"+name))) // To be missing is a state too.
				inputs[release.Key] += hash
			}
		}
	}
	return inputs
}

func inputIDs(release *app.App) []string { return append(release.InputIDs(), release.Ref().ID()) }
