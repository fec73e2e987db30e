package forge

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestParseRateLimit(t *testing.T) {
	now := time.Unix(1_800_000_000, 0)
	const counted = "X-RateLimit-Limit=5000;X-RateLimit-Reset=1800000600;X-RateLimit-Remaining="
	for name, c := range map[string]struct {
		code          int
		headers, body string
		want          RateLimit
	}{
		"plenty":              {200, counted + "501", "", RateLimit{}},
		"little":              {200, counted + "500", "", RateLimit{NearlyExhaustedFor: 10 * time.Minute}},
		"the last request":    {201, counted + "0", "", RateLimit{RetryAfter: 10 * time.Minute, NearlyExhaustedFor: 10 * time.Minute}},
		"spent":               {403, counted + "0", "", RateLimit{Refused: true, RetryAfter: 10 * time.Minute, NearlyExhaustedFor: 10 * time.Minute}},
		"a wrong token":       {401, counted + "0", "", RateLimit{}},
		"no rights":           {403, counted + "900", "Resource not accessible", RateLimit{}},
		"secondary":           {403, counted + "900;Retry-After=7", "", RateLimit{Refused: true, RetryAfter: 7 * time.Second}},
		"secondary, no time":  {403, counted + "900", "a secondary rate limit", RateLimit{Refused: true}},
		"bare":                {429, "", "", RateLimit{Refused: true}},
		"wait after success":  {200, "Retry-After=3", "", RateLimit{RetryAfter: 3 * time.Second}},
		"near":                {200, "X-RateLimit-NearLimit=True", "", RateLimit{NearlyExhaustedFor: time.Minute}},
		"a date":              {429, "Retry-After=Fri, 15 Jan 2027 08:00:30 GMT", "", RateLimit{Refused: true, RetryAfter: 30 * time.Second}},
		"its clock is ahead":  {429, counted + "0;Date=Fri, 15 Jan 2027 08:09:00 GMT", "", RateLimit{Refused: true, RetryAfter: time.Minute, NearlyExhaustedFor: time.Minute}},
		"seconds to go":       {429, "RateLimit-Remaining=0;RateLimit-Reset=20", "", RateLimit{Refused: true, RetryAfter: 20 * time.Second, NearlyExhaustedFor: 20 * time.Second}},
		"already over":        {429, "Retry-After=-5", "", RateLimit{Refused: true, RetryAfter: time.Second}},
		"absurd":              {429, "Retry-After=999999999999", "", RateLimit{Refused: true, RetryAfter: time.Hour}},
		"a comment about one": {200, "", "rate limit", RateLimit{}},
	} {
		header := http.Header{}
		for pair := range strings.SplitSeq(c.headers, ";") {
			key, value, _ := strings.Cut(pair, "=")
			header.Set(key, value)
		}
		if _, rest, told := strings.Cut(c.headers, "Remaining="); told && c.code != http.StatusUnauthorized {
			_, err := fmt.Sscan(strings.Split(rest, ";")[0], &c.want.Remaining)
			c.want.HasRemaining = assert.NoError(t, err)
		}
		assert.Equal(t, c.want, errorFormat{}.parseRateLimit(c.code, header, []byte(c.body), now), name)
	}
}
