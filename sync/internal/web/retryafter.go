package web

import (
	"net/http"
	"strconv"
	"time"
)

// MaxWait is the longest window of any forge's rate limit. It bounds a wrong header.
const MaxWait = time.Hour

// RetryAfter returns the wait that an answer's Retry-After asks for, in seconds or as a
// date. It is zero without a valid header, and otherwise a [BoundedWait].
func RetryAfter(header http.Header, now time.Time) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.Atoi(value); err == nil {
		return BoundedWait(float64(seconds))
	}
	if date, err := http.ParseTime(value); err == nil {
		return BoundedWait(date.Sub(ServerTime(header, now)).Seconds())
	}
	return 0
}

// ServerTime returns the time by the clock of the server that answered, or else now.
func ServerTime(header http.Header, now time.Time) time.Time {
	if date, err := http.ParseTime(header.Get("Date")); err == nil {
		return date
	}
	return now
}

// BoundedWait turns a server's count of seconds into a wait between a second and MaxWait.
func BoundedWait(seconds float64) time.Duration {
	return time.Duration(max(1, min(seconds, MaxWait.Seconds())) * float64(time.Second))
}
