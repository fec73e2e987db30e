package forge

import (
	"cmp"
	"slices"
)

const (
	// pageSize is the most that any forge gives. Gitea gives less without a word.
	pageSize = 100
	maxPages = 1000
)

// allPages calls fetch from the first position on, until it names 0 as the next.
func allPages[T any](first int, fetch func(position int) (items []T, next int, err error)) ([]T, error) {
	var all []T
	position := first
	for range maxPages {
		items, next, err := fetch(position)
		if err != nil {
			return nil, err
		}
		all = append(all, items...)
		if next == 0 {
			return all, nil
		}
		if next <= position {
			break
		}
		position = next
	}
	return nil, &failureError{text: "the forge's pages do not end"}
}

// ordered sorts by a number, and drops the repeats that come of shifting pages.
func ordered[T any](items []T, number func(T) int64) []T {
	slices.SortStableFunc(items, func(a, b T) int { return cmp.Compare(number(a), number(b)) })
	return slices.CompactFunc(items, func(a, b T) bool { return number(a) == number(b) })
}

// byContext keeps the last status of each context.
func byContext[T any](oldestFirst []T, read func(T) Status) map[string]Status {
	statuses := map[string]Status{}
	for _, item := range oldestFirst {
		status := read(item)
		statuses[status.Context] = status
	}
	return statuses
}

func byNumber[T any](listed []T, read func(T) PullRequest) []PullRequest {
	pulls := make([]PullRequest, len(listed))
	for i, item := range listed {
		pulls[i] = read(item)
	}
	return ordered(pulls, func(p PullRequest) int64 { return int64(p.Number) })
}

func oldestFirst(comments []Comment) []Comment {
	return ordered(comments, func(c Comment) int64 { return c.ID })
}
