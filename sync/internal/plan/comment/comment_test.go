package comment

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"

	"github.com/lockstep-gitops/lockstep/sync/internal/plan"
)

func TestACommentIsCutToFitAndKeepsItsSummaryAndItsDangers(t *testing.T) {
	p := &plan.Plan{Effects: []plan.Effect{
		{Action: plan.Reject, App: "web", Object: "Service/bad", Problem: strings.Repeat("é", 1<<16)},
		{Action: plan.Delete, App: "web", Object: "Namespace/shop", HoldsData: true},
	}}
	for i := range 3000 {
		p.Effects = append(p.Effects, plan.Effect{Action: plan.Change, App: "web", Object: fmt.Sprint("ConfigMap/c", i), Diff: strings.Repeat("+é\n", i)})
	}
	for _, limit := range []int{10_000, 65_536, 1_000_000} {
		text := Content{Marker: "<!-- m -->", Cluster: "prod", Commit: "0123456789", Plan: p}.Markdown(limit)

		assert.LessOrEqual(t, len(text), limit)
		assert.Greater(t, len(text), limit*9/10, "the room is used")
		assert.True(t, utf8.ValidString(text))
		for _, part := range []string{"**1 rejected, 1 to delete, 3000 to change**", "`Service/bad`", "`Namespace/shop`", "Left out to fit"} {
			assert.Contains(t, text, part)
		}
		assert.Zero(t, strings.Count(text, "```")%2, "every fence is closed")
	}
}

func TestTextCannotLeaveItsCode(t *testing.T) {
	assert.Equal(t, "``` a`b`` c ```", code("a`b``\n\nc"))
	assert.Equal(t, "`a\ufffdb`", code("a\u202eb"))
	assert.Equal(t, "`````text\n /close\n````\ufffd```\n`````\n", block("text", "/close\n````\r```\n"))
}
