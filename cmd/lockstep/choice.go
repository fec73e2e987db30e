package main

import (
	"errors"
	"slices"
	"strings"
)

// A choice is a flag that takes one of a few words.
type choice struct {
	chosen  *string
	kind    string
	choices []string
}

// oneOf makes the first choice the default.
func oneOf(chosen *string, kind string, choices ...string) *choice {
	*chosen = choices[0]
	return &choice{chosen, kind, choices}
}

func pruneGuard(chosen *string) *choice { return oneOf(chosen, "guard", "strict", "on", "off") }

func (c *choice) Type() string   { return c.kind }
func (c *choice) String() string { return *c.chosen }

func (c *choice) Set(text string) error {
	if !slices.Contains(c.choices, text) {
		return errors.New("expected one of " + strings.Join(c.choices, ", "))
	}
	*c.chosen = text
	return nil
}
