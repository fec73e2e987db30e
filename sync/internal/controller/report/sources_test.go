package report

import (
	"strings"
	"testing"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
)

const shopURL = "https://git.example.com/team/shop"

func repositoryAt(name, url string) sourcev1.GitRepository {
	return sourcev1.GitRepository{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name, UID: types.UID(name)},
		Spec:       sourcev1.GitRepositorySpec{URL: url, Reference: &sourcev1.GitRepositoryRef{Branch: "main"}},
	}
}

// reportOn is named after its source.
func reportOn(source string) v1alpha1.Report {
	report := v1alpha1.Report{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: source, UID: types.UID(source), CreationTimestamp: metav1.NewTime(noon)}}
	report.Spec.SourceRef.Name = source
	return report
}

func TestWhichSourcesCountAsTwins(t *testing.T) {
	type source = sourcev1.GitRepository
	commit := strings.Repeat("a", 40)
	fetched := func(s *source, commit string) { s.Status.Artifact = &meta.Artifact{Revision: "main@sha1:" + commit} }
	cases := map[string]struct {
		adjust                func(*source)
		hasReport, isConfined bool
		// want has the twin's name, revision and pause.
		want string
	}{
		"at the commit":       {adjust: func(s *source) { fetched(s, commit) }, want: "other main@sha1:" + commit},
		"at another":          {adjust: func(s *source) { fetched(s, strings.Repeat("b", 40)) }, want: "other"},
		"suspended there":     {adjust: func(s *source) { fetched(s, commit); s.Spec.Suspend = true }, want: "other main@sha1:" + commit},
		"suspended elsewhere": {adjust: func(s *source) { s.Spec.Suspend = true }, want: "other its source other is suspended"},
		"failing": {
			adjust: func(s *source) {
				s.Status.Conditions = []metav1.Condition{{Type: meta.ReadyCondition, Status: metav1.ConditionFalse}}
			},
			want: "other its source other is failing",
		},
		"over SSH":                    {adjust: func(s *source) { s.Spec.URL = "ssh://git@git.example.com/team/shop.git" }, want: "other"},
		"by the ref's full name":      {adjust: func(s *source) { s.Spec.Reference = &sourcev1.GitRepositoryRef{Name: "refs/heads/main"} }, want: "other"},
		"of another branch":           {adjust: func(s *source) { s.Spec.Reference.Branch = "next" }},
		"pinned":                      {adjust: func(s *source) { s.Spec.Reference.Commit = commit }},
		"of another repository":       {adjust: func(s *source) { s.Spec.URL += "-2" }},
		"with a Report":               {hasReport: true},
		"in another namespace":        {adjust: func(s *source) { s.Namespace = "far" }, want: "other"},
		"of another tenant":           {adjust: func(s *source) { s.Namespace = "far" }, isConfined: true},
		"of the same tenant":          {isConfined: true, want: "other"},
		"with only a namesake Report": {adjust: func(s *source) { s.Namespace = "far" }, hasReport: true, want: "other"},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			own, other := repositoryAt("own", shopURL), repositoryAt("other", shopURL)
			if c.adjust != nil {
				c.adjust(&other)
			}
			var n neighbours
			n.sources.Items, n.reports.Items = []source{own, other}, []v1alpha1.Report{reportOn("own")}
			if c.hasReport {
				n.reports.Items = append(n.reports.Items, reportOn("other"))
			}
			var got []string
			for _, twin := range n.twinsOf(&own, commit, c.isConfined) {
				got = append(got, twin.Name, twin.revision, twin.pause)
			}
			assert.Equal(t, c.want, strings.Join(strings.Fields(strings.Join(got, " ")), " "))
		})
	}
}

func TestTwoReportsOnARepositoryDoNotShareADefaultName(t *testing.T) {
	type report = v1alpha1.Report
	const shared, ofA, ofB = "lockstep/prod", "lockstep/prod/ns/a", "lockstep/prod/ns/b"
	cases := map[string]struct {
		adjust func(a, b *report)
		// want has the names of a, and of b unless its spec has one.
		want []string
	}{
		"made in the same second":       {func(_, _ *report) {}, []string{shared, ofB}},
		"one is older":                  {func(_, b *report) { b.CreationTimestamp.Time = noon.Add(-time.Hour) }, []string{ofA, shared}},
		"one has the name":              {func(_, b *report) { b.Status.Context = shared }, []string{ofA, shared}},
		"both have it":                  {func(a, b *report) { a.Status.Context, b.Status.Context = shared, shared }, []string{shared, ofB}},
		"one keeps its own":             {func(a, _ *report) { a.Status.Context = ofA }, []string{ofA, shared}},
		"one asks for the name":         {func(a, b *report) { a.Status.Context, b.Spec.Context = shared, shared }, []string{ofA}},
		"one asks for another":          {func(_, b *report) { b.Status.Context, b.Spec.Context = shared, "deploy" }, []string{shared}},
		"one is of another repository":  {func(_, b *report) { b.Spec.SourceRef.Name = "far" }, []string{shared, shared}},
		"one is of an OCIRepository":    {func(a, _ *report) { a.Spec.SourceRef.Kind = sourcev1.OCIRepositoryKind }, []string{ofA, shared}},
		"their sources are not created": {func(a, b *report) { a.Spec.SourceRef.Name, b.Spec.SourceRef.Name = "x", "y" }, []string{shared, shared}},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			var n neighbours
			n.sources.Items = []sourcev1.GitRepository{repositoryAt("a", shopURL), repositoryAt("b", shopURL+".git"), repositoryAt("far", shopURL+"-2")}
			n.reports.Items = []report{reportOn("a"), reportOn("b")}
			c.adjust(&n.reports.Items[0], &n.reports.Items[1])
			var got []string
			for _, r := range n.reports.Items {
				if r.Spec.Context == "" {
					got = append(got, n.defaultContext(&r, "prod"))
				}
			}
			assert.Equal(t, c.want, got)
		})
	}
}
