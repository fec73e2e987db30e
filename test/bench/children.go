package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/procfs"
	"k8s.io/apimachinery/pkg/util/wait"
)

// sampleChildren keeps the most memory that a process and its children have had together, in bytes. They
// run the same program, so its pages count once.
func sampleChildren(ctx context.Context, id int, peak *atomic.Uint64) {
	const period = 25 * time.Millisecond
	wait.UntilWithContext(ctx, func(context.Context) {
		var total uint64
		for _, child := range childrenOf(id) {
			total += statusOf(child).RssAnon
		}
		if total > 0 {
			peak.Store(max(peak.Load(), total+statusOf(id).VmRSS))
		}
	}, period)
}

// childrenOf leaves out a child that has yet to start its program.
func childrenOf(id int) (children []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", id))
	for _, list := range lists {
		numbers, _ := os.ReadFile(list) // The thread may have ended.
		for number := range strings.FieldsSeq(string(numbers)) {
			if child, err := strconv.Atoi(number); err == nil && !sharesMemory(child, id) {
				children = append(children, child)
			}
		}
	}
	return children
}

// cpuOfChildren is that of the ones which still run, in seconds.
func cpuOfChildren(id int) (seconds float64) {
	for _, child := range childrenOf(id) {
		if proc, err := procfs.NewProc(child); err == nil {
			stat, _ := proc.Stat()
			seconds += stat.CPUTime()
		}
	}
	return seconds
}

// statusOf is zero for a process that has ended.
func statusOf(id int) (status procfs.ProcStatus) {
	if proc, err := procfs.NewProc(id); err == nil {
		status, _ = proc.NewStatus()
	}
	return status
}

// sharesMemory is true of a child that still has its parent's arguments.
func sharesMemory(child, parent int) bool {
	arguments := func(id int) string {
		content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", id))
		return string(content)
	}
	return arguments(child) == arguments(parent)
}
