package forges_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/test/internal/forges"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/tools"
)

func TestMain(m *testing.M) { rig.MainWithoutOperators(m) }

type status = forges.Status

// connection is a Provider with its Secret.
type connection struct {
	Type, Address string
	Secret        map[string]string
	Routine, Bulk bool
}

// args are the arguments of a method of forge.Repository or forge.PullRequests.
type args struct {
	Commit, Body, User string
	Status             status
	Number             int
	ID                 int64
	Target             target
	Required           []string
}

type target struct {
	Branch      string
	PullRequest int
	WasPending  bool
}

type pullRequest struct {
	Number                                                     int
	Title, Author, HeadCommit, HeadBranch, BaseBranch, HeadRef string
	Labels                                                     []string
	Draft, Fork, Open                                          bool
}

type comment struct {
	ID           int64
	Author, Body string
	Mine, Edited bool
}

type answer struct {
	Error            string
	NotFound         bool
	Refused, ForGood bool
	RetryAt          time.Time

	Status   status
	Statuses map[string]status
	Checks   map[string]forges.State
	Pull     pullRequest
	Pulls    []pullRequest
	Comments []comment
	ID       int64
	Limit    int
	Yes      bool
}

// probe is the program through which the tests reach Lockstep's clients. They share
// one, which ends with its input and so with this process.
type probe struct {
	mu     sync.Mutex
	cmd    *exec.Cmd
	in     *json.Encoder
	out    *json.Decoder
	stderr strings.Builder
}

var sharedProbe = sync.OnceValues(func() (*probe, error) {
	// Built like the binary, it finds its packages in the build cache.
	cmd := exec.CommandContext(context.Background(), "go", "run", fmt.Sprint("-race=", rig.RaceEnabled()), "./sync/internal/forge/provider/probe")
	if rig.RaceEnabled() {
		cmd.Env = append(os.Environ(), "CGO_ENABLED=1")
	}
	root, rootErr := tools.ProjectRoot()
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(rootErr, inErr, outErr); err != nil {
		return nil, err
	}
	p := &probe{cmd: cmd, in: json.NewEncoder(in), out: json.NewDecoder(out)}
	cmd.Dir, cmd.Stderr = root, &p.stderr
	return p, cmd.Start()
})

// try calls a method, which may fail.
func (c connection) try(t *testing.T, method string, with args) answer {
	t.Helper()
	p, err := sharedProbe()
	require.NoError(t, err)
	p.mu.Lock()
	defer p.mu.Unlock()
	var a answer
	request := struct {
		connection
		args

		Method string
	}{c, with, method}
	if err := errors.Join(p.in.Encode(request), p.out.Decode(&a)); err != nil {
		err = errors.Join(err, p.cmd.Wait())
		t.Fatalf("the probe has ended: %v\n%s", err, &p.stderr)
	}
	return a
}

// do calls a method, which must succeed.
func (c connection) do(t *testing.T, method string, with args) answer {
	t.Helper()
	a := c.try(t, method, with)
	require.Empty(t, a.Error, method)
	return a
}
