package main

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var testFunction = regexp.MustCompile(`(?m)^func (Test\w+)\(t `)

// `go test` passes when a name matches nothing, so a renamed test would leave
// the suite unnoticed. A namesake in another folder would join it.
func TestThePatternSelectsExactlyTheSuite(t *testing.T) {
	selects := regexp.MustCompile(pattern()).MatchString
	for folder, want := range suite {
		files, err := filepath.Glob(filepath.Join("../../integration", folder, "*_test.go"))
		require.NoError(t, err)
		var selected []string
		for _, file := range files {
			source, err := os.ReadFile(file)
			require.NoError(t, err)
			for _, match := range testFunction.FindAllStringSubmatch(string(source), -1) {
				if selects(match[1]) {
					selected = append(selected, match[1])
				}
			}
		}
		assert.ElementsMatch(t, want, selected, folder)
	}
}
