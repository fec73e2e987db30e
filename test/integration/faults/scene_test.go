package faults_test

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/instaclustr"
	"github.com/lockstep-gitops/lockstep/test/internal/relay"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

const pollDelay = 100 * time.Millisecond

// A scene is a repository, a cluster and an Instaclustr account, all of which
// Lockstep reaches through relays.
type scene struct {
	*rig.Rig

	t                       *testing.T
	git, forge, instaclustr *relay.Relay
	account                 *instaclustr.Account
	source                  *sourcev1.GitRepository
	root                    *kustomizev1.Kustomization
	report                  *v1alpha1.Report

	replicas []*replica
	paired   bool
	leader   atomic.Pointer[run]
	apiDown  atomic.Bool
	trap     trap

	// known has the objects as the last check found them.
	known map[id]identity
	// releasedUID is that of the release's object.
	releasedUID types.UID
	// judged is the first commit whose statuses may still change.
	judged int
	// lookedAt is when the cluster was last compared with Git.
	lookedAt time.Time
	// written has each version that Lockstep has sent to the cluster.
	written sync.Map

	mu      sync.Mutex
	commits history
	shas    []string // Only the test's goroutine writes.
	journal []string
	// posts has the statuses of each commit, and wrong describes those that it must not have got.
	posts map[int][]status
	wrong []string
}

func newScene(t *testing.T, first *commit) *scene {
	t.Helper()
	s := &scene{Rig: rig.New(t), t: t, known: map[id]identity{}, posts: map[int][]status{}}
	repo := s.Repo()
	s.git = s.relay(repo.URL, relay.Hooks{})
	s.forge = s.relay(repo.URL, relay.Hooks{Before: s.inspectPost, After: func(*http.Response) bool { return s.trap.pass(statusPost) }})
	s.openAccount()
	s.serveChart()
	s.serveTenant()
	s.replicas = []*replica{s.newReplica(), s.newReplica()}
	t.Cleanup(s.finish)
	s.watch()

	s.push(first)
	address, err := url.Parse(repo.URL)
	require.NoError(t, err)
	// The source polls. The apps keep their long interval, so that no timer heals them.
	s.source = repo.GitRepository(source, func(source *sourcev1.GitRepository) {
		source.Spec.URL, source.Spec.Interval.Duration = s.git.URL+address.Path, time.Second
	})
	s.root = s.App(source, root)
	s.App(source, paused)
	repo.Provider("forge", s.forge.URL+address.Path)
	s.report = &v1alpha1.Report{ObjectMeta: s.Meta(source), Spec: v1alpha1.ReportSpec{Repository: v1alpha1.Repository{
		SourceRef: v1alpha1.SourceRef{Name: source}, ProviderRef: v1alpha1.ProviderRef{Name: "forge"},
	}}}
	s.Create(s.report)
	s.start(s.replicas[0])
	return s
}

func (s *scene) relay(target string, hooks relay.Hooks) *relay.Relay {
	r, err := relay.Start(target, hooks)
	require.NoError(s.t, err)
	s.t.Cleanup(r.Close)
	return r
}

func (s *scene) openAccount() {
	service, err := instaclustr.Start(s.t.Context())
	require.NoError(s.t, err)
	s.account = service.NewAccount(instaclustr.Behaviour{})
	s.Create(&corev1.Secret{ObjectMeta: s.Meta("instaclustr"), StringData: map[string]string{"username": s.account.Username, "apiKey": s.account.APIKey}})
	s.instaclustr = s.relay(service.URL, relay.Hooks{After: func(response *http.Response) bool {
		if response.Request.Method == http.MethodPost {
			return s.trap.pass(anyWrite, remoteMade)
		}
		return s.trap.pass(anyWrite)
	}})
}

func (s *scene) history() history {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.commits
}

// note adds a line to what a failure prints.
func (s *scene) note(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	line := time.Now().UTC().Format("15:04:05.000 ") + fmt.Sprintf(format, args...)
	if s.journal = append(s.journal, line); *follow {
		s.t.Log(line)
	}
}

