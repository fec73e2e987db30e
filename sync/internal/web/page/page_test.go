package page

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"unicode/utf8"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	notificationv1 "github.com/fluxcd/notification-controller/api/v1beta3"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/controller/kustomization"
	"github.com/lockstep-gitops/lockstep/sync/internal/plan"
)

const markup = `<script>alert("x")</script>`

func serve(t *testing.T, state v1alpha1.State, more ...client.Object) (get func(path, host string) (int, string)) {
	t.Helper()
	scheme, named := runtime.NewScheme(), metav1.ObjectMeta{Namespace: "ns", Name: "repo"}
	require.NoError(t, errors.Join(v1alpha1.AddToScheme(scheme), kustomizev1.AddToScheme(scheme), sourcev1.AddToScheme(scheme), notificationv1.AddToScheme(scheme)))
	verdict := v1alpha1.Verdict{Commit: "abc", State: state, Description: markup}
	report := &v1alpha1.Report{ObjectMeta: named, Status: v1alpha1.ReportStatus{Commits: []v1alpha1.CommitVerdict{{
		Verdict: verdict, Outcomes: []v1alpha1.Outcome{{App: markup, State: state, Cause: markup, Change: markup, Objects: []string{markup, markup}}},
	}}}}
	preview := &v1alpha1.Preview{ObjectMeta: named, Status: v1alpha1.PreviewStatus{PullRequests: []v1alpha1.PullRequest{{
		Plan: &verdict, Error: markup, Environment: &v1alpha1.Environment{URL: "javascript:alert(1)", Message: markup},
	}}}}
	cluster, plans := fake.NewClientBuilder().WithScheme(scheme).WithObjects(append(more, report, preview)...).Build(), &Plans{}
	plans.Set(client.ObjectKeyFromObject(preview), map[string]*plan.Plan{"": {Effects: []plan.Effect{{Action: plan.Change, Object: "ConfigMap/ns/planned", Diff: markup}}}})
	p := &Page{
		Cache: cluster, API: cluster, Gates: cluster, Apps: app.Lister{Reader: cluster, Kinds: app.Kinds{kustomization.Kind{}}}, Plans: plans,
		NewSourceLists: func() []client.ObjectList { return []client.ObjectList{&sourcev1.GitRepositoryList{}} },
		ClusterName:    func(context.Context) (string, error) { return markup, nil }, PublicURL: "https://lockstep.example.com/prod/",
	}
	server := httptest.NewServer(p.Handler())
	t.Cleanup(server.Close)
	return func(path, host string) (int, string) {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL+path, http.NoBody)
		require.NoError(t, err)
		request.Host = host
		response, err := server.Client().Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		return response.StatusCode, string(body)
	}
}

func TestAllTextIsEscapedAndOnlyWhatIsPendingRefreshes(t *testing.T) {
	for _, state := range []v1alpha1.State{v1alpha1.Pending, v1alpha1.Failure} {
		get := serve(t, state)
		for _, path := range []string{"/", "/commits/ns/repo/abc", "/pulls/ns/repo/0", "/?still"} {
			code, body := get(path, "")
			assert.Equal(t, http.StatusOK, code, body)
			assert.Contains(t, body, "&lt;script&gt;")
			assert.NotRegexp(t, "<script>|javascript:", body)
			assert.Equal(t, state == v1alpha1.Pending && path != "/?still", strings.Contains(body, `http-equiv="refresh"`), path)
		}
	}
}

func TestOnlyKnownCommitsAndNamesAreServed(t *testing.T) {
	get := serve(t, v1alpha1.Success)
	for request, want := range map[[2]string]int{
		{"/commits/ns/repo/def", ""}: http.StatusNotFound, {"/commits/ns/none/abc", ""}: http.StatusNotFound, {"/frame.html", ""}: http.StatusNotFound,
		{"/apps/Kustomization/ns/none", ""}: http.StatusNotFound, {"/apps/Secret/ns/a", ""}: http.StatusNotFound, {"/pulls/ns/repo/1", ""}: http.StatusNotFound,
		{"/commits/ns/repo", ""}:      http.StatusOK,
		{"/style.css", "localhost:1"}: http.StatusOK, {"/", "lockstep.example.com"}: http.StatusOK, {"/", "rebound.example.com"}: http.StatusMisdirectedRequest,
	} {
		code, _ := get(request[0], request[1])
		assert.Equal(t, want, code, request)
	}
}

func TestAnAppIsToTheRightOfWhatItWaitsFor(t *testing.T) {
	row := func(name string, waits ...string) outcomeRow {
		return outcomeRow{Outcome: v1alpha1.Outcome{App: name}, Badge: healthy, Waits: waits}
	}
	columns := map[string]int{}
	g := layOut([]outcomeRow{row("app", "base", "db"), row("db", "base"), row("loop", "loop")}, false)
	for _, b := range g.Boxes {
		columns[b.Name] = b.X / (boxWidth + gapX)
	}
	assert.Equal(t, map[string]int{"base": 0, "db": 1, "app": 2, "loop": 1}, columns)
	assert.Len(t, g.Edges, 4)
}

func condition(conditionType string, status metav1.ConditionStatus, reason, message string) metav1.Condition {
	return metav1.Condition{Type: conditionType, Status: status, Reason: reason, Message: message}
}

