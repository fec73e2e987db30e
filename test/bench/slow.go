package main

import (
	"cmp"
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

const (
	slowApps = 20
	// webhookDelay is how long each request for an object of theirs takes.
	webhookDelay = 25 * time.Second
)

// slowNeighbours measures a push while other apps are still at work on an earlier one.
func slowNeighbours(ctx context.Context, a *arena) error {
	if _, _, err := a.coldSync(ctx, monorepo(100, 10), 100); err != nil {
		return err
	}
	for _, step := range []struct {
		name    string
		prepare func(context.Context) error
	}{
		{"With no slow apps", func(context.Context) error { return nil }},
		{"Beside 20 releases in long hooks", a.addHookedReleases},
		{"Beside those and 20 apps behind a slow webhook", a.addAppsBehindWebhook},
	} {
		if err := step.prepare(ctx); err != nil {
			return err
		}
		err := a.commits(ctx, a.spread(2*a.rounds), func(t trial) {
			a.note(step.name+": push to object changed", seconds, t.changed)
			a.note(step.name+": push to green status", seconds, t.green)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// addSlowApps returns once the apps, which do not count among the arena's, have been applied.
func (a *arena) addSlowApps(ctx context.Context, prefix string, filesOf func(app string) gitea.Files) error {
	commit, err := a.push(ctx, slowFiles(prefix, filesOf))
	applied := a.whenApplied(ctx, commit, a.apps+slowApps)
	err = cmp.Or(err, a.askToFetch(ctx))
	for i := 0; i < slowApps && err == nil; i++ {
		err = a.create(ctx, a.app(fmt.Sprint(prefix, i)))
	}
	if err == nil {
		_, err = applied()
	}
	return err
}

func slowFiles(prefix string, filesOf func(app string) gitea.Files) gitea.Files {
	files := gitea.Files{}
	for i := range slowApps {
		maps.Copy(files, filesOf(fmt.Sprint(prefix, i)))
	}
	return files
}

func (a *arena) addHookedReleases(ctx context.Context) error {
	hooks := sets.New[string]()
	started := a.when(ctx, &batchv1.JobList{}, func(job client.Object) bool { return hooks.Insert(job.GetName()).Len() == slowApps })
	err := cmp.Or(a.serveCharts(ctx), a.addSlowApps(ctx, "hooked", func(app string) gitea.Files { return release(app, "hooked", "first") }))
	if err == nil {
		_, err = started()
	}
	return err
}

// addAppsBehindWebhook returns when they have been given a change that will take minutes.
func (a *arena) addAppsBehindWebhook(ctx context.Context) error {
	configMaps := func(labels string) func(string) gitea.Files {
		return func(app string) gitea.Files {
			files := gitea.Files{}
			for i := range 4 {
				manifest := sample.InNamespace(namespace, sample.ConfigMap(objectName(app, i), "first"))
				files[fmt.Sprintf("apps/%s/%d.yaml", app, i)] = strings.Replace(manifest, "metadata:\n", "metadata:\n  labels: "+labels+"\n", 1)
			}
			return files
		}
	}
	if err := cmp.Or(a.startSlowWebhook(ctx), a.addSlowApps(ctx, "guarded", configMaps("{}"))); err != nil {
		return err
	}
	_, err := a.push(ctx, slowFiles("guarded", configMaps("{slow: 'yes'}")))
	return cmp.Or(err, a.askToFetch(ctx))
}

// startSlowWebhook has it admit the ConfigMaps with the label slow.
func (a *arena) startSlowWebhook(ctx context.Context) error {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		var review admissionv1.AdmissionReview
		if json.NewDecoder(request.Body).Decode(&review) != nil {
			return
		}
		select {
		case <-time.After(webhookDelay):
		case <-request.Context().Done():
		}
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(review) // The API server reports an answer that it did not get.
	}))
	a.onStop(func() error { server.CloseClientConnections(); server.Close(); return nil })
	return a.create(ctx, &registrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "slow"},
		Webhooks: []registrationv1.ValidatingWebhook{{
			Name: "slow.example.com", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(registrationv1.SideEffectClassNone), TimeoutSeconds: new(int32(30)),
			ClientConfig:   registrationv1.WebhookClientConfig{URL: &server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})},
			ObjectSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"slow": "yes"}},
			Rules: []registrationv1.RuleWithOperations{{
				Operations: []registrationv1.OperationType{registrationv1.Update},
				Rule:       registrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"configmaps"}},
			}},
		}},
	})
}
