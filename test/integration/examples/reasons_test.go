package examples_test

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// reasonInCode finds a reason by how the code writes one: as a constant, a field or an argument
// of a source's failure, or as a constant of Flux's API.
var reasonInCode = regexp.MustCompile(`(?:[Rr]eason\w*(?: +=|:) +|(?:fetchFailed\(|unverifiedError\{|failure\{\S+, ))"([A-Z]\w+)"` +
	`|\b(?:meta|acl|\w+v[12])\.(\w+)Reason\b`)

// fluxReasons are those whose constant is not named after its value.
var fluxReasons = map[string]string{
	"OCIPullFailed":           "OCIArtifactPullFailed",
	"OCILayerOperationFailed": "OCIArtifactLayerOperationFailed",
}

// internalReasons are decisions about an object that reach no condition and no event.
var internalReasons = []string{"Rendered", "PruneOff", "Marked", "NotOwned", "Essential", "NotAdopted", "Stale", "AwaitingOwner"}

func TestTheManualExplainsEveryReason(t *testing.T) {
	all := pages(t)
	for folder, patterns := range map[string][]string{
		"sync":        {"troubleshooting.md"},
		"reconcilers": {"akka.md", "hazelcast*.md", "instaclustr.md"},
	} {
		var text strings.Builder
		for _, pattern := range patterns {
			names, err := filepath.Glob(filepath.Join(root, "docs", pattern))
			require.NoError(t, err)
			for _, name := range names {
				text.WriteString(all[name])
			}
		}
		reasons := reasonsIn(t, filepath.Join(root, folder))
		require.Greater(t, len(reasons), 50, folder)
		for reason, file := range reasons {
			if !slices.Contains(internalReasons, reason) && !strings.Contains(text.String(), "`"+reason+"`") {
				assert.Fail(t, "a reason is not explained", "%s, of %s, is not in %s", reason, file, patterns)
			}
		}
	}
}

// reasonsIn returns each reason of a folder's product code, with a file that has it.
func reasonsIn(t *testing.T, folder string) map[string]string {
	t.Helper()
	reasons := map[string]string{}
	require.NoError(t, filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		code, err := os.ReadFile(path)
		for _, match := range reasonInCode.FindAllStringSubmatch(string(code), -1) {
			reasons[cmp.Or(match[1], fluxReasons[match[2]], match[2])] = path
		}
		return err
	}))
	return reasons
}
