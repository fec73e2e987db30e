package chat

import (
	"encoding/json"

	eventv1 "github.com/fluxcd/pkg/apis/event/v1beta1"

	"github.com/lockstep-gitops/lockstep/sync/internal/notify"
)

// maxTeamsBody is for the whole request. Teams accepts a larger card, and may then drop it.
const maxTeamsBody = 12000

type teamsMessage struct {
	Type        string            `json:"type"`
	Attachments []teamsAttachment `json:"attachments"`
}

type teamsAttachment struct {
	ContentType string `json:"contentType"`
	Content     card   `json:"content"`
}

type card struct {
	Type    string      `json:"type"`
	Version string      `json:"version"`
	Body    []paragraph `json:"body"`
}

type paragraph struct {
	Type    string    `json:"type"`
	Inlines []textRun `json:"inlines"`
}

// A textRun is the one element of a card whose text is not read as Markdown.
type textRun struct {
	Type   string `json:"type"`
	Text   string `json:"text"`
	Weight string `json:"weight,omitempty"`
	Color  string `json:"color,omitempty"`
}

// teams makes the Adaptive Card that a workflow's webhook takes.
func teams(_ Endpoint, e *notify.Event) ([]byte, error) {
	return teamsBody(e, contentOf(e, maxTeamsBody, func(c content) bool {
		body, _ := teamsBody(e, c) // The last call returns the error.
		return len(body) <= maxTeamsBody
	}))
}

func teamsBody(e *notify.Event, shown content) ([]byte, error) {
	c := card{Type: "AdaptiveCard", Version: "1.4"}
	write := func(runs ...textRun) {
		for i := range runs {
			runs[i].Type = "TextRun"
		}
		c.Body = append(c.Body, paragraph{"RichTextBlock", runs})
	}
	message := textRun{Text: shown.text}
	if e.Severity == eventv1.EventSeverityError {
		message.Color = "attention"
	}
	write(textRun{Text: subject(e), Weight: "bolder"})
	write(message)
	for _, f := range shown.fields {
		write(textRun{Text: f.name + ": ", Weight: "bolder"}, textRun{Text: f.value})
	}
	return json.Marshal(teamsMessage{"message", []teamsAttachment{{"application/vnd.microsoft.card.adaptive", c}}})
}
