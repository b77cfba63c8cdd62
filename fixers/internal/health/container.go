package health

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/nodemend/nodemend/fixers/internal/logtail"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/node/cluster"
	"github.com/nodemend/nodemend/fixers/internal/runtime/cri"
)

// getAttempts lists the containers on the node, running or not, newest first.
var getAttempts = node.Memoize(func(ctx context.Context, n *node.Node) ([]cri.Attempt, error) {
	connection, err := node.GetRuntimeConnection(n)
	if err != nil {
		return nil, err
	}
	return connection.ListAttempts(ctx)
})

// containerRun is an attempt with its status.
type containerRun struct {
	cri.Attempt
	cri.AttemptStatus
}

// getStartTime also has a value for a container that could not start.
func (r containerRun) getStartTime() time.Time { return findLatest(r.Created, r.Started) }

func (r containerRun) getDuration() time.Duration { return r.Finished.Sub(r.getStartTime()) }

func (r containerRun) getLogCommand() string {
	const shortIDLength = 13
	return "crictl logs " + r.ID[:min(len(r.ID), shortIDLength)]
}

// maxLogTailBytes holds the usage text that some components print after an invalid flag.
const maxLogTailBytes = 256 << 10

func (r containerRun) readLog(n *node.Node) []logtail.Line {
	data, _ := n.BestEffort().Files.ReadTail(r.LogPath, maxLogTailBytes) // a log only adds evidence
	return logtail.ParseContainerLog(string(data))
}

// hasExitedByItself reports whether the process chose an exit code other than 0. After a signal or
// a reboot, its log does not say why it ended. A fatal message of klog exits with 255.
func (r containerRun) hasExitedByItself() bool {
	return r.ExitCode > 0 && r.ExitCode < 128 || r.ExitCode == 255 && r.Reason != "Unknown"
}

// findExitReason returns why an attempt ended, from the runtime or else from its log.
func (r containerRun) findExitReason(n *node.Node) logtail.ExitReason {
	if r.Reason == "StartError" || r.Reason == "ContainerCannotRun" {
		return logtail.ExitReason{Lines: []string{logtail.Quote(r.Message)},
			IsOwnError: !strings.Contains(r.Message, "context ")}
	}
	reason := logtail.FindExitReason(r.readLog(n))
	reason.IsOwnError = reason.IsOwnError && r.hasExitedByItself() || r.Reason == "OOMKilled"
	return reason
}

// container is one container of a pod that belongs to a component.
type container struct {
	name string
	// podName is how messages name the pod.
	podName string
	// topic matches the kubelet's messages about the pod.
	topic *regexp.Regexp
	// isOwnPod selects the pod's sandboxes.
	isOwnPod func(cri.PodSandbox) bool
	// changedAt returns when the pod's settings last changed. An attempt from before says nothing about them.
	changedAt func() time.Time
}

// newTopic returns a pattern for a message that has either of two texts.
func newTopic(first, second string) *regexp.Regexp {
	return regexp.MustCompile(strings.ToValidUTF8(regexp.QuoteMeta(first)+"|"+regexp.QuoteMeta(second), ""))
}

// listRuns returns the container's newest attempt and the one before it, as far as they exist.
func (c container) listRuns(ctx context.Context, n *node.Node) ([]containerRun, error) {
	attempts, err := getAttempts(n)
	if err != nil {
		return nil, err
	}
	connection, err := node.GetRuntimeConnection(n)
	if err != nil {
		return nil, err
	}
	var runs []containerRun
	for _, attempt := range attempts {
		if attempt.Name != c.name || !c.isOwnPod(attempt.Pod) || len(runs) == 2 {
			continue
		}
		status, err := connection.GetAttemptStatus(ctx, attempt.ID)
		if cri.IsNotFound(err) {
			continue // the kubelet has just removed it
		}
		if err != nil {
			return nil, err
		}
		runs = append(runs, containerRun{attempt, status})
	}
	return runs, nil
}

// maxCrashDuration is the longest attempt that counts as part of a crash loop.
const maxCrashDuration = 2 * time.Minute

