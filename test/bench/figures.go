package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

type unit string

const (
	count     unit = ""
	seconds   unit = " s"
	mebibytes unit = " MiB"
	kilobytes unit = " kB"
)

// A figure has the values that one thing had, by contender.
type figure struct {
	name   string
	unit   unit
	values map[string]series
}

// figures are in the order in which they were first measured.
type figures []figure

func (fs *figures) add(name string, u unit, contender string, value float64) {
	if fs.find(name) == nil {
		*fs = append(*fs, figure{name, u, map[string]series{}})
	}
	values := fs.find(name).values
	values[contender] = append(values[contender], value)
}

func (fs figures) find(name string) *figure {
	if i := slices.IndexFunc(fs, func(f figure) bool { return f.name == name }); i >= 0 {
		return &fs[i]
	}
	return nil
}

type series []float64

func (s series) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

// describe gives the median and, if there is one, the range. It marks a single value.
func (s series) describe(u unit) string {
	if len(s) == 0 {
		return ""
	}
	text := round(s.median(), u) + string(u)
	if low, high := round(slices.Min(s), u), round(slices.Max(s), u); low != high {
		text += fmt.Sprintf(" (%s–%s)", low, high)
	} else if len(s) == 1 {
		text += "¹"
	}
	return text
}

// round keeps two or three digits, and all of a whole number.
func round(value float64, u unit) string {
	decimals := 0
	switch {
	case u == count, value >= 100:
	case value >= 1:
		decimals = 1
	case value >= 0.1:
		decimals = 2
	default:
		decimals = 3
	}
	return strconv.FormatFloat(value, 'f', decimals, 64)
}

// ratio says how many times Lockstep's median that of default Flux is.
func (f figure) ratio() string {
	ours, theirs := f.values[contenders[0].name], f.values[contenders[1].name]
	if len(ours) == 0 || len(theirs) == 0 || ours.median() == 0 {
		return ""
	}
	return round(theirs.median()/ours.median(), seconds) + "×"
}

// markdown has a table of what was compared, and one of what Lockstep alone was measured in.
func (fs figures) markdown() string {
	var compared, alone strings.Builder
	for _, f := range fs {
		if ours := f.values[contenders[0].name]; len(f.values) == 1 && len(ours) > 0 {
			fmt.Fprintf(&alone, "| %s | %s |\n", f.name, ours.describe(f.unit))
			continue
		}
		fmt.Fprintf(&compared, "| %s ", f.name)
		for _, c := range contenders {
			fmt.Fprintf(&compared, "| %s ", f.values[c.name].describe(f.unit))
		}
		fmt.Fprintf(&compared, "| %s |\n", f.ratio())
	}
	var text string
	if compared.Len() > 0 {
		text = "| | Lockstep | Flux | Flux, tuned | Flux ÷ Lockstep |\n|---|---|---|---|---|\n" + compared.String() + "\n"
	}
	if alone.Len() > 0 {
		text += "| | Lockstep |\n|---|---|\n" + alone.String() + "\n"
	}
	return text + "¹ Measured once.\n"
}
