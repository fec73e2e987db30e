//go:build differential

package differential_test

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	ssautils "github.com/fluxcd/pkg/ssa/utils"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/pods"
	"github.com/lockstep-gitops/lockstep/test/internal/process"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

// identities has what must outlast a switch. A kind without a generation has its version.
func (s *side) identities() map[string]string {
	s.t.Helper()
	var apps kustomizev1.KustomizationList
	require.NoError(s.t, s.client.List(s.t.Context(), &apps))
	found := map[string]string{}
	for _, ks := range apps.Items {
		for _, obj := range s.inventory(s.t, &ks) {
			version := cmp.Or(strings.TrimPrefix(fmt.Sprint(obj.GetGeneration()), "0"), obj.GetResourceVersion())
			if obj.GetLabels()["app.kubernetes.io/part-of"] == "flux" {
				version = "" // Those are scaled.
			}
			found[ssautils.FmtUnstructured(obj)] = fmt.Sprint(obj.GetUID(), " ", version)
		}
	}
	return found
}

// deliver pushes, and waits until every app has been through the commit.
func (s *side) deliver(files rig.Files, remove ...string) {
	s.t.Helper()
	revision := rig.Revision(s.Repo().Push(files, remove...))
	s.poll(home)
	s.Eventually(func(c *assert.CollectT) {
		var apps kustomizev1.KustomizationList
		require.NoError(c, s.client.List(s.t.Context(), &apps))
		assert.Len(c, apps.Items, 2)
		for _, ks := range apps.Items {
			assert.Equal(c, revision, ks.Status.LastAppliedRevision, "%s: %v", ks.Name, ks.Status.Conditions)
		}
	})
}

// follow plays the kubelet for Flux's Deployments while a command runs.
func (s *side) follow(running map[string]*process.Process, args ...string) {
	s.t.Helper()
	var done atomic.Bool
	var result rig.Result
	go func() {
		defer done.Store(true)
		result = s.Run(append(args, "--kubeconfig="+s.kubeconfig)...)
	}()
	s.Await("lockstep "+args[0], func() error {
		finished := done.Load()
		for _, name := range controllers {
			var d appsv1.Deployment
			require.NoError(s.t, s.client.Get(s.t.Context(), client.ObjectKey{Namespace: home, Name: name}, &d))
			if wanted := *d.Spec.Replicas > 0; wanted && running[name] == nil {
				running[name] = s.startController(name)
			} else if !wanted && running[name] != nil {
				running[name].Kill()
				delete(running, name)
			}
		}
		if !finished {
			return errors.New("it still runs")
		}
		return nil
	})
	require.Zero(s.t, result.ExitCode, result.Stdout+result.Stderr)
	s.t.Log(result.Stdout)
}

var agreement = regexp.MustCompile(`agrees with Flux.* (\w+\.name=\S+)`)

// awaitAgreement runs an observer until it has agreed with Flux on a number of apps.
func (s *side) awaitAgreement(apps int) {
	s.t.Helper()
	observer := s.startLockstep("--observe")
	s.Eventually(func(c *assert.CollectT) {
		agreed := sets.New[string]()
		for _, line := range agreement.FindAllStringSubmatch(observer.Logs(), -1) {
			agreed.Insert(line[1])
		}
		assert.Len(c, agreed, apps)
	})
	assert.NotContains(s.t, observer.Logs(), "differs from Flux")
	observer.Stop()
}

// startFlux starts Flux with the app "root". It returns the controllers that run, and the
// manifests that `flux bootstrap` would commit.
func (s *side) startFlux() (running map[string]*process.Process, components, bootstrap string) {
	s.t.Helper()
	manifests := []string{sample.Namespace(home)}
	for _, name := range controllers {
		manifests = append(manifests, sample.InNamespace(home, sample.FluxController(name)))
	}
	components = strings.Join(manifests, "")
	bootstrap = source("repo", s.Repo().PublicURL(), onMain) + sample.App(home, "repo", "root")
	s.define()
	s.apply(components + bootstrap)
	running = map[string]*process.Process{}
	s.follow(running, "check")
	return running, components, bootstrap
}

