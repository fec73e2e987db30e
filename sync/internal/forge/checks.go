package forge

import "slices"

// hasAll reports whether each of the names has a state.
func hasAll(checks map[string]State, names []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return checks[name] == "" })
}

// addWorst adds a check. Of namesakes, a failed one prevails, and then a pending one.
func addWorst(checks map[string]State, name string, state State) {
	if other, ok := checks[name]; !ok || other == Success || state == Failure {
		checks[name] = state
	}
}
