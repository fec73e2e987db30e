package cluster

import (
	"slices"
	"strings"

	"github.com/fluxcd/cli-utils/pkg/object"
)

// Flux writes the colons in the name of a role or a binding as two underscores, so a:b and a__b get
// one ID, which it reads as a:b. That ID stays with a:b. In a name that would be misread, each
// underscore is followed by a tilde. Flux reads a_~_~b as the name of an object that is not there.
const (
	fluxColon         = "__"
	escapedUnderscore = "_~"
	// maxNamesakes bounds the requests for an object that is gone.
	maxNamesakes = 16
)

// ID is the object's identity in Flux's inventory format. No two objects share one. It has no
// version: changing that makes no new object.
func (r Ref) ID() string {
	id := object.ObjMetadata{Namespace: r.Namespace, Name: r.Name, GroupKind: r.GVK.GroupKind()}
	isMisread := strings.Contains(r.Name, fluxColon) || strings.Contains(r.Name, "_:") || strings.Contains(r.Name, escapedUnderscore)
	if isMisread && object.RBACGroupKind[id.GroupKind] {
		id.Name = strings.ReplaceAll(r.Name, "_", escapedUnderscore)
	}
	return id.String()
}

// parseEntry is the reverse of ID.
func parseEntry(entry InventoryEntry) (Ref, error) {
	id, err := object.ParseObjMetadata(entry.ID)
	if err != nil {
		return Ref{}, err
	}
	ref := Ref{GVK: id.GroupKind.WithVersion(entry.Version), Namespace: id.Namespace}
	if object.RBACGroupKind[id.GroupKind] {
		ref.Name = strings.ReplaceAll(id.Name, escapedUnderscore, "_")
	} else {
		// Flux's parser makes colons in any name, though it writes the others as they are.
		ref.Name = entry.ID[len(id.Namespace+"_") : len(entry.ID)-len("_"+id.GroupKind.Group+"_"+id.GroupKind.Kind)]
	}
	return ref, nil
}

// Namesakes returns the other objects that Flux, or an earlier Lockstep, may have listed under
// this one's ID.
func (r Ref) Namesakes() (refs []Ref) {
	if !object.RBACGroupKind[r.GVK.GroupKind()] || strings.Contains(r.ID(), escapedUnderscore) {
		return nil
	}
	for _, name := range readings(strings.ReplaceAll(r.Name, ":", fluxColon)) {
		if name != r.Name {
			refs = append(refs, Ref{r.GVK, r.Namespace, name})
		}
	}
	return refs
}

// readings returns the names that Flux writes as a text, beginning with the text itself.
func readings(text string) []string {
	names := []string{text}
	for at := 0; at < len(text) && len(names) < maxNamesakes; at++ {
		for _, name := range slices.Clone(names) {
			// What follows this place is the same in all names that have not taken it for a colon.
			if before, ok := strings.CutSuffix(name, text[at:]); ok && strings.HasPrefix(text[at:], fluxColon) {
				names = append(names, before+":"+text[at+len(fluxColon):])
			}
		}
	}
	return names
}