// push enters a commit in the history before Lockstep can see it.
func (s *scene) push(c *commit) {
	repo := s.Repo()
	// One run of fast-import does the work of four other commands.
	var stream strings.Builder
	fmt.Fprintf(&stream, "commit refs/heads/%s\nmark :1\ncommitter Developer <developer@example.invalid> %d +0000\ndata <<END\n%s\nEND\n",
		gitea.Branch, time.Now().Unix(), c.message())
	if c.number > 0 {
		fmt.Fprintf(&stream, "from %s\ndeleteall\n", s.shas[c.follows])
	}
	for name, content := range c.files(s.Namespace) {
		fmt.Fprintf(&stream, "M 644 inline %s\ndata %d\n%s\n", name, len(content), content)
	}
	stream.WriteString("\nget-mark :1\n")
	sha, err := repo.Gitea().GitWithInput(s.t.Context(), strings.NewReader(stream.String()), "fast-import", "--force", "--quiet")
	require.NoError(s.t, err)
	s.mu.Lock()
	s.commits, s.shas = append(s.commits, c), append(s.shas, sha)
	s.mu.Unlock()
	if !c.withNext {
		repo.Git("push", "--force", "origin", "HEAD")
	}
	s.note("commit %d, %.7s, on %d (pushed: %t): %q", c.number, sha, c.follows, !c.withNext, c.message())
	if c.announced && !c.withNext && !s.apiDown.Load() {
		s.requestReconcile(s.source)
	}
}

// suspend suspends or resumes an app, as a person would.
func (s *scene) suspend(name string, suspended bool) {
	s.note("set suspend of %s to %t", name, suspended)
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"suspend":%t}}`, suspended))
	s.await("the API server", func() error { return s.Client.Patch(s.t.Context(), s.object(appID(name)), patch) })
}

// resume ends a suspension, and waits for the commits that it held up.
func (s *scene) resume() {
	s.mu.Lock()
	newest, files := *s.commits.newest(), *s.commits.newest().tree
	name := files.suspended
	newest.tree, files.suspended = &files, ""
	s.commits = append(slices.Clone(s.commits[:newest.number]), &newest)
	s.mu.Unlock()
	s.suspend(name, false)
	s.check()
}

// requestReconcile only saves time, so it may fail.
func (s *scene) requestReconcile(obj client.Object) {
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, meta.ReconcileRequestAnnotation, time.Now().Format(time.RFC3339Nano))
	_ = s.Client.Patch(s.t.Context(), obj, client.RawPatch(types.MergePatchType, patch))
}

func (s *scene) object(i id) *unstructured.Unstructured {
	obj := s.Object(apiVersions[i.kind], string(i.kind), i.name)
	obj.SetNamespace(s.Namespace)
	return obj
}

func (s *scene) read(obj client.Object) error {
	return s.Client.Get(s.t.Context(), client.ObjectKeyFromObject(obj), obj)
}

// await keeps the replicas running meanwhile, and gives up as soon as the test has failed.
func (s *scene) await(what string, check func() error) {
	s.t.Helper()
	deadline := time.After(*patience)
	for {
		err := check()
		if s.t.Failed() {
			s.t.FailNow()
		} else if err == nil {
			return
		}
		s.restartExited()
		select {
		case <-time.After(pollDelay):
		case <-deadline:
			s.t.Fatalf("waited %s for %s:\n%v", *patience, what, err)
		}
	}
}

// awaitFetch waits until the source has the newest commit, or is excused.
func (s *scene) awaitFetch(excused func() bool) {
	s.t.Helper()
	s.await("the newest commit to be fetched", func() error {
		if err := s.read(s.source); err != nil || excused() || s.source.Status.Artifact.HasRevision(rig.Revision(s.shas[len(s.shas)-1])) {
			return err
		}
		return fmt.Errorf("the source has %v", s.source.Status.Conditions)
	})
}

func (s *scene) finish() {
	s.trap.set(moment{}, nil)
	if s.apiDown.Load() {
		s.RestartAPIServer()
	}
	s.stopAll()
	logs := map[string]string{}
	for n, r := range s.replicas {
		log, _ := os.ReadFile(r.logPath()) // One that never ran has none.
		_, race, _ := strings.Cut(string(log), "DATA RACE")
		assert.Empty(s.t, race, "lockstep reported a data race")
		logs[fmt.Sprint("replica ", n)] = rig.WithoutRoutine(string(log))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if assert.Empty(s.t, s.wrong, "wrong verdicts"); !s.t.Failed() {
		return
	}
	_ = s.Client.Get(context.WithoutCancel(s.t.Context()), client.ObjectKeyFromObject(s.report), s.report) // It only explains the failure.
	s.t.Logf("the Report has %+v", s.report.Status)
	for _, name := range slices.Sorted(maps.Keys(logs)) {
		s.t.Logf("log of %s:\n%s", name, logs[name])
	}
	s.t.Logf("replay with -seed=%d -faults=%d:\n%s", *seed, *faultCount, strings.Join(s.journal, "\n"))
}
