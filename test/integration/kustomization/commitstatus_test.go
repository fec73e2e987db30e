package kustomization_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	sdk "code.gitea.io/sdk/gitea"
	notificationv1 "github.com/fluxcd/notification-controller/api/v1beta3"
	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/pods"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

// reporter is a Provider behind a proxy, with an Alert of the same name.
type reporter struct {
	*rig.Proxy

	provider *notificationv1.Provider
	alert    *notificationv1.Alert
}

// report routes verdicts to the test's repository. The Alert covers all apps,
// unless its spec is given.
func (f *fixture) report(name string, alertSpec ...string) reporter {
	f.t.Helper()
	if len(alertSpec) == 0 {
		alertSpec = []string{`eventSources: [{kind: Kustomization, name: "*"}]`}
	}
	r := reporter{f.Repo().Proxy(), &notificationv1.Provider{ObjectMeta: f.Meta(name)}, &notificationv1.Alert{ObjectMeta: f.Meta(name)}}
	f.Apply(fmt.Sprintf(`
apiVersion: notification.toolkit.fluxcd.io/v1beta3
kind: Provider
metadata: {name: %[1]s}
spec: {type: gitea, address: %[2]q, secretRef: {name: %[3]s}}
---
apiVersion: notification.toolkit.fluxcd.io/v1beta3
kind: Alert
metadata: {name: %[1]s}
spec: {providerRef: {name: %[1]s}, %[4]s}
`, name, r.URL, f.Repo().Secret, strings.Join(alertSpec, ", ")))
	f.Get(r.provider)
	return r
}

func (r reporter) context(app string) string {
	return "kustomization/" + app + "/" + string(r.provider.UID[:8])
}

func (r reporter) posts() int {
	return len(slices.DeleteFunc(r.Calls(), func(c rig.Call) bool { return c.Method != http.MethodPost || c.Refused }))
}

func (f *fixture) awaitWarning(about client.Object, text string) {
	f.t.Helper()
	f.Await("a warning with "+text, func() error {
		events := f.Events(about)
		for _, event := range events {
			if event.Type == "Warning" && strings.Contains(event.Message, text) {
				return nil
			}
		}
		return fmt.Errorf("there are only %v", events)
	})
}

func TestEachCommitGetsItsVerdict(t *testing.T) {
	f := start(t, rig.Files{"a/a.yaml": sample.ConfigMap("a", "one"), "a/stays.yaml": sample.ConfigMap("stays", "x"), "b/b.yaml": sample.ConfigMap("b", "one")})
	r := f.report("forge")
	f.app("a", waiting)
	f.app("b")
	first := f.commit
	assert.Equal(t, "reconciliation succeeded", f.Repo().AwaitStatus(first, r.context("a"), gitea.Success).Description)

	for _, broken := range []struct{ manifest, description string }{
		{"kind: ConfigMap\nmetadata:\n  name: x\n   labels: y\n", "build failed: a/a.yaml:4: "},
		{sample.Service("web", 99999), "reconciliation failed: a/a.yaml: Service/"},
		{sample.Job("migrate", pods.Fail), "health check failed: Job/"},
	} {
		commit := f.push(rig.Files{"a/a.yaml": broken.manifest})
		assert.Contains(t, f.Repo().AwaitStatus(commit, r.context("a"), gitea.Failure).Description, broken.description)
		f.Repo().AwaitStatus(commit, r.context("b"), gitea.Success)
		assert.Len(t, f.Repo().StatusHistory(commit), 2, "never green early")
	}

	f.Repo().AwaitStatus(f.push(rig.Files{"a/a.yaml": sample.ConfigMap("a", "two")}), r.context("a"), gitea.Success)
	assert.Equal(t, gitea.Success, f.Repo().Statuses(first)[r.context("a")].State)
}

func TestCommitTurnsGreenWhenTheCauseGoesAway(t *testing.T) {
	f := start(t, rig.Files{"a/a.yaml": sample.ConfigMap("a", "one")}, "--cluster-name=staging")
	r, late := f.report("forge"), f.Namespace+"-late"
	f.app("a", func(s *spec) { s.TargetNamespace = late })
	f.Repo().AwaitStatus(f.commit, r.context("a"), gitea.Failure)
	f.Apply(sample.Namespace(late))
	assert.Equal(t, "reconciliation succeeded on staging", f.Repo().AwaitStatus(f.commit, r.context("a"), gitea.Success).Description)
	assert.Len(t, f.Repo().StatusHistory(f.commit), 2)
}

