package health

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nodemend/nodemend/fixers/internal/node"
)

// isProcessBusy reports whether the process pid waits for a disk, or has spent most of the time since
// startedAt on a CPU or waiting for one. That tells a start on a slow machine from one that waits
// for something that never comes.
func isProcessBusy(n *node.Node, pid string, startedAt time.Time) bool {
	n = n.BestEffort() // a process that cannot be read shows no progress
	threads, _ := n.Files.List("/proc/" + pid + "/task")
	var busyDuration time.Duration
	for _, thread := range threads {
		if _, fields, _ := strings.CutLast(n.ReadTrimmedFile(thread+"/stat"), ") "); strings.HasPrefix(fields, "D") {
			return true
		}
		var running, runnable time.Duration
		if _, err := fmt.Sscan(n.ReadTrimmedFile(thread+"/schedstat"), &running, &runnable); err == nil {
			busyDuration += running + runnable
		}
	}
	return busyDuration > n.Since(startedAt).Abs()/4*3
}

// isProgramBusy is isProcessBusy for any process of program.
func isProgramBusy(n *node.Node, program string, startedAt time.Time) bool {
	const maxNameLength = 15 // of /proc/PID/comm
	pids := node.FindProcesses(n.BestEffort(), program[:min(len(program), maxNameLength)])
	return slices.ContainsFunc(pids, func(pid int) bool { return isProcessBusy(n, strconv.Itoa(pid), startedAt) })
}
