package main

import (
	"fmt"
	"html"
	"strings"
)

// chart draws the medians as bars. Each figure has a scale of its own, from zero.
func (fs figures) chart() string {
	const width, left, longest, line = 640, 110, 450, 18
	var body strings.Builder
	y := line / 2
	for _, name := range []string{toImage, toImageGreen, toBase, toOverlaysReady, toValue, toReleased} {
		f := fs.find(name)
		if f == nil {
			continue
		}
		var most float64
		for _, values := range f.values {
			most = max(most, values.median())
		}
		y += line
		fmt.Fprintf(&body, `<text x="12" y="%d" font-weight="bold">%s</text>`+"\n", y, html.EscapeString(strings.ReplaceAll(name, "`", "")))
		for _, c := range contenders {
			if len(f.values[c.name]) == 0 {
				continue
			}
			median, colour := f.values[c.name].median(), "#0969da"
			if c.isFlux {
				colour = "#8c959f"
			}
			length := max(1, int(longest*median/most))
			y += line
			fmt.Fprintf(&body, `<text x="12" y="%d">%s</text><rect x="%d" y="%d" width="%d" height="13" fill="%s"/><text x="%d" y="%[1]d">%[8]s</text>`+"\n",
				y, c.name, left, y-11, length, colour, left+length+6, round(median, f.unit)+string(f.unit))
		}
		y += line / 2
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13" fill="#1f2328">
<title>Median times of Lockstep and Flux</title>
<rect width="100%%" height="100%%" fill="#fff"/>
%s</svg>
`, width, y+line/2, body.String())
}
