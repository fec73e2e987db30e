package apply

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/lockstep-gitops/lockstep/kustomize"
)

func TestWhichSecretFieldsLockstepWouldPublish(t *testing.T) {
	const alertNote = "metadata.annotations.event.toolkit.fluxcd.io/env"
	for _, c := range []struct {
		group, kind, secret string
		want                []string
	}{
		{"hazelcast.com", "Hazelcast", "metadata.name", []string{"metadata.name"}},
		{"app.lightbend.com", "AkkaCluster", "metadata.namespace", []string{"metadata.namespace"}},
		{"hazelcast.com", "Hazelcast", "spec.url", nil},
		{"cert-manager.io", "Certificate", "metadata.name", nil},
		{"source.toolkit.fluxcd.io", "HelmRepository", "metadata.name", nil},
		{"source.toolkit.fluxcd.io", "GitRepository", "spec.url", nil},
		{"source.toolkit.fluxcd.io", "GitRepository", "spec.ref.tag", []string{"spec.ref.tag"}},
		{"source.toolkit.fluxcd.io", "OCIRepository", "spec", []string{"spec.ref"}},
		{"kustomize.toolkit.fluxcd.io", "Kustomization", "metadata.annotations", []string{alertNote}},
		{"kustomize.toolkit.fluxcd.io", "Kustomization", "metadata.annotations.other", nil},
		{"notification.toolkit.fluxcd.io", "Provider", "spec.url", nil},
		{"lockstep.gitops", "Preview", "spec.url", []string{"spec.url"}},
	} {
		obj := kustomize.Object{Unstructured: &unstructured.Unstructured{}, SecretFields: kustomize.Fields{c.secret}}
		require.NoError(t, yaml.Unmarshal([]byte("{apiVersion: "+c.group+"/v1, kind: "+c.kind+", spec: {url: u, ref: {tag: t}}, "+
			"metadata: {name: a, namespace: b, annotations: {event.toolkit.fluxcd.io/env: e, other: o}}}"), &obj.Object))
		assert.Equal(t, c.want, publishedSecrets(obj), "%s of %s", c.secret, c.kind)
	}
}
