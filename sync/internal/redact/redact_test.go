package redact_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/lockstep-gitops/lockstep/sync/internal/redact"
)

func TestHide(t *testing.T) {
	cases := map[string]struct {
		values     []string
		text, want string
	}{
		"nothing to hide": {[]string{""}, "plain text", "plain text"},
		"every time":      {[]string{"hunter2"}, "xhunter2x and hunter2", "x***x and ***"},
		"quoted":          {[]string{`pa"ss\word`}, `Invalid value: "pa\"ss\\word"`, `Invalid value: "***"`},
		"in JSON":         {[]string{"Sw0rd&Fish"}, `{"Value":"Sw0rd\u0026Fish"}`, `{"Value":"***"}`},
		"quoted for YAML": {[]string{"'it''s/mine'"}, `Invalid value: "it's/mine"`, `Invalid value: "***"`},
		"in capitals":     {[]string{"hunter2"}, "Größe HUNTER2", "Größe ***"},
		"base64":          {[]string{"hunter2"}, "data: aHVudGVyMg==", "data: ***"},
		"one line of it":  {[]string{"first line\n  second line\n"}, "near second line", "near ***"},
		"overlapping":     {[]string{"abcdef", "defghi"}, "<abcdefghi>", "<***>"},
		"short":           {[]string{"a"}, `a label value "a"`, `*** label value "***"`},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			var values redact.Values
			for _, value := range c.values {
				values.Add(value)
			}
			assert.Equal(t, c.want, values.Hide(c.text))
		})
	}
}
