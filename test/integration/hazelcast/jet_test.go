package hazelcast_test

import (
	"archive/zip"
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/member"
	"github.com/lockstep-gitops/lockstep/test/internal/memberhost"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/witness"
)

const (
	inConfigMap = "jarName: jars/jobs.jar, "
	urlPassword = "zqxjpassword"
)

// jetFixture is a cluster of one member, and the jar of the test's jobs in a ConfigMap and at a URL.
type jetFixture struct {
	*fixture

	hz     *v1alpha1.Hazelcast
	client witness.Witness
	jars   *corev1.ConfigMap
	server string
	// stalledDownloads counts the requests for stalling.jar, of which the first gets no answer.
	stalledDownloads atomic.Int32
}

// The steps share one member, and each leaves its jobs to the next.
func TestJetJobs(t *testing.T) {
	f := &jetFixture{fixture: start(t)}
	f.serveJars()
	f.hz = f.cluster("repository: " + memberhost.Repository + ", version: " + member.Version + ", clusterSize: 1, jet: {resourceUploadEnabled: true}")
	f.job("stream", member.StreamJob, inConfigMap)
	f.job("batch", member.BatchJob, f.atURL("jobs.jar"))
	f.AwaitReady(f.hz)
	f.client = f.witness(f.hz)

	for _, step := range []func(){f.submitOnce, f.changeStates, f.fail, f.refuse, f.crashLockstep, f.restartCluster, f.forbidDownloads, f.remove} {
		step()
	}
	assert.NotContains(t, f.lockstep.Logs()+f.Kubectl("get", "events"), urlPassword)
}

func (f *jetFixture) serveJars() {
	jar := f.JobsJar()
	f.jars = &corev1.ConfigMap{ObjectMeta: f.Meta("jars"), BinaryData: map[string][]byte{"jobs.jar": jar}}
	f.Create(f.jars)
	large := f.padded(jar, 5<<20) // It is uploaded in two parts.
	f.server = f.Serve(func(w http.ResponseWriter, request *http.Request) {
		switch _, password, _ := request.BasicAuth(); {
		case password != urlPassword, request.URL.Path == "/missing.jar":
			http.Error(w, request.URL.String(), http.StatusNotFound)
		case request.URL.Path == "/page.jar":
			_, _ = w.Write([]byte("<html>"))
		case request.URL.Path == "/stalling.jar" && f.stalledDownloads.Add(1) == 1:
			<-request.Context().Done()
		default:
			_, _ = w.Write(large)
		}
	})
}

// padded returns a jar with the same classes and another digest.
func (f *jetFixture) padded(jar []byte, size int64) []byte {
	classes, err := zip.NewReader(bytes.NewReader(jar), int64(len(jar)))
	require.NoError(f.t, err)
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	require.NoError(f.t, archive.AddFS(classes))
	padding, err := archive.Create("padding")
	require.NoError(f.t, err)
	_, err = io.CopyN(padding, rand.Reader, size)
	require.NoError(f.t, err)
	require.NoError(f.t, archive.Close())
	return out.Bytes()
}

func (f *jetFixture) atURL(file string) string {
	return fmt.Sprintf("jarName: a.jar, remoteURL: '%s/%s?token=%s', ", strings.Replace(f.server, "://", "://ci:"+urlPassword+"@", 1), file, urlPassword)
}

func (f *jetFixture) job(name, mainClass, spec string) *v1alpha1.JetJob {
	f.t.Helper()
	f.Apply(structure("JetJob", name, "mainClass: "+mainClass+", "+spec))
	return f.named(name)
}

func (f *jetFixture) named(name string) *v1alpha1.JetJob {
	return &v1alpha1.JetJob{ObjectMeta: f.Meta(name)}
}

// awaitPhase waits for a job to be ready with its present spec.
func (f *jetFixture) awaitPhase(job *v1alpha1.JetJob, phase v1alpha1.JetJobPhase) *v1alpha1.JetJob {
	f.t.Helper()
	f.AwaitReady(job)
	require.Equal(f.t, phase, job.Status.Phase, job.Name)
	return job
}

// logged counts what the jobs themselves have recorded since the cluster started.
func (f *jetFixture) logged(event string) (count int) {
	f.t.Helper()
	entries, err := f.client.Entries(f.t.Context(), member.JobLog)
	require.NoError(f.t, err)
	for _, value := range entries {
		if value == event {
			count++
		}
	}
	return count
}

func (f *jetFixture) awaitExecutions(started, stopped int) {
	f.t.Helper()
	f.Eventually(func(c *assert.CollectT) {
		assert.Equal(c, []int{started, stopped}, []int{f.logged("started"), f.logged("stopped")})
	})
}

