package chat

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	eventv1 "github.com/fluxcd/pkg/apis/event/v1beta1"

	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/notify"
)

// These keep an escaped message within what each service accepts.
const (
	maxSlackText   = 6000
	maxDiscordText = 2000
	maxFieldText   = 500
)

type slackMessage struct {
	Channel     string            `json:"channel,omitempty"`
	Username    string            `json:"username"`
	Attachments []slackAttachment `json:"attachments"`
}

type slackAttachment struct {
	Color  string       `json:"color"`
	Author string       `json:"author_name"`
	Text   string       `json:"text"`
	Fields []slackField `json:"fields"`
}

type slackField struct {
	Title string `json:"title"`
	Value string `json:"value"`
}

// A commit's subject must not be able to mention a channel, or hide a link.
var (
	slackEscapes    = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	discordSpecials = regexp.MustCompile("[\\\\*_~`|<>\\[\\]#@]")
)

func slack(to Endpoint, e *notify.Event) ([]byte, error) {
	return attachment(to, e, maxSlackText, slackEscapes.Replace)
}

// discord uses Discord's endpoint for Slack's format, which reads the text as Markdown.
func discord(to Endpoint, e *notify.Event) ([]byte, error) {
	return attachment(to, e, maxDiscordText, func(text string) string { return discordSpecials.ReplaceAllString(text, `\$0`) })
}

func attachment(to Endpoint, e *notify.Event, limit int, escape func(string) string) ([]byte, error) {
	a := slackAttachment{Color: "good", Author: subject(e), Text: escape(kube.Shorten(e.Message, limit)), Fields: []slackField{}}
	if e.Severity == eventv1.EventSeverityError {
		a.Color = "danger"
	}
	for _, key := range slices.Sorted(maps.Keys(e.Metadata)) {
		a.Fields = append(a.Fields, slackField{escape(key), escape(kube.Shorten(e.Metadata[key], maxFieldText))})
	}
	return json.Marshal(slackMessage{to.Channel, cmp.Or(to.Username, e.ReportingController), []slackAttachment{a}})
}

// slackRefusal finds the error that chat.postMessage gives with status 200. A webhook
// answers in plain text.
func slackRefusal(body io.Reader) error {
	var answer struct {
		Error string `json:"error"`
	}
	_ = json.NewDecoder(io.LimitReader(body, 1<<20)).Decode(&answer)
	if answer.Error != "" {
		return fmt.Errorf("%w: Slack answers %.50q", ErrRefused, answer.Error)
	}
	return nil
}
