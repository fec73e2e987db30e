package web

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestRetryAfter(t *testing.T) {
	now := time.Date(2027, 1, 15, 8, 0, 0, 0, time.UTC)
	date := func(offset time.Duration) string { return now.Add(offset).Format(http.TimeFormat) }
	for name, test := range map[string]struct {
		retryAfter, date string
		want             time.Duration
	}{
		"none":                  {"", "", 0},
		"no number and no date": {"soon", "", 0},
		"seconds":               {"7", "", 7 * time.Second},
		"zero":                  {"0", "", time.Second},
		"negative":              {"-999999999999", "", time.Second},
		"absurd":                {"999999999999", "", MaxWait},
		"a date":                {date(time.Minute), "", time.Minute},
		"a date that has come":  {date(-time.Minute), "", time.Second},
		"a clock that is slow":  {date(-time.Minute), date(-3 * time.Minute), 2 * time.Minute},
	} {
		assert.Equal(t, test.want, RetryAfter(http.Header{"Retry-After": {test.retryAfter}, "Date": {test.date}}, now), name)
	}
}
