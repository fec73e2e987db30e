package chat

import (
	"maps"
	"slices"

	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/notify"
)

const (
	// maxFields is Discord's limit, and enough for a person to read.
	maxFields    = 25
	maxFieldName = 120
	maxFieldText = 500
	// minText is how much of a message is kept before any of its metadata is dropped.
	minText = 1000
)

// content is what a chat message says of an event, before it is escaped.
type content struct {
	text   string
	fields []field
}

type field struct{ name, value string }

// contentOf returns as much of an event as fits. It shortens the message first, and then
// drops metadata from the end.
func contentOf(e *notify.Event, maxText int, fits func(content) bool) content {
	c := content{text: kube.Shorten(e.Message, maxText)}
	keys := slices.Sorted(maps.Keys(e.Metadata))
	for _, key := range keys[:min(len(keys), maxFields)] {
		c.fields = append(c.fields, field{kube.Shorten(key, maxFieldName), kube.Shorten(e.Metadata[key], maxFieldText)})
	}
	for !fits(c) {
		switch {
		case len(c.text) > minText:
			c.text = kube.Shorten(c.text, max(minText, len(c.text)*9/10))
		case len(c.fields) > 0:
			c.fields = c.fields[:len(c.fields)-1]
		default:
			return c
		}
	}
	return c
}
