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
		lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", id))
		for _, list := range lists {
			children, _ := os.ReadFile(list)
			for child := range strings.FieldsSeq(string(children)) {
				number, _ := strconv.Atoi(child)
				if !sharesMemory(number, id) {
					total += statusOf(number).RssAnon
				}
			}
		}
		if total > 0 {
			peak.Store(max(peak.Load(), total+statusOf(id).VmRSS))
		}
	}, period)
}

// statusOf is zero for a process that has ended.
func statusOf(id int) (status procfs.ProcStatus) {
	if proc, err := procfs.NewProc(id); err == nil {
		status, _ = proc.NewStatus()
	}
	return status
}

// sharesMemory is true of a child that has yet to start its program, and so has its parent's arguments.
func sharesMemory(child, parent int) bool {
	arguments := func(id int) string {
		content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", id))
		return string(content)
	}
	return arguments(child) == arguments(parent)
}
