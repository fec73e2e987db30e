package main

import (
	"context"

	"github.com/lockstep-gitops/lockstep/test/internal/pods"
)

// nodes is a way to give the cluster's pods a life.
type nodes struct {
	title string
	// disclosure tells the audience how real the pods are.
	disclosure string
	// start runs once the control plane does. It cleans up through onStop.
	start func(context.Context, *stage) error
}

var simulatedNodes = nodes{
	title:      "Start the pod simulator",
	disclosure: "simulated too. No container runs; each pod is just marked ready.",
	start: func(ctx context.Context, s *stage) error {
		simulator, err := pods.Start(ctx, s.cluster.Admin.Config)
		if err != nil {
			return err
		}
		s.onStop(func() error {
			simulator.Stop()
			return nil
		})
		return nil
	},
}
