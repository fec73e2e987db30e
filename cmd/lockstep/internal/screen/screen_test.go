package screen

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyATerminalGetsEscapesAndOnlyOurs(t *testing.T) {
	show := func(s Screen) {
		s.Progress("working")
		s.Lines(Red, "  ", "a\x1b[2J\nb\u202e\n")
	}
	var piped, terminal strings.Builder
	show(Of(&piped))
	show(Screen{&terminal, true, true})
	assert.Equal(t, "  a\ufffd[2J\n  b\ufffd\n", piped.String())
	assert.Equal(t, "\r\x1b[K\x1b[2mworking\x1b[0m  \x1b[31ma\ufffd[2J\x1b[0m\n  \x1b[31mb\ufffd\x1b[0m\n", terminal.String())
}
