package plan

import "slices"

// foldShared shows once what happens to an object that several apps render alike, as when a parent
// also builds its child's folder. Only one of them writes it, and the first stands for that one.
func (c *comparison) foldShared(effects []Effect, differences []difference) []Effect {
	nodes := map[string]*node{}
	for _, d := range differences {
		nodes[c.name(d.node.Key)] = d.node
	}
	shown := map[string][]Effect{}
	return slices.DeleteFunc(effects, func(e Effect) bool {
		if e.Object == "" || e.Action != Change && e.Action != Delete || nodes[e.App] == nil {
			return false
		}
		isRepeat := slices.ContainsFunc(shown[e.Object], func(first Effect) bool {
			return first.Action == e.Action && first.Diff == e.Diff && first.App != e.App && nodes[first.App].SharesKubeconfig(nodes[e.App].App)
		})
		shown[e.Object] = append(shown[e.Object], e)
		return isRepeat
	})
}
