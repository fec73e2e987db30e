package web

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func post(g *Throttle, caller string, body io.Reader, handle func([]byte)) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	g.Admit(answer, httptest.NewRequestWithContext(context.Background(), http.MethodPost, "/", body), caller, handle)
	return answer
}

func ignore([]byte) {}

func TestALargeBodyIsRefused(t *testing.T) {
	g := NewThrottle(Limits{BodySize: 1024})
	assert.Equal(t, http.StatusOK, post(g, "a", strings.NewReader(strings.Repeat("x", 1024)), ignore).Code)
	large := strings.Repeat("x", 1025)
	for _, body := range []io.Reader{strings.NewReader(large), io.MultiReader(strings.NewReader(large))} {
		answer := post(g, "a", body, func([]byte) { t.Error("the body is handled") })
		assert.Equal(t, http.StatusRequestEntityTooLarge, answer.Code)
		assert.Equal(t, "the body has more than 1Ki; the limit is set by --max-request-size\n", answer.Body.String())
	}
}

func TestAFloodIsRefusedToItsCallerAlone(t *testing.T) {
	g, now := NewThrottle(Limits{Rate: 2}), time.Now()
	g.now = func() time.Time { return now }
	admitted := func(caller string) (count int) {
		for range 100 {
			post(g, caller, nil, func([]byte) { count++ })
		}
		return count
	}
	assert.Equal(t, 2*burstSeconds, admitted("a"))
	answer := post(g, "a", nil, ignore)
	assert.Equal(t, http.StatusTooManyRequests, answer.Code)
	assert.Contains(t, answer.Body.String(), "--max-request-rate")
	assert.Equal(t, 2*burstSeconds, admitted("b"))

	now = now.Add(time.Second)
	assert.Equal(t, 2, admitted("a"))
}

func TestFewBodiesOfACallerAreHeldAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, release := NewThrottle(Limits{}), make(chan struct{})
		var handled atomic.Int32
		for range 50 {
			go post(g, "a", nil, func([]byte) {
				handled.Add(1)
				<-release
			})
		}
		synctest.Wait()
		assert.EqualValues(t, maxBodies, handled.Load())
		assert.Equal(t, http.StatusOK, post(g, "b", nil, ignore).Code)

		close(release)
		synctest.Wait()
		assert.EqualValues(t, 50, handled.Load())
	})
}
