package forge

import "strings"

// The description of a Report's green status begins with one of these. A remark in brackets comes
// next if the commit is green for its own change alone. The Gates of other clusters go by that, since
// the forge is their only link.
const (
	LiveHeadline      = "Live and healthy"
	UnchangedHeadline = "Nothing changed in this cluster"
)

// HasReservation reports whether a green status is a Report's that does not speak for the whole cluster.
func HasReservation(description string) bool {
	return strings.HasPrefix(description, LiveHeadline+" (") || strings.HasPrefix(description, UnchangedHeadline+" (")
}
