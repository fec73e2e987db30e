package forge

import (
	"bytes"
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/lockstep-gitops/lockstep/sync/internal/web"
)

// Gate stands before each request, and keeps the state of a rate limit.
type Gate interface {
	// Enter returns an error made by Limited if the request must not be sent.
	Enter() error
	// Leave follows each successful Enter. If the signal is a refusal, it returns
	// when to try again.
	Leave(signal Signal) time.Time
}

// Signal is what one answer says about the rate limit.
type Signal struct {
	// Refused says that the limit stopped this request.
	Refused bool
	// Wait is how long the forge wants no request, or 0 if it does not say.
	Wait time.Duration
	// Scarce is for how long little allowance is left.
	Scarce time.Duration
	// Remaining is how many requests are left, if Counted.
	Remaining float64
	Counted   bool
}

// reserve is the share of the allowance from which it counts as scarce.
const reserve = 0.1

// readSignal understands the headers of all forges, which do not contradict each
// other. So it also hears a proxy that limits a forge without limits of its own.
func readSignal(code int, header http.Header, body []byte, now time.Time) Signal {
	if code == http.StatusUnauthorized {
		return Signal{} // Its figures are those of anonymous callers.
	}
	figure := func(name string) (float64, bool) {
		value, err := strconv.ParseFloat(cmp.Or(header.Get("X-RateLimit-"+name), header.Get("RateLimit-"+name)), 64)
		return value, err == nil
	}
	var untilReset time.Duration
	if reset, ok := figure("Reset"); ok {
		const firstEpoch = 1e9 // Some proxies count the seconds that are left.
		if reset >= firstEpoch {
			reset -= float64(web.ServerTime(header, now).Unix())
		}
		untilReset = web.BoundedWait(reset)
	}
	limit, _ := figure("Limit")
	remaining, counted := figure("Remaining")
	spent := counted && remaining <= 0

	signal := Signal{Wait: web.RetryAfter(header, now), Remaining: remaining, Counted: counted}
	signal.Refused = code == http.StatusTooManyRequests ||
		code == http.StatusForbidden && (spent || signal.Wait > 0 || bytes.Contains(body, []byte("rate limit")))
	if signal.Wait == 0 && spent {
		signal.Wait = untilReset
	}
	if counted && remaining <= limit*reserve || strings.EqualFold(header.Get("X-RateLimit-NearLimit"), "true") {
		signal.Scarce = cmp.Or(untilReset, time.Minute)
	}
	return signal
}
