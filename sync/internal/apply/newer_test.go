package apply

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

// laterKubernetes serves Namespaces, which have gained the field spec.future.
func laterKubernetes(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	w.Header().Set("Content-Type", "application/json")
	switch {
	case r.URL.Path == "/api":
		fmt.Fprint(w, `{"versions": ["v1"]}`)
	case r.URL.Path == "/api/v1":
		fmt.Fprint(w, `{"groupVersion": "v1", "resources": [{"name": "namespaces", "kind": "Namespace"}]}`)
	case strings.Contains(string(body), "futrue"):
		http.Error(w, "failed to create typed patch object: .spec.futrue: field not declared in schema", http.StatusInternalServerError)
	case r.Method == http.MethodPatch:
		fmt.Fprint(w, `{"apiVersion": "v1", "kind": "Namespace"}`)
	default:
		fmt.Fprint(w, `{}`)
	}
}

func TestAFieldOfALaterKubernetesIsApplied(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(laterKubernetes))
	defer server.Close()
	later, err := cluster.New(&rest.Config{Host: server.URL}, server.Client())
	require.NoError(t, err)
	client, err := later.As("")
	require.NoError(t, err)
	set, err := setOf(t,
		"{apiVersion: v1, kind: Namespace, metadata: {name: a}, spec: {future: 1}}",
		"{apiVersion: v1, kind: Namespace, metadata: {name: b}, spec: {futrue: 1}}",
	)
	require.NoError(t, err)

	check := Applier{Client: client}.CheckFields(t.Context(), set, Tolerance{Tolerated: Tolerated{}})

	assert.EqualError(t, check.Err, `app/all.yaml: Namespace/b: unknown field "spec.futrue"`)
	assert.Contains(t, string(check.Set.stages[definitionStage][0].manifest), `"spec":{"future":1}`)
}
