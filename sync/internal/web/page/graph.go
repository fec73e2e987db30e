package page

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// The measures of a graph, in pixels.
const (
	boxWidth, boxHeight = 190, 46
	gapX, gapY          = 50, 12
	margin              = 4
	// maxLabel is about what fits a box.
	maxLabel = 24
)

// A graph has each app in a column to the right of all that it waits for.
type graph struct {
	Width, Height int
	Boxes         []box
	// Edges are SVG paths.
	Edges []string
}

type box struct {
	Name, Label string
	Badge       badge
	X, Y        int
}

// layOut also shows the apps that the affected ones wait for directly. If the list of
// those is cut, nothing is known of the others.
func layOut(apps []outcomeRow, isCut bool) (g graph) {
	other := badge{"Not affected", resting.Class}
	if isCut {
		other.Word = "Not listed"
	}
	states, waits := map[string]badge{}, map[string][]string{}
	for _, a := range apps {
		states[a.App], waits[a.App] = a.Badge, a.Waits
		for _, name := range a.Waits {
			states[name] = cmp.Or(states[name], other)
		}
	}
	columns := map[string]int{}
	var columnOf func(string) int
	columnOf = func(name string) int {
		if _, known := columns[name]; !known {
			columns[name] = 0 // That is the answer if a cycle leads back here.
			for _, earlier := range waits[name] {
				columns[name] = max(columns[name], columnOf(earlier)+1)
			}
		}
		return columns[name]
	}
	filled, boxes := map[int]int{}, map[string]box{}
	names := slices.Sorted(maps.Keys(states))
	for i, name := range names {
		column := columnOf(name)
		b := box{name, labelOf(names, i), states[name], margin + column*(boxWidth+gapX), margin + filled[column]*(boxHeight+gapY)}
		filled[column]++
		g.Boxes, boxes[name] = append(g.Boxes, b), b
		g.Width, g.Height = max(g.Width, b.X+boxWidth+margin), max(g.Height, b.Y+boxHeight+margin)
	}
	for _, a := range apps {
		for _, earlier := range a.Waits {
			from, to := boxes[earlier], boxes[a.App]
			g.Edges = append(g.Edges, fmt.Sprintf("M%d %d C%d %[2]d %[4]d %d %d %[5]d",
				from.X+boxWidth, from.Y+boxHeight/2, from.X+boxWidth+gapX/2, to.X-gapX/2, to.Y+boxHeight/2, to.X))
		}
	}
	return g
}

// labelOf fits one of some sorted names into a box. It keeps the part in which that differs from its neighbours.
func labelOf(names []string, i int) string {
	const tail = 6 // How much is shown from the first difference on.
	name, shared := names[i], 0
	if len(name) <= maxLabel {
		return name
	}
	for _, other := range slices.Concat(names[max(0, i-1):i], names[i+1:min(i+2, len(names))]) {
		n := 0
		for n < min(len(name), len(other)) && name[n] == other[n] {
			n++
		}
		shared = max(shared, n)
	}
	switch start := shared - maxLabel + 2 + tail; {
	case start <= 0:
		return name[:maxLabel-1] + "…"
	case start+maxLabel-1 >= len(name):
		return "…" + name[len(name)-maxLabel+1:]
	default:
		return "…" + name[start:start+maxLabel-2] + "…"
	}
}
