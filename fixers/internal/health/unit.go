package health

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/health/input"
	"github.com/nodemend/nodemend/fixers/internal/host"
	"github.com/nodemend/nodemend/fixers/internal/logtail"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/node/cluster"
)

// getUnitLog returns the end of a unit's journal.
var getUnitLog = node.MemoizeByName(func(ctx context.Context, n *node.Node, unit string) ([]logtail.Line, error) {
	output, err := n.Query(ctx, host.ReadUnitJournal(unit))
	if err != nil {
		return nil, err
	}
	return logtail.ParseJournal(output)
})

// addUnitErrors adds the errors on topic that a unit has logged since start.
func (o *observation) addUnitErrors(n *node.Node, unit string, start time.Time, topic *regexp.Regexp) {
	lines, _ := getUnitLog(n.BestEffort(), unit) // a log only adds evidence
	o.logLines = logtail.FindErrors(logtail.FilterSince(lines, start), 2, topic)
	o.logSource, o.logCommand = unit, "journalctl -u "+unit
}

// getUnitStartTime returns when a unit's current or last process started, or the zero time.
func getUnitStartTime(n *node.Node, unit string) time.Time {
	state, _ := node.GetUnitState(n.BestEffort(), unit) // without systemd the time is unknown
	return state.GetTime("ExecMainStartTimestamp")
}

// observeFailedUnit completes the observation of a component whose daemon, which unit runs, shows symptom.
func observeFailedUnit(n *node.Node, component fault.Component, unit, symptom string) observation {
	changedAt := input.FindLastChangeTime(n, component)
	state, err := node.GetUnitState(n.BestEffort(), unit)
	if err != nil {
		// Before systemd answers, the node is booting. Without systemd, only the files tell the time.
		result := newNotWorking(changedAt, symptom)
		if n.Files.Exists("/run/systemd") {
			result.state, result.reason = StateUnknown, symptom+", and systemd does not answer"
		}
		return result
	}
	startedAt := state.GetTime("ExecMainStartTimestamp")
	restartCount, _ := strconv.Atoi(state["NRestarts"]) // systemd before 235 has no such property
	result := newNotWorking(changedAt, describeUnit(unit, state, restartCount))
	result.startedAt, result.details = startedAt, []string{symptom}
	if restartCount == 0 {
		result.waitingSince = findLatest(changedAt, state.GetTime("StateChangeTimestamp"))
	}
	if state.IsQueued() || cluster.IsKubeadmRunning(n) && !state.IsStarted() {
		return newNotWorking(n.Now(), unit+" is about to start")
	}
	if state["Result"] != "success" || state.IsStarted() { // what a unit logged before it was stopped is no cause
		result.addUnitErrors(n, unit, findLatest(startedAt, n.Now().Add(-time.Minute)), nil)
	}
	if state["MainPID"] != "0" && restartCount == 0 {
		result.reason, result.details = symptom, []string{result.reason}
		result.isProgressing = isProcessBusy(n, state["MainPID"], startedAt)
		return result
	}

	lines, _ := getUnitLog(n.BestEffort(), unit) // a log only adds evidence
	// A unit's start time is rounded down to seconds, so older lines are excluded by changedAt too.
	exitReason := logtail.FindExitReason(logtail.FilterSince(lines, findLatest(changedAt, n.Now().Add(-slowStartTimeout))))
	if !state.IsStarted() {
		exitReason = logtail.FindExitReason(logtail.FilterSince(lines, startedAt))
	}
	if len(exitReason.Lines) > 0 && state["Result"] != "success" || exitReason.IsOwnError {
		result.logLines, result.logSource, result.logCommand = exitReason.Lines, unit, "journalctl -u "+unit
	}
	switch {
	case !state.IsStarted() && state["ActiveState"] != "deactivating":
		result.confirmedAt = n.Now()
	case exitReason.IsOwnError && (state["SubState"] == "auto-restart" || restartCount > 1):
		result.confirmedAt = startedAt
	}
	return result
}

// describeUnit says what state a unit is in, and how its last process ended.
func describeUnit(unit string, state node.UnitState, restartCount int) string {
	if state["LoadState"] != "loaded" {
		return fmt.Sprintf("%s is not loaded (%s)", unit, state["LoadState"])
	}
	text := fmt.Sprintf("%s is %s (%s)", unit, state["ActiveState"], state["SubState"])
	const exited = "1" // CLD_EXITED
	if code := state["ExecMainCode"]; code == exited && state["ExecMainStatus"] != "0" {
		text += ", exit code " + state["ExecMainStatus"]
	} else if code != "" && code != "0" && code != exited {
		text += ", killed by signal " + state["ExecMainStatus"]
	}
	return text + formatRestartCount(restartCount)
}

func formatRestartCount(restartCount int) string {
	if restartCount == 0 {
		return ""
	}
	return fmt.Sprintf(", restart count %d", restartCount)
}
