package source

import (
	"errors"
	"slices"
	"strings"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
)

// checkDependency keeps a pull request's Chart.yaml from choosing what is fetched, and with which
// credential. The chart is in a GitRepository, which is free unless a Preview has made it.
func checkDependency(from *sourcev1.GitRepository, url, name string) error {
	switch trusted := strings.Fields(from.Annotations[v1alpha1.ChartDependenciesAnnotation]); {
	case from.Labels[v1alpha1.PullRequestLabel] == "":
		return nil
	case !slices.Contains(trusted, strings.TrimRight(url, "/")):
		return errors.New("an environment cannot fetch from there, unless the Preview's spec.environment.chartRepositories lists the URL, " +
			"or its branch applies a HelmRepository that has the URL and no credential")
	case strings.Contains(name, ".."):
		return errors.New(`an environment's chart cannot have ".." in the name of a dependency`)
	default:
		return nil
	}
}