func (f *jetFixture) submitOnce() {
	stream, batch := f.awaitPhase(f.named("stream"), v1alpha1.JobRunning), f.awaitPhase(f.named("batch"), v1alpha1.JobCompleted)
	assert.NotZero(f.t, stream.Status.ID)
	assert.NotNil(f.t, stream.Status.SubmissionTime)
	assert.NotNil(f.t, batch.Status.CompletionTime)
	assert.Equal(f.t, 1, f.logged(member.StreamJob))
	assert.Equal(f.t, 1, f.logged(member.BatchJob))
}

func (f *jetFixture) changeStates() {
	for _, c := range []struct {
		state                       string
		phase                       v1alpha1.JetJobPhase
		submitted, started, stopped int
	}{
		{"Suspended", v1alpha1.JobSuspended, 1, 1, 1},
		{"Running", v1alpha1.JobRunning, 1, 2, 1},
		{"Restarted", v1alpha1.JobRunning, 1, 3, 2},
		{"Canceled", v1alpha1.JobExecutionFailed, 1, 3, 3},
		{"Running", v1alpha1.JobRunning, 2, 4, 3},
	} {
		f.Reconcile(f.awaitPhase(f.job("stream", member.StreamJob, inConfigMap+"state: "+c.state), c.phase))
		f.awaitExecutions(c.started, c.stopped)
		assert.Equal(f.t, c.submitted, f.logged(member.StreamJob), c.state)
	}
}

func (f *jetFixture) fail() {
	t, repo := f.t, f.Repo()
	repo.Push(rig.Files{"prices/README.md": "A job is about to fail."})
	repo.GitRepository("repo")
	f.App("repo", "prices", func(spec *kustomizev1.KustomizationSpec) {
		spec.Path, spec.TargetNamespace, spec.Wait = "./prices", f.Namespace, true
	})
	repo.Provider("forge", repo.URL)
	f.Apply("apiVersion: lockstep.gitops/v1alpha1\nkind: Report\nmetadata: {name: repo}\nspec: {sourceRef: {name: repo}, providerRef: {name: forge}, context: verdict}")
	push := func(mainClass string) string {
		commit := repo.Push(rig.Files{"prices/job.yaml": structure("JetJob", "prices", inConfigMap+"mainClass: "+mainClass)})
		repo.Poll()
		return commit
	}
	commit := push(member.FailingJob)
	assert.Contains(t, repo.AwaitStatus(commit, "verdict", gitea.Failure).Description, "no price for pears")
	for _, status := range repo.StatusHistory(commit) {
		assert.NotEqual(t, gitea.Success, status.State)
	}
	repo.AwaitStatus(push(member.BatchJob), "verdict", gitea.Success)
	assert.Equal(t, 1, f.logged(member.FailingJob))

	fragile := f.job("fragile", member.FragileJob, inConfigMap)
	assert.Contains(t, f.awaitStalled(fragile, "JobFailed"), "no price for pears; the job is suspended")
	f.Delete(fragile)
	f.AwaitGone(fragile)

	throwing := f.job("throwing", member.ThrowingJob, inConfigMap)
	assert.Equal(t, "java.lang.IllegalArgumentException: no licence for plums", f.awaitStalled(throwing, "JobFailed"))
	f.Reconcile(throwing)
	assert.Equal(t, 1, f.logged(member.ThrowingJob))
	f.Edit(f.jars, func() { f.jars.BinaryData["jobs.jar"] = f.padded(f.jars.BinaryData["jobs.jar"], 1) })
	f.Eventually(func(c *assert.CollectT) {
		assert.Equal(c, 2, f.logged(member.ThrowingJob), "another jar gets another try")
	})
}

func (f *jetFixture) refuse() {
	t := f.t
	for name, c := range map[string]struct{ spec, reason, want string }{
		"missing": {f.atURL("missing.jar"), "NotSubmitted", "spec.remoteURL: downloading from 127.0.0.1: the server answered 404"},
		"page":    {f.atURL("page.jar"), "NotSubmitted", "is not a jar"},
		"key":     {"jarName: jars/other.jar", "NotSubmitted", "ConfigMap jars has no jar under the key other.jar"},
		"file":    {"jarName: none.jar", "JobFailed", "NoSuchFileException: /opt/hazelcast/jetJobJars/none.jar"},
		"twin":    {inConfigMap + "name: stream", "NameTaken", "belongs to JetJob stream"},
		"bucket":  {inConfigMap + "bucketConfig: {bucketURI: 's3://jars'}", "UnsupportedField", "spec.bucketConfig"},
	} {
		job := f.job(name, member.BatchJob, c.spec)
		assert.Contains(t, f.awaitStalled(job, c.reason), c.want)
		assert.NotContains(t, fmt.Sprint(job.Status), urlPassword)
		f.Delete(job)
		f.AwaitGone(job)
	}

	_, err := f.TryApply(structure("JetJob", "batch", "mainClass: "+member.BatchJob+", "+f.atURL("other.jar")))
	require.ErrorContains(t, err, "are immutable once the job is submitted")
	assert.NotContains(t, err.Error(), urlPassword)

	f.Kubectl("label", "namespace", f.Namespace, "lockstep.gitops/preview=shop")
	preview := f.job("preview", member.BatchJob, f.atURL("jobs.jar"))
	assert.Contains(t, f.awaitStalled(preview, "UnsupportedField"), "nothing for a pull request's environment")
	f.Delete(preview)
	f.AwaitGone(preview)
	f.Kubectl("label", "namespace", f.Namespace, "lockstep.gitops/preview-")
}

