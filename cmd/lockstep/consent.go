package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"
)

// consentFlags are those of a command that shows a plan before it acts.
type consentFlags struct{ dryRun, yes bool }

func (f *consentFlags) bind(flags *pflag.FlagSet) {
	flags.BoolVar(&f.dryRun, "dry-run", false, "only show the plan")
	flags.BoolVarP(&f.yes, "yes", "y", false, "do not ask")
}

func (f *consentFlags) ask(cmd *cobra.Command) (agreed bool, err error) {
	if f.dryRun || f.yes {
		return !f.dryRun, nil
	}
	fmt.Fprint(cmd.ErrOrStderr(), "Go ahead? [y/N] ")
	answer, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n') // No answer is a no.
	if !slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer))) {
		return false, errors.New("nothing was changed; --yes goes ahead without asking")
	}
	return true, nil
}

// askOnTerminal is ask for a command that a script may run with no flag.
func (f *consentFlags) askOnTerminal(cmd *cobra.Command) (agreed bool, err error) {
	if in, isFile := cmd.InOrStdin().(*os.File); !isFile || !term.IsTerminal(int(in.Fd())) {
		return !f.dryRun, nil
	}
	return f.ask(cmd)
}
