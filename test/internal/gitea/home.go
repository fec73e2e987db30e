package gitea

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/user"
	"strconv"
	"syscall"

	"github.com/lockstep-gitops/lockstep/test/internal/scratch"
)

// home is the folder that Gitea runs in. Gitea refuses to run as root, so root
// runs it as nobody, who can be trusted to reach nothing but /tmp: not the
// project's folder, and not root's TMPDIR.
type home struct {
	*scratch.Dir
	program string
	owner   *syscall.Credential // nil for the current user
}

func newHome(program string) (*home, error) {
	if os.Geteuid() != 0 {
		dir, err := scratch.New(os.TempDir())
		return &home{Dir: dir, program: program}, err
	}
	owner, err := nobody()
	if err != nil {
		return nil, err
	}
	dir, err := scratch.New("/tmp")
	if err != nil {
		return nil, err
	}
	h := &home{Dir: dir, program: dir.Join("gitea"), owner: owner}
	if err := errors.Join(copyProgram(program, h.program), h.handOver(h.program), h.handOver(h.Path)); err != nil {
		return nil, errors.Join(err, h.Remove())
	}
	return h, nil
}

func (h *home) writeFile(name string, content []byte) error {
	if err := os.WriteFile(h.Join(name), content, 0o600); err != nil {
		return err
	}
	return h.handOver(h.Join(name))
}

func (h *home) handOver(path string) error {
	if h.owner == nil {
		return nil
	}
	return os.Chown(path, int(h.owner.Uid), int(h.owner.Gid))
}

func (h *home) processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Credential: h.owner}
}

func nobody() (*syscall.Credential, error) {
	account, err := user.Lookup("nobody")
	if err != nil {
		return nil, err
	}
	uid, uidErr := strconv.ParseInt(account.Uid, 10, 64)
	gid, gidErr := strconv.ParseInt(account.Gid, 10, 64)
	if err := errors.Join(uidErr, gidErr); err != nil {
		return nil, fmt.Errorf("user nobody: %w", err)
	}
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, nil
}

func copyProgram(from, to string) error {
	// A child forked meanwhile would inherit the open file, and running the
	// copy would fail with "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()

	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o700)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
