package process

import (
	"os/exec"
	"syscall"
)

// tieToParent has the kernel kill the child when this process ends, however it ends.
func tieToParent(cmd *exec.Cmd) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
}