func appWith(name string, conditions ...metav1.Condition) *kustomizev1.Kustomization {
	return &kustomizev1.Kustomization{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name},
		Spec:       kustomizev1.KustomizationSpec{Path: "./web", SourceRef: kustomizev1.CrossNamespaceSourceReference{Kind: "GitRepository", Name: "fleet"}},
		Status:     kustomizev1.KustomizationStatus{LastAppliedRevision: "main@sha1:600d600d", LastAttemptedRevision: "main@sha1:bad0bad0", Conditions: conditions},
	}
}

func TestThePageOpensWithWhatNeedsAPerson(t *testing.T) {
	named := metav1.ObjectMeta{Namespace: "ns", Name: "fleet"}
	ready := condition("Ready", "True", "", "")
	resting := appWith("resting", ready, condition("Suspended", "True", "ByHand", "suspended by ops"))
	resting.Spec.Suspend = true
	source := v1alpha1.SourceRef{Name: "fleet"}
	get := serve(t, v1alpha1.Success,
		&sourcev1.GitRepository{ObjectMeta: named, Status: sourcev1.GitRepositoryStatus{Conditions: []metav1.Condition{condition("Ready", "False", "", "token revoked")}}},
		&v1alpha1.Gate{ObjectMeta: named, Spec: v1alpha1.GateSpec{SourceRef: source}, Status: v1alpha1.GateStatus{Waiting: []v1alpha1.WaitingCommit{{Commit: "c0ffee0", For: "ci"}}}},
		&v1alpha1.Report{ObjectMeta: named, Spec: v1alpha1.ReportSpec{Repository: v1alpha1.Repository{SourceRef: source, ProviderRef: v1alpha1.ProviderRef{Name: "fleet"}}}},
		&notificationv1.Provider{ObjectMeta: named, Spec: notificationv1.ProviderSpec{Type: "github", Address: "https://github.example/a/b"}},
		appWith("typo", condition("Ready", "False", "BuildFailed", "web/a.yaml:7: no colon")),
		appWith("both", ready, condition("Healthy", "False", "", "bad image"), condition("PruneHeld", "True", "CarriesData", "Held 1 deletion")),
		resting,
	)
	_, body := get("/", "")
	concerns, rows, _ := strings.Cut(body, "Recent commits")
	assert.Regexp(t, `(?s)GitRepository/ns/fleet.*token revoked.*Waiting for ci.*lockstep promote -n ns --source fleet c0ffee0`+
		`.*bad image.*Held 1 deletion.*lockstep approve -n ns both.*no colon.*suspended by ops.*lockstep resume -n ns resting`, concerns)
	assert.Regexp(t, `(?s)ns/typo</a>.{0,99}<code>600d600</code>.{0,40}<code>bad0bad</code> has failed`, rows)

	_, body = get("/?state=Held", "")
	assert.Contains(t, body, "ns/both")
	assert.NotContains(t, body, "ns/typo")
	_, body = get("/apps/Kustomization/ns/typo", "")
	assert.Contains(t, body, `href="https://github.example/a/b/blob/bad0bad0/web/a.yaml#L7"`)
	_, body = get("/pulls/ns/repo/0", "")
	assert.Contains(t, body, "change ConfigMap/ns/planned")
}

func TestARollbackNeedsAPersonUntilTheBranchIsForcedBackToo(t *testing.T) {
	const restored, bad = "600d600d", "bad0bad0"
	for tip, isConcern := range map[string]bool{bad: true, restored: false} {
		_, body := serve(t, v1alpha1.Success, &v1alpha1.Gate{
			ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "repo"}, Spec: v1alpha1.GateSpec{SourceRef: v1alpha1.SourceRef{Name: "repo"}},
			Status: v1alpha1.GateStatus{Tip: tip, Admitted: v1alpha1.Admission{Commit: restored, From: bad, Reason: v1alpha1.RolledBack}},
		})("/", "")
		assert.Equal(t, isConcern, strings.Contains(body, "Git still has it"), body)
	}
}

func TestManyAppsAreCutWithACountAndFoundByName(t *testing.T) {
	var apps []client.Object
	for i := range 1000 {
		apps = append(apps, appWith(fmt.Sprint("app-", i), condition("Ready", "True", "", "")))
	}
	get := serve(t, v1alpha1.Success, apps...)
	_, body := get("/", "")
	assert.Contains(t, body, "And 800 more")
	_, body = get("/?name=APP-999", "")
	assert.Equal(t, 1, strings.Count(body, `href="apps/`))
}

func TestLongNamesGetLabelsThatDiffer(t *testing.T) {
	for _, format := range []string{"a-team-with-a-very-long-name-and-its-service-%d", "%d-and-then-a-very-long-name-of-a-service", "a-team-with-a-very-long-name-%d-and-a-very-long-name-of-a-service"} {
		var rows []outcomeRow
		for i := range 50 {
			rows = append(rows, outcomeRow{Outcome: v1alpha1.Outcome{App: fmt.Sprintf(format, i)}, Badge: healthy, Waits: []string{"parent"}})
		}
		labels := map[string]string{}
		for _, b := range layOut(rows, true).Boxes {
			labels[b.Label] = b.Badge.Word
			assert.LessOrEqual(t, utf8.RuneCountInString(b.Label), maxLabel)
		}
		assert.Len(t, labels, 51, format)
		assert.Equal(t, "Not listed", labels["parent"])
	}
}
