// Command tools makes programs available in the project's .tools/bin: those
// named as arguments, or else all that a local cluster and forge need. The name
// "hazelcast" stands for a member's jars, with the JDK and Maven.
package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/lockstep-gitops/lockstep/test/internal/member"
	"github.com/lockstep-gitops/lockstep/test/internal/tools"
)

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "tools:", err)
		os.Exit(1)
	}
}

const hazelcast = "hazelcast"

func run(ctx context.Context, names []string) error {
	wanted, err := choose(names)
	if err != nil {
		return err
	}
	box, err := tools.ProjectBox(os.Stderr)
	if err != nil {
		return err
	}
	for _, tool := range wanted {
		if _, err := box.Path(ctx, tool); err != nil {
			return err
		}
	}
	if slices.Contains(names, hazelcast) {
		_, err = member.Get(ctx, box)
	}
	return err
}

func choose(names []string) ([]tools.Tool, error) {
	if len(names) == 0 {
		return tools.Essential(), nil
	}
	known := []string{hazelcast}
	var chosen []tools.Tool
	for _, tool := range tools.All() {
		known = append(known, tool.Name)
		if slices.Contains(names, tool.Name) {
			chosen = append(chosen, tool)
		}
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("unknown tool %q; choose from %s", name, strings.Join(known, ", "))
		}
	}
	return chosen, nil
}
