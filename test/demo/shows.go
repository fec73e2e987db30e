package main

import (
	"context"
	"net/netip"

	"github.com/lockstep-gitops/lockstep/test/internal/example"
	"github.com/lockstep-gitops/lockstep/test/internal/image"
	"github.com/lockstep-gitops/lockstep/test/internal/node"
	"github.com/lockstep-gitops/lockstep/test/internal/pods"
	"github.com/lockstep-gitops/lockstep/test/internal/tools"
)

// A show is a story, and the kind of node that it needs.
type show struct {
	example example.Example
	// steps are in order. Each starts from where the last one ended.
	steps []step
	// sandbox leaves the show running, and suggestion is a commit to try then.
	sandbox, suggestion string

	// disclosure tells the audience how real the pods are.
	disclosure, place, nodeTitle string
	// address is the API server's, if that is not on loopback.
	address netip.Addr
	// enter runs before anything else, and startNode once the control plane does.
	enter, startNode func(context.Context, *stage) error
}

// A step does something that a user would, and checks what comes of it.
type step struct {
	title string
	play  func(context.Context, *stage) error
}

var shows = map[string]show{
	"simulated": {
		example:    shop,
		steps:      shopStory(),
		sandbox:    "make sandbox",
		suggestion: "echo '<p>Now with hats</p>' >> apps/web/index.html && git commit -am 'Sell hats'",
		disclosure: "simulated too. No container runs; each pod is just marked ready.",
		place:      "on loopback",
		nodeTitle:  "Start the pod simulator",
		enter:      func(context.Context, *stage) error { return nil },
		startNode:  startSimulator,
	},
	"real": {
		example:    cache,
		steps:      cacheStory(),
		sandbox:    "make sandbox NODE=real",
		suggestion: "sed -i 's/clusterSize: 2/clusterSize: 3/' " + clusterFile + " && git commit -am 'Grow'",
		disclosure: "real. A kubelet runs containers with open-source Hazelcast members.",
		place:      "in a network of its own",
		nodeTitle:  "Start the node, and load the members' image",
		address:    node.Address,
		enter:      isolate,
		startNode:  startRealNode,
	},
}

func startSimulator(ctx context.Context, s *stage) error {
	simulator, err := pods.Start(ctx, s.cluster.Admin.Config)
	if err != nil {
		return err
	}
	s.onStop(func() error {
		simulator.Stop()
		return nil
	})
	return nil
}

func isolate(ctx context.Context, s *stage) error {
	box, err := tools.ProjectBox(s.out)
	if err != nil {
		return err
	}
	isolation, err := node.Isolate(ctx, box)
	s.shell = "sudo nsenter --net --target " + isolation.PID
	return err
}

func startRealNode(ctx context.Context, s *stage) error {
	started, err := node.Start(ctx, s.box, s.cluster.Admin)
	if err != nil {
		return err
	}
	s.onStop(started.Stop)
	archive, err := image.Member(ctx, s.box)
	if err != nil {
		return err
	}
	return started.Load(ctx, archive)
}