// Lockstep dies after one request has reached the member, and before another has. Meanwhile
// the streaming job becomes one that the Platform Operator has restarted and left running.
func (f *jetFixture) crashLockstep() {
	t := f.t
	batches := f.logged(member.BatchJob)
	require.NoError(t, f.client.Put(t.Context(), member.JobHolds, member.HeldJob, "hold"))
	held, unsent := f.job("held", member.HeldJob, inConfigMap), f.job("unsent", member.BatchJob, f.atURL("stalling.jar"))
	f.Eventually(func(c *assert.CollectT) {
		assert.Equal(c, 1, f.logged(member.HeldJob))
		assert.EqualValues(c, 1, f.stalledDownloads.Load())
	})
	f.lockstep.Kill()
	f.Get(held)

	stream := f.job("stream", member.StreamJob, inConfigMap+"state: Restarted")
	f.Edit(stream, func() { stream.Finalizers = []string{"hazelcast.com/finalizer"} })
	id := stream.Status.ID
	stream.Status = v1alpha1.JetJobStatus{JetJobRun: v1alpha1.JetJobRun{ID: id, Phase: v1alpha1.JobRunning}}
	require.NoError(t, f.Client.Status().Update(t.Context(), stream))
	f.lockstep.Restart()

	require.NotNil(t, held.Status.Intent)
	deadline := held.Status.Intent.Deadline
	f.AwaitObject(held, "to outlast its deadline", func() bool { return held.Status.Intent != nil && deadline.Before(&held.Status.Intent.Deadline) })
	require.NoError(t, f.client.Put(t.Context(), member.JobHolds, member.HeldJob, ""))
	f.awaitPhase(held, v1alpha1.JobCompleted)
	f.awaitPhase(unsent, v1alpha1.JobCompleted)
	assert.Equal(t, 1, f.logged(member.HeldJob))
	assert.Equal(t, batches+1, f.logged(member.BatchJob))

	assert.Equal(t, id, f.awaitPhase(stream, v1alpha1.JobRunning).Status.ID)
	assert.Equal(t, []string{"lockstep.gitops/finalizer"}, stream.Finalizers)
	f.awaitExecutions(4, 3)
}

// The member crashes with one job unfinished, and just after another has completed.
func (f *jetFixture) restartCluster() {
	require.NoError(f.t, f.client.Put(f.t.Context(), member.JobHolds, member.SlowJob, "hold"))
	slow := f.awaitPhase(f.job("slow", member.SlowJob, inConfigMap), v1alpha1.JobRunning)
	stream := f.awaitPhase(f.named("stream"), v1alpha1.JobRunning)
	before := stream.Status.ID
	require.NoError(f.t, f.client.Put(f.t.Context(), member.JobHolds, member.SlowJob, ""))
	f.Eventually(func(c *assert.CollectT) { assert.Equal(c, 1, f.logged("completed")) })
	f.client.Close()
	f.host.Crash("hz-0")
	f.AwaitObject(stream, "to have another job", func() bool { return stream.Status.ID != before && stream.Status.Phase == v1alpha1.JobRunning })
	f.client = f.witness(f.hz)
	for _, name := range []string{"batch", "held", "throwing", "slow"} {
		f.Reconcile(f.named(name))
	}
	f.awaitPhase(slow, v1alpha1.JobCompleted)
	f.awaitExecutions(1, 0)
	for class, want := range map[string]int{member.StreamJob: 1, member.BatchJob: 0, member.HeldJob: 0, member.ThrowingJob: 0, member.SlowJob: 0} {
		assert.Equal(f.t, want, f.logged(class), class)
	}
}

func (f *jetFixture) forbidDownloads() {
	f.lockstep.Restart("--no-remote-bases")
	assert.Contains(f.t, f.awaitStalled(f.job("remote", member.BatchJob, f.atURL("jobs.jar")), "UnsupportedField"), "--no-remote-bases")
}

func (f *jetFixture) remove() {
	f.Delete(f.named("stream"))
	f.AwaitGone(f.named("stream"))
	f.awaitExecutions(1, 1)

	last := f.job("last", member.StreamJob, inConfigMap)
	f.AwaitCondition(last, "Ready", metav1.ConditionTrue, "Running")
	f.client.Close()
	f.Delete(f.hz)
	for _, name := range []string{"last", "batch", "held", "throwing"} {
		f.AwaitGone(f.named(name))
	}
	f.AwaitGone(f.hz)
}
