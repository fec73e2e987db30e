package upgrade_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/instaclustr"
	"github.com/lockstep-gitops/lockstep/test/internal/pods"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

// troubled are the apps that are not plainly healthy at the upgrade, so that the new build
// may add a checkpoint to their status. Root is the parent of the others.
var troubled = []string{"root", "broken", "unready", "failed", "held", "emptied", "clashing"}

func TestAnUpgradeFromThePreviousReleaseWritesNothingAndLosesNothing(t *testing.T) {
	t.Run("in a new pod", func(t *testing.T) { testUpgrade(t, os.RemoveAll) })
	t.Run("with the old storage", func(t *testing.T) { testUpgrade(t, func(string) error { return nil }) })
}

func testUpgrade(t *testing.T, leaveStorage func(path string) error) {
	s := newScene(t)
	upgrade := s.UsePreviousRelease()
	service, err := instaclustr.Start(t.Context())
	require.NoError(t, err)
	s.begin(s.healthyApps(), []string{"root", "platform"}, "--instaclustr-url="+service.URL)
	s.causeTrouble()
	preview, pull := s.openPreview()
	intent := s.openIntent(service)
	s.awaitTrouble()
	s.lockstep.Stop()
	before, set, mark := s.record(), s.heldSet(), s.Mark()

	require.NoError(t, leaveStorage(s.lockstep.StoragePath))
	upgrade()
	s.lockstep.Restart()
	s.awaitCaughtUp()
	s.awaitIsolation()
	s.Reconcile(preview)

	assert.Empty(t, s.writes(mark).Where(func(r rig.Request) bool {
		isMigration := r.Resource == "kustomizations" && slices.Contains(troubled, r.Name)
		wasRequested := r.Resource == "previews"
		return !s.isIsolation(r) && (r.Subresource != "status" || !isMigration && !wasRequested)
	}))
	assert.Equal(t, before, s.record())

	intent.resolve()
	s.approvePrune(set)
	require.Zero(t, s.Run("approve", "-n", s.Namespace, "emptied").ExitCode)
	assert.Contains(t, s.awaitVerdict(gitea.Success), "3 apps already broken")
	s.goOnCommitting()
	s.closePreview(preview, pull)
}

func (s *scene) healthyApps() rig.Files {
	return rig.Files{
		"platform/db.yaml": s.child("db"),
		"db/db.yaml":       sample.Deployment("db", "db") + sample.ConfigMap("shared", "1"),
		"root/apps.yaml": s.child("web", "dependsOn: [{name: db}]") + s.child("broken") + s.child("unready", "wait: true", "timeout: 30s") +
			s.child("failed") + s.child("held") + s.child("emptied") + s.child("clashing"),
		"web/web.yaml":    sample.Deployment("web", "web"),
		"web/config.yaml": sample.ConfigMap("web", "1"),
		"broken/a.yaml":   sample.ConfigMap("broken", "1"),
		"unready/a.yaml":  sample.Deployment("unready", "good"),
		"failed/a.yaml":   sample.ConfigMap("failed", "1"),
		"held/all.yaml":   configMaps("old"),
		"emptied/a.yaml":  sample.ConfigMap("emptied", "1"),
		"clashing/a.yaml": sample.ConfigMap("clashing", "1"),
	}
}

func (s *scene) causeTrouble() {
	s.t.Helper()
	s.push(rig.Files{
		"broken/typo.yaml": brokenYAML, "unready/a.yaml": sample.Deployment("unready", pods.NeverReady),
		"failed/job.yaml": sample.Job("migrate", pods.Fail), "clashing/shared.yaml": sample.ConfigMap("shared", "1"),
	})
}

// awaitTrouble adds two held prunes once the rest has settled.
func (s *scene) awaitTrouble() {
	s.t.Helper()
	s.AwaitNotReady(s.app("broken"), meta.BuildFailedReason)
	s.AwaitNotReady(s.app("unready"), meta.HealthCheckFailedReason)
	s.AwaitCondition(s.app("failed"), meta.HealthyCondition, metav1.ConditionFalse, "")
	s.AwaitCondition(s.app("clashing"), v1alpha1.ClashCondition, metav1.ConditionTrue, "")
	s.awaitVerdict(gitea.Failure)
	s.holdPrune()
	// Unlike that of the larger hold, this one's message fits into a status whole.
	s.push(rig.Files{"emptied/a.yaml": "# Nothing is left.\n"})
	assert.Contains(s.t, s.awaitVerdict(gitea.Failure), "emptied: Held 1 deletion")
	assert.Subset(s.t, s.awaitAppStatuses(), []string{"broken", "unready", "held"})
	s.awaitIdle()
}

