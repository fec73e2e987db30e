package instaclustr_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/lockstep-gitops/lockstep/test/internal/instaclustr"
)

func TestTwoHundredResourcesStayUnderTheRateLimitAndPollWithoutWrites(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{})
	var all []specimen
	for n := range 200 {
		kind := kinds[n%len(kinds)]
		all = append(all, s.leftByOperator(kind, n, s.addRemote(kind, n)))
	}
	s.start()
	for _, o := range all {
		s.AwaitReady(o.Unstructured)
	}
	mark := s.Mark()

	// Any annotation asks for a poll. An object's passes don't overlap, so the
	// second round proves that the first has ended.
	for round := range 2 {
		want := s.account.Requests(instaclustr.Get) + len(all)
		for _, o := range all {
			s.annotate(o.Unstructured, "round", fmt.Sprint(round))
		}
		s.Eventually(func(c *assert.CollectT) { assert.GreaterOrEqual(c, s.account.Requests(instaclustr.Get), want) })
	}

	assert.Zero(t, s.account.Throttled())
	// Events are sent from a queue, so those of the takeover may come this late.
	assert.Equal(t, s.Requests(mark).Writes().On("events"), s.Requests(mark).Writes())
	for _, o := range all[:len(kinds)] {
		reason := "Active"
		if o.kind == instaclustr.KafkaMirror {
			reason = "InSync"
		}
		s.awaitEvents(o.Unstructured, "Normal "+reason)
	}
}
