package config

import (
	"slices"
	"strings"
)

// Durability says what keeps a data structure's entries when a member goes without handing
// them over.
type Durability struct{ Persisted, BackedUp bool }

// Durability returns that of a data structure in a section, such as "map". One that nothing
// configures has Hazelcast's default: a backup, and no persistence.
func (d Description) Durability(section, name string) Durability {
	shown := d.inForce(section, name)
	none := []string{"0"}
	return Durability{
		Persisted: slices.Contains(shown["data-persistence@enabled"], "true"),
		BackedUp:  !slices.Equal(significant(shown["backup-count"]), none) || !slices.Equal(significant(shown["async-backup-count"]), none),
	}
}

// inForce chooses as a member does: the name itself, then the longest pattern, then "default".
func (d Description) inForce(section, name string) values {
	if exact, found := d[entryName{section, name}]; found {
		return exact
	}
	best, longest := d[entryName{section, "default"}], 0
	for entry, shown := range d {
		prefix, suffix, isPattern := strings.Cut(entry.name, "*")
		rest, begins := strings.CutPrefix(name, prefix)
		if entry.section == section && isPattern && begins && strings.HasSuffix(rest, suffix) && len(entry.name) > longest {
			best, longest = shown, len(entry.name)
		}
	}
	return best
}
