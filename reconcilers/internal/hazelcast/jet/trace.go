package jet

import (
	"regexp"
	"strings"
)

const (
	// An abridged trace has at most so many lines, of so many bytes.
	maxLines, maxLine = 10, 1000

	causedBy = "Caused by: "
)

var (
	stackFrame = regexp.MustCompile(`(?m)^(\s+at |\s*\.\.\. \d+ more|\s*------ submitted from).*\n?`)
	// A job that cannot reach a database or a server tends to quote its URL.
	urlUser  = regexp.MustCompile(`://[^\s/]*@`)
	urlQuery = regexp.MustCompile(`(://[^\s?;]*[?;])\S+`)
)

// abridge makes a Java stack trace fit for a status. It leaves out the frames, which are in
// the member's log, and the parts of URLs that may hold credentials.
func abridge(trace string) string {
	trace = stackFrame.ReplaceAllString(trace, "")
	trace = urlQuery.ReplaceAllString(urlUser.ReplaceAllString(trace, "://***@"), "$1***")
	var kept []string
	for line := range strings.Lines(strings.TrimSpace(trace)) {
		line = strings.TrimRight(line, "\r\n")
		if line = strings.ToValidUTF8(line[:min(len(line), maxLine)], ""); len(kept) < maxLines {
			kept = append(kept, line)
		} else if strings.HasPrefix(line, causedBy) {
			kept[maxLines-1] = line
		}
	}
	return strings.Join(kept, "\n")
}

// rootCause returns the innermost exception of an abridged trace, which is the job's own.
func rootCause(trace string) string {
	if i := strings.LastIndex(trace, "\n"+causedBy); i >= 0 {
		trace = trace[i+1+len(causedBy):]
	}
	return strings.Join(strings.Fields(trace), " ")
}
