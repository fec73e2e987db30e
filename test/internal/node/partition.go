package node

import (
	"context"
	"errors"
	"os"
	"os/exec"

	"github.com/lockstep-gitops/lockstep/test/internal/process"
)

// Isolated reports whether this is the copy of the program that [Isolate] made.
func Isolated() bool { return os.Getenv(isolatedVariable) != "" && os.Getpid() == 1 }

// Cut drops the packets between a pod's address and those of others.
func Cut(ctx context.Context, pod string, others []string) error {
	return editForwarding(ctx, "--insert", pod, others)
}

// Mend undoes [Cut].
func Mend(ctx context.Context, pod string, others []string) error {
	return editForwarding(ctx, "--delete", pod, others)
}

func editForwarding(ctx context.Context, action, pod string, others []string) error {
	if !Isolated() {
		return errors.New("packets are dropped only in the node's own network")
	}
	for _, other := range others {
		for _, way := range [][2]string{{pod, other}, {other, pod}} {
			cmd := exec.CommandContext(ctx, "iptables", "--wait", action, "FORWARD", "--source", way[0], "--destination", way[1], "--jump", "DROP")
			if _, err := process.Output(cmd); err != nil {
				return err
			}
		}
	}
	return nil
}
