package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	hazelcastv1 "github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/example"
	"github.com/lockstep-gitops/lockstep/test/internal/process"
	"github.com/lockstep-gitops/lockstep/test/internal/witness"
)

const (
	cache              = example.Example("cache")
	cacheKustomization = "cache-hazelcast"
	clusterFile        = "hazelcast/cluster.yaml"
	structuresFile     = "hazelcast/structures.yaml"
	products           = 10_000
)

func cacheStory() []step {
	return []step{
		{"Push a Hazelcast cluster and its maps", formCluster},
		{"Take a member away, and lose nothing", shrink},
		{"Change a map's expiry, with no restart", changeExpiry},
		{"Push an edit that Hazelcast cannot make", editImmutable},
		{"Kill a member", killMember},
	}
}

func formCluster(ctx context.Context, s *stage) error {
	commit, err := s.connect(ctx, "Add the cache")
	if err != nil {
		return err
	}
	if err := awaitMembers(ctx, s, "Three members find each other through Kubernetes", 3); err != nil {
		return err
	}
	if _, err := s.awaitStatuses(ctx, commit); err != nil {
		return err
	}
	return asClient(ctx, s, "A client writes 10,000 products", func(w witness.Witness) error { return w.Fill(ctx, "products", products) })
}

func shrink(ctx context.Context, s *stage) error {
	if err := s.ship(ctx, edit{clusterFile, "clusterSize: 3", "clusterSize: 2"}, "Run two members"); err != nil {
		return err
	}
	if err := awaitMembers(ctx, s, "Two members have all the partitions", 2); err != nil {
		return err
	}
	return verifyProducts(ctx, s)
}

func changeExpiry(ctx context.Context, s *stage) error {
	if err := s.ship(ctx, edit{structuresFile, "timeToLiveSeconds: 1800", "timeToLiveSeconds: 600"}, "Expire sessions sooner"); err != nil {
		return err
	}
	return asClient(ctx, s, "New sessions last 10 minutes, on every member", func(w witness.Witness) error {
		lifetimes, err := w.Lifetimes(ctx, "sessions")
		if err == nil && (len(lifetimes) != 1 || !lifetimes[10*time.Minute]) {
			return fmt.Errorf("they last %v", lifetimes)
		}
		return err
	})
}

func editImmutable(ctx context.Context, s *stage) error {
	if _, err := s.change(edit{structuresFile, "backupCount: 1", "backupCount: 0"}); err != nil {
		return err
	}
	commit, err := s.push(ctx, "Save memory")
	if err != nil {
		return err
	}
	verdict, err := s.awaitStatuses(ctx, commit, cacheKustomization)
	if err != nil {
		return err
	}
	if cause := verdict.Description; !strings.Contains(cause, "backupCount is immutable") {
		return fmt.Errorf("%q does not name the field", cause)
	}
	return s.ship(ctx, edit{structuresFile, "backupCount: 0", "backupCount: 1"}, "Keep the backup")
}

func killMember(ctx context.Context, s *stage) error {
	hz := cacheCluster()
	err := s.awaitObject(ctx, "Every entry has its backup", hz, func() error {
		var errs []error
		for _, m := range hz.Status.Members {
			errs = append(errs, process.ProbeHTTP(ctx, "http://"+m.IP+":8081/hazelcast/health/cluster-safe"))
		}
		return errors.Join(errs...)
	})
	if err != nil {
		return err
	}
	// Process 1 of a container cannot be sent KILL from inside it.
	if err := s.kubectl(ctx, "-n cache exec cache-1 -- kill -SEGV 1"); err != nil {
		return err
	}
	err = s.awaitObject(ctx, "The status shows it", hz, func() error {
		if hz.Status.Phase == hazelcastv1.PhaseRunning {
			return fmt.Errorf("it still says %q", hz.Status.Message)
		}
		return nil
	})
	if err != nil {
		return err
	}
	s.detail(fmt.Sprintf("%s  %s  %s", hz.Status.Phase, hz.Status.Cluster.ReadyMembers, hz.Status.Message))
	if err := awaitMembers(ctx, s, "The member is back", 2); err != nil {
		return err
	}
	return verifyProducts(ctx, s)
}

func cacheCluster() *hazelcastv1.Hazelcast {
	return &hazelcastv1.Hazelcast{ObjectMeta: metav1.ObjectMeta{Namespace: string(cache), Name: "cache"}}
}

func awaitMembers(ctx context.Context, s *stage, title string, count int) error {
	hz := cacheCluster()
	err := s.awaitObject(ctx, title, hz, func() error {
		if hz.Status.Phase != hazelcastv1.PhaseRunning || len(hz.Status.Members) != count {
			return fmt.Errorf("the cluster says %q", hz.Status.Message)
		}
		return nil
	})
	for _, m := range hz.Status.Members {
		s.detail(fmt.Sprintf("%s  %-11s  Hazelcast %s  %s  %3d partitions", m.PodName, m.IP, m.Version, m.State, m.OwnedPartitions))
	}
	return err
}

func verifyProducts(ctx context.Context, s *stage) error {
	return asClient(ctx, s, "The client finds all 10,000 products", func(w witness.Witness) error { return w.Verify(ctx, "products", products) })
}

// asClient is a task for the official Go client.
func asClient(ctx context.Context, s *stage, title string, work func(witness.Witness) error) error {
	return s.task(title, func() error {
		hz := cacheCluster()
		if err := s.get(ctx, hz); err != nil {
			return err
		}
		w, err := witness.Connect(ctx, net.JoinHostPort(hz.Status.Members[0].IP, "5701"), hz.Spec.ClusterName)
		if err != nil {
			return err
		}
		defer w.Close()
		return work(w)
	})
}

// ship pushes an edit, and waits until its commit is green.
func (s *stage) ship(ctx context.Context, e edit, message string) error {
	if _, err := s.change(e); err != nil {
		return err
	}
	commit, err := s.push(ctx, message)
	if err == nil {
		_, err = s.awaitStatuses(ctx, commit)
	}
	return err
}
