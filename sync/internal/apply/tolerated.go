package apply

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/apis/meta"
)

// Tolerated are the objects of an app that were live with unknown fields before Lockstep first
// checked it, as Flux applies such objects. Each passes until a commit changes it. The live
// object cannot tell that, since it never had the fields.
//
// It is nil for an app that has never been checked. Its entries are short hashes: see [identity].
type Tolerated map[string]struct{}

// A Tolerance says which objects pass with unknown fields.
type Tolerance struct {
	// Tolerated is from the last check. If it is nil, those pass that would change nothing.
	Tolerated Tolerated
	// IsApplied is set if the app's revision and spec have been applied, so that no commit can
	// have touched an object since. Its variables may have changed.
	IsApplied bool
}

// An identity tells an object with certain unknown fields from others, and one version of
// its manifest from the next.
type identity struct{ object, version string }

func toleratedAs(d desired, paths []string) identity {
	short := func(content string) string {
		sum := sha256.Sum256([]byte(content))
		return base64.RawURLEncoding.EncodeToString(sum[:6])
	}
	object := fmt.Sprintf("%s %q", d.ref.ID(), paths)
	return identity{short(object), short(object + string(d.hash[:]))}
}

func (id identity) record() Tolerated { return Tolerated{id.object: {}, id.version: {}} }

func (t Tolerance) covers(id identity) bool {
	_, hasObject := t.Tolerated[id.object]
	_, hasVersion := t.Tolerated[id.version]
	return hasVersion || t.IsApplied && (hasObject || t.Tolerated == nil)
}

func (t Tolerated) add(more Tolerated) { maps.Copy(t, more) }

// After returns what to tolerate from now on. Until a set is applied whole, the objects that it
// changes stay on record, so that a revert makes the app green again.
func (t Tolerated) After(check FieldCheck, isApplied bool) Tolerated {
	switch {
	case check.Tolerated == nil:
		return t
	case isApplied:
		return check.Tolerated
	}
	both := maps.Clone(check.Tolerated)
	both.add(t)
	return both
}

// The newest entry of an app's history has its Tolerated in its metadata. That entry is written
// with each commit anyway, and one that Flux has written since lacks the key.
const (
	toleratedKey  = "toleratedUnknownFields"
	noneTolerated = "none"
)

// ToleratedIn reads what StoreIn has stored.
func ToleratedIn(history meta.History) Tolerated {
	last := history.Latest()
	if last == nil || last.Metadata[toleratedKey] == "" {
		return nil
	}
	t := Tolerated{}
	for entry := range strings.FieldsSeq(last.Metadata[toleratedKey]) {
		t[entry] = struct{}{}
	}
	delete(t, noneTolerated)
	return t
}

// StoreIn edits a history whose newest entry has just been made.
func (t Tolerated) StoreIn(history meta.History) {
	for _, entry := range history {
		delete(entry.Metadata, toleratedKey)
	}
	if last := history.Latest(); t != nil && last != nil && last.Metadata != nil {
		last.Metadata[toleratedKey] = cmp.Or(strings.Join(slices.Sorted(maps.Keys(t)), " "), noneTolerated)
	}
}
