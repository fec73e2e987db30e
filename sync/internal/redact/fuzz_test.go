package redact_test

import (
	"encoding/base64"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/sync/internal/redact"
)

// FuzzHide checks that a value is gone from a message, however that spells it.
func FuzzHide(f *testing.F) {
	f.Add("invalid value ", "Sw0rd/Fish\"!", ": too long")
	f.Add("", "line one\n  line two\n", "")
	f.Fuzz(func(t *testing.T, before, value, after string) {
		var values redact.Values
		values.Add(value)
		quoted := strconv.Quote(value)
		for _, spelling := range []string{value, quoted[1 : len(quoted)-1], base64.StdEncoding.EncodeToString([]byte(value))} {
			hidden := values.Hide(before + spelling + after)
			for line := range strings.Lines(spelling) {
				// A short line is hidden only where it stands alone, and the mask is made of stars.
				if line = strings.TrimSpace(line); len(line) >= 4 && !strings.Contains(line, "*") {
					require.NotContains(t, hidden, line)
				}
			}
		}
	})
}
