package kustomization_test

import (
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

// tenant makes an account that may use verbs on ConfigMaps, and nothing else.
func (f *fixture) tenant(name, verbs string) {
	f.t.Helper()
	f.Apply(sample.ServiceAccount(name))
	f.Kubectl("create", "role", name, "--resource=configmaps", "--verb="+verbs)
	f.Kubectl("create", "rolebinding", name, "--role="+name, "--serviceaccount="+f.Namespace+":"+name)
}

func as(account string) func(*spec) {
	return func(s *spec) { s.ServiceAccountName = account }
}

func TestTenantActsWithItsOwnRights(t *testing.T) {
	f := start(t, rig.Files{"a/objects.yaml": sample.ConfigMap("one", "x") + sample.ConfigMap("two", "x")})
	f.tenant("writer", "get,create,patch")
	a := f.app("a", as("writer"))
	f.awaitApplied(a)

	f.push(rig.Files{"a/secret.yaml": sample.Secret("token", "x")})
	assert.Contains(t, f.awaitFailure(a, meta.ReconciliationFailedReason), `cannot get resource "secrets"`)

	f.push(rig.Files{"a/objects.yaml": sample.ConfigMap("one", "x")}, "a/secret.yaml")
	assert.Contains(t, f.awaitFailure(a, meta.PruneFailedReason), "forbidden")
	assert.Contains(t, inventory(a), "two__ConfigMap", "a failed deletion stays for the retry")

	for _, request := range f.Requests(0).Named("one", "two", "token") {
		assert.Equal(t, "system:serviceaccount:"+f.Namespace+":writer", request.Impersonated, "%s", request)
	}

	// With its account gone, nobody has the right to delete what it applied.
	f.Delete(&corev1.ServiceAccount{ObjectMeta: f.Meta("writer")})
	f.Delete(a)
	f.AwaitGone(a)
	assert.True(t, f.Exists(f.configMap("one")))
}

func TestNewIdentityMustProveItself(t *testing.T) {
	f := start(t, rig.Files{"a/a.yaml": sample.ConfigMap("a", "x")})
	f.tenant("reader", "get")
	a := f.app("a")
	f.awaitApplied(a)
	f.Edit(a, func() { a.Spec.ServiceAccountName = "reader" })
	assert.Contains(t, f.awaitFailure(a, meta.ReconciliationFailedReason), "forbidden")
}

func TestHealthChecksRevealNothingThatTheTenantCannotRead(t *testing.T) {
	f := start(t, rig.Files{"a/a.yaml": sample.ConfigMap("a", "x"), "admin/web.yaml": sample.Deployment("web", "web:1")})
	check := func(s *spec) {
		s.HealthChecks = []meta.NamespacedObjectKindReference{{Kind: "Deployment", Name: "web"}}
	}
	f.awaitApplied(f.app("admin", check))
	f.tenant("writer", "get,create,patch")
	f.awaitPending(f.app("a", as("writer"), check), "forbidden")
}

func TestTenancyFlags(t *testing.T) {
	f := start(t, rig.Files{"a/a.yaml": sample.ConfigMap("a", "x")}, "--default-service-account=default", "--no-cross-namespace-refs")
	assert.Contains(t, f.awaitFailure(f.app("a"), meta.ReconciliationFailedReason), `User "system:serviceaccount:`+f.Namespace+`:default"`)

	foreign := f.app("foreign", func(s *spec) { s.SourceRef.Namespace = "flux-system" })
	f.AwaitCondition(foreign, meta.StalledCondition, metav1.ConditionTrue, "AccessDenied")
	f.AwaitNotReady(foreign, "AccessDenied")
}

func TestTenantPrunesTheNamespaceThatGaveItRights(t *testing.T) {
	f := prepare(t)
	team := f.Namespace + "-team"
	f.Apply(sample.Namespace(team))
	f.begin(rig.Files{"a/keep.yaml": sample.InNamespace(f.Namespace, sample.ConfigMap("keep", "x")), "a/team.yaml": sample.Namespace(team) + sample.InNamespace(team, sample.ConfigMap("c", "x"))})
	f.tenant("writer", "get,create,patch,delete")
	f.Kubectl("create", "rolebinding", "owner", "--namespace="+team, "--clusterrole=cluster-admin", "--serviceaccount="+f.Namespace+":writer")
	a := f.app("a", as("writer"), noTargetNamespace)
	f.awaitApplied(a)

	f.pushWithTrailer(nil, "a/team.yaml")
	f.AwaitObject(a, "to forget the Namespace", func() bool { return len(inventory(a)) == 1 })
	f.awaitApplied(a)
}
