// Package akka_test drives the kind AkkaCluster against stand-ins for Akka Management.
package akka_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/akka/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/akkahost"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// containers and template are parts of a spec, as the inside of a YAML flow mapping.
func containers(tag string) string {
	return fmt.Sprintf("containers: [{name: main, image: '%s:%s', ports: [{name: management, containerPort: 8600}]}]", akkahost.Image, tag)
}

func template(tag string) string { return "template: {spec: {" + containers(tag) + "}}" }

func manifest(spec string) string {
	return "apiVersion: app.lightbend.com/v1alpha1\nkind: AkkaCluster\nmetadata: {name: app}\nspec: {" + spec + "}\n"
}

// fixture is a rig with a running Lockstep, a host for nodes, and the names of one cluster.
type fixture struct {
	*rig.Rig

	lockstep   *rig.Lockstep
	host       *akkahost.Host
	cluster    *v1alpha1.AkkaCluster
	deployment *appsv1.Deployment
}

func start(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	r := rig.New(t)
	return &fixture{
		Rig: r, host: r.HostAkkaNodes(r.Namespace), lockstep: r.Start(),
		cluster: &v1alpha1.AkkaCluster{ObjectMeta: r.Meta("app")}, deployment: &appsv1.Deployment{ObjectMeta: r.Meta("app")},
	}
}

// ready applies a spec, waits until it holds, and returns the nodes from oldest to youngest.
func (f *fixture) ready(spec string) []*akkahost.Node {
	f.Apply(manifest(spec))
	return f.settle()
}

func (f *fixture) settle() []*akkahost.Node {
	f.AwaitReady(f.cluster)
	f.Get(f.deployment)
	f.Eventually(func(c *assert.CollectT) { assert.Len(c, f.host.Nodes(), int(*f.deployment.Spec.Replicas)) })
	return f.host.Nodes()
}

func (f *fixture) three() []*akkahost.Node { return f.ready("replicas: 3, " + template("1")) }
