package client

import (
	"context"
	"slices"
	"strings"

	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/config"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/wire"
)

const typeGetDistributedObjects = 0x000800

// Structure is a data structure that somebody has used.
type Structure struct {
	// Kind is its section in the configuration, such as "map".
	Kind, Name string
	config.Durability
}

// kindsWithoutData are the services whose objects keep nothing.
var kindsWithoutData = []string{"topic", "executor", "flakeidgenerator"}

// Structures lists the cluster's data structures, declared or not. It leaves out Hazelcast's
// own, and those of the CP subsystem, which has its own persistence.
func (c *Client) Structures(ctx context.Context) ([]Structure, error) {
	description, err := c.describe(ctx, descriptionTTL)
	if err != nil {
		return nil, err
	}
	var structures []Structure
	err = c.call(ctx, typeGetDistributedObjects, nil, func(r *wire.Reader) {
		r.List(func() {
			// A structure of two strings has the frames of a list of two.
			if fields := r.Texts(); len(fields) >= 2 {
				if kind, name, holdsData := structureOf(fields[0], fields[1]); holdsData {
					structures = append(structures, Structure{kind, name, description.Durability(kind, name)})
				}
			}
		})
	})
	return structures, err
}

// structureOf takes a service, such as "hz:impl:mapService", and the name of one of its objects.
func structureOf(service, object string) (kind, name string, holdsData bool) {
	kind = strings.ToLower(strings.TrimSuffix(strings.TrimPrefix(service, "hz:impl:"), "Service"))
	if name = object; kind == "cache" {
		name = strings.TrimPrefix(object, "/hz/")
	}
	return kind, name, !slices.Contains(kindsWithoutData, kind) && !strings.HasPrefix(service, "hz:raft:") && !strings.HasPrefix(name, "__")
}
