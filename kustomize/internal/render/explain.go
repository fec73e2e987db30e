package render

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Kustomize flattens its errors into text, wrapped once for every base on the
// way down. These patterns take that text apart.
var (
	// enteredFolder ends the part that only leads to the folder at fault.
	enteredFolder = regexp.MustCompile(`(?s)^.*recursed accumulation of path '(.*?)': `)
	// An entry is tried as a file and then as a folder, and both errors are
	// kept. Only one of them is the cause.
	failedAsFile   = regexp.MustCompile(`(?s)^.*?accumulation err='(.*)': must build at directory.*`)
	failedAsFolder = regexp.MustCompile(`(?s)^.*: ` + errIsFolder.Error() + `': `)
	// noise says what kustomize was doing, not what went wrong.
	noise = regexp.MustCompile(`(?s)trouble configuring builtin \w+ with config: ` + "`.*\n`: " +
		`|(accumulating|merging) resources( from '.*?')?: |recursed merging from path '.*?': ` +
		`|loading KV pairs: |merging from generator &.*?}: |` + mountPoint + `/`)
	// goIdentifier is an object's identity, printed as a Go value.
	goIdentifier = regexp.MustCompile(`id resid\.ResId\{.*?Kind:"(.*?)".*? Name:"(.*?)".*?\}`)
	// notJSON is how kustomize fails on what yamlfile.File.CheckJSON finds.
	notJSON = regexp.MustCompile(`\byaml: |\bjson: unsupported`)
)

// explain turns one of kustomize's errors into "kustomization file: cause".
func (b *build) explain(err error) error {
	message := unquoteComponents(err.Error())
	if b.jsonErr != nil && notJSON.MatchString(message) {
		return b.jsonErr
	}
	at := b.folders[b.Dir]
	if match := enteredFolder.FindStringSubmatch(message); match != nil {
		message = message[len(match[0]):]
		if k, ok := b.folders[unmounted(match[1])]; ok {
			at = k
		}
	}
	message = failedAsFolder.ReplaceAllString(message, "")
	message = failedAsFile.ReplaceAllString(message, "$1")
	message = noise.ReplaceAllString(message, "")
	message = goIdentifier.ReplaceAllString(message, "$1 $2")
	return fmt.Errorf("%s: %s", at.file.Name, b.secrets.redact(withoutContent(message)))
}

// unquoteComponents returns the error of the innermost component, which each
// component around it has quoted once more.
func unquoteComponents(message string) string {
	for {
		_, quoted, _ := strings.Cut(message, "accumulateDirectory: ")
		inner, err := strconv.Unquote(quoted)
		if err != nil {
			return message
		}
		message = inner
	}
}
