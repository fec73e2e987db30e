package faults_test

import (
	"fmt"
	"strconv"
	"time"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

// The paused app also declares a child of another source, whose Deployment gets the edition of that
// app's object as its image. So each change to the app must wait for a rollout that it does not apply.

// tenant names the child, its source and its Deployment.
const tenant = "tenant"

func (t *tree) tenantManifest(namespace string) string {
	return sample.App(namespace, tenant, tenant, fmt.Sprintf("postBuild: {substitute: {edition: '%d'}}", t.objects[pausedObject].edition))
}

func (s *scene) serveTenant() {
	repo := s.NewRepo()
	repo.Push(rig.Files{tenant + "/web.yaml": sample.Deployment(tenant, "shop:v${edition}")})
	repo.GitRepository(tenant, func(source *sourcev1.GitRepository) { source.Spec.Interval.Duration = time.Second })
}

// isRolledOut says how the tenant's Deployment differs from a tree. It has no opinion while the API server is down.
func (s *scene) isRolledOut(want *tree) error {
	web := &appsv1.Deployment{ObjectMeta: s.Meta(tenant)}
	if err := s.read(web); err != nil {
		return unless(s.apiDown.Load(), err.Error())
	}
	image, status := web.Spec.Template.Spec.Containers[0].Image, web.Status
	isDone := status.ObservedGeneration == web.Generation && status.AvailableReplicas > 0 && status.UpdatedReplicas == status.Replicas
	return unless(isDone && image == "shop:v"+strconv.Itoa(want.objects[pausedObject].edition), fmt.Sprintf("the tenant has %s, with %+v", image, status))
}
