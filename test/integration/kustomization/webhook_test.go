package kustomization_test

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"sync/atomic"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

// The modes of a webhook.
const (
	allows int32 = iota
	isDown
	deniesUpdates
	deniesChanges // To the spec.
)

// A webhook is an operator's validating one.
type webhook struct {
	url, caBundle string
	mode          atomic.Int32
}

func startWebhook(t *testing.T) *webhook {
	t.Helper()
	hook := &webhook{}
	server := httptest.NewTLSServer(hook)
	t.Cleanup(server.Close)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	hook.url, hook.caBundle = server.URL, base64.StdEncoding.EncodeToString(certificate)
	return hook
}

func (h *webhook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	mode := h.mode.Load()
	if json.NewDecoder(r.Body).Decode(&review) != nil || mode == isDown {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	var was, is struct{ Spec any }
	isUpdate := json.Unmarshal(review.Request.OldObject.Raw, &was) == nil && json.Unmarshal(review.Request.Object.Raw, &is) == nil
	isDenied := isUpdate && (mode == deniesUpdates || mode == deniesChanges && !reflect.DeepEqual(was, is))
	review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: !isDenied, Result: &metav1.Status{Code: http.StatusForbidden, Message: "nein"}}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review) // The API server reports an answer that it did not get.
}

// configuration has the webhook guard the kinds of a group.
func (h *webhook) configuration(group string) string {
	return fmt.Sprintf(`---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: %[1]s}
webhooks:
  - name: %[1]s
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {url: %[2]q, caBundle: %[3]s}
    rules: [{apiGroups: [%[1]s], apiVersions: [v1], resources: ["*"], operations: [CREATE, UPDATE]}]
`, group, h.url, h.caBundle)
}

// breakWebhook returns once the API server refuses to update an object.
func (f *fixture) breakWebhook(hook *webhook, mode int32, object string) {
	f.t.Helper()
	hook.mode.Store(mode)
	f.Eventually(func(c *assert.CollectT) {
		assert.Contains(c, f.TryKubectl("label", object, "probe=true", "--dry-run=server").Stderr, "webhook")
	})
}

func TestAnUnchangedObjectDoesNotBlockTheCommitThatMendsItsWebhook(t *testing.T) {
	f := prepare(t)
	group, hook := f.Namespace+".example.com", startWebhook(t)
	guarded := "pools." + group + "/guarded"
	operator := func(version string) rig.Files {
		return rig.Files{"a/operator.yaml": sample.ConfigMap("operator", version)}
	}
	f.begin(rig.Files{
		"a/operator.yaml": sample.ConfigMap("operator", "1"), "a/webhook.yaml": hook.configuration(group),
		"a/pool.yaml": poolCRD(group) + pool(group, "guarded", "note: git, users: [a, b]"),
	})
	a := f.app("a")
	f.awaitApplied(a)

	f.breakWebhook(hook, isDown, guarded)
	f.Reconcile(a)
	f.awaitEvent(a, "DryRunFailed", "failed calling webhook")
	f.push(operator("2"))
	f.awaitApplied(a)
	f.awaitValue("operator", "2")

	for i, mode := range []int32{isDown, deniesUpdates} {
		f.lockstep.Stop()
		hook.mode.Store(mode)
		f.revision = rig.Revision(f.Repo().Push(operator(fmt.Sprint(3 + i))))
		f.lockstep.Restart()
		f.Repo().Poll()
		f.awaitApplied(a)
	}

	// A changed object still stops its stage.
	hook.mode.Store(isDown)
	f.push(rig.Files{"a/operator.yaml": sample.ConfigMap("operator", "5"), "a/pool.yaml": poolCRD(group) + pool(group, "guarded", "note: git, users: [a]")})
	assert.Contains(t, f.awaitFailure(a, meta.ReconciliationFailedReason), "failed calling webhook")
	f.awaitValue("operator", "4")
	hook.mode.Store(allows)
	f.RequestReconcile(a)
	f.awaitApplied(a)

	// One that has drifted waits for its repair, and stops neither a write nor a prune.
	f.lockstep.Stop()
	f.editAs("kubectl-edit", guarded, `{"spec":{"note":"by hand"}}`)
	hook.mode.Store(isDown)
	f.lockstep.Restart()
	f.AwaitObject(a, "to wait for the webhook", func() bool { return condition(a, meta.ReadyCondition).Status == metav1.ConditionUnknown })
	assert.Contains(t, condition(a, meta.ReadyCondition).Message, "failed calling webhook")
	f.push(operator("6"), "a/webhook.yaml")
	f.awaitApplied(a)
	assert.Equal(t, "git", f.fieldOf(guarded, ".spec.note"))
}
