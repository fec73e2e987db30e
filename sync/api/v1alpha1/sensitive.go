package v1alpha1

import (
	"slices"
	"strings"
)

// Sensitive records where an app has put secret values: those of Secrets, and decrypted ones.
// It has none of the values, so it stays true when they change. An object stays in it for as
// long as it is in the inventory, because its status may quote a value that it once had.
//
// +kubebuilder:object:generate=false
type Sensitive struct {
	// Objects are those that got such a value, or that name a Secret which did.
	Objects ObjectSet `json:"objects,omitempty"`
	// Names are the names and namespaces in the inventory that are made from one.
	Names ObjectSet `json:"names,omitempty"`
	// Fields are those that got one, of the objects that other apps read: child apps and ConfigMaps.
	Fields FieldSet `json:"fields,omitempty"`
	// Assumed is set if some inputs counted as secret only because the app that applies them
	// had no record yet. A record that is made with that knowledge starts afresh.
	Assumed bool `json:"assumed,omitempty"`
}

// A FieldSet names some fields of some objects, in little room. The zero value is empty. A large
// one has each of its paths for every object.
//
// +kubebuilder:object:generate=false
type FieldSet ObjectSet

// NewFieldSet returns the set of some paths, which are listed under their objects' inventory IDs.
func NewFieldSet(pathsByID map[string][]string) FieldSet {
	var fields, paths []string
	for id, own := range pathsByID {
		for _, path := range own {
			fields, paths = append(fields, id+" "+path), append(paths, path)
		}
	}
	if len(fields) > maxObjectSet/2 { // The rest is room for [FieldSet.Keeping].
		slices.Sort(paths)
		fields = slices.Compact(paths)
	}
	return FieldSet(NewObjectSet(fields...))
}

// Has reports whether the set has a field of the object with an inventory ID.
func (s FieldSet) Has(id, path string) bool {
	return ObjectSet(s).Has(id+" "+path) || ObjectSet(s).Has(path)
}

// Keeping returns the set with the fields of an earlier one too, if there is room for them.
func (s FieldSet) Keeping(earlier FieldSet) FieldSet {
	var hashes []string
	for hash := range slices.Chunk([]byte(s+earlier), objectHashLength) {
		hashes = append(hashes, string(hash))
	}
	slices.Sort(hashes)
	if hashes = slices.Compact(hashes); len(hashes) > maxObjectSet || ObjectSet(s) == everyObject || ObjectSet(earlier) == everyObject {
		return s
	}
	return FieldSet(strings.Join(hashes, ""))
}
