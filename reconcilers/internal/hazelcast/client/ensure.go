package client

import (
	"context"
	"errors"
	"time"

	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/config"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/wire"
)

const (
	typeGetMemberConfig = 0x200500

	// descriptionTTL lets all the data structures of a cluster share one read.
	descriptionTTL = time.Minute
)

// Ensure adds an entry to the cluster's configuration unless this member has one
// of that name. It returns the fields of the spec in which the member's differs.
func (c *Client) Ensure(ctx context.Context, name string, entry config.Entry) (differing []string, err error) {
	differing, found, err := c.compare(ctx, name, entry, descriptionTTL)
	if err != nil || found {
		return differing, err
	}
	// It may have come through another member since the last read.
	if differing, found, err = c.compare(ctx, name, entry, 0); err != nil || found {
		return differing, err
	}
	refusal := c.add(ctx, name, entry)
	if refusal != nil && !wire.HasCode(refusal, wire.CodeInvalidConfiguration) {
		return nil, refusal
	}
	switch differing, found, err = c.compare(ctx, name, entry, 0); {
	case err != nil, found:
		return differing, err
	case refusal != nil:
		// Its message quotes the whole entry, with a map store's properties.
		return nil, &wire.Error{Code: wire.CodeInvalidConfiguration, Class: "InvalidConfigurationException", Message: "see the member's log"}
	default:
		return nil, errors.New("the member accepted the configuration, and does not show it")
	}
}

func (c *Client) compare(ctx context.Context, name string, entry config.Entry, maxAge time.Duration) (differing []string, found bool, err error) {
	description, err := c.describe(ctx, maxAge)
	differing, found = description.Compare(name, entry)
	return differing, found, err
}

func (c *Client) describe(ctx context.Context, maxAge time.Duration) (config.Description, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.describedAt) >= maxAge {
		var xml string
		if err := c.call(ctx, typeGetMemberConfig, nil, func(r *wire.Reader) { xml = r.Text() }); err != nil {
			return nil, err
		}
		description, err := config.Describe(xml)
		if err != nil {
			return nil, err
		}
		c.description, c.describedAt = description, time.Now()
	}
	return c.description, nil
}
