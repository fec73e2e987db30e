package forge

import (
	"context"
	"slices"
)

// A runReader is a Repository that has checks besides its statuses.
type runReader interface {
	// checkRuns returns the worst of each name. It need not fail for want of a right if isOptional is set.
	checkRuns(ctx context.Context, commit string, isOptional bool) (map[string]Status, error)
}

// ReadChecks returns the statuses, jobs and check runs of a commit that have some names.
func ReadChecks(ctx context.Context, repository Repository, commit string, names []string) (map[string]Status, error) {
	checks, poster := map[string]Status{}, Poster{Commit: commit}
	for _, name := range names {
		var err error
		if checks[name], err = poster.Current(ctx, repository, name); err != nil {
			return nil, err
		}
	}
	reader, hasRuns := repository.(runReader)
	if !hasRuns {
		return checks, nil
	}
	runs, err := reader.checkRuns(ctx, commit, !slices.ContainsFunc(names, func(name string) bool { return checks[name].State == "" }))
	for _, name := range names {
		if run := runs[name]; run.State != "" && isWorse(run.State, checks[name].State) {
			checks[name] = run
		}
	}
	return checks, err
}

// hasAll reports whether each of the names has a state.
func hasAll(checks map[string]State, names []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return checks[name] == "" })
}

// isWorse says which of two namesakes counts: a failed one prevails, and then a pending one.
func isWorse(state, than State) bool {
	return than == "" || than == Success && state != Success || state == Failure
}

// addWorst adds a check, unless a namesake is worse.
func addWorst(checks map[string]State, name string, state State) {
	if isWorse(state, checks[name]) {
		checks[name] = state
	}
}