func TestTakingOverAndHandingBackChangesNoObject(t *testing.T) {
	s := newSide(t, rig.New(t), "both")
	running, components, bootstrap := s.startFlux()
	s.deliver(rig.Files{
		"root/gotk-components.yaml": components + definitions(t), "root/gotk-sync.yaml": bootstrap, "root/web.yaml": sample.App(home, "repo", "web", "wait: true"),
		"web/a.yaml": sample.Deployment("web", "web") + sample.Service("web", 80) + sample.Secret("web", "v1") + sample.ConfigMap("web", "1") +
			sample.Job("migrate", pods.Succeed) + sample.WidgetCRD("example.com", "Namespaced", "v1") + sample.Widget("example.com/v1"),
	})
	before := s.identities()
	s.awaitAgreement(2)

	s.lockstep("install", "--crds-only")
	lockstep := s.startLockstep("--replaces=" + strings.Join(controllers, ","))
	s.follow(running, "adopt", "--yes")
	require.Empty(t, running)
	s.deliver(rig.Files{"README.md": "under Lockstep"})
	assert.Equal(t, before, s.identities())
	assert.NotRegexp(t, "configured|created|deleted", lockstep.Logs())

	s.follow(running, "adopt", "--undo", "--yes")
	require.Len(t, running, len(controllers))
	lockstep.Stop()
	s.deliver(rig.Files{"README.md": "under Flux again"})
	assert.Equal(t, before, s.identities())
	t.Log("unchanged through both:", len(before), "objects")

	lockstep.Restart()
	s.follow(running, "adopt", "--yes")
	s.deliver(nil, "root/gotk-components.yaml")
	assert.Equal(t, strings.Count(definitions(t), "\nkind: CustomResourceDefinition"), strings.Count(s.kubectl("get", "crds", "--output=name"), ".toolkit.fluxcd.io"))
	assert.Equal(t, "Active", s.kubectl("get", "namespace", home, "--output=jsonpath={.status.phase}"))
}

// helm-controller has no Deployment, as if it ran outside the cluster.
func TestHelmAndOCIWorkBesideFluxsControllers(t *testing.T) {
	s := newSide(t, rig.New(t), "both")
	s.define()
	s.apply(sample.FluxController("source-controller"))
	s.lockstep("install", "--crds-only")
	s.startLockstep("--events-addr="+s.events, "--cluster-name=prod").AwaitLog("controller=helm-controller remedy=")
	s.startController("source-controller")
	s.startController("helm-controller")
	repo, inbox := s.Repo(), s.Inbox()
	release := func(image string) rig.Files {
		return rig.Files{"web/release.yaml": `{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: web}, spec: {interval: 10m, timeout: 10s,
  values: {image: ` + image + `}, chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: repo}}}}}`}
	}
	repo.Push(rig.Files{"chart/Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}", "chart/templates/a.yaml": sample.Deployment("web", "{{ .Values.image }}")})
	good := repo.Push(release("web"))
	s.kubectl("create", "secret", "generic", "token", "--from-literal=token="+repo.Token)
	s.apply(source("repo", repo.PublicURL(), onMain) + sample.App(home, "repo", "web") + "---" +
		strings.Replace(fmt.Sprintf(notifications, repo.URL, inbox.URL), "Kustomization, name: broken", "HelmRelease, name: web", 1) + `---
{apiVersion: lockstep.gitops/v1alpha1, kind: Report, metadata: {name: repo}, spec: {sourceRef: {name: repo}, providerRef: {name: forge}}}`)
	repo.AwaitStatus(good, "lockstep/prod", gitea.Success)
	assert.Equal(t, "1", s.kubectl("get", "deployment", "web", "--output=jsonpath={.status.readyReplicas}"))

	bad := repo.Push(release(pods.NeverReady))
	s.poll(home)
	assert.Contains(t, repo.AwaitStatus(bad, "lockstep/prod", gitea.Failure).Description, "web: HelmRelease/flux-system/web")
	inbox.Await("UpgradeFailed", "helm-controller")

	address := "oci://" + strings.TrimPrefix(s.Serve(registry.New(registry.Logger(slog.NewLogLogger(slog.DiscardHandler, slog.LevelInfo))).ServeHTTP), "http://") + "/app"
	s.flux("push", "artifact", address+":latest", "--path="+filepath.Dir(s.file(sample.ConfigMap("from-oci", "1"))), "--source="+repo.URL, "--revision="+rig.Revision(good))
	s.flux("create", "source", "oci", "app", "--url="+address, "--tag=latest", "--insecure")
	s.flux("create", "kustomization", "oci", "--source=OCIRepository/app", "--target-namespace="+home)
	assert.Equal(t, rig.Revision(good), s.kubectl("get", "kustomization", "oci", "--output=jsonpath={.status.lastAppliedOriginRevision}"))
	s.kubectl("get", "configmap", "from-oci")
}
