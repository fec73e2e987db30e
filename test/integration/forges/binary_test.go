package forges_test

import (
	"crypto/sha1"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	notificationv1 "github.com/fluxcd/notification-controller/api/v1beta3"
	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/test/internal/forges"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

const goodApp = "{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}}"

// reporter is a Provider for a fake, with an Alert for all Kustomizations.
type reporter struct {
	*forges.Forge

	rig      *rig.Rig
	provider *notificationv1.Provider
	alert    *notificationv1.Alert
}

func report(t *testing.T, r *rig.Rig, name string, kind forges.Kind, expr string) reporter {
	t.Helper()
	p := reporter{startFake(t, kind), r, &notificationv1.Provider{ObjectMeta: r.Meta(name)}, &notificationv1.Alert{ObjectMeta: r.Meta(name)}}
	r.Create(&corev1.Secret{ObjectMeta: r.Meta(name), StringData: p.Secret})
	r.Apply(fmt.Sprintf(`
apiVersion: notification.toolkit.fluxcd.io/v1beta3
kind: Provider
metadata: {name: %[1]s}
spec: {type: %[2]s, address: %[3]q, secretRef: {name: %[1]s}, commitStatusExpr: %[4]q}
---
apiVersion: notification.toolkit.fluxcd.io/v1beta3
kind: Alert
metadata: {name: %[1]s}
spec: {providerRef: {name: %[1]s}, eventSources: [{kind: Kustomization, name: "*"}], eventMetadata: {env: Prod}}
`, name, p.Type, p.Address, expr))
	r.Get(p.provider)
	return p
}

func app(r *rig.Rig, name, source string) *kustomizev1.Kustomization {
	r.Apply(fmt.Sprintf(`
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: %s}
spec: {interval: 10m, prune: true, targetNamespace: %s, path: ./%[1]s, sourceRef: {kind: GitRepository, name: %[3]s}}
`, name, r.Namespace, source))
	return &kustomizev1.Kustomization{ObjectMeta: r.Meta(name)}
}

func (p reporter) defaultID(app string) string {
	return "kustomization/" + app + "/" + string(p.provider.UID[:8])
}

// await waits for the status that Flux would have posted under an ID.
func (p reporter) await(commit, id string, state forges.State) status {
	switch p.Type {
	case "bitbucket", "bitbucketserver":
		id = fmt.Sprintf("%x", sha1.Sum([]byte(id)))
	case "azuredevops":
		id = "fluxcd/" + id
	}
	p.rig.Await(fmt.Sprint(id, " to be ", state, " on ", p.Kind), func() error {
		if standing := p.Statuses(commit); standing[id].State != state {
			return fmt.Errorf("the commit has %+v after %v", standing, p.Calls())
		}
		return nil
	})
	return p.Statuses(commit)[id]
}

func (p reporter) awaitWarning(about client.Object, text string) {
	p.rig.Await("a warning with "+text, func() error {
		events := p.rig.Events(about)
		if !slices.ContainsFunc(events, func(e corev1.Event) bool { return e.Type == "Warning" && strings.Contains(e.Message, text) }) {
			return fmt.Errorf("there are only %v", events)
		}
		return nil
	})
}

func TestEachForgeGetsFluxStatusesOnce(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	// The cause of the failure is longer than most forges allow.
	first := r.Repo().Push(rig.Files{"good/a.yaml": fmt.Sprintf(goodApp, "a"), "bad/🚀" + strings.Repeat("b", 240) + ".yaml": "{"})
	r.Repo().GitRepository("repo")
	app(r, "good", "repo")
	app(r, "bad", "repo")
	var reporters []reporter
	for _, kind := range forges.Kinds {
		p := report(t, r, string(kind), kind, "")
		p.AcceptAllCommits()
		reporters = append(reporters, p)
	}
	lockstep := r.Start()
	reads := map[forges.Kind]int{}
	readsOfFirst := func(p reporter) int {
		return len(slices.DeleteFunc(p.Calls(), func(c forges.Call) bool { return c.Method != http.MethodGet || !strings.Contains(c.Path, first) }))
	}
	for _, p := range reporters {
		assert.Equal(t, "reconciliation succeeded", p.await(first, p.defaultID("good"), forges.Success).Description)
		assert.Contains(t, p.await(first, p.defaultID("bad"), forges.Failure).Description, "build failed: bad/")
		reads[p.Kind] = readsOfFirst(p)
	}

	lockstep.Restart()
	r.Eventually(func(c *assert.CollectT) {
		for _, p := range reporters {
			assert.Greater(c, readsOfFirst(p), reads[p.Kind], p.Kind)
		}
	})
	second := r.Repo().Push(rig.Files{"README.md": "Unrelated."})
	r.Repo().Poll()
	for _, p := range reporters {
		p.await(second, p.defaultID("good"), forges.Success)
		assert.Len(t, p.History(first), 2, p.Kind)
		for _, value := range p.Secret {
			if len(value) > 10 {
				assert.NotContains(t, lockstep.Logs(), value)
			}
		}
	}
}

func TestCommitStatusExprNamesTheStatus(t *testing.T) {
	t.Parallel()
	const expr = `event.metadata.env + '/' + event.involvedObject.name + '/' + alert.metadata.name + '/' + provider.spec.type`
	r := rig.New(t)
	commit := r.Repo().Push(rig.Files{"shop/a.yaml": fmt.Sprintf(goodApp, "a")})
	r.Repo().GitRepository("repo")
	shop := app(r, "shop", "repo")
	r.Start()
	for _, kind := range forges.Kinds {
		p := report(t, r, string(kind), kind, expr)
		p.AddCommits(commit)
		p.await(commit, "Prod/shop/"+string(kind)+"/"+p.Type, forges.Success)
	}

	p := report(t, r, "faulty", forges.GitLab, "event.")
	p.AddCommits(commit)
	p.awaitWarning(p.provider, "spec.commitStatusExpr: failed to parse")
	r.Edit(p.provider, func() { p.provider.Spec.CommitStatusExpr = "event.metadata.team" })
	p.awaitWarning(p.alert, "no such key: team")
	r.Edit(shop, func() { shop.Annotations = map[string]string{"event.toolkit.fluxcd.io/team": "sales"} })
	p.await(commit, "sales", forges.Success)
	assert.Len(t, p.History(commit), 1)
}

func TestLongNamesAndTwoRepositories(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	stem := strings.Repeat("a-long-name-", 5)
	commits, apps := map[string]string{}, map[string][]string{"east": {stem + "e1", stem + "e2"}, "west": {stem + "w1", stem + "w2"}}
	reporters := map[string][]reporter{}
	for source, names := range apps {
		repo, files := r.NewRepo(), rig.Files{}
		for _, name := range names {
			files[name+"/a.yaml"] = fmt.Sprintf(goodApp, name)
			app(r, name, source)
		}
		commits[source] = repo.Push(files)
		repo.GitRepository(source)
		for _, kind := range []forges.Kind{forges.BitbucketCloud, forges.GitLab} {
			p := report(t, r, source+"-"+string(kind), kind, "")
			p.AddCommits(commits[source])
			reporters[source] = append(reporters[source], p)
		}
	}
	r.Start()

	for source, other := range map[string]string{"east": "west", "west": "east"} {
		for _, p := range reporters[source] {
			for _, name := range apps[source] {
				p.await(commits[source], p.defaultID(name), forges.Success)
			}
			p.awaitWarning(p.alert, "commit "+commits[other])
			posts := slices.DeleteFunc(p.Calls(), func(c forges.Call) bool { return c.Method != http.MethodPost })
			assert.Len(t, posts, len(apps[source]), "none is repeated or refused")
		}
	}
}

func TestStatusArrivesWhenTheLimitEnds(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	commit := r.Repo().Push(rig.Files{"shop/a.yaml": fmt.Sprintf(goodApp, "a")})
	r.Repo().GitRepository("repo")
	p := report(t, r, "forge", forges.GitHub, "")
	p.AcceptAllCommits()
	p.RateLimitNext(2 * time.Second)
	app(r, "shop", "repo")
	r.Start()
	p.await(commit, p.defaultID("shop"), forges.Success)
	p.awaitWarning(p.alert, "rate limit")
	var codes []int
	for _, call := range p.Calls() {
		codes = append(codes, call.Code)
	}
	assert.Equal(t, []int{http.StatusForbidden, http.StatusOK, http.StatusCreated}, codes)
}
