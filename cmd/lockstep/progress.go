package main

import (
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/screen"
	"github.com/lockstep-gitops/lockstep/sync/inspect"
)

// showProgress tells on a terminal which app is being rendered, and how many have had their turn.
// No total is known, since apps are found by rendering others. Call done before any output.
func showProgress(cmd *cobra.Command) (rendering func(inspect.Step), done func()) {
	s, seen := screen.Of(cmd.ErrOrStderr()), sets.New[inspect.Step]()
	return func(step inspect.Step) {
		line := fmt.Sprintf("[%d] Rendering %s", seen.Insert(step).Len(), step.App)
		if step.Cluster != "" {
			line += " of " + step.Cluster
		}
		s.Progress(line)
	}, func() { s.Progress("") }
}
