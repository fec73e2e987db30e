package gate

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // The image has no zones.

	"github.com/robfig/cron/v3"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// maxChanges bounds the search for the next opening. It covers a week of windows that begin every minute.
const maxChanges = 11_000

// Windows say when commits may be admitted. With none, that is always.
type Windows []window

// A window is reckoned in what its zone's clocks show, written as if that were UTC. So one from
// 22:00 for 8h ends at 06:00 on the night when they change too, and no start is skipped.
type window struct {
	action   v1alpha1.WindowAction
	schedule cron.Schedule
	duration time.Duration
	zone     *time.Location
}

// ParseWindows names the first that is invalid.
func ParseWindows(specs []v1alpha1.Window) (Windows, error) {
	windows := make(Windows, len(specs))
	for i, spec := range specs {
		var err error
		if windows[i], err = parseWindow(spec); err != nil {
			return nil, fmt.Errorf("spec.windows[%d].%w", i, err)
		}
	}
	return windows, nil
}

func parseWindow(spec v1alpha1.Window) (w window, err error) {
	w.action, w.duration = spec.Action, spec.Duration.Duration
	if w.zone, err = time.LoadLocation(spec.TimeZone); err != nil || w.zone == time.Local {
		return w, fmt.Errorf("timeZone: %q is unknown; give a name such as Europe/Berlin", spec.TimeZone)
	}
	if strings.Contains(spec.Schedule, "=") || strings.Contains(spec.Schedule, "@every") {
		return w, errors.New("schedule: give the five fields of cron, and the zone in timeZone")
	}
	if w.schedule, err = cron.ParseStandard("TZ=UTC " + withSundayAsZero(spec.Schedule)); err != nil {
		return w, fmt.Errorf("schedule: %w", err)
	}
	// The search covers five years, and this is a leap year.
	if w.schedule.Next(time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return w, errors.New("schedule: no date matches it")
	}
	if w.duration <= 0 {
		return w, errors.New("duration: it must be more than 0")
	}
	return w, nil
}

// at reports whether the window covers a moment, and when that may next change.
func (w window) at(now time.Time) (covers bool, until time.Time) {
	local := now.In(w.zone)
	_, offset := local.Zone()
	shown := now.UTC().Add(time.Duration(offset) * time.Second)
	edge := w.schedule.Next(shown.Add(-w.duration))
	_, clocksChange := local.ZoneBounds()
	if edge.IsZero() {
		return false, clocksChange
	}
	if covers = !edge.After(shown); covers {
		edge = edge.Add(w.duration)
	}
	return covers, kube.Earliest(now.Add(edge.Sub(shown)), clocksChange)
}

// at reports whether commits may be admitted at a moment, and when that may next change.
func (ws Windows) at(now time.Time) (isOpen bool, until time.Time) {
	isAllowed := !slices.ContainsFunc(ws, func(w window) bool { return w.action == v1alpha1.Allow })
	isDenied := false
	for _, w := range ws {
		covers, changes := w.at(now)
		isAllowed = isAllowed || covers && w.action == v1alpha1.Allow
		isDenied = isDenied || covers && w.action == v1alpha1.Deny
		until = kube.Earliest(until, changes)
	}
	return isAllowed && !isDenied, until
}

// NextOpening is the first moment from now on at which commits may be admitted. It is zero if none is in sight.
func (ws Windows) NextOpening(now time.Time) time.Time {
	for range maxChanges / max(len(ws), 1) {
		isOpen, until := ws.at(now)
		if isOpen {
			return now
		} else if now = until; now.IsZero() {
			break
		}
	}
	return time.Time{}
}
