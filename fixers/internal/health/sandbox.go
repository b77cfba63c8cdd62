package health

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/health/input"
	"github.com/nodemend/nodemend/fixers/internal/logtail"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/runtime/cri"
)

// maxSandboxErrorAge is how long a failure to create a sandbox counts, unless a later one succeeds.
const maxSandboxErrorAge = 5 * time.Minute

var (
	networkErrorPattern = regexp.MustCompile(`failed to (?:setup|set up|create pod) network|failed to find network info|` +
		`networkPlugin cni failed`)
	// nodeErrorPattern matches the errors of a runtime that no pod's own settings can cause.
	nodeErrorPattern = regexp.MustCompile(`exec format error|executable file not found|fork/exec|sandbox image|` +
		`failed to start shim|signal: (?:segmentation|bus|illegal)|snapshot|no space left|read-only file system|` +
		`unable to retrieve OCI runtime error|expected cgroupsPath|invalid runtime name|runtime handler ""|` +
		`no runtime for "" `)
)

// observeSandboxCreation reports the runtime or the pod network as not working if it kept the node's
// latest sandbox from starting. A diagnosis starts no pod, so the kubelet's log is the only test of that.
func observeSandboxCreation(n *node.Node, component fault.Component) observation {
	lines, _ := getUnitLog(n.BestEffort(), node.KubeletUnit) // without the log, the other tests decide
	for _, line := range slices.Backward(logtail.FilterSince(lines, n.Now().Add(-maxSandboxErrorAge))) {
		if strings.Contains(line.Text, "Observed pod startup duration") {
			break
		}
		if !strings.Contains(line.Text, `"Failed to create sandbox for pod"`) ||
			findSandboxErrorOwner(line.Text) != component {
			continue
		}
		changedAt := input.FindLastChangeTime(n, component)
		if line.Time.Before(findLatest(changedAt, getUnitStartTime(n, node.GetRuntimeIdentity(n).Unit))) ||
			hasSandboxSince(n, line.Time) {
			break
		}
		result := newNotWorking(changedAt, "the last pod sandbox could not be created, "+formatAge(n, line.Time))
		result.logLines = []string{logtail.Quote(line.Text)}
		result.logSource, result.logCommand = node.KubeletUnit, "journalctl -u "+node.KubeletUnit
		if component == fault.ComponentRuntime {
			result.confirmedAt = line.Time
		}
		return result
	}
	return newHealthy(time.Time{})
}

// findSandboxErrorOwner returns the component that an error is about, or "" for the pod itself.
func findSandboxErrorOwner(message string) fault.Component {
	switch {
	case strings.Contains(message, "DeadlineExceeded"), strings.Contains(message, "context canceled"):
		return ""
	case networkErrorPattern.MatchString(message):
		return fault.ComponentCNI
	case nodeErrorPattern.MatchString(message):
		return fault.ComponentRuntime
	}
	return ""
}

func hasSandboxSince(n *node.Node, start time.Time) bool {
	attempts, _ := getAttempts(n.BestEffort()) // without the list, the log decides
	return slices.ContainsFunc(attempts, func(attempt cri.Attempt) bool { return attempt.Pod.Created.After(start) })
}