// observe requires a container that runs. If the attempt before it ended with an error of its own, that
// stays the failure until the new one works and has outlived it. probe tests the running container.
func (c container) observe(ctx context.Context, n *node.Node, probe func(startedAt time.Time) observation) observation {
	runs, err := c.listRuns(ctx, n)
	switch {
	case err != nil:
		return newUnknown(err)
	case len(runs) == 0, !runs[0].IsRunning && !runs[0].HasExited:
		return c.observeAbsent(n, runs)
	case runs[0].HasExited && (runs[0].getStartTime().Before(c.changedAt()) || runs[0].getDuration() > maxCrashDuration):
		return c.observeAbsent(n, runs)
	case runs[0].HasExited:
		return c.observeCrash(n, runs[0])
	}

	current := runs[0]
	result := probe(current.Started)
	var crash *observation
	if len(runs) > 1 && runs[1].Pod.ID == current.Pod.ID && runs[1].ExitCode != 0 &&
		runs[1].getDuration() < maxCrashDuration {
		hasOutlived := n.Since(current.Started) > runs[1].getDuration()+settleDuration
		if !hasOutlived || result.state == StateFailing && isWithin(n, current.Started, maxCrashDuration) {
			crash = new(c.observeCrash(n, runs[1]))
		}
	}
	switch {
	case crash != nil && !crash.confirmedAt.IsZero():
		result = *crash
	case result.state == StateFailing:
		result.logSource, result.logCommand = c.name, current.getLogCommand()
		result.logLines = logtail.FindErrors(current.readLog(n), 2, nil)
		result.waitingSince = findLatest(result.waitingSince, c.changedAt())
		if crash != nil {
			result.details = append(result.details, "the attempt before: "+crash.reason)
			// On a slow machine, the sandbox's first attempt can time out on its dependencies.
			result.isProgressing = result.isProgressing && runs[1].Created.Sub(current.Pod.Created) < startTimeout/4
			if len(result.logLines) == 0 {
				result.logLines, result.logCommand = crash.logLines, crash.logCommand
			}
		} else {
			result.waitingSince = findLatest(result.waitingSince, current.Started)
		}
		result.waitingSince = findLatest(result.waitingSince, current.Pod.Created)
	case result.state == StateHealthy && n.Since(current.Started).Abs() < settleDuration:
		result = newNotWorking(current.Started, "it has only just started")
	}
	result.startedAt = current.Started
	return result
}

func (c container) observeCrash(n *node.Node, run containerRun) observation {
	changedAt := c.changedAt()
	result := newNotWorking(findLatest(changedAt, run.Pod.Created), c.describeExit(n, run))
	exitReason := run.findExitReason(n)
	result.startedAt, result.logLines = run.getStartTime(), exitReason.Lines
	result.logSource, result.logCommand = c.name, run.getLogCommand()
	// An add-on's first attempt can start before the cluster is ready for it.
	isRepeated := run.Pod.IsStatic || run.RestartCount > 0
	isCurrent := run.getStartTime().After(findLatest(changedAt, getUnitStartTime(n, node.KubeletUnit)))
	if exitReason.IsOwnError && isRepeated && isCurrent {
		result.confirmedAt = run.getStartTime()
	}
	result.hasOwnError = exitReason.IsOwnError && isCurrent && run.Reason == "Error"
	if !exitReason.IsOwnError && !run.hasExitedByItself() {
		result.waitingSince = findLatest(result.waitingSince, run.getStartTime())
		c.addKubeletErrors(n, &result, run.Finished)
	}
	return result
}

func (c container) describeExit(n *node.Node, run containerRun) string {
	text := fmt.Sprintf("container %s of %s exited with code %d", c.name, c.podName, run.ExitCode)
	if run.Reason != "Error" && run.Reason != "Completed" && run.Reason != "" {
		text += " (" + run.Reason + ")"
	}
	return text + " " + formatAge(n, run.Finished) + formatRestartCount(run.RestartCount)
}

// permanentErrorPattern matches the kubelet's errors about a pod that a start in progress does not cause.
var permanentErrorPattern = regexp.MustCompile(`ErrImagePull|ImagePullBackOff|ErrImageNeverPull|InvalidImageName|` +
	`hostPath type check failed|Could not process manifest|Failed to admit pod`)

// observeAbsent observes a container that the kubelet has not started with its current settings, or not restarted.
func (c container) observeAbsent(n *node.Node, runs []containerRun) observation {
	result := newNotWorking(c.changedAt(), fmt.Sprintf("container %s of %s has not started", c.name, c.podName))
	if len(runs) > 0 && runs[0].HasExited {
		result.reason = c.describeExit(n, runs[0]) + ", and has not started again"
		result.waitingSince = findLatest(result.waitingSince, runs[0].Finished)
		result.logSource, result.logCommand = c.name, runs[0].getLogCommand()
		if exitReason := runs[0].findExitReason(n); exitReason.IsOwnError {
			result.logLines = exitReason.Lines
		}
	}
	if !c.addKubeletErrors(n, &result, c.changedAt()) {
		// A sandbox without its container is pulling the image.
		sandboxes, _ := node.GetSandboxes(n.BestEffort()) // without the list there is no sign of progress
		hasSandbox := slices.ContainsFunc(sandboxes, func(s cri.Sandbox) bool {
			return c.isOwnPod(cri.PodSandbox{ID: s.ID, UID: s.UID, Namespace: s.Namespace, Name: s.Name,
				IsStatic: s.Static})
		})
		result.isProgressing = hasSandbox || cluster.IsKubeadmRunning(n)
	}
	return result
}

// addKubeletErrors replaces the log lines of result with the kubelet's errors about the pod since start, if there are any.
func (c container) addKubeletErrors(n *node.Node, result *observation, start time.Time) bool {
	var kubelet observation
	kubelet.addUnitErrors(n, node.KubeletUnit, findLatest(start, getUnitStartTime(n, node.KubeletUnit)), c.topic)
	if len(kubelet.logLines) == 0 {
		return false
	}
	result.logLines, result.logSource, result.logCommand = kubelet.logLines, kubelet.logSource, kubelet.logCommand
	if slices.ContainsFunc(kubelet.logLines, permanentErrorPattern.MatchString) {
		// The kubelet repeats such an error only after a back-off, so it may predate a fix.
		result.confirmedAt = cmp.Or(start, n.Now())
	}
	return true
}
