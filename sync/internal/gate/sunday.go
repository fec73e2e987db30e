package gate

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// weekdays have their number as their index. Cron also takes 7 for Sunday, and our parser does not.
var weekdays = []string{"sun", "mon", "tue", "wed", "thu", "fri", "sat"}

// upToSeven matches 7, 5-7 and mon-7/2. Its groups are the first day and the step.
var upToSeven = regexp.MustCompile(`^(?:(\w+)-)?7(?:/(\d+))?$`)

// withSundayAsZero rewrites a schedule's days of the week. What is invalid stays so, for the parser to explain.
func withSundayAsZero(schedule string) string {
	fields := strings.Fields(schedule)
	if len(fields) != 5 {
		return schedule
	}
	var days []string
	for expression := range strings.SplitSeq(fields[4], ",") {
		days = append(days, listDays(expression)...)
	}
	fields[4] = strings.Join(days, ",")
	return strings.Join(fields, " ")
}

// listDays names each day of a range that ends at 7. It returns any other as it is.
func listDays(expression string) (days []string) {
	match := upToSeven.FindStringSubmatch(expression)
	if match == nil {
		return []string{expression}
	}
	first, err := strconv.Atoi(cmp.Or(match[1], "7"))
	if err != nil {
		first = slices.Index(weekdays, strings.ToLower(match[1]))
	}
	step, err := strconv.Atoi(cmp.Or(match[2], "1"))
	if err != nil || step == 0 || first < 0 || first > 7 {
		return []string{expression}
	}
	for day := first; day <= 7; day++ {
		if (day-first)%step == 0 {
			days = append(days, weekdays[day%7])
		}
	}
	return days
}
