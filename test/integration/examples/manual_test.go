package examples_test

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	ssautils "github.com/fluxcd/pkg/ssa/utils"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

var (
	yamlBlock = regexp.MustCompile("(?s)```yaml\n(.*?)```")
	link      = regexp.MustCompile(`\]\(([^):]+)\)`)
	heading   = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInName = regexp.MustCompile(`[^\w -]`)
)

// pages returns the manual by path.
func pages(t *testing.T) map[string]string {
	t.Helper()
	found := map[string]string{}
	for _, pattern := range []string{"README.md", "CHANGELOG.md", "docs/*.md", "examples/*.md", "examples/*/*.md"} {
		names, err := filepath.Glob(filepath.Join("../../..", pattern))
		require.NoError(t, err)
		for _, name := range names {
			content, err := os.ReadFile(name)
			require.NoError(t, err)
			found[name] = string(content)
		}
	}
	return found
}

func TestTheClusterAcceptsEveryManifestOfTheManual(t *testing.T) {
	r, tried := rig.New(t), 0
	for name, page := range pages(t) {
		for _, block := range yamlBlock.FindAllStringSubmatch(page, -1) {
			if !strings.HasPrefix(block[1], "apiVersion:") {
				continue // It shows a part of one.
			}
			objects, err := ssautils.ReadObjects(strings.NewReader(block[1]))
			require.NoError(t, err, name)
			for _, obj := range objects {
				obj.SetNamespace(r.Namespace)
				assert.NoError(t, r.Client.Create(t.Context(), obj, client.DryRunAll, client.FieldValidation(metav1.FieldValidationStrict)), name)
				tried++
			}
		}
	}
	assert.Greater(t, tried, 10)
}

func TestEveryLinkOfTheManualLeadsSomewhere(t *testing.T) {
	all := pages(t)
	for name, page := range all {
		for _, match := range link.FindAllStringSubmatch(page, -1) {
			file, fragment, _ := strings.Cut(match[1], "#")
			target := filepath.Join(filepath.Dir(name), cmp.Or(file, filepath.Base(name)))
			_, err := os.Stat(target)
			assert.NoError(t, err, name)
			isFragment := func(title []string) bool {
				return strings.ReplaceAll(notInName.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-") == fragment
			}
			assert.True(t, fragment == "" || slices.ContainsFunc(heading.FindAllStringSubmatch(all[target]+all[filepath.Join(target, "README.md")], -1), isFragment), "%s: %s", name, match[1])
		}
	}
}
