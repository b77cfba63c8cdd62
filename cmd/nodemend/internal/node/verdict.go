package node

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nodemend/nodemend/cmd/nodemend/internal/cli"
	"github.com/nodemend/nodemend/fixers"
)

// printVerdict prints the result of a diagnosis in one line, and below it the component chain.
func (p findingPrinter) printVerdict(report *fixers.Report) {
	failing := slices.IndexFunc(report.Components, func(status fixers.ComponentStatus) bool {
		return status.State == fixers.StateFailing
	})
	switch {
	case failing >= 0:
		p.out.Print(cli.BoldRed, fmt.Sprintf("The node fails at %s.\n", report.Components[failing].Name))
	case len(report.Findings) == 1:
		p.out.Print(cli.BoldRed, "Found 1 fault.\n")
	case len(report.Findings) > 1:
		p.out.Print(cli.BoldRed, fmt.Sprintf("Found %d faults.\n", len(report.Findings)))
	case report.Healthy():
		p.out.Print(cli.Green, "No fault found.\n")
	case isStarting(report):
		p.out.Print(cli.Yellow, "The node is still starting. Diagnose it again in a minute.\n")
	default:
		p.out.Print(cli.Yellow, "The diagnosis is incomplete, so the node may be broken.\n")
	}
	for _, group := range groupComponents(report.Components) {
		isNotSetUp := slices.Contains(group.names, string(fixers.ComponentNode))
		if group.label != labelNotApplicable || isNotSetUp || p.target.isVerbose {
			p.printStyledField(group.label, []string{group.String()}, func(string) cli.Style { return group.style })
		}
	}
	if len(report.Findings) > 0 {
		p.printLine("")
	}
}

func isStarting(report *fixers.Report) bool {
	return slices.ContainsFunc(report.Components, func(status fixers.ComponentStatus) bool { return status.Starting })
}

const labelNotApplicable = "n/a"

// componentGroup holds the components that have the same state for the same reason.
type componentGroup struct {
	label, reason string
	style         cli.Style
	names         []string
}

func (g componentGroup) String() string {
	if g.reason == "" {
		return strings.Join(g.names, ", ")
	}
	return strings.Join(g.names, ", ") + ": " + g.reason
}

func groupComponents(statuses []fixers.ComponentStatus) []componentGroup {
	var groups []componentGroup
	for _, status := range statuses {
		group := componentGroup{label: string(status.State), reason: status.Reason}
		switch {
		case status.Starting:
			group.label = "starting"
		case status.State == fixers.StateNotApplicable:
			group.label = labelNotApplicable
		case status.State == fixers.StateBlocked:
			group.reason = ""
		case status.State == fixers.StateFailing:
			group.style = cli.Red
		}
		index := slices.IndexFunc(groups, func(other componentGroup) bool {
			return other.label == group.label && other.reason == group.reason
		})
		if index < 0 {
			index, groups = len(groups), append(groups, group)
		}
		groups[index].names = append(groups[index].names, string(status.Name))
	}
	return groups
}
