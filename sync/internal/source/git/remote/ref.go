package remote

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
)

// ErrInvalidRef means that no repository could satisfy a Ref.
var ErrInvalidRef = errors.New("invalid ref")

const (
	defaultBranch = "master"
	branchPrefix  = "refs/heads/"
	tagPrefix     = "refs/tags/"
)

// Ref selects a commit. The first field that is set decides, and the zero Ref
// is the branch master.
type Ref struct {
	Commit string
	// Name is a whole ref name, such as refs/pull/7/head.
	Name string
	Tag  string
	// SemVer is a range; the tag with the highest version in it wins.
	SemVer string
	Branch string
}

// FollowedBranch returns the branch whose tip the Ref selects, or "".
func (r Ref) FollowedBranch() string {
	switch branch, isBranch := strings.CutPrefix(strings.TrimSuffix(r.Name, "^{}"), branchPrefix); {
	case r.Commit != "":
		return ""
	case isBranch:
		return branch
	case r.Name != "", r.Tag != "", r.SemVer != "":
		return ""
	default:
		return cmp.Or(r.Branch, defaultBranch)
	}
}

// FollowsTag reports whether a tag leads to the commit.
func (r Ref) FollowsTag() bool {
	return r.Commit == "" && (strings.HasPrefix(r.Name, tagPrefix) || r.Name == "" && r.Tag+r.SemVer != "")
}

// Validate reports what is wrong with the deciding field.
func (r Ref) Validate() error {
	switch {
	case r.Commit != "":
		if !plumbing.IsHash(r.Commit) {
			return fmt.Errorf("%w: commit %q is not the 40 hexadecimal digits of a SHA-1 name", ErrInvalidRef, r.Commit)
		}
	case r.Name == "" && r.Tag == "" && r.SemVer != "":
		if _, err := semver.NewConstraint(r.SemVer); err != nil {
			return fmt.Errorf("%w: semver: %w", ErrInvalidRef, err)
		}
	}
	return nil
}

// Target is a commit that a Ref selects.
type Target struct {
	// Label is the name that stands before the commit in a revision, if any.
	Label  string
	Commit plumbing.Hash
	// Want is the object to ask for: the commit, or its annotated tag.
	Want plumbing.Hash
}

// Resolve finds what ref selects. There are several targets only when the
// highest version has several tags, as with 1.0.0+a and 1.0.0+b.
func (s *Session) Resolve(ref Ref) ([]Target, error) {
	if err := ref.Validate(); err != nil {
		return nil, err
	}
	var name, label string
	switch {
	case ref.Commit != "":
		commit := plumbing.NewHash(ref.Commit)
		return []Target{{Label: cmp.Or(ref.Name, ref.Branch), Commit: commit, Want: commit}}, nil
	case ref.Name != "":
		name, label = strings.TrimSuffix(ref.Name, "^{}"), ref.Name
	case ref.Tag != "":
		name, label = tagPrefix+ref.Tag, ref.Tag
	case ref.SemVer != "":
		return s.highestVersion(ref.SemVer)
	default:
		label = cmp.Or(ref.Branch, defaultBranch)
		name = branchPrefix + label
	}
	target, found := s.lookUp(name, label)
	if !found {
		return nil, fmt.Errorf("couldn't find remote ref %q", name)
	}
	return []Target{target}, nil
}

// DefaultBranch returns the branch that a clone would check out, or "" if the server does not say.
func (s *Session) DefaultBranch() string {
	for _, link := range s.refs.Capabilities.Get(capability.SymRef) {
		if branch, ok := strings.CutPrefix(link, "HEAD:"+branchPrefix); ok {
			return branch
		}
	}
	return ""
}

func (s *Session) lookUp(name, label string) (Target, bool) {
	hash, found := s.refs.References[name]
	if name == plumbing.HEAD.String() && s.refs.Head != nil {
		hash, found = *s.refs.Head, true
	}
	return Target{Label: label, Commit: cmp.Or(s.refs.Peeled[name], hash), Want: hash}, found
}

func (s *Session) highestVersion(versions string) ([]Target, error) {
	constraint, err := semver.NewConstraint(versions)
	if err != nil {
		return nil, err
	}
	var highest *semver.Version
	var targets []Target
	for _, name := range slices.Sorted(maps.Keys(s.refs.References)) {
		tag, isTag := strings.CutPrefix(name, tagPrefix)
		// Floating tags such as v1 and v1.2 are not versions.
		if !isTag || strings.Count(tag, ".") < 2 {
			continue
		}
		version, err := semver.NewVersion(tag)
		if err != nil || !constraint.Check(version) {
			continue
		}
		if highest == nil || version.GreaterThan(highest) {
			highest, targets = version, nil
		}
		if version.Equal(highest) {
			target, _ := s.lookUp(name, tag)
			targets = append(targets, target)
		}
	}
	if highest == nil {
		return nil, fmt.Errorf("no match found for semver: %s", versions)
	}
	return targets, nil
}

// Plan lists the requests that may yield wants, cheapest first. Each is worth
// trying when those before it have failed.
func (s *Session) Plan(wants, haves []plumbing.Hash) []Request {
	listed := map[plumbing.Hash]bool{}
	var tips []plumbing.Hash
	for name, hash := range s.refs.References {
		listed[hash] = true
		if strings.HasPrefix(name, branchPrefix) || strings.HasPrefix(name, tagPrefix) {
			tips = append(tips, hash)
		}
	}
	allListed := !slices.ContainsFunc(wants, func(want plumbing.Hash) bool { return !listed[want] })
	servesWants := allListed || s.refs.Capabilities.Supports(capability.AllowReachableSHA1InWant)

	var plan []Request
	if servesWants || s.refs.Capabilities.Supports(capability.AllowTipSHA1InWant) {
		if len(haves) > 0 {
			plan = append(plan, Request{Wants: wants, Haves: haves})
		}
		plan = append(plan, Request{Wants: wants})
	}
	if !servesWants {
		plan = append(plan, Request{Wants: tips, History: true})
	}
	return plan
}

// Branches returns the tip of each branch, by its name.
func (s *Session) Branches() map[string]plumbing.Hash {
	tips := map[string]plumbing.Hash{}
	for name, hash := range s.refs.References {
		if branch, ok := strings.CutPrefix(name, branchPrefix); ok {
			tips[branch] = hash
		}
	}
	return tips
}
