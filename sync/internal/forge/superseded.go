package forge

import "strings"

// SupersededPrefix begins the description of a [Superseded] status on GitHub and Gitea.
// GitHub has no neutral state, and Gitea's "skipped" and "warning" can pass a required
// check. So there the status is pending, and this word tells it from one that is awaited.
const SupersededPrefix = "Superseded"

// markSuperseded makes the description of a superseded status begin with the prefix.
func markSuperseded(status Status) Status {
	if status.State == Superseded && !strings.HasPrefix(status.Description, SupersededPrefix) {
		status.Description = strings.TrimSuffix(SupersededPrefix+": "+status.Description, ": ")
	}
	return status
}

// readSuperseded recognises a status that went through markSuperseded.
func readSuperseded(status Status) Status {
	if status.State == Pending && strings.HasPrefix(status.Description, SupersededPrefix) {
		status.State = Superseded
	}
	return status
}
