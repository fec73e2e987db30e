package upgrade_test

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

const (
	// checkpoint is the type of the condition with what has no field in Flux's schema.
	checkpoint = "Checkpoint"
	// probe names the Report that [scene.awaitCaughtUp] makes, and its Provider.
	probe = "probe"
)

// A record is what must outlast a Lockstep.
type record struct {
	// UIDs has a line for each object that the apps have applied.
	UIDs string
	// Apps has their statuses, but for the checkpoint.
	Apps        map[string]kustomizev1.KustomizationStatus
	Verdicts    []v1alpha1.CommitVerdict
	ForgeWrites []rig.Call
}

func (s *scene) record() record {
	s.t.Helper()
	s.Get(s.report)
	r := record{
		UIDs: s.Kubectl("get", "configmaps,deployments,jobs,kustomizations", "--all-namespaces", "--no-headers",
			"--selector=kustomize.toolkit.fluxcd.io/namespace="+s.Namespace, "--output=custom-columns=:.kind,:.metadata.name,:.metadata.uid"),
		Apps:        map[string]kustomizev1.KustomizationStatus{},
		Verdicts:    s.report.DeepCopy().Status.Commits,
		ForgeWrites: s.forgeWrites(),
	}
	for _, ks := range s.apps() {
		ks.Status.Conditions = slices.DeleteFunc(ks.Status.Conditions, func(c metav1.Condition) bool { return c.Type == checkpoint })
		if ks.Name == s.environment() {
			// Isolating it changes its spec, and so its generation.
			ks.Status = kustomizev1.KustomizationStatus{Inventory: ks.Status.Inventory, LastAppliedRevision: ks.Status.LastAppliedRevision}
		}
		r.Apps[ks.Name] = ks.Status
	}
	return r
}

func (s *scene) apps() []kustomizev1.Kustomization {
	s.t.Helper()
	var list kustomizev1.KustomizationList
	require.NoError(s.t, s.Client.List(s.t.Context(), &list, client.InNamespace(s.Namespace)))
	return list.Items
}

var busyWorkers = regexp.MustCompile(`(?m)^(workqueue_depth|controller_runtime_active_workers)\{.*\} [1-9].*$`)

// awaitIdle waits until Lockstep has reconciled every app, and has no work in hand.
func (s *scene) awaitIdle() {
	s.t.Helper()
	apps := s.apps()
	s.Await("Lockstep to be idle", func() error {
		_, metrics := s.Fetch(http.MethodGet, "http://"+s.metrics+"/metrics", "")
		for _, ks := range apps {
			if !strings.Contains(metrics, fmt.Sprintf(`gotk_reconcile_duration_seconds_count{kind="Kustomization",name=%q`, ks.Name)) {
				return fmt.Errorf("it has not reconciled %s", ks.Name)
			}
		}
		if busy := busyWorkers.FindString(metrics); busy != "" {
			return errors.New(busy)
		}
		return nil
	})
}

// awaitCaughtUp waits until a Lockstep that has just started has judged every app. Asking
// an app would make it write its status. So a new Report asks in its place.
func (s *scene) awaitCaughtUp() {
	s.t.Helper()
	report := &v1alpha1.Report{ObjectMeta: s.Meta(probe), Spec: v1alpha1.ReportSpec{Repository: repository(probe), Context: probe}}
	s.Repo().Provider(probe, s.Repo().URL)
	s.Create(report)
	s.AwaitObject(report, "to judge all apps", func() bool { return s.hasJudgedAll(report) })
	s.awaitIdle()
}

// writes returns what Lockstep has written since the mark, events included, but not what
// is about the probe.
func (s *scene) writes(since rig.Mark) rig.Requests {
	s.t.Helper()
	return s.Requests(since).Writes().Where(func(r rig.Request) bool { return r.Name != probe })
}
