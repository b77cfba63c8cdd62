package health

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/nodemend/nodemend/fixers/internal/config/source"
	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/health/input"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/node/cluster"
	"github.com/nodemend/nodemend/fixers/internal/runtime"
)

// maxLinesPerKind keeps the evidence short enough to read.
const maxLinesPerKind = 3

// describeFailure collects the evidence on culprit, whose failure shows in symptom. Usually they are the same.
func (j *judge) describeFailure(ctx context.Context, culprit, symptom fault.Component) *Failure {
	n, observed := j.node.NewScope(), j.observations[symptom]
	failure := &Failure{
		Status: j.statuses[culprit], Symptom: symptom, LogLines: observed.logLines, LogCommand: observed.logCommand,
		HasOwnError: observed.hasOwnError, ConfirmedAt: observed.confirmedAt,
	}
	add := func(lines ...string) {
		lines = slices.DeleteFunc(slices.Clone(lines), func(line string) bool {
			startsWithLine := func(other string) bool { return strings.HasPrefix(other, line) }
			return line == failure.Reason || slices.ContainsFunc(failure.Evidence, startsWithLine)
		})
		failure.Evidence = append(failure.Evidence, lines[:min(len(lines), maxLinesPerKind)]...)
	}
	if culprit != symptom {
		add(fmt.Sprintf("%s: %s", symptom, observed.reason))
	}
	for _, line := range observed.logLines {
		add(observed.logSource + " logged: " + line)
	}
	add(input.DescribeLine(n, observed.reason)...)
	add(observed.details...)
	add(observed.obstacles...)
	add(input.DescribeDamage(n, culprit)...)
	if culprit == fault.ComponentNode {
		culprit = fault.ComponentKubelet // its files decide how the node registers
	}
	add(input.DescribeDeviations(ctx, n, culprit)...)
	message := strings.Join(slices.Concat(observed.logLines, observed.details, []string{observed.reason}), "\n")
	add(input.CiteSettings(n, culprit, message)...)
	isRefused, isIndirect := strings.Contains(message, "connection refused"), culprit != symptom
	if isRefused && (isIndirect || strings.Contains(observed.reason, "Probe")) ||
		isIndirect && symptom == fault.ComponentServices {
		add(input.CiteListenFlags(n, culprit)...)
	}
	if storageErrorPattern.MatchString(message) || failure.Reason == reasonDataLost {
		add(describeDataFiles(n, culprit)...)
	}
	add(j.describeChanges(culprit)...)
	return failure
}

// describeChanges lists the newest changes to the files of component.
func (j *judge) describeChanges(component fault.Component) []string {
	var lines []string
	for _, change := range j.listChanges(component) {
		if !change.IsDeletion { // DescribeDamage has reported it
			lines = append(lines, change.Path+" changed "+formatAge(j.node, change.Time))
		}
	}
	return lines
}

var storageErrorPattern = regexp.MustCompile(`(?i)bolt|\bwal\b|snap|backend|database|\bpage|freelist|crc|raft|` +
	`tocommit|SIG(?:BUS|SEGV)|fault address`)

// describeDataFiles names the databases of etcd or of the runtime. Their panics do not.
func describeDataFiles(n *node.Node, component fault.Component) []string {
	var files []string
	if component == fault.ComponentEtcd {
		member := cluster.GetEtcdDataDirectory(n) + "/member"
		logs, _ := source.Glob(n.Files, member+"/wal/*.wal") // the files only add evidence
		files = append([]string{member + "/snap/db"}, logs[max(len(logs)-1, 0):]...)
	} else if root, err := runtime.Get(n).GetRootDirectory(); component == fault.ComponentRuntime && err == nil {
		files, _ = source.Glob(n.Files, root.GetEffective()+"/*/*.db") // as above
	}
	var lines []string
	for _, file := range files {
		if info, err := n.Files.Stat(file); err == nil {
			lines = append(lines, fmt.Sprintf("its data: %s has %d bytes, and changed %s", file, info.Size(),
				formatAge(n, info.ModTime())))
		} else if node.IsAbsent(err) {
			lines = append(lines, "its data: "+file+" does not exist")
		}
	}
	return lines
}
