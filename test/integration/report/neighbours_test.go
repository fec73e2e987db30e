package report_test

import (
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/relay"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

// A dam holds Lockstep's writes to some paths of the API, as a slow webhook would.
type dam struct {
	// part is in each such path, once it is set.
	part atomic.Pointer[string]
	held atomic.Int32
	open func()
}

// beginBehindDam starts apps that each have a ConfigMap of their own name, and waits for the first verdict.
func (s *scene) beginBehindDam(apps []string, flags ...string) *dam {
	s.t.Helper()
	opened := make(chan struct{})
	d := &dam{open: sync.OnceFunc(func() { close(opened) })}
	kubeconfig := filepath.Join(s.t.TempDir(), "kubeconfig")
	api, err := relay.StartAPI(s.Config, kubeconfig, relay.Hooks{Before: func(request *http.Request, _ []byte) {
		if part := d.part.Load(); part != nil && strings.Contains(request.URL.Path, *part) && !request.URL.Query().Has("dryRun") {
			d.held.Add(1)
			<-opened
		}
	}})
	require.NoError(s.t, err)
	s.t.Cleanup(api.Close)
	files := rig.Files{}
	for _, name := range apps {
		files[name+"/a.yaml"] = sample.ConfigMap(name, "1")
	}
	s.begin(files, append(flags, "--kubeconfig="+kubeconfig)...)
	s.t.Cleanup(d.open)
	for _, name := range apps {
		s.AwaitReady(s.app(name))
	}
	s.reportToGitea(gitea.Success)
	return d
}

func TestGreenDoesNotWaitForTheStatusOfAnUntouchedApp(t *testing.T) {
	s := prepare(t)
	d := s.beginBehindDam([]string{"web", "other"})
	d.part.Store(new("/kustomizations/other/status"))

	s.push(rig.Files{"web/a.yaml": sample.ConfigMap("web", "2")})
	assert.Equal(t, "Live and healthy: web: ConfigMap/"+s.Namespace+"/web configured", s.await(s.commit, gitea.Success))

	d.open()
	s.Eventually(func(c *assert.CollectT) {
		assert.Contains(c, s.Kubectl("get", "kustomization", "other", "--output=jsonpath={.status.lastAppliedRevision}"), s.commit)
	})
}

func TestAppsThatHangInAWriteHoldUpNoOtherCommit(t *testing.T) {
	s := prepare(t)
	d := s.beginBehindDam([]string{"web", "slow-a", "slow-b"}, "--concurrent=1")
	d.part.Store(new("/configmaps/slow-"))
	slow := s.push(rig.Files{"slow-a/a.yaml": sample.ConfigMap("slow-a", "2"), "slow-b/a.yaml": sample.ConfigMap("slow-b", "2")})
	s.Eventually(func(c *assert.CollectT) { assert.GreaterOrEqual(c, d.held.Load(), int32(2)) })

	s.push(rig.Files{"web/a.yaml": sample.ConfigMap("web", "2")})
	assert.Contains(t, s.await(s.commit, gitea.Success), "(an earlier commit was not green): web: ")
	s.assertVerdicts(slow)

	d.open()
	assert.Equal(t, "Live and healthy: slow-a, slow-b", s.await(slow, gitea.Success))
}

func TestAnApprovalTurnsNoPendingCommitRedBeforeTheStatusShowsIt(t *testing.T) {
	s := prepare(t)
	d := s.beginBehindDam([]string{"web", "db"})
	held := s.push(rig.Files{"web/a.yaml": "# Nothing is left.\n"})
	s.await(held, gitea.Failure)
	s.push(rig.Files{"db/pod.yaml": played})
	web := s.kustomization("web")
	s.AwaitObject(web, "to be held at the new commit", func() bool {
		checkpoint, _ := v1alpha1.ReadCheckpoint(web.Status.Conditions)
		return checkpoint.Progress.Revision == rig.Revision(s.commit) && !checkpoint.Progress.AwaitsOthers
	})
	s.Reconcile(s.report)

	d.part.Store(new("/kustomizations/web/status"))
	s.Kubectl("annotate", "kustomization", "web", v1alpha1.ApprovalAnnotation+"="+v1alpha1.HeldSet(web.Status.Conditions))
	s.Eventually(func(c *assert.CollectT) { assert.Positive(c, d.held.Load()) })
	assert.False(t, s.Exists(s.configMap("web")))
	s.Reconcile(s.report)

	d.open()
	s.playPod(true)
	s.await(s.commit, gitea.Success)
	s.assertVerdicts(s.commit, gitea.Success)
	s.await(held, gitea.Success)
}
