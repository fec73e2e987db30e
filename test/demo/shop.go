package main

import (
	"context"
	"fmt"
	"strings"

	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/clusterresources/v1beta1"
	"github.com/lockstep-gitops/lockstep/test/internal/controlplane"
	"github.com/lockstep-gitops/lockstep/test/internal/example"
)

const (
	shop             = example.Example("shop")
	webKustomization = "shop-web"
	webFile          = "apps/web/deployment.yaml"
)

func shopStory() []step {
	return []step{
		{"Push a repository: an app, and the VPC peering and Kafka mirror that it needs", firstPush},
		{"Change one line", scaleUp},
		{"Push a broken commit", breakManifest},
		{"Fix it", fixManifest},
		{"Change the mirror", tightenMirror},
		{"Change a value of a Helm chart", changeBanner},
		{"Edit the cluster by hand", editByHand},
		{"Open a pull request", openPull},
		{"Merge it", mergePull},
		{"Add a Gate, so that commits wait for CI", waitForCI},
		{"Push a bad release that passes CI", rollBack},
		{"Push the fix", mendImage},
	}
}

func firstPush(ctx context.Context, s *stage) error {
	commit, err := s.connect(ctx, "Open the shop", edit{"cluster/previews.yaml", "interval: 1m", "interval: 1s"})
	if err != nil {
		return err
	}
	if err := awaitPeering(ctx, s); err != nil {
		return err
	}
	if err := awaitMirror(ctx, s, "The Mirror is in sync", 30000); err != nil {
		return err
	}
	if err := awaitWeb(ctx, s, "The app waited for both; now it is applied, with 2 ready pods", 2); err != nil {
		return err
	}
	_, err = s.awaitStatuses(ctx, commit)
	return err
}

func awaitPeering(ctx context.Context, s *stage) error {
	peering := &v1beta1.GCPVPCPeering{ObjectMeta: inShop("database")}
	err := s.awaitObject(ctx, "The GCPVPCPeering is applied, and Instaclustr is at work", peering, func() error {
		if peering.Status.ID == "" {
			return fmt.Errorf("it has no id; its conditions are %+v", peering.Status.Conditions)
		}
		return nil
	})
	if err != nil {
		return err
	}
	err = s.awaitObject(ctx, "The peering turns ready", peering, func() error {
		if !meta.IsStatusConditionTrue(peering.Status.Conditions, fluxmeta.ReadyCondition) {
			return fmt.Errorf("its conditions are %+v", peering.Status.Conditions)
		}
		if made := s.account.Peerings(); len(made) != 1 || made[0].ID != peering.Status.ID {
			return fmt.Errorf("its id is %s, but Instaclustr has %+v", peering.Status.ID, made)
		}
		return nil
	})
	if err == nil {
		s.detail(fmt.Sprintf("%s is %s", peering.Status.ID, peering.Status.StatusCode))
	}
	return err
}

func scaleUp(ctx context.Context, s *stage) error {
	mark, err := s.cluster.Audit.Mark()
	if err != nil {
		return err
	}
	if err := rollOut(ctx, s, edit{webFile, "replicas: 2", "replicas: 3"}, "Run three pods", 3); err != nil {
		return err
	}
	var requests controlplane.Requests
	err = s.task("Only the Deployment was touched, says the API server's audit log", func() (err error) {
		if requests, err = requestsOnShop(ctx, s, mark); err != nil {
			return err
		}
		if len(requests.Writes()) != 1 || len(requests.On("deployments")) != len(requests) {
			return fmt.Errorf("the requests were:%s", requests)
		}
		return nil
	})
	if err == nil {
		s.detail(strings.TrimSpace(requests.String()))
	}
	return err
}

func breakManifest(ctx context.Context, s *stage) error {
	mark, err := s.cluster.Audit.Mark()
	if err != nil {
		return err
	}
	place, err := s.change(edit{webFile, "replicas: 3", "replicas: 3: 4"})
	if err != nil {
		return err
	}
	commit, err := s.push(ctx, "Run four pods")
	if err != nil {
		return err
	}
	verdict, err := s.awaitStatuses(ctx, commit, webKustomization)
	if err != nil {
		return err
	}
	return s.task("The status names the line, and the app was left alone", func() error {
		if cause := verdict.Description; !strings.Contains(cause, place+":") {
			return fmt.Errorf("%q does not name %s", cause, place)
		}
		requests, err := requestsOnShop(ctx, s, mark)
		if err == nil && len(requests.Writes()) > 0 {
			return fmt.Errorf("there were writes:%s", requests.Writes())
		}
		return err
	})
}

func fixManifest(ctx context.Context, s *stage) error {
	return rollOut(ctx, s, edit{webFile, "replicas: 3: 4", "replicas: 4"}, "Fix the number of pods", 4)
}

func editByHand(ctx context.Context, s *stage) error {
	if err := s.kubectl(ctx, "-n shop scale deployment web --replicas=0"); err != nil {
		return err
	}
	if err := awaitWeb(ctx, s, "It is repaired: 4 pods are ready, as Git says", 4); err != nil {
		return err
	}
	s.detail("A watch saw the edit. The Kustomization's interval is 10 minutes.")
	return nil
}

// rollOut pushes an edit, and follows it to the pods and back to the forge.
func rollOut(ctx context.Context, s *stage, e edit, message string, replicas int32) error {
	if _, err := s.change(e); err != nil {
		return err
	}
	commit, err := s.push(ctx, message)
	if err != nil {
		return err
	}
	if err := awaitWeb(ctx, s, fmt.Sprintf("It is applied, and %d pods are ready", replicas), replicas); err != nil {
		return err
	}
	_, err = s.awaitStatuses(ctx, commit)
	return err
}

func awaitWeb(ctx context.Context, s *stage, title string, replicas int32) error {
	web := &appsv1.Deployment{ObjectMeta: inShop("web")}
	return s.awaitObject(ctx, title, web, func() error {
		if *web.Spec.Replicas != replicas || web.Status.ReadyReplicas != replicas || web.Status.ObservedGeneration != web.Generation {
			return fmt.Errorf("the Deployment asks for %d pods, and %d are ready", *web.Spec.Replicas, web.Status.ReadyReplicas)
		}
		return nil
	})
}

// requestsOnShop returns Lockstep's requests on the objects that Git puts in the
// shop's namespace. A status is its own reconciler's business.
func requestsOnShop(ctx context.Context, s *stage, since controlplane.Mark) (controlplane.Requests, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	requests, err := s.cluster.Audit.Requests(ctx, since, lockstepUser)
	return requests.On("deployments", "services", "configmaps", "gcpvpcpeerings", "mirrors").Where(func(r controlplane.Request) bool {
		ownPoll := (r.Resource == "gcpvpcpeerings" || r.Resource == "mirrors") && r.Verb == "get"
		return r.Name != "" && r.Subresource == "" && !ownPoll
	}), err
}

func inShop(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: string(shop), Name: name}
}
