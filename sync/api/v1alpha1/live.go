package v1alpha1

import (
	"crypto/sha256"
	"encoding/base64"
	"slices"
	"strings"
	"time"
)

// LiveCondition says what an app's change lacks to be live, although the apply has got through.
// It is Unknown while that is under way, False once waiting will not help, and absent if
// nothing is lacking.
const LiveCondition = "Live"

// The reasons of the [LiveCondition].
const (
	// MarkedByHandReason is for a change that a mark on the live object keeps from the cluster.
	MarkedByHandReason = "MarkedByHand"
	// AwaitingResumeReason is for a change to an object that is suspended. A pending prune that would
	// delete a suspended app has it too.
	AwaitingResumeReason = "AwaitingResume"
	// TerminatingReason is for an object that has been deleted, and is still there.
	TerminatingReason = "Terminating"
	// AffectedAppsReason is for apps of other sources whose variables, source or spec this one has changed.
	AffectedAppsReason = "AffectedApps"
)

// DeletionSuspendedReason is that of Ready for an app that was suspended while it deleted its objects.
const DeletionSuspendedReason = "DeletionSuspended"

// A ManifestVersion is a short hash of an object's manifest.
type ManifestVersion string

// UnknownManifest is the version of a manifest that is no longer known. No manifest has it.
const UnknownManifest ManifestVersion = "?"

// NewManifestVersion shortens the hash of a manifest.
func NewManifestVersion(hash [sha256.Size]byte) ManifestVersion {
	return ManifestVersion(base64.RawURLEncoding.EncodeToString(hash[:objectHashBytes]))
}

// ManifestVersions has a version for each of some objects, in little room. The zero value is empty.
type ManifestVersions string

// NewManifestVersions takes the versions by inventory ID, and keeps as many as can be stored.
func NewManifestVersions(versions map[string]ManifestVersion) ManifestVersions {
	entries := make([]string, 0, len(versions))
	for id, version := range versions {
		entries = append(entries, hashObject(id)+string(version))
	}
	return joinVersions(entries).Storable()
}

func joinVersions(entries []string) ManifestVersions {
	slices.Sort(entries)
	return ManifestVersions(strings.Join(entries, " "))
}

// Storable returns the 600 or fewer that a checkpoint has room for.
func (v ManifestVersions) Storable() ManifestVersions {
	entries := strings.Fields(string(v))
	return joinVersions(entries[:min(len(entries), maxObjectSet)])
}

// With gives an object, by its inventory ID, another version.
func (v ManifestVersions) With(id string, version ManifestVersion) ManifestVersions {
	if v.Of(id) == version {
		return v
	}
	hash := hashObject(id)
	others := slices.DeleteFunc(strings.Fields(string(v)), func(entry string) bool { return strings.HasPrefix(entry, hash) })
	return joinVersions(append(others, hash+string(version)))
}

// Or adds the objects that only another has, apart from those with one version.
func (v ManifestVersions) Or(other ManifestVersions, except ManifestVersion) ManifestVersions {
	entries, hashLength := strings.Fields(string(v)), len(hashObject(""))
	for entry := range strings.FieldsSeq(string(other)) {
		hash := entry[:min(hashLength, len(entry))]
		if entry != hash+string(except) && !slices.ContainsFunc(entries, func(own string) bool { return strings.HasPrefix(own, hash) }) {
			entries = append(entries, entry)
		}
	}
	return joinVersions(entries)
}

// Of returns the version of the object with an inventory ID, or "".
func (v ManifestVersions) Of(id string) ManifestVersion {
	hash := hashObject(id)
	rest, isFirst := strings.CutPrefix(string(v), hash)
	if !isFirst {
		_, rest, _ = strings.Cut(string(v), " "+hash)
	}
	version, _, _ := strings.Cut(rest, " ")
	return ManifestVersion(version)
}

// SuspendedSpecs are about the suspended sources and child apps that an app has given a new spec.
//
// +kubebuilder:object:generate=false
type SuspendedSpecs struct {
	// ActedOn has the spec that each had before, and ChangedBy the app's last renders that have changed it.
	ActedOn   ManifestVersions `json:"actedOn"`
	ChangedBy ManifestVersions `json:"changedBy"`
}

// Affected are the apps of other sources that one render of an app has changed.
//
// +kubebuilder:object:generate=false
type Affected struct {
	// By is that render.
	By ManifestVersion `json:"by"`
	// Before has an entry for each app, and for each source that has changed. That of an app which was
	// broken already is its fingerprint then.
	Before ManifestVersions `json:"before"`
	// IsCut is set if Before lacks some, for want of room.
	IsCut bool `json:"isCut,omitempty"`
	// BeganAt is before the change's first write.
	BeganAt time.Time `json:"beganAt,omitzero"`
	// WrittenAt is when the change was complete. It is zero unless a source, or an app of another
	// shard, must be asked to reconcile after that.
	WrittenAt time.Time `json:"writtenAt,omitzero"`
	// Since is when the last of them got through. It is zero while one waits for a person or a Gate.
	Since time.Time `json:"since,omitzero"`
}

// Storable returns as much as a checkpoint has room for.
func (a Affected) Storable() Affected {
	before := a.Before.Storable()
	a.Before, a.IsCut = before, a.IsCut || before != a.Before
	return a
}
