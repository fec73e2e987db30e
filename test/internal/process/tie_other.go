//go:build !linux

package process

import "os/exec"

// tieToParent has nothing to ask of this kernel. The child shares our process
// group, so Ctrl-C reaches it, but it survives a crash of its parent.
func tieToParent(*exec.Cmd) {}
