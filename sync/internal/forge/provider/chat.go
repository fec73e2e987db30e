package provider

import (
	"cmp"
	"context"
	"errors"

	notificationv1 "github.com/fluxcd/notification-controller/api/v1beta3"
	"sigs.k8s.io/yaml"

	"github.com/lockstep-gitops/lockstep/sync/internal/notify/chat"
)

// Chat returns where a Provider that is no forge sends its messages. Like Open, it
// reads the Secrets each time.
func (p *Pool) Chat(ctx context.Context, provider *notificationv1.Provider) (chat.Endpoint, error) {
	s, err := readSettings(ctx, p.secrets, provider)
	if err != nil {
		return chat.Endpoint{}, err
	}
	endpoint := chat.Endpoint{
		Type: provider.Spec.Type, Address: s.address, Channel: provider.Spec.Channel,
		Token: s.credential.Token, Username: cmp.Or(s.credential.Username, provider.Spec.Username), Password: s.credential.Password,
	}
	if yaml.Unmarshal([]byte(s.headers), &endpoint.Headers) != nil {
		return endpoint, errors.New("the key headers of its Secret is no YAML map of strings")
	}
	transport, _, err := p.share(provider.Spec.Type, s)
	endpoint.Transport, endpoint.Timeout = transport, provider.GetTimeout()
	return endpoint, err
}
