package kustomization_test

import (
	"bytes"
	"compress/gzip"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	receiverv1 "github.com/fluxcd/notification-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

func (f *fixture) alertTo(inbox *rig.Inbox, providerType, alertSpec string) {
	f.t.Helper()
	f.Apply(fmt.Sprintf(`
{apiVersion: v1, kind: Secret, metadata: {name: %[1]s}, stringData: {address: "%[2]s/hunter2\n"}}
---
{apiVersion: notification.toolkit.fluxcd.io/v1beta3, kind: Provider, metadata: {name: %[1]s}, spec: {type: %[1]s, secretRef: {name: %[1]s}}}
---
{apiVersion: notification.toolkit.fluxcd.io/v1beta3, kind: Alert, metadata: {name: %[1]s}, spec: {providerRef: {name: %[1]s}, %[3]s}}
`, providerType, inbox.URL, alertSpec))
}

// awaitStored waits until a message with some text would outlast a crash.
func (f *fixture) awaitStored(text string) {
	f.t.Helper()
	f.Eventually(func(c *assert.CollectT) {
		packed, err := base64.StdEncoding.DecodeString(f.Kubectl("get", "secrets", `--output=jsonpath={..messages\.v1\.json\.gz}`))
		require.NoError(c, err)
		reader, err := gzip.NewReader(bytes.NewReader(packed))
		require.NoError(c, err)
		stored, err := io.ReadAll(reader)
		require.NoError(c, err)
		assert.Contains(c, string(stored), text)
	})
}

func TestAlertsCarryChangesAndFailuresThroughAnOutageAndACrash(t *testing.T) {
	f := prepare(t)
	program, people := f.Inbox(), f.Inbox()
	f.alertTo(program, "generic", `eventMetadata: {env: prod}, eventSources: [{kind: Kustomization, name: "*"}, {kind: GitRepository, name: repo}]`)
	f.alertTo(people, "slack", `exclusionList: [created], eventSources: [{kind: Kustomization, name: a}]`)
	f.begin(rig.Files{"a/a.yaml": sample.ConfigMap("a", "1")})
	a := f.app("a")
	program.Await("/a created", `"env":"prod"`, `"revision":"`+f.revision)
	assert.NotContains(t, program.Await("NewArtifact"), "digest")

	f.push(rig.Files{"README.md": "x"})
	assert.NotContains(t, program.Await(f.revision, `"commit_status":"update"`), "token")

	people.Down.Store(true)
	f.push(rig.Files{"a/a.yaml": sample.ConfigMap("a", "2")})
	f.awaitApplied(a)
	f.push(rig.Files{"a/b.yaml": "kind: [\n"})
	program.Await("BuildFailed", `"severity":"error"`)
	alert := f.Object("notification.toolkit.fluxcd.io/v1beta3", "Alert", "slack")
	f.awaitWarning(alert, "503 Service Unavailable; retrying")
	f.awaitStored("BuildFailed")
	f.lockstep.Kill()
	people.Down.Store(false)
	f.lockstep.Restart()

	people.Await("danger", "a/b.yaml")
	f.Eventually(func(c *assert.CollectT) { assert.NotContains(c, f.Kubectl("get", "secrets"), "lockstep-outbox-") })
	require.Len(t, people.Bodies(), 2)
	assert.Contains(t, people.Bodies()[0], "/a configured")
	assert.NotContains(t, fmt.Sprint(f.Events(alert), f.lockstep.Logs()), "hunter2")
}

func TestAlertmanagerHearsOfAFailureAgainAfterARestartAndOfItsEnd(t *testing.T) {
	f := prepare(t)
	pager, people := f.Inbox(), f.Inbox()
	for name, inbox := range map[string]*rig.Inbox{"alertmanager": pager, "slack": people} {
		f.alertTo(inbox, name, `eventSeverity: error, eventSources: [{kind: Kustomization, name: a}]`)
	}
	f.begin(rig.Files{"a/a.yaml": "kind: [\n"})
	f.app("a")
	labels := regexp.MustCompile(`"labels":\{.*?\}`)
	firing := labels.FindString(pager.Await(`"status":"firing"`, "BuildFailed"))
	people.Await("a/a.yaml")

	f.lockstep.Kill()
	before := len(pager.Bodies())
	f.lockstep.Restart()
	f.Eventually(func(c *assert.CollectT) { assert.Greater(c, len(pager.Bodies()), before) })
	assert.Equal(t, firing, labels.FindString(pager.Bodies()[before]))

	f.push(rig.Files{"a/a.yaml": sample.ConfigMap("a", "1")})
	assert.Equal(t, firing, labels.FindString(pager.Await(`"endsAt"`)))
	assert.Len(t, people.Bodies(), 1)
}

func TestTheEventsOfOtherControllersArriveOnce(t *testing.T) {
	f := prepare(t)
	f.Apply(sample.FluxController("helm-controller"))
	inbox, address := f.Inbox(), f.Address()
	f.Apply(`{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: web, labels: {team: shop}}, spec: {` + releaseSpec + `}}`)
	f.alertTo(inbox, "alertmanager", `eventSeverity: error, eventSources: [{kind: HelmRelease, name: "*", matchLabels: {team: shop}}]`)
	f.Start("--events-addr=" + address)
	post := func(name, severity string) int {
		code, _ := f.Fetch(http.MethodPost, "http://"+address, fmt.Sprintf(`{"severity":%q,"reason":"UpgradeFailed","message":%[1]q,
			"involvedObject":{"apiVersion":"helm.toolkit.fluxcd.io/v2","kind":"HelmRelease","namespace":%q,"name":%q},
			"metadata":{"helm.toolkit.fluxcd.io/revision":"1.2.3"}}`, severity, f.Namespace, name))
		return code
	}

	assert.Equal(t, []int{202, 202, 400, 202, 429}, []int{post("web", "info"), post("other", "error"), post("", "error"), post("web", "error"), post("web", "error")})
	inbox.Await(`"name":"web"`, `"revision":"1.2.3"`, `"severity":"error"`)
	assert.Len(t, inbox.Bodies(), 1)
}

func TestEventsGoToFluxsNotificationControllerIfThereIsOne(t *testing.T) {
	f := prepare(t)
	inbox := f.Inbox()
	f.begin(rig.Files{"a/a.yaml": sample.ConfigMap("a", "1")}, "--events-addr="+inbox.URL)
	f.app("a")
	inbox.Await(`"kustomize.toolkit.fluxcd.io/commit_status":"update"`, `"kustomize.toolkit.fluxcd.io/revision":"`+f.revision)

	for _, files := range []rig.Files{{"a/b.yaml": "kind: [\n"}, {"README.md": "The fault stays."}} {
		f.push(files)
		inbox.Await("BuildFailed", f.revision)
	}

	inbox.Down.Store(true)
	f.push(rig.Files{"a/b.yaml": sample.ConfigMap("b", "1")})
	f.Eventually(func(c *assert.CollectT) {
		assert.Contains(c, f.lockstep.Logs(), "has not reached notification-controller")
	})
	f.lockstep.Stop()
	inbox.Down.Store(false)
	f.lockstep.Restart()
	inbox.Await("NewArtifact", f.revision)
}

func TestAWebhookFetchesWhatItsReceiverAndFiltersName(t *testing.T) {
	f := prepare(t)
	address := f.Address()
	f.begin(rig.Files{"a/a.yaml": sample.ConfigMap("a", "1")}, "--receiverAddr="+address, "--no-cross-namespace-refs")
	a := f.app("a")
	f.Edit(a, func() { a.Labels = map[string]string{"hook": "yes"} })
	f.Apply(`{apiVersion: notification.toolkit.fluxcd.io/v1, kind: Receiver, metadata: {name: hook}, spec: {type: github, events: [Push], secretRef: {name: token},
  resourceFilter: "req.ref == 'main'", resources: [{kind: GitRepository, name: repo}, {kind: Kustomization, name: "*", matchLabels: {hook: "yes"}, filter: "req.app == res.metadata.name"}]}}`)
	receiver := &receiverv1.Receiver{ObjectMeta: f.Meta("hook")}
	f.AwaitNotReady(receiver, "TokenNotFound")
	f.Create(&corev1.Secret{ObjectMeta: f.Meta("token"), StringData: map[string]string{"token": "hunter2"}})
	f.Reconcile(receiver)
	f.AwaitReady(receiver)
	path := fmt.Sprintf("/hook/%x", sha256.Sum256([]byte("hunter2hook"+f.Namespace)))
	assert.Equal(t, path, receiver.Status.WebhookPath)
	call := func(event, key, body string) int {
		mac := hmac.New(sha256.New, []byte(key))
		mac.Write([]byte(body))
		code, _ := f.Fetch(http.MethodPost, "http://"+address+path, body, "X-GitHub-Event", event, "X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
		return code
	}
	awaitCode := func(want int) {
		f.Await(fmt.Sprint("the answer ", want), func() error {
			if code := call("push", "hunter2", `{"ref":"topic"}`); code != want {
				return fmt.Errorf("it is %d", code)
			}
			return nil
		})
	}
	awaitCode(http.StatusOK)
	f.Repo().Push(rig.Files{"a/a.yaml": sample.ConfigMap("a", "2")})

	const onMain = `{"ref":"main","app":"other"}`
	mark := f.Mark()
	assert.Equal(t, []int{400, 200, 400, 413}, []int{
		call("push", "guess", onMain), call("issues", "hunter2", onMain), call("push", "hunter2", "text"), call("push", "hunter2", strings.Repeat(" ", 3<<20+1)),
	})
	assert.Empty(t, f.Requests(mark).On("gitrepositories").Writes())
	assert.Equal(t, http.StatusOK, call("push", "hunter2", onMain))
	f.awaitValue("a", "2")
	f.Get(a)
	assert.Empty(t, a.Annotations)
	assert.Equal(t, http.StatusOK, call("push", "hunter2", "payload="+url.QueryEscape(`{"ref":"main","app":"a"}`)))
	f.Get(a)
	assert.Contains(t, a.Annotations, meta.ReconcileRequestAnnotation)

	f.Edit(receiver, func() { receiver.Spec.Resources[0].Namespace = "default" })
	awaitCode(http.StatusInternalServerError)
	f.Edit(receiver, func() { receiver.Spec.Suspend = true })
	awaitCode(http.StatusServiceUnavailable)
	f.Edit(receiver, func() { receiver.Spec.Suspend, receiver.Spec.Type = false, "cdevents" })
	assert.Contains(t, f.AwaitCondition(receiver, meta.StalledCondition, metav1.ConditionTrue, "UnsupportedField").Message, "spec.type cdevents")
	awaitCode(http.StatusNotFound)
}
