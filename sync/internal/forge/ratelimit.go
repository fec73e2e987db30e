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

// A RateLimiter is asked before each request, and told what each answer says of the rate
// limit.
type RateLimiter interface {
	// Allow returns an error made by Limited if the request must not be sent.
	Allow(method string) error
	// Observe must follow each Allow that returned nil. If the request was refused, it
	// returns when to try again.
	Observe(reported RateLimit) time.Time
}

// RateLimit is what one answer says about the rate limit.
type RateLimit struct {
	// Refused says that the limit stopped this request.
	Refused bool
	// RetryAfter is how long the forge wants no request, or 0 if it does not say.
	RetryAfter time.Duration
	// NearlyExhaustedFor is for how long little quota is left.
	NearlyExhaustedFor time.Duration
	// Remaining is how many requests are left, if Counted.
	Remaining    float64
	HasRemaining bool
}

// reserve is the share of the quota below which it counts as nearly exhausted.
const reserve = 0.1

// parseRateLimit understands the headers of all forges, whichever sends them.
// So it also obeys a rate-limiting proxy in front of a forge that has no limits of its own.
func (d errorFormat) parseRateLimit(code int, header http.Header, body []byte, now time.Time) RateLimit {
	if code == http.StatusUnauthorized {
		return RateLimit{} // Its figures are those of anonymous callers.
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
	spent := counted && remaining <= 0 && !d.softQuota

	reported := RateLimit{RetryAfter: web.RetryAfter(header, now), Remaining: remaining, HasRemaining: counted}
	reported.Refused = code == http.StatusTooManyRequests ||
		code == http.StatusForbidden && (spent || reported.RetryAfter > 0 || bytes.Contains(body, []byte("rate limit")))
	if reported.RetryAfter == 0 && spent {
		reported.RetryAfter = untilReset
	}
	if counted && remaining <= limit*reserve || strings.EqualFold(header.Get("X-RateLimit-NearLimit"), "true") {
		reported.NearlyExhaustedFor = cmp.Or(untilReset, time.Minute)
	}
	return reported
}
