package inspect

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// maxSubjects keeps the line of a large fleet's unchanged clusters short.
const maxSubjects = 8

// IsEmpty reports whether the change is known to do nothing to the subject.
func (c Changes) IsEmpty() bool {
	return len(c.Objects)+len(c.Releases)+len(c.Unfollowed)+len(c.Holds) == 0
}

// Condense is for showing changes to people. It puts the subjects to which nothing happens last, and
// makes one of those that have the same summary.
func Condense(all []Changes) []Changes {
	var changed, unchanged []Changes
	var subjects [][]string
	for _, c := range all {
		if !c.IsEmpty() {
			changed = append(changed, c)
			continue
		}
		i := slices.IndexFunc(unchanged, func(other Changes) bool { return other.Summary == c.Summary })
		if i < 0 {
			i, subjects = len(unchanged), append(subjects, nil)
			unchanged = append(unchanged, Changes{Summary: c.Summary, Unapplied: c.Unapplied, Skipped: map[string]string{}})
		}
		subjects[i], unchanged[i].Broken = append(subjects[i], c.Subject), unchanged[i].Broken+c.Broken
		maps.Copy(unchanged[i].Skipped, c.Skipped)
	}
	for i, names := range subjects {
		unchanged[i].Subject = listOf(names)
	}
	return append(changed, unchanged...)
}

func listOf(names []string) string {
	if more := len(names) - maxSubjects; more > 1 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxSubjects], ", "), more)
	}
	return strings.Join(names, ", ")
}

// SkippedLines has one line for each reason in Skipped, after the names of its apps.
func (c Changes) SkippedLines() (lines []string) {
	names := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(c.Skipped)) {
		why, _, _ := strings.Cut(c.Skipped[name], "\n")
		names[why] = append(names[why], name)
	}
	for why, apps := range names {
		lines = append(lines, listOf(apps)+": "+why)
	}
	slices.Sort(lines)
	return lines
}
