package process

import (
	"context"
	"errors"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func startScript(t *testing.T, script string) *Process {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-c", script)
	p, err := Start(cmd, filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	t.Cleanup(p.Kill)
	return p
}

func awaitLog(t *testing.T, p *Process, text string) {
	t.Helper()
	require.NoError(t, p.AwaitReady(t.Context(), func(context.Context) error {
		if !strings.Contains(p.Log(), text) {
			return errors.New("not yet")
		}
		return nil
	}))
}

func TestAwaitReadyQuotesAServerThatDied(t *testing.T) {
	p := startScript(t, "echo bad flag >&2; exit 2")

	err := p.AwaitReady(t.Context(), func(context.Context) error { return errors.New("refused") })

	assert.EqualError(t, err, "sh ended before it was ready (exit status 2):\nbad flag")
}

func TestStop(t *testing.T) {
	for name, test := range map[string]struct {
		trap  string
		grace time.Duration
		want  string
	}{
		"clean exit":     {trap: "'exit 0'", grace: time.Minute},
		"no handler":     {trap: "-", grace: time.Minute},
		"failing exit":   {trap: "'exit 3'", grace: time.Minute, want: "exit status 3"},
		"signal ignored": {trap: "''", grace: time.Millisecond, want: "sh still ran 1ms after SIGTERM"},
	} {
		t.Run(name, func(t *testing.T) {
			p := startScript(t, "trap "+test.trap+" TERM; echo up; while :; do :; done")
			awaitLog(t, p, "up")

			err := p.Stop(test.grace)

			assert.True(t, p.Exited())
			if test.want == "" {
				assert.NoError(t, err)
			} else {
				assert.EqualError(t, err, test.want)
			}
		})
	}
}

func TestPortIsNotHandedOutWhileReservedOrInUse(t *testing.T) {
	port, err := ReservePort(t.Context())
	require.NoError(t, err)
	_, err = reserve(t.Context(), port.Number)
	require.Error(t, err, "the port is reserved")

	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", port.Addr())
	require.NoError(t, err, "a reservation leaves the TCP port free")
	defer listener.Close()
	port.Release()

	_, err = reserve(t.Context(), port.Number)
	assert.ErrorContains(t, err, "in use")
}
