package inputs

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
)

// encodedLog is a Log without what follows from its entries.
type encodedLog struct {
	Entries  map[string]Entry
	Contents map[string]encodedFingerprint
	Listings map[string]encodedListing
}

type encodedFingerprint struct {
	Size    int64
	Refused bool `json:",omitempty"`
	Sum     []byte
	Hash    string
}

type encodedListing struct{ Resources, Skipped []string }

// MarshalJSON implements [json.Marshaler].
func (l *Log) MarshalJSON() ([]byte, error) {
	encoded := encodedLog{l.entries, map[string]encodedFingerprint{}, map[string]encodedListing{}}
	for name, f := range l.contents {
		encoded.Contents[name] = encodedFingerprint{f.size, f.refused, f.sum[:], f.hash}
	}
	for dir, found := range l.listings {
		encoded.Listings[dir] = encodedListing{found.resources, found.skipped}
	}
	return json.Marshal(encoded)
}

// UnmarshalJSON implements [json.Unmarshaler].
func (l *Log) UnmarshalJSON(data []byte) error {
	var encoded encodedLog
	if err := json.Unmarshal(data, &encoded); err != nil {
		return err
	}
	*l = Log{
		entries: encoded.Entries, contents: map[string]fingerprint{}, listings: map[string]listing{},
		passed: map[string]bool{}, followed: map[string]bool{},
	}
	for name, entry := range l.entries {
		l.note(name, entry)
	}
	for name, f := range encoded.Contents {
		if len(f.Sum) != sha256.Size {
			return fmt.Errorf("the sum of %s is no SHA-256", name)
		}
		l.contents[name] = fingerprint{size: f.Size, refused: f.Refused, sum: [sha256.Size]byte(f.Sum), hash: f.Hash}
	}
	for dir, found := range encoded.Listings {
		l.listings[dir] = listing{resources: found.Resources, skipped: found.Skipped}
	}
	return nil
}
