package main

import (
	"context"
	"fmt"

	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	"k8s.io/apimachinery/pkg/api/meta"

	kafka "github.com/lockstep-gitops/lockstep/reconcilers/api/kafkamanagement/v1beta1"
)

const mirrorFile = "infrastructure/mirror.yaml"

func tightenMirror(ctx context.Context, s *stage) error {
	if _, err := s.change(edit{mirrorFile, "targetLatency: 30000", "targetLatency: 5000"}); err != nil {
		return err
	}
	commit, err := s.push(ctx, "Tolerate less lag")
	if err != nil {
		return err
	}
	if err := awaitMirror(ctx, s, "Instaclustr has the new target", 5000); err != nil {
		return err
	}
	_, err = s.awaitStatuses(ctx, commit)
	return err
}

func awaitMirror(ctx context.Context, s *stage, title string, targetLatency int) error {
	mirror := &kafka.Mirror{ObjectMeta: inShop("orders")}
	err := s.awaitObject(ctx, title, mirror, func() error {
		if !meta.IsStatusConditionTrue(mirror.Status.Conditions, fluxmeta.ReadyCondition) || int(mirror.Status.TargetLatency) != targetLatency {
			return fmt.Errorf("its status is %+v", mirror.Status)
		}
		if remote, _ := s.account.Mirror(mirror.Status.ID); remote.TargetLatency != targetLatency {
			return fmt.Errorf("the mirror at Instaclustr is %+v", remote)
		}
		return nil
	})
	if err == nil {
		s.detail(fmt.Sprintf("%s is %s, with %d topics and a target of %d ms",
			mirror.Status.ID, mirror.Status.State, len(mirror.Status.MirroredTopics), mirror.Status.TargetLatency))
	}
	return err
}
