package receiver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	receiverv1 "github.com/fluxcd/notification-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const callTimeout = 30 * time.Second

// errUnlistedEvent is told with status 200, because GitLab turns off a hook that keeps failing.
var errUnlistedEvent = errors.New("ignored: spec.events does not list this event")

// ServeHTTP answers a webhook.
func (r *reconciler) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	// A forge that hangs up early still means what it sent.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(request.Context()), callTimeout)
	defer cancel()
	var found receiverv1.ReceiverList
	if err := r.client.List(ctx, &found, client.MatchingFields{pathIndex: request.URL.Path}); err != nil {
		http.Error(w, "Lockstep is starting", http.StatusServiceUnavailable)
		return
	}
	if len(found.Items) == 0 || request.URL.Path == "" {
		http.NotFound(w, request)
		return
	}
	r.throttle.Admit(w, request, request.URL.Path, func(body []byte) { r.serve(ctx, w, &found.Items[0], request.Header, body) })
}

func (r *reconciler) serve(ctx context.Context, w http.ResponseWriter, receiver *receiverv1.Receiver, header http.Header, body []byte) {
	logger := log.FromContext(ctx).WithValues("controllerKind", receiverv1.ReceiverKind, "namespace", receiver.Namespace, "name", receiver.Name)
	switch code, err := r.answer(log.IntoContext(ctx, logger), receiver, header, body); {
	case err == nil:
	case errors.Is(err, errUnlistedEvent):
		http.Error(w, err.Error(), code)
	case code == http.StatusBadRequest:
		logger.Error(err, "A webhook is refused")
		http.Error(w, err.Error(), code)
	default:
		// The cause may name what the caller is not to know of.
		logger.Error(err, "A webhook has failed")
		http.Error(w, http.StatusText(code), code)
	}
}

func (r *reconciler) answer(ctx context.Context, receiver *receiverv1.Receiver, header http.Header, body []byte) (int, error) {
	sender, known := senders[receiver.Spec.Type]
	targets, err := targetsOf(receiver)
	if !known || err != nil || receiver.Spec.Suspend || !apimeta.IsStatusConditionTrue(receiver.Status.Conditions, meta.ReadyCondition) {
		return http.StatusServiceUnavailable, errors.New("the Receiver is suspended or not ready")
	}
	token, err := r.token(ctx, receiver)
	if err != nil {
		return http.StatusServiceUnavailable, err
	}
	if err := sender.check(header, body, token); err != nil {
		return http.StatusBadRequest, err
	}
	if !sender.isListed(header, receiver.Spec.Events) {
		return http.StatusOK, errUnlistedEvent
	}
	var payload map[string]any
	if slices.ContainsFunc(targets, func(t target) bool { return len(t.filters) > 0 }) {
		if form, err := url.ParseQuery(string(body)); err == nil && !json.Valid(body) && form.Has("payload") {
			body = []byte(form.Get("payload")) // GitHub's other content type.
		}
		if json.Unmarshal(body, &payload) != nil {
			return http.StatusBadRequest, errors.New("the Receiver has a filter, and the body is no JSON object")
		}
	}
	var failures []error
	for _, t := range targets {
		if err := r.request(ctx, receiver, t, payload); err != nil {
			failures = append(failures, fmt.Errorf("%s %s: %w", t.Kind, t.Name, err))
		}
	}
	return http.StatusInternalServerError, errors.Join(failures...)
}
