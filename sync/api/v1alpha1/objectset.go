package v1alpha1

import (
	"crypto/sha256"
	"encoding/base64"
	"slices"
	"sort"
	"strings"
)

// An ObjectSet names some objects of an inventory, in little room. The zero value is empty.
// A set of more than 600 objects has every object.
type ObjectSet string

const (
	maxObjectSet           = 600
	everyObject  ObjectSet = "*"
	// Each object is 48 bits of its ID's hash, in base64.
	objectHashBytes, objectHashLength = 6, 8
)

func hashObject(id string) string {
	sum := sha256.Sum256([]byte(id))
	return base64.RawURLEncoding.EncodeToString(sum[:objectHashBytes])
}

// NewObjectSet returns the set of some inventory IDs.
func NewObjectSet(ids ...string) ObjectSet {
	if len(ids) > maxObjectSet {
		return everyObject
	}
	hashes := make([]string, len(ids))
	for i, id := range ids {
		hashes[i] = hashObject(id)
	}
	slices.Sort(hashes)
	return ObjectSet(strings.Join(slices.Compact(hashes), ""))
}

// Has reports whether the set has the object with an inventory ID.
func (s ObjectSet) Has(id string) bool {
	if s == "" || s == everyObject {
		return s == everyObject
	}
	hash := hashObject(id)
	_, found := sort.Find(len(s)/objectHashLength, func(i int) int {
		return strings.Compare(hash, string(s[i*objectHashLength:][:objectHashLength]))
	})
	return found
}
