// Package screen writes for people: in colour and with progress on a terminal, and plainly
// anywhere else.
package screen

import (
	"fmt"
	"io"
	"os"
	"strings"

	"unicode"

	"golang.org/x/term"
)

// A Colour is the parameter of an ANSI escape sequence.
type Colour string

// The colours.
const (
	Plain  Colour = ""
	Bold   Colour = "1"
	Faint  Colour = "2"
	Red    Colour = "31"
	Green  Colour = "32"
	Yellow Colour = "33"
)

// A Screen is a place for output.
type Screen struct {
	out                    io.Writer
	isTerminal, isColoured bool
}

// Of looks at what a writer leads to, and obeys NO_COLOR.
func Of(out io.Writer) Screen {
	file, isFile := out.(*os.File)
	isTerminal := isFile && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
	return Screen{out, isTerminal, isTerminal && os.Getenv("NO_COLOR") == ""}
}

// Print writes text from anywhere. None of it can steer the terminal.
func (s Screen) Print(colour Colour, text string) {
	text = strings.Map(func(r rune) rune {
		if r == '\n' || r == '\t' || unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
	if s.isColoured && colour != Plain {
		text = "\x1b[" + string(colour) + "m" + text + "\x1b[0m"
	}
	fmt.Fprint(s.out, text)
}

// Lines writes each line of a text after a margin.
func (s Screen) Lines(colour Colour, margin, text string) {
	for line := range strings.Lines(text) {
		s.Print(Plain, margin)
		s.Print(colour, strings.TrimSuffix(line, "\n"))
		s.Print(Plain, "\n")
	}
}

// Progress shows a line until the next replaces it, and only on a terminal. An empty one ends that.
func (s Screen) Progress(text string) {
	if s.isTerminal {
		fmt.Fprint(s.out, "\r\x1b[K")
		s.Print(Faint, fmt.Sprintf("%.78s", text))
	}
}

// Turn begins a new page.
func (s Screen) Turn() {
	if s.isTerminal {
		fmt.Fprint(s.out, "\x1b[H\x1b[2J")
	} else {
		fmt.Fprintln(s.out)
	}
}
