// Package gitea runs a real Gitea on loopback, and pushes to its repositories
// with the git command.
package gitea

import (
	"bytes"
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"text/template"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/lockstep-gitops/lockstep/test/internal/process"
	"github.com/lockstep-gitops/lockstep/test/internal/tools"
)

const startTimeout = 3 * time.Minute

//go:embed app.ini.tmpl
var configTemplate string

// Server is a running Gitea with one account, an administrator.
type Server struct {
	// URL is the scheme and host.
	URL string
	// User and Password sign in on the web pages.
	User, Password string
	// Token has every scope. Git takes it as a password, and Gitea checks it
	// much faster than the real one.
	Token string

	home    *home
	address netip.Addr
	port    process.Port
	process *process.Process
}

// Start returns a Gitea that is ready for use. It runs until Stop.
func Start(ctx context.Context, box tools.Box) (*Server, error) {
	return StartOn(ctx, box, netip.MustParseAddr("127.0.0.1"))
}

// StartOn is Start for another of this machine's addresses, such as one that
// pods can reach.
func StartOn(ctx context.Context, box tools.Box, address netip.Addr) (*Server, error) {
	program, err := box.Path(ctx, tools.Gitea)
	if err != nil {
		return nil, err
	}
	port, err := process.ReservePort(ctx)
	if err != nil {
		return nil, err
	}
	home, err := newHome(program)
	if err != nil {
		port.Release()
		return nil, fmt.Errorf("making a folder for Gitea: %w", err)
	}
	s := &Server{URL: "http://" + port.On(address), User: "lockstep", Password: rand.Text(), home: home, address: address, port: port}
	if err := s.start(ctx); err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	return s, nil
}

// Stop ends the server and removes its data, clones included.
func (s *Server) Stop() error {
	if s.process != nil {
		s.process.Kill()
	}
	s.port.Release()
	return s.home.Remove()
}

// API returns a client of the REST API whose calls end with ctx.
func (s *Server) API(ctx context.Context) (*sdk.Client, error) {
	// An empty version spares each client a request to ask for it.
	return sdk.NewClient(s.URL, sdk.SetToken(s.Token), sdk.SetContext(ctx), sdk.SetGiteaVersion(""))
}

func (s *Server) start(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if err := s.writeConfig(); err != nil {
		return err
	}
	var err error
	if s.process, err = process.Start(s.command(context.WithoutCancel(ctx), "web"), s.home.Join("gitea.log")); err != nil {
		return err
	}
	healthy := func(ctx context.Context) error { return process.ProbeHTTP(ctx, s.URL+"/api/healthz") }
	if err := s.process.AwaitReady(ctx, healthy); err != nil {
		return err
	}
	return s.createAccount(ctx)
}

func (s *Server) writeConfig() error {
	var config bytes.Buffer
	err := template.Must(template.New("app.ini").Parse(configTemplate)).Execute(&config, struct {
		Dir, URL string
		Address  netip.Addr
		Port     int
	}{s.home.Path, s.URL, s.address, s.port.Number})
	if err != nil {
		return err
	}
	return s.home.writeFile("app.ini", config.Bytes())
}

func (s *Server) createAccount(ctx context.Context) error {
	_, err := process.Output(s.command(ctx, "admin", "user", "create", "--admin", "--must-change-password=false",
		"--username", s.User, "--password", s.Password, "--email", s.User+"@example.invalid"))
	if err != nil {
		return fmt.Errorf("creating Gitea's account: %w", err)
	}
	token, err := process.Output(s.command(ctx, "admin", "user", "generate-access-token", "--raw",
		"--username", s.User, "--scopes", "all"))
	if err != nil {
		return fmt.Errorf("creating Gitea's token: %w", err)
	}
	s.Token = strings.TrimSpace(token)
	return nil
}

func (s *Server) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, s.home.program, append([]string{"--config", s.home.Join("app.ini")}, args...)...)
	cmd.Dir = s.home.Path
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.home.Path, "TMPDIR=" + s.home.Path, "GITEA_WORK_DIR=" + s.home.Path, "GOGC=" + os.Getenv("GOGC")}
	cmd.SysProcAttr = s.home.processAttributes()
	return cmd
}
