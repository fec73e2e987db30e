package chart

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

const sampleIndex = `apiVersion: v1
entries:
  web:
  - {version: 1.0.0, urls: [a]}
  - {version: v1.2.0, urls: [b, second]}
  - {version: 1.3.0+late, urls: [c], created: "2024-02-01T00:00:00.5Z"}
  - {version: 1.3.0+early, urls: [d], created: 2024-01-01T00:00:00Z}
  - {version: 2.0.0-rc.1, urls: [e]}
  - {version: 3.0.0}
  - {version: 0.9, urls: [f]}
  -
`

func TestFind(t *testing.T) {
	index, err := ParseIndex(strings.NewReader(sampleIndex))
	require.NoError(t, err)
	for wanted, url := range map[string]string{"": "c", "*": "c", "1.0.0": "a", "1.2.0": "b", "v1.2.0": "b", "1.3.0+early": "d", "<1.3": "b", ">=2.0.0-0": "e", "0.9": "f"} {
		found, err := index.Find("web", wanted)
		assert.NoError(t, err, wanted)
		assert.Equal(t, url, found.URL, wanted)
	}
	_, err = index.Find("web", "3.0.0")
	assert.ErrorIs(t, err, ErrNotListed, "it has no URL")
	_, err = index.Find("db", "")
	assert.ErrorContains(t, err, "the index has no chart named 'db'")
	_, err = index.Find("web", "newest")
	assert.ErrorIs(t, err, ErrReference)
	assert.NotErrorIs(t, err, ErrNotListed, "no later index could have it")
}

// largeIndex has text that looks like places to cut, and takes several pieces.
func largeIndex(dash string) string {
	var index strings.Builder
	index.WriteString("---\n# A comment\napiVersion: v1\nentries:\n")
	for chart := range 5 {
		fmt.Fprintf(&index, "  \"chart%d\": # its versions\n\n", chart)
		for version := range 300 {
			entry := fmt.Sprintf("- annotations:\n    changes: |\n      - version: 9.9.9\n      entries:\n\n      # text\n  urls:\n  - u%d\n  description: 'one\n    - two'\n  version: 1.0.%[1]d\n", version)
			for line := range strings.Lines(entry) {
				index.WriteString(dash + line)
			}
		}
	}
	return index.String() + "generated: now\n"
}

func TestAnIndexInPiecesIsTheSameAsInOne(t *testing.T) {
	asJSON, err := yaml.YAMLToJSON([]byte(largeIndex("  ")))
	require.NoError(t, err)
	whole := newParser()
	require.NoError(t, whole.readPiece([]byte(largeIndex("  "))))
	require.Len(t, whole.charts["chart4"], 300)

	for name, index := range map[string]string{
		"as Helm writes it": largeIndex("  "), "indented lists": largeIndex("    "), "CRLF": strings.ReplaceAll(largeIndex("  "), "\n", "\r\n"),
	} {
		require.Greater(t, len(index), 3*pieceSize)
		p := newParser()
		require.NoError(t, p.readYAML(strings.NewReader(index)), name)
		assert.Equal(t, whole, p, name)
	}
	p := newParser()
	require.NoError(t, p.readJSON(json.NewDecoder(strings.NewReader(string(asJSON)))))
	assert.Equal(t, whole, p)
}

func TestParseIndex(t *testing.T) {
	aliased := strings.Replace(strings.Replace(largeIndex("  "), "urls:", "urls: &first", 1), "generated: now", "  last: [{version: 1.0.0, urls: *first}]", 1)
	for name, test := range map[string]struct{ index, wantErr string }{
		"an alias across pieces": {index: aliased},
		"flow style":             {index: "{apiVersion: v1, entries: {last: [{version: 1.0.0, urls: [u0]}]}}"},
		"JSON with nulls":        {index: `{"serverInfo": {}, "apiVersion": "v1", "entries": {"none": null, "last": [null, {"version": "1.0.0", "urls": ["u0"]}]}}`},
		"empty":                  {wantErr: "no apiVersion"},
		"a login page":           {index: "<html>Sign in</html>", wantErr: "no index"},
		"cut short":              {index: `{"apiVersion": "v1", "entries": {"web": [`, wantErr: "line"},
		"one endless line":       {index: "apiVersion: " + strings.Repeat("v", maxPiece), wantErr: "more than 4Mi"},
	} {
		index, err := ParseIndex(strings.NewReader(test.index))
		if test.wantErr != "" {
			assert.ErrorContains(t, err, test.wantErr, name)
			continue
		}
		require.NoError(t, err, name)
		assert.Equal(t, []Version{{Version: "1.0.0", URL: "u0"}}, index.charts["last"], name)
	}
}

func FuzzParseIndex(f *testing.F) {
	f.Add(sampleIndex)
	f.Add(`{"apiVersion": "v1", "entries": {"web": [{"version": "1.0.0", "urls": ["a"]}]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		index, err := ParseIndex(strings.NewReader(text))
		if err != nil {
			assert.ErrorIs(t, err, ErrIndex)
		} else if _, err := index.Find("web", "*"); err != nil {
			assert.ErrorIs(t, err, ErrNotListed)
		}
	})
}
