package rig

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/lockstep-gitops/lockstep/test/internal/controlplane"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
)

const (
	// binaryVariable holds the path of the binary under test.
	binaryVariable = "LOCKSTEP_BIN"
	// serversVariable holds the path of a file with [servers] in JSON.
	serversVariable = "LOCKSTEP_TEST_SERVERS"
)

// servers are those that one process runs for the tests of others.
type servers struct {
	ControlPlane controlplane.Access
	Gitea        gitea.Access
}

// Share starts a control plane and a Gitea, and stops them when use returns. Test
// packages whose environment has the variables in env start none of their own.
func Share(ctx context.Context, use func(env []string) error) (err error) {
	e, err := newEnvironment()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, e.stop()) }()
	// Gitea starts beside the control plane. The second call waits for it, and returns its error.
	go func() { _, _ = e.gitea() }()
	clusterErr := e.startWithoutNodes(ctx)
	forge, forgeErr := e.gitea()
	if err := errors.Join(clusterErr, forgeErr); err != nil {
		return err
	}

	cluster, err := e.cluster.Access()
	if err != nil {
		return err
	}
	content, err := json.Marshal(servers{ControlPlane: cluster, Gitea: forge.Access()})
	if err != nil {
		return err
	}
	path := e.dir.Join("servers.json")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		return err
	}
	return use([]string{serversVariable + "=" + path, binaryVariable + "=" + e.lockstep})
}

// join takes the servers of [Share], which path describes.
func (e *environment) join(ctx context.Context, path string) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return fmt.Errorf("%s: %w", serversVariable, err)
	}
	var running servers
	if err := json.Unmarshal(content, &running); err != nil {
		return fmt.Errorf("reading %s: %w", path, err)
	}
	if err := e.prepare(ctx); err != nil {
		return err
	}
	if e.cluster, err = controlplane.Join(running.ControlPlane, e.dir); err != nil {
		return err
	}
	e.admin = e.cluster.Admin
	e.gitea = func() (*gitea.Server, error) { return gitea.Join(running.Gitea), nil }
	return nil
}
