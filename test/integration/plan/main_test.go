// Package plan_test holds what `lockstep plan` and `lockstep diff` foretell against
// what the controller then does.
package plan_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

func TestMain(m *testing.M) { rig.MainWithoutOperators(m) }

const (
	source = "repo"
	root   = "root"
	// exitRejected is the exit code for a change that would fail.
	exitRejected = 2
)

// A scene is a repository with its source, and a Lockstep.
type scene struct {
	*rig.Rig

	t *testing.T
}

func newScene(t *testing.T) *scene {
	t.Helper()
	t.Parallel()
	s := &scene{Rig: rig.New(t), t: t}
	s.Start()
	return s
}

// begin pushes the first commit, and waits until the app root has applied it.
func (s *scene) begin(files rig.Files) {
	s.t.Helper()
	s.Repo().Push(files)
	s.AwaitReady(s.Repo().GitRepository(source))
	s.AwaitReady(s.App(source, root))
}

func (s *scene) app(name string) *kustomizev1.Kustomization {
	return &kustomizev1.Kustomization{ObjectMeta: s.Meta(name)}
}

// edit changes the work tree, and commits nothing.
func (s *scene) edit(files rig.Files, remove ...string) {
	s.t.Helper()
	if len(remove) > 0 {
		s.Repo().Git(append([]string{"rm", "-r", "--force", "--"}, remove...)...)
	}
	require.NoError(s.t, s.Repo().Gitea().Write(files))
}

// push commits the work tree, and returns once the source has it.
func (s *scene) push() (commit string) {
	s.t.Helper()
	commit = s.Repo().Push(nil)
	s.Repo().Poll()
	return commit
}

// A plan is the JSON that the commands print.
type plan struct {
	Objects []effect
	Holds   []string
	Broken  int
	Fails   bool
}

// An effect is on an object or, if that is empty, on a whole app.
type effect struct{ Action, App, Object, Other, Replaces, Problem string }

// String leaves out the problem and the namespace, as in "move ConfigMap/a in db, other web".
func (e effect) String() string {
	text := e.Action + " app " + e.App
	if parts := strings.Split(e.Object, "/"); e.Object != "" {
		text = fmt.Sprintf("%s %s/%s in %s", e.Action, parts[0], parts[len(parts)-1], e.App)
	}
	if e.Other != "" {
		text += ", other " + e.Other
	}
	return text
}

// asDone spells out what the cluster gets of a generator's change: a new object, and as a rule a deletion.
func (p plan) asDone() (effects []effect) {
	for _, e := range p.Objects {
		if e.Replaces != "" {
			e.Action = "create"
			if !slices.ContainsFunc(p.Objects, func(other effect) bool { return other.Object == e.Replaces }) {
				effects = append(effects, effect{Action: "delete", App: e.App, Object: e.Replaces})
			}
		}
		effects = append(effects, e)
	}
	return effects
}

func describe(effects []effect) (lines []string) {
	for _, e := range effects {
		lines = append(lines, e.String())
	}
	slices.Sort(lines)
	return lines
}

// plan asks what the work tree would do.
func (s *scene) plan() plan {
	s.t.Helper()
	return s.parse(s.Run("plan", s.Repo().Dir, "--namespace", s.Namespace, "--source", source, "--output=json"))
}

// diff asks the same of no cluster.
func (s *scene) diff() plan {
	s.t.Helper()
	var stdout, stderr strings.Builder
	cmd := s.Command(s.TempDir()+"/no-kubeconfig", "diff", "HEAD", root, "--output=json")
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.Repo().Dir, &stdout, &stderr
	err := cmd.Run()
	require.NotNil(s.t, cmd.ProcessState, err)
	return s.parse(rig.Result{Stdout: stdout.String(), Stderr: stderr.String(), ExitCode: cmd.ProcessState.ExitCode()})
}

func (s *scene) parse(result rig.Result) plan {
	s.t.Helper()
	var plans []plan
	require.NoError(s.t, json.Unmarshal([]byte(result.Stdout), &plans), result.Stderr)
	require.Len(s.t, plans, 1)
	require.Equal(s.t, map[bool]int{false: 0, true: exitRejected}[plans[0].Fails], result.ExitCode, result.Stderr)
	return plans[0]
}
