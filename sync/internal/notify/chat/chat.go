// Package chat posts an event to a webhook, a chat service or Alertmanager.
package chat

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	notificationv1 "github.com/fluxcd/notification-controller/api/v1beta3"

	"github.com/lockstep-gitops/lockstep/sync/internal/notify"
	"github.com/lockstep-gitops/lockstep/sync/internal/web"
)

// ErrRefused marks a failure that trying again will not cure.
var ErrRefused = errors.New("refused")

// Endpoint is where messages go.
type Endpoint struct {
	// Type is that of a Provider.
	Type                      string
	Address, Channel          string
	Token, Username, Password string
	Headers                   map[string]string
	Transport                 http.RoundTripper
	Timeout                   time.Duration
}

var formats = map[string]func(Endpoint, *notify.Event) ([]byte, error){
	notificationv1.GenericProvider:      generic,
	notificationv1.GenericHMACProvider:  generic,
	notificationv1.SlackProvider:        slack,
	notificationv1.DiscordProvider:      discord,
	notificationv1.MSTeamsProvider:      teams,
	notificationv1.AlertManagerProvider: alertmanager,
}

// Supports reports whether a type of Provider takes messages.
func Supports(providerType string) bool { return formats[providerType] != nil }

// IsGeneric reports whether a type of Provider is read by a program, which gets every event.
func IsGeneric(providerType string) bool {
	return providerType == notificationv1.GenericProvider || providerType == notificationv1.GenericHMACProvider
}

// Post sends an event once. An error quotes neither the address, which is often the
// credential, nor the answer.
func (to Endpoint) Post(ctx context.Context, e *notify.Event) error {
	request, err := to.request(ctx, e)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrRefused, err)
	}
	// A redirect could take the credentials elsewhere, or turn the POST into a GET.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	response, err := web.Send(&http.Client{Transport: to.Transport, Timeout: to.Timeout, CheckRedirect: stay}, request)
	if err != nil {
		return err
	}
	defer response.Body.Close()

	code := response.StatusCode
	answer := fmt.Errorf("the server answers %d %s", code, http.StatusText(code))
	switch {
	case code >= http.StatusInternalServerError, code == http.StatusTooManyRequests, code == http.StatusRequestTimeout:
		return &BusyError{answer, code, web.RetryAfter(response.Header, time.Now())}
	case code >= http.StatusMultipleChoices:
		return fmt.Errorf("%w: %w", ErrRefused, answer)
	case to.Type == notificationv1.SlackProvider:
		return slackRefusal(response)
	default:
		return nil
	}
}

// BusyError is an answer that asks for another try.
type BusyError struct {
	error
	Status int
	// Wait is zero if the server names none.
	Wait time.Duration
}

func (to Endpoint) request(ctx context.Context, e *notify.Event) (*http.Request, error) {
	body, err := formats[to.Type](to, e)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, to.Address, bytes.NewReader(body))
	if err != nil || request.URL.Host == "" {
		return nil, errors.New("its address is no URL")
	}
	header := request.Header
	header.Set("Content-Type", "application/json")
	if IsGeneric(to.Type) {
		header.Set("Gotk-Component", e.ReportingController)
		for name, value := range to.Headers {
			header.Set(name, value)
		}
	}
	switch to.Type {
	case notificationv1.GenericHMACProvider:
		if to.Token == "" {
			return nil, errors.New("its Secret has no token to sign with")
		}
		mac := hmac.New(sha256.New, []byte(to.Token))
		mac.Write(body)
		header.Set("X-Signature", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
	case notificationv1.DiscordProvider:
		if !strings.HasSuffix(request.URL.Path, "/slack") {
			request.URL = request.URL.JoinPath("slack")
		}
	case notificationv1.SlackProvider, notificationv1.AlertManagerProvider:
		if to.Token != "" {
			header.Set("Authorization", "Bearer "+to.Token)
		} else if to.Password != "" {
			request.SetBasicAuth(to.Username, to.Password)
		}
	}
	return request, nil
}

func generic(_ Endpoint, e *notify.Event) ([]byte, error) { return json.Marshal(e) }

// subject names an event's object as Flux's messages do.
func subject(e *notify.Event) string {
	return strings.ToLower(e.InvolvedObject.Kind) + "/" + e.InvolvedObject.Name + "." + e.InvolvedObject.Namespace
}
