package forge

import (
	"context"
	"net/http"

	"github.com/google/go-github/v93/github"
)

// A check run has no conclusion until it is complete. One that was skipped has built
// nothing, perhaps because a job that it needs has failed, so it stays pending.
var githubConclusions = stateNames{
	Success: {"success", "neutral"},
	Failure: {"failure", "cancelled", "timed_out", "action_required", "stale", "startup_failure"},
}

var errNoCheckRuns = &failureError{
	text: "GitHub answered 403 Forbidden (reading check runs takes a GitHub App with read access to checks, or a classic token)",
}

func (g *githubRepository) Checks(ctx context.Context, _ int, commit string, required []string) (map[string]State, error) {
	statuses, err := g.latest(ctx, commit)
	if err != nil {
		return nil, err
	}
	checks := map[string]State{}
	for _, s := range statuses {
		checks[s.GetContext()] = githubStates.state(s.GetState())
	}
	runs, err := g.checkRuns(ctx, commit, hasAll(checks, required))
	if err != nil {
		return nil, err
	}
	for name, run := range runs {
		addWorst(checks, name, run.State)
	}
	return checks, nil
}

// checkRuns implements runReader.
func (g *githubRepository) checkRuns(ctx context.Context, commit string, isOptional bool) (map[string]Status, error) {
	worst := map[string]Status{}
	runs, err := githubPages(func(page github.ListOptions) ([]*github.CheckRun, *github.Response, error) {
		result, response, err := g.api.Checks.ListCheckRunsForRef(ctx, g.owner, g.name, commit, &github.ListCheckRunsOptions{ListOptions: page})
		return result.GetCheckRuns(), response, err
	})
	if refused(err, http.StatusForbidden, "") { // No fine-grained token can be given the right.
		if isOptional {
			return worst, nil
		}
		err = errNoCheckRuns
	}
	if err != nil {
		return nil, explain("listing check runs", err)
	}
	// Apps can share a name with each other and with a status.
	for _, run := range newestRuns(runs) {
		other, state := worst[run.GetName()], githubConclusions.state(run.GetConclusion())
		if other.ID = max(other.ID, run.GetID()); isWorse(state, other.State) {
			other.State = state
		}
		worst[run.GetName()] = other
	}
	return worst, nil
}

type checkKey struct {
	app  int64
	name string
}

// newestRuns returns the newest run of each name and app. Every event on a commit, such as
// a new label, can start a suite of its own. A run that was skipped undoes no earlier one.
func newestRuns(runs []*github.CheckRun) map[checkKey]*github.CheckRun {
	newest := map[checkKey]*github.CheckRun{}
	for _, run := range ordered(runs, (*github.CheckRun).GetID) {
		if key := (checkKey{run.GetApp().GetID(), run.GetName()}); newest[key] == nil || run.GetConclusion() != "skipped" {
			newest[key] = run
		}
	}
	return newest
}
