package chat

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	eventv1 "github.com/fluxcd/pkg/apis/event/v1beta1"

	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/notify"
	"github.com/lockstep-gitops/lockstep/sync/internal/web"
)

// These keep an escaped message within what each service accepts.
const (
	maxSlackText   = 6000
	maxDiscordText = 2000
	maxDiscordSize = 6000
	maxFallback    = 200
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
	// Fallback is what a phone's notification shows.
	Fallback string `json:"fallback,omitempty"`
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
	a := attachment(e, contentOf(e, maxSlackText, func(content) bool { return true }), slackEscapes.Replace)
	a.Fallback = slackEscapes.Replace(subject(e) + ": " + kube.Shorten(e.Message, maxFallback))
	return slackBody(to, e, a)
}

// discord uses Discord's endpoint for Slack's format, which reads the text as Markdown.
func discord(to Endpoint, e *notify.Event) ([]byte, error) {
	escape := func(text string) string { return discordSpecials.ReplaceAllString(text, `\$0`) }
	c := contentOf(e, maxDiscordText, func(c content) bool { return attachment(e, c, escape).size() <= maxDiscordSize })
	return slackBody(to, e, attachment(e, c, escape))
}

func attachment(e *notify.Event, c content, escape func(string) string) slackAttachment {
	a := slackAttachment{Color: "good", Author: subject(e), Text: escape(c.text), Fields: []slackField{}}
	if e.Severity == eventv1.EventSeverityError {
		a.Color = "danger"
	}
	for _, f := range c.fields {
		a.Fields = append(a.Fields, slackField{escape(f.name), escape(f.value)})
	}
	return a
}

// size is the length of all texts together.
func (a slackAttachment) size() int {
	size := len(a.Author) + len(a.Text)
	for _, f := range a.Fields {
		size += len(f.Title) + len(f.Value)
	}
	return size
}

func slackBody(to Endpoint, e *notify.Event, a slackAttachment) ([]byte, error) {
	return json.Marshal(slackMessage{to.Channel, cmp.Or(to.Username, e.ReportingController), []slackAttachment{a}})
}

// slackPassingErrors are those that say nothing against the message.
var slackPassingErrors = []string{"rate_limited", "ratelimited", "internal_error", "fatal_error", "service_unavailable", "request_timeout"}

// slackRefusal finds the error that chat.postMessage gives with status 200. A webhook
// answers in plain text.
func slackRefusal(response *http.Response) error {
	var answer struct {
		Error string `json:"error"`
	}
	_ = json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&answer)
	switch err := fmt.Errorf("the answer of Slack is %.50q", answer.Error); {
	case answer.Error == "":
		return nil
	case slices.Contains(slackPassingErrors, answer.Error):
		return &BusyError{err, response.StatusCode, web.RetryAfter(response.Header, time.Now())}
	default:
		return fmt.Errorf("%w: %w", ErrRefused, err)
	}
}
