package main

import (
	"os"
	"runtime/debug"
)

const (
	// runGCPercent trades time for memory. A controller is idle nearly always, and its pod is sized for the peak.
	runGCPercent = 50
	// diffGCPercent trades the other way. Builds make much garbage, and their results stay to the end,
	// so each collection goes over those again.
	diffGCPercent = 300
)

// setGCPercent changes Go's default, and leaves the user's choice alone.
func setGCPercent(percent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}
