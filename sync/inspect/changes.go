// Package inspect answers questions about a repository and a cluster, and changes neither.
// It is what the commands build, diff, plan, status and connect call.
package inspect

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/lockstep-gitops/lockstep/sync/internal/plan"
	"github.com/lockstep-gitops/lockstep/sync/internal/plan/comment"
)

// Changes are what a change to a repository does to one cluster.
type Changes struct {
	// Subject is the cluster's folder, or the source.
	Subject string `json:"subject"`
	Summary string `json:"summary"`
	// Objects are in the order of their danger.
	Objects []Change `json:"objects"`
	// Releases are the HelmReleases that Helm would act on.
	Releases []Release `json:"releases,omitempty"`
	// Unfollowed is what the change may affect beyond those.
	Unfollowed []Unfollowed `json:"unfollowed,omitempty"`
	// Unseen is what the user lacks the rights to look at.
	Unseen []string `json:"unseen,omitempty"`
	// Holds are the deletions that will wait for an approval.
	Holds []string `json:"holds,omitempty"`
	// Waits is what the source's Gate will have a merge wait for.
	Waits string `json:"waits,omitempty"`
	// Broken counts the apps that cannot be built, with or without the change.
	Broken int `json:"broken,omitempty"`
	// Skipped has the apps that could not be rendered offline, each with the reason.
	Skipped map[string]string `json:"skipped,omitempty"`
	// Unapplied is set if the subject is no cluster, but a changed folder that none applies.
	Unapplied bool `json:"unapplied,omitempty"`
	// Fails is set if applying the change would.
	Fails bool `json:"fails"`

	plan *plan.Plan
}

// Unfollowed is an app, a HelmRelease or a submodule on which the change's effect is unknown.
type Unfollowed struct {
	Name string `json:"name"`
	Why  string `json:"why"`
}

// Release is what Helm does to a release.
type Release struct {
	App string `json:"app"`
	// Action is install, upgrade, reinstall or uninstall. It is empty if there are only notes.
	Action string `json:"action,omitempty"`
	// Summary also names the charts.
	Summary string   `json:"summary"`
	Hooks   []Hook   `json:"hooks,omitempty"`
	Notes   []string `json:"notes,omitempty"`
}

// Hook is one that will run. It has a diff if the change edits it.
type Hook struct {
	Event  string `json:"event"`
	Object string `json:"object"`
	Diff   string `json:"diff,omitempty"`
}

// Change is what happens to one object or, if Object is empty, to a whole app.
type Change struct {
	// Action is reject, delete, recreate, clash, take-over, abandon, move, change or create.
	Action string `json:"action"`
	App    string `json:"app"`
	Object string `json:"object,omitempty"`
	// Other is the app that a moved object comes from, or that keeps one in a clash.
	Other string `json:"other,omitempty"`
	// Replaces is the old output of the generator that makes the object. It is deleted, unless it
	// has a change of its own.
	Replaces string `json:"replaces,omitempty"`
	// Follows are the generated objects whose new names this one takes up. Diff leaves those out.
	Follows []string `json:"follows,omitempty"`
	// HoldsData is set for the deletion of what is hard to get back.
	HoldsData bool `json:"holdsData,omitempty"`
	// Unchecked says what could not be known, and Problem explains a rejection.
	Unchecked string `json:"unchecked,omitempty"`
	Problem   string `json:"problem,omitempty"`
	// Diff has none of a Secret's values.
	Diff string `json:"diff,omitempty"`
}

func changesOf(subject string, p *plan.Plan) Changes {
	changes := Changes{Subject: subject, Summary: p.Summary(), Objects: []Change{}, Unseen: p.Unseen, Waits: p.Waits, Broken: p.Broken, Fails: p.Fails(), plan: p}
	for _, e := range p.Effects {
		changes.Objects = append(changes.Objects, Change{e.Action.String(), e.App, e.Object, e.Other, e.Replaces, e.Follows, e.HoldsData, e.Unchecked, e.Problem, e.Diff})
	}
	for _, r := range p.Releases {
		release := Release{App: r.App, Action: string(r.Action), Summary: r.Describe(strings.TrimSpace), Notes: r.Notes}
		for _, hook := range r.Hooks {
			release.Hooks = append(release.Hooks, Hook(hook))
		}
		changes.Releases = append(changes.Releases, release)
	}
	for _, u := range p.Unfollowed {
		changes.Unfollowed = append(changes.Unfollowed, Unfollowed(u))
	}
	for _, hold := range p.Unapproved() {
		changes.Holds = append(changes.Holds, fmt.Sprintf("%d to delete with %s: %s", hold.Objects, hold.App, hold.Why)+namesOf(hold))
	}
	return changes
}

// Markdown words changes that this package has returned as a pull request's comment does, in
// at most limit bytes.
func (c Changes) Markdown(limit int) string {
	if c.Unapplied {
		return comment.Remark(c.Subject, c.Summary)
	}
	return comment.Changes(c.Subject, cmp.Or(c.plan, &plan.Plan{Broken: c.Broken}), c.SkippedLines(), limit)
}

// namesOf is empty for a single object, which the hold's cause names.
func namesOf(hold plan.Hold) string {
	if hold.Objects == 1 || len(hold.First) == 0 {
		return ""
	}
	return "; among them " + strings.Join(hold.First, ", ")
}
