package comment

import (
	"fmt"
	"strings"

	"github.com/lockstep-gitops/lockstep/sync/internal/plan"
)

// releases has as many as fit the room, and counts the others. The diffs of hooks get what is left.
func releases(all []plan.Release, room int) string {
	if len(all) == 0 {
		return ""
	}
	var out strings.Builder
	out.WriteString("\n#### Helm releases\n\n")
	for i, r := range all {
		entry := release(r, (room-out.Len())/(len(all)-i))
		if out.Len()+len(entry) > room {
			fmt.Fprintf(&out, "- and %d more\n", len(all)-i)
			break
		}
		out.WriteString(entry)
	}
	return out.String()
}

func release(r plan.Release, room int) string {
	var out, diffs strings.Builder
	fmt.Fprintf(&out, "- %s: %s\n", code(r.App), r.Describe(code))
	for _, note := range r.Notes {
		fmt.Fprintf(&out, "  - Note: %s\n", note)
	}
	for _, hook := range r.Hooks {
		fmt.Fprintf(&out, "  - Runs the %s hook %s\n", hook.Event, code(hook.Object))
		if hook.Diff != "" {
			fmt.Fprintf(&diffs, "\n<details><summary>The change to a hook</summary>\n\n%s\n\n%s\n</details>\n\n", code(hook.Object), block("diff", clip(hook.Diff, maxDetail)))
		}
	}
	if out.Len()+diffs.Len() <= room {
		out.WriteString(diffs.String())
	}
	return out.String()
}
