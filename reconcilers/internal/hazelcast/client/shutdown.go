package client

import (
	"context"
	"errors"
	"time"

	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/wire"
)

const (
	typeShutdownMember = 0x200800

	// refusalTimeout is how long a member gets to refuse a request that it otherwise never answers.
	refusalTimeout = time.Second
)

// ShutDown asks the member to hand over its data and then exit. It does not wait for that.
func (c *Client) ShutDown(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, refusalTimeout)
	defer cancel()
	if err := c.call(ctx, typeShutdownMember, nil, nil); IsRefusal(err) || errors.Is(err, wire.ErrNotSent) {
		return err
	}
	return nil
}
