package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// The exit codes. Any other error gives 1.
const (
	// exitNo says that the command did its job, and the news is bad.
	exitNo      = 2
	exitTimeout = 3
)

type exitError struct {
	error
	code int
}

func exitCodeOf(err error) int {
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.code
	}
	return 1
}

// A format is the value of --output.
type format struct {
	chosen string
}

const (
	asJSON     = "json"
	asMarkdown = "markdown"
)

// bind adds the flag. The first choice is the default.
func (f *format) bind(cmd *cobra.Command, choices ...string) {
	cmd.Flags().VarP(oneOf(&f.chosen, "format", choices...), "output", "o", "one of "+strings.Join(choices, ", "))
	complete(cmd, "output", cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

func printJSON[T any](out io.Writer, value T) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func printYAML(out io.Writer, objects []*unstructured.Unstructured) (err error) {
	documents := make([][]byte, len(objects))
	for i, object := range objects {
		if documents[i], err = yaml.Marshal(object.Object); err != nil {
			return fmt.Errorf("%s/%s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	_, err = out.Write(bytes.Join(documents, []byte("---\n")))
	return err
}