func TestVerdictsArriveAfterAnOutage(t *testing.T) {
	f := start(t, rig.Files{"a/a.yaml": sample.ConfigMap("a", "one")})
	r := f.report("forge")
	a := f.app("a")
	f.Repo().AwaitStatus(f.commit, r.context("a"), gitea.Success)

	r.Break()
	superseded := f.push(rig.Files{"a/a.yaml": "{"})
	f.awaitFailure(a, meta.BuildFailedReason)
	f.awaitWarning(r.alert, "502")
	newest := f.push(rig.Files{"a/a.yaml": sample.ConfigMap("a", "two")})
	f.awaitApplied(a)
	r.Mend()
	f.Repo().AwaitStatus(superseded, r.context("a"), gitea.Failure)
	f.Repo().AwaitStatus(newest, r.context("a"), gitea.Success)

	// The verdict that is due also outlives Lockstep.
	r.Break()
	f.push(rig.Files{"a/a.yaml": sample.ConfigMap("a", "three")})
	f.awaitApplied(a)
	f.lockstep.Kill()
	r.Mend()
	f.lockstep.Restart()
	f.Repo().AwaitStatus(f.commit, r.context("a"), gitea.Success)
}

func TestNothingIsPostedTwice(t *testing.T) {
	f := start(t, rig.Files{"a/a.yaml": sample.ConfigMap("a", "one")})
	r := f.report("forge")
	a := f.app("a")
	f.Repo().AwaitStatus(f.commit, r.context("a"), gitea.Success)
	// Other checks push ours off the first page.
	api, err := f.Repo().Server.API(t.Context())
	assert.NoError(t, err)
	for i := range 55 {
		_, _, err := api.CreateStatus(f.Repo().User, f.Repo().Name, f.commit, sdk.CreateStatusOption{State: gitea.Success, Context: fmt.Sprint("ci/", i)})
		assert.NoError(t, err)
	}

	calls := len(r.Calls())
	f.Reconcile(a)
	f.Reconcile(a)
	assert.Len(t, r.Calls(), calls, "an idle Lockstep leaves the forge alone")

	f.lockstep.Restart()
	f.Await("both pages to be read", func() error {
		if now := len(r.Calls()); now < calls+2 {
			return fmt.Errorf("%d calls", now-calls)
		}
		return nil
	})
	f.Repo().AwaitStatus(f.push(rig.Files{"README.md": "Unrelated."}), r.context("a"), gitea.Success)
	assert.Equal(t, 2, r.posts(), "one a commit")
}

func TestAlertsChooseWhatIsPosted(t *testing.T) {
	f := start(t, rig.Files{"good/a.yaml": sample.ConfigMap("a", "x"), "bad/a.yaml": "{"})
	errorsOnly := f.report("errors", `eventSources: [{kind: Kustomization, name: "*"}]`, "eventSeverity: error")
	named := f.report("named", "eventSources: [{kind: Kustomization, name: good}]")
	excluding := f.report("excluding", `eventSources: [{kind: Kustomization, name: "*"}]`, `exclusionList: ["^bad/"]`)
	labelled := f.report("labelled", `eventSources: [{kind: Kustomization, name: "*", matchLabels: {team: shop}}]`)
	f.report("suspended", `eventSources: [{kind: Kustomization, name: "*"}]`, "suspend: true")
	invalid := f.report("invalid", `eventSources: [{kind: Kustomization, name: "*"}]`, `inclusionList: ["("]`)
	good := f.app("good")
	f.awaitApplied(good)
	f.awaitFailure(f.app("bad"), meta.BuildFailedReason)
	f.Edit(good, func() { good.Labels = map[string]string{"team": "shop"} })

	f.Repo().AwaitStatus(f.commit, errorsOnly.context("bad"), gitea.Failure)
	for _, r := range []reporter{named, excluding, labelled} {
		f.Repo().AwaitStatus(f.commit, r.context("good"), gitea.Success)
	}
	f.awaitWarning(invalid.alert, "spec.inclusionList[0]")
	assert.Len(t, f.Repo().Statuses(f.commit), 4)
}

func TestProviderProblemsAreTold(t *testing.T) {
	f := start(t, rig.Files{"a/a.yaml": sample.ConfigMap("a", "x")})
	r := f.report("forge")
	f.Apply(strings.Replace(sample.Secret("wrong", "not-the-t0ken"), "value:", "token:", 1))
	f.Edit(r.provider, func() { r.provider.Spec.SecretRef.Name = "wrong" })
	f.app("a")
	f.awaitWarning(r.alert, "the token is not valid")
	assert.NotContains(t, f.lockstep.Logs(), "not-the-t0ken")

	f.Edit(r.provider, func() { r.provider.Spec.Type = "pagerduty" })
	f.awaitWarning(r.provider, "does not support spec.type pagerduty")

	// Flux leaves this finalizer on the Providers that it has seen.
	f.Edit(r.provider, func() { r.provider.Finalizers = []string{"finalizers.fluxcd.io"} })
	f.Delete(r.provider)
	f.AwaitGone(r.provider)
}
