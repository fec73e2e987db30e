package chat_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	eventv1 "github.com/fluxcd/pkg/apis/event/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/internal/notify"
	"github.com/lockstep-gitops/lockstep/sync/internal/notify/chat"
)

var event = &notify.Event{Event: eventv1.Event{
	InvolvedObject: corev1.ObjectReference{Kind: "HelmRelease", Namespace: "shop", Name: "web"},
	Severity:       eventv1.EventSeverityError, Reason: "UpgradeFailed", Message: "<!channel> [a](b)", ReportingController: "helm-controller",
	Timestamp: metav1.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), Metadata: map[string]string{"summary": "prod"},
}}

func post(t *testing.T, to chat.Endpoint, answer http.HandlerFunc) (request *http.Request, body string, err error) {
	t.Helper()
	return postEvent(t, to, event, answer)
}

func postEvent(t *testing.T, to chat.Endpoint, e *notify.Event, answer http.HandlerFunc) (request *http.Request, body string, err error) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		content, _ := io.ReadAll(r.Body)
		request, body = r, string(content)
		answer(w, r)
	}))
	to.Address = server.URL + "/hunter2"
	err = to.Post(t.Context(), e)
	server.Close()
	return request, body, err
}

func accept(http.ResponseWriter, *http.Request) {}

func TestEachServiceGetsItsFormatAndTextStaysText(t *testing.T) {
	for service, want := range map[string]string{
		"slack": `{"channel":"ops","username":"helm-controller","attachments":[{"color":"danger","author_name":"helmrelease/web.shop",
			"fallback":"helmrelease/web.shop: &lt;!channel&gt; [a](b)","text":"&lt;!channel&gt; [a](b)","fields":[{"title":"summary","value":"prod"}]}]}`,
		"discord": `{"channel":"ops","username":"helm-controller","attachments":[{"color":"danger","author_name":"helmrelease/web.shop",
			"text":"\\<!channel\\> \\[a\\](b)","fields":[{"title":"summary","value":"prod"}]}]}`,
		"msteams": `{"type":"message","attachments":[{"contentType":"application/vnd.microsoft.card.adaptive","content":{"type":"AdaptiveCard","version":"1.4","body":[
			{"type":"RichTextBlock","inlines":[{"type":"TextRun","text":"helmrelease/web.shop","weight":"bolder"}]},
			{"type":"RichTextBlock","inlines":[{"type":"TextRun","text":"<!channel> [a](b)","color":"attention"}]},
			{"type":"RichTextBlock","inlines":[{"type":"TextRun","text":"summary: ","weight":"bolder"},{"type":"TextRun","text":"prod"}]}]}}]}`,
		"alertmanager": `[{"status":"firing","startsAt":"2026-01-02T03:04:05Z","annotations":{"message":"<!channel> [a](b)","summary":"prod"},
			"labels":{"alertname":"FluxHelmReleaseUpgradefailed","severity":"error","reason":"UpgradeFailed","kind":"HelmRelease",
			"name":"web","namespace":"shop","reportingcontroller":"helm-controller"}}]`,
	} {
		request, body, err := post(t, chat.Endpoint{Type: service, Channel: "ops", Token: "t"}, accept)
		require.NoError(t, err)
		assert.JSONEq(t, want, body, service)
		assert.Equal(t, service == "discord", request.URL.Path == "/hunter2/slack", service)
		assert.Equal(t, service == "slack" || service == "alertmanager", request.Header.Get("Authorization") == "Bearer t", service)
	}
}

func TestAGenericPostIsSigned(t *testing.T) {
	request, body, err := post(t, chat.Endpoint{Type: "generic-hmac", Token: "key", Headers: map[string]string{"X-Team": "shop"}}, accept)
	require.NoError(t, err)
	mac := hmac.New(sha256.New, []byte("key"))
	mac.Write([]byte(body))
	for name, want := range map[string]string{"X-Signature": fmt.Sprintf("sha256=%x", mac.Sum(nil)), "X-Team": "shop", "Gotk-Component": "helm-controller"} {
		assert.Equal(t, want, request.Header.Get(name))
	}
}

func TestOnlyWhatMayPassIsWorthAnotherTry(t *testing.T) {
	for code, final := range map[int]bool{200: true, 302: true, 403: true, 429: false, 503: false} {
		_, _, err := post(t, chat.Endpoint{Type: "slack"}, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(code)
			fmt.Fprint(w, `{"ok":false,"error":"channel_not_found"}`)
		})
		require.Error(t, err, code)
		assert.Equal(t, final, errors.Is(err, chat.ErrRefused), code)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestSlacksPassingErrorsAreWorthAnotherTry(t *testing.T) {
	for _, word := range []string{"rate_limited", "internal_error"} {
		_, _, err := post(t, chat.Endpoint{Type: "slack"}, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "7")
			fmt.Fprintf(w, `{"ok":false,"error":%q}`, word)
		})
		var busy *chat.BusyError
		require.ErrorAs(t, err, &busy)
		assert.Equal(t, 7*time.Second, busy.Wait)
	}
}

func TestAHugeEventIsCutToWhatTheServiceTakes(t *testing.T) {
	for _, value := range []string{"x", strings.Repeat("<", 2000)} {
		huge := *event
		huge.Message, huge.Metadata = "It begins "+strings.Repeat("<", 30_000), map[string]string{}
		for i := range 40 {
			huge.Metadata[fmt.Sprint("key", i)] = value
		}
		_, body, err := postEvent(t, chat.Endpoint{Type: "msteams"}, &huge, accept)
		require.NoError(t, err)
		assert.LessOrEqual(t, len(body), 12_000)
		assert.Contains(t, body, "It begins")
		assert.Contains(t, body, "key0")

		_, body, err = postEvent(t, chat.Endpoint{Type: "discord"}, &huge, accept)
		require.NoError(t, err)
		var message struct {
			Attachments []struct {
				Author string `json:"author_name"`
				Text   string
				Fields []struct{ Title, Value string }
			}
		}
		require.NoError(t, json.Unmarshal([]byte(body), &message))
		a := message.Attachments[0]
		parts := []string{a.Author, a.Text}
		for _, f := range a.Fields {
			parts = append(parts, f.Title, f.Value)
		}
		all := strings.Join(parts, "")
		assert.LessOrEqual(t, len(a.Fields), 25)
		assert.LessOrEqual(t, len(all), 6000)
		assert.Contains(t, all, "It begins")
		assert.Contains(t, all, "key0")
	}
}
