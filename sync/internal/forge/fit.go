package forge

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"
)

// limits are the lengths of a status's fields on one forge, in characters.
type limits struct {
	context, description, url int
	// basicPlane rules out characters above U+FFFF, such as most emoji.
	basicPlane bool
}

// fit cuts a status to the limits, and leaves out the name.
func (l limits) fit(s Status) Status {
	return Status{Context: l.key(s.Context), State: s.State, Description: l.text(s.Description, l.description), URL: l.link(s.URL)}
}

// key ends an overlong context with its hash, so that it stays unlike the others.
func (l limits) key(context string) string {
	context = cmp.Or(l.clean(context), "default")
	runes := []rune(context)
	if len(runes) <= l.context {
		return context
	}
	sum := sha256.Sum256([]byte(strings.ToLower(context)))
	suffix := fmt.Sprintf("-%x", sum[:6])
	return string(runes[:l.context-len(suffix)]) + suffix
}

func (l limits) text(text string, limit int) string {
	const mark = "..."
	runes := []rune(l.clean(text))
	if len(runes) <= limit {
		return string(runes)
	}
	return string(runes[:limit-len(mark)]) + mark
}

// clean returns one line of valid UTF-8, trimmed as some forges would trim it.
func (l limits) clean(text string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		switch {
		case unicode.IsControl(r):
			return ' '
		case l.basicPlane && r > 0xFFFF:
			return utf8.RuneError
		default:
			return r
		}
	}, text))
}

// link drops a URL that the forge would refuse, since part of one is of no use.
func (l limits) link(link string) string {
	u, err := url.Parse(link)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" ||
		len(link) > l.url || link != l.clean(link) || strings.Contains(link, " ") {
		return ""
	}
	return link
}

// optional leaves an empty field out of a request.
func optional[T comparable](value T) *T {
	var empty T
	if value == empty {
		return nil
	}
	return &value
}
