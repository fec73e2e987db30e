package snapshot

import (
	"regexp"
	"strings"
)

// The annotations in which an OCI artifact names what it was made from. A source's status has them
// in artifact.metadata.
const (
	OriginURLKey      = "org.opencontainers.image.source"
	OriginRevisionKey = "org.opencontainers.image.revision"
)

var endsInCommit = regexp.MustCompile(`(?:^|[:/@])([0-9a-f]{40})$`)

// OriginCommit returns the commit in an origin revision, or "". Flux writes main@sha1:<hex>, and
// once wrote main/<hex>. Other tools write the hash alone.
func OriginCommit(originRevision string) string {
	if match := endsInCommit.FindStringSubmatch(strings.ToLower(strings.TrimSpace(originRevision))); match != nil {
		return match[1]
	}
	return ""
}

// OriginOf returns the origin revision of one of a source's latest revisions, or "".
func (r *Registry) OriginOf(source Source, revision string) string {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, seen := range r.revisions[source] {
		if seen.revision == revision {
			return seen.origin
		}
	}
	return ""
}
