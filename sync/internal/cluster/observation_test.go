package cluster

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestFingerprintMovesOnlyWithWhatCanDrift(t *testing.T) {
	fingerprint := func(rest string) Hash {
		return Observe(parse(t, "{apiVersion: apps/v1, kind: Deployment, "+rest+"}")).Fingerprint
	}
	base := fingerprint(`metadata: {name: web}, spec: {replicas: 1}`)
	for rest, drift := range map[string]bool{
		`metadata: {name: web, resourceVersion: "7", generation: 2}, spec: {replicas: 1}`:                   false,
		`metadata: {name: web, labels: {}}, spec: {replicas: 1}, status: {replicas: 1}`:                     false,
		`metadata: {name: web, annotations: {deployment.kubernetes.io/revision: "2"}}, spec: {replicas: 1}`: false,
		`metadata: {name: web}, spec: {replicas: 2}`:                                                        true,
		`metadata: {name: web, labels: {a: b}}, spec: {replicas: 1}`:                                        true,
		`metadata: {name: web, annotations: {a: b}}, spec: {replicas: 1}`:                                   true,
	} {
		assert.Equal(t, drift, fingerprint(rest) != base, rest)
	}
}

func TestSecretsAreObservedByMetadataAlone(t *testing.T) {
	whole := parse(t, `{apiVersion: v1, kind: Secret, data: {key: c2VjcmV0},
metadata: {namespace: shop, name: web, resourceVersion: "20", labels: {`+"kustomize.toolkit.fluxcd.io/name"+`: a}}}`)
	assert.Equal(t, observeMetadata(ownedBy("a", "20")), Observe(whole))
}

func TestOnlyBuiltInKindsAreKnownToLackAStatus(t *testing.T) {
	assert.False(t, hasStatus(schema.FromAPIVersionAndKind("rbac.authorization.k8s.io/v1", "Role")))
	assert.True(t, hasStatus(schema.FromAPIVersionAndKind("v1", "Service")))
	assert.True(t, hasStatus(schema.FromAPIVersionAndKind("example.com/v1", "ConfigMap")))
}
