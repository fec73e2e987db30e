package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"
)

// A style is the parameter of an ANSI colour sequence.
type style string

const (
	bold  style = "1"
	faint style = "2"
	red   style = "31"
	green style = "32"
	cyan  style = "36"
)

const signOfLifeEvery = 10 * time.Second

// narrator tells what happens, in whole lines that also read well in a log.
type narrator struct {
	out    io.Writer
	colour bool
	began  time.Time
}

func newNarrator(out *os.File) *narrator {
	colour := term.IsTerminal(int(out.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	return &narrator{out: out, colour: colour, began: time.Now()}
}

func (n *narrator) paint(s style, text string) string {
	if !n.colour {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

func (n *narrator) print(line string) { _, _ = fmt.Fprintln(n.out, line) }

func (n *narrator) heading(title string) { n.print("\n" + n.paint(bold, title)) }

func (n *narrator) closing(text string) {
	n.heading(fmt.Sprintf("Done in %s. %s", time.Since(n.began).Round(time.Second), text))
}

// say prints text beneath the heading.
func (n *narrator) say(text string) { n.indent("  ", text) }

// detail prints text beneath the last task or command.
func (n *narrator) detail(text string) { n.indent("      ", text) }

// command shows what a user would have typed.
func (n *narrator) command(line string) { n.say(n.paint(cyan, "$ "+line)) }

func (n *narrator) indent(margin, text string) {
	for line := range strings.SplitSeq(strings.TrimRight(text, "\n"), "\n") {
		n.print(strings.TrimRight(margin+line, " "))
	}
}

// task runs work, and prints its outcome and how long it took.
func (n *narrator) task(title string, work func() error) error {
	start, done := time.Now(), make(chan struct{})
	var reporter sync.WaitGroup
	reporter.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(signOfLifeEvery):
				n.say(n.paint(faint, fmt.Sprintf("… %s (%s so far)", title, time.Since(start).Round(time.Second))))
			}
		}
	})
	err := work()
	close(done)
	reporter.Wait()

	mark := n.paint(green, "✓")
	if err != nil {
		mark = n.paint(red, "✗")
	}
	n.say(fmt.Sprintf("%s %-64s %s", mark, title, n.paint(faint, fmt.Sprintf("%5.1f s", time.Since(start).Seconds()))))
	return err
}