// goOnCommitting shows that the new build knows what each app had before it.
func (s *scene) goOnCommitting() {
	s.t.Helper()
	s.push(nil, "web/config.yaml")
	assert.Equal(s.t, "Live and healthy (3 apps already broken): web: ConfigMap/"+s.Namespace+"/web deleted", s.awaitVerdict(gitea.Success))
	assert.False(s.t, s.Exists(&corev1.ConfigMap{ObjectMeta: s.Meta("web")}))

	s.push(rig.Files{"broken/typo.yaml": brokenYAML + "# a try\n"})
	assert.Contains(s.t, s.awaitVerdict(gitea.Failure), "broken: broken/typo.yaml")

	s.push(rig.Files{"unready/a.yaml": sample.Deployment("unready", "good")}, "broken/typo.yaml", "failed/job.yaml", "clashing/shared.yaml")
	assert.NotContains(s.t, s.awaitVerdict(gitea.Success), "already broken")
	s.Get(&corev1.ConfigMap{ObjectMeta: s.Meta("shared")})
}

// openPreview returns once a pull request has a plan and a healthy environment.
func (s *scene) openPreview() (preview *v1alpha1.Preview, pull int) {
	s.t.Helper()
	forge := s.Repo().Gitea()
	require.NoError(s.t, forge.AwaitPulls(s.t.Context()))
	s.Repo().Git("switch", "--create", "topic")
	head := s.Repo().Push(rig.Files{"web/more.yaml": sample.ConfigMap("more", "1")})
	s.Repo().Git("switch", gitea.Branch)
	pull, err := forge.OpenPull(s.t.Context(), gitea.Pull{Title: "A change", Head: "topic"})
	require.NoError(s.t, err)

	// The name of an environment's namespace starts with the Preview's.
	preview = &v1alpha1.Preview{ObjectMeta: s.Meta(s.Namespace), Spec: v1alpha1.PreviewSpec{
		Repository: repository(provider), Interval: metav1.Duration{Duration: rig.Interval},
		Plan: &v1alpha1.PlanSpec{}, Environment: &v1alpha1.EnvironmentSpec{Path: "./web"},
	}}
	s.Create(preview)
	s.Await("a comment with the plan and the environment", func() error {
		s.Reconcile(preview)
		comments, err := forge.Comments(s.t.Context(), pull)
		if err == nil && (len(comments) != 1 || !strings.Contains(comments[0].Body, "1 to create") || !strings.Contains(comments[0].Body, " is healthy")) {
			return fmt.Errorf("the comments are %+v", comments)
		}
		return err
	})
	s.Repo().AwaitStatus(head, statusName+"/plan", gitea.Success)
	return preview, pull
}

// closePreview shows that the new build takes the environment for its own.
func (s *scene) closePreview(preview *v1alpha1.Preview, pull int) {
	s.t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("%s-pr-%d", preview.Name, pull)}}
	s.Get(namespace)
	require.NoError(s.t, s.Repo().Gitea().ClosePull(s.t.Context(), pull))
	s.Reconcile(preview)
	s.AwaitObject(namespace, "to be deleted", func() bool { return namespace.DeletionTimestamp != nil })
	comments, err := s.Repo().Gitea().Comments(s.t.Context(), pull)
	require.NoError(s.t, err)
	assert.Len(s.t, comments, 1)
}

// An intent is a peering that Instaclustr has made, and has yet to tell Lockstep about.
type intent struct {
	*scene

	account *instaclustr.Account
	peering *unstructured.Unstructured
	reveal  func()
}

func (s *scene) openIntent(service *instaclustr.Server) intent {
	s.t.Helper()
	i := intent{scene: s, account: service.NewAccount(instaclustr.Behaviour{})}
	i.reveal = i.account.Hold(instaclustr.Visibility)
	i.account.Inject(instaclustr.Fault{Call: instaclustr.Create, AfterEffect: true, Times: 1})
	s.Create(&corev1.Secret{ObjectMeta: s.Meta("instaclustr"), StringData: map[string]string{"username": i.account.Username, "apiKey": i.account.APIKey}})
	i.peering = s.Apply(fmt.Sprintf(`
apiVersion: clusterresources.instaclustr.com/v1beta1
kind: GCPVPCPeering
metadata: {name: main}
spec: {cdcId: %s, peerProjectId: shop-prod, peerVpcNetworkName: main, peerSubnets: [10.20.0.0/16]}`, uuid.NewString()))[0]
	s.AwaitCondition(i.peering, meta.ReconcilingCondition, metav1.ConditionTrue, "CreationUnconfirmed")
	require.Contains(s.t, i.peering.Object["status"], "intent")
	// After its deadline Lockstep rightly stalls, and the test may take longer than that.
	s.Kubectl("patch", "gcpvpcpeering", "main", "--subresource=status", "--type=merge",
		fmt.Sprintf(`--patch={"status":{"intent":{"deadline":%q}}}`, time.Now().Add(time.Hour).Format(time.RFC3339)))
	s.Reconcile(i.peering)
	return i
}

// resolve lets Lockstep see the peering, which it must adopt and not make again.
func (i intent) resolve() {
	i.t.Helper()
	i.Reconcile(i.peering)
	i.reveal()
	i.RequestReconcile(i.peering)
	i.AwaitReady(i.peering)
	id, _, err := unstructured.NestedString(i.peering.Object, "status", "id")
	require.NoError(i.t, err)
	assert.Equal(i.t, []string{id}, i.account.IDs(instaclustr.GCPPeering))
	assert.Equal(i.t, 1, i.account.Requests(instaclustr.Create))
}
