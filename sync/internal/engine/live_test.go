package engine

import (
	"testing"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/app/apptest"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/source"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

func TestADeletionHasTheTimeoutFromWhenItBegan(t *testing.T) {
	now, ref := time.Now(), app.Reference{Kind: "ConfigMap", Name: "a"}.Ref("ns")
	cases := map[string]struct {
		terminating apply.Terminating
		status      metav1.ConditionStatus
		message     string
		wakeAt      time.Time
	}{
		"all are gone": {nil, metav1.ConditionTrue, "Health check passed", time.Time{}},
		"under way": {
			apply.Terminating{ref: {Since: now.Add(-58 * time.Second)}}, metav1.ConditionUnknown,
			"waiting for ConfigMap/ns/a: deleted, and still there", now.Add(2 * time.Second),
		},
		"stuck": {
			apply.Terminating{ref: {Since: now.Add(-time.Minute), Finalizers: "example.com/hold"}}, metav1.ConditionFalse,
			"timeout after 1m0s waiting for ConfigMap/ns/a: deleted, and kept by the finalizer example.com/hold", now.Add(pollInterval),
		},
	}
	for name, c := range cases {
		got := judgeDeletions(terminatingObjects(job{}, c.terminating), c.terminating, time.Minute, now)
		assert.Equal(t, c.status, got.status, name)
		assert.Equal(t, c.message, got.message, name)
		assert.Equal(t, c.wakeAt, got.wakeAt, name)
	}
}

func TestAReaderWaitsForNoWriterThatWaitsForIt(t *testing.T) {
	type options = []apptest.Option
	cases := map[string]struct {
		reader, writer options
		writerReads    string
		waits          bool
	}{
		"siblings":                      {waits: true},
		"the writer reads from a third": {writerReads: "third", waits: true},
		"each reads from the other":     {writerReads: "reader"},
		"the writer is its child":       {writer: options{apptest.ChildOf("reader")}},
		"the writer depends on it":      {writer: options{apptest.DependingOn("reader")}},
		"the writer is its dependency":  {reader: options{apptest.DependingOn("writer")}},
		"the writer will apply nothing": {writer: options{apptest.Suspended}},
	}
	for name, c := range cases {
		reader := apptest.New("reader", c.reader...)
		graph := app.GraphOf([]*app.App{reader, apptest.New("writer", c.writer...), apptest.New("third")})
		writersOf := func(a *app.App) []app.Key {
			return []app.Key{apptest.Key(map[string]string{"reader": "writer", "writer": c.writerReads}[a.Name])}
		}
		assert.Equal(t, c.waits, len(writersBefore(reader, graph, writersOf)) > 0, name)
	}
}

func TestATurnEndsWithAWriteToTheAppsReferences(t *testing.T) {
	var board Board
	a := apptest.New("reader")
	counts := func() bool {
		_, known := board.Of(a)
		return known
	}
	board.publish(a, "", Turn{Revision: "r2"}, kustomize.Inputs{})
	assert.True(t, counts())
	board.outdate(a.Key, 1)
	assert.False(t, counts())
	board.publish(a, "", Turn{Revision: "r2"}, kustomize.Inputs{})
	assert.False(t, counts(), "that turn began before the write")
	board.publish(a, "", Turn{Revision: "r2", referenceNews: 1}, kustomize.Inputs{})
	assert.True(t, counts())
}

func TestWhichFailuresOfAChildWaitingCannotCure(t *testing.T) {
	type options = []apptest.Option
	at := func(revision string) source.Offer {
		return source.Offer{Availability: source.Available, Snapshot: snapshot.Snapshot{Revision: revision}}
	}
	failed := func(revision, reason string) apptest.Option { return apptest.FailedAt(revision, "", reason, "") }
	noSource, blocked := options{failed("", meta.ArtifactFailedReason)}, failed("r1", meta.DependencyNotReadyReason)
	cases := map[string]struct {
		child            options
		offer            source.Offer
		isTwin, hopeless bool
	}{
		"its source does not exist":     {child: noSource, offer: source.Offer{Availability: source.NotFound}, hopeless: true},
		"its source cannot be reached":  {child: noSource, offer: source.Offer{Availability: source.Failing}},
		"its source has just come":      {child: noSource, offer: at("r1")},
		"its path does not exist":       {child: options{failed("r1", meta.ArtifactFailedReason)}, offer: at("r1"), hopeless: true},
		"its source lacks the commit":   {child: options{failed("r1", meta.ArtifactFailedReason)}, offer: at("r1"), isTwin: true},
		"it cannot be built":            {child: options{failed("r2", meta.BuildFailedReason)}, offer: at("r2"), isTwin: true, hopeless: true},
		"its dependency is on its way":  {child: options{blocked, apptest.DependingOn("parent")}, offer: at("r1")},
		"its dependency does not exist": {child: options{blocked, apptest.DependingOn("typo")}, offer: at("r1"), hopeless: true},
		"it depends on itself":          {child: options{blocked, apptest.DependingOn("child")}, offer: at("r1"), hopeless: true},
	}
	for name, c := range cases {
		parent, child := apptest.New("parent"), apptest.New("child", append(c.child, apptest.Of("other"), apptest.ChildOf("parent"))...)
		apps := []*app.App{parent, child}
		w := world{graph: app.GraphOf(apps), World: decide.World{
			Apps: apps, Now: time.Now(), Claims: map[app.Key]decide.Claim{parent.Key: {UID: "parent", Generation: 1}},
			Sources: map[snapshot.Source]decide.Source{parent.Source: {Revisions: []string{"r2"}, Follows: "main"}},
		}}
		if c.isTwin {
			w.Sources[child.Source] = decide.Source{Follows: "main"}
		}
		assert.Equal(t, c.hopeless, isHopeless(w, parent, child, c.offer), name)
	}
}
