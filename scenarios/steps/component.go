package steps

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/nodemend/nodemend/fixers"
	"github.com/nodemend/nodemend/harness"
)

// Components lists the valid values of a KindComponent argument, in dependency order.
var Components = []fixers.Component{
	fixers.ComponentRuntime, fixers.ComponentKubelet, fixers.ComponentEtcd, fixers.ComponentAPIServer,
	fixers.ComponentControllerManager, fixers.ComponentScheduler, fixers.ComponentNode, fixers.ComponentCNI,
	fixers.ComponentServices, fixers.ComponentDNS,
}

// ComponentStates lists the valid values of a KindComponentState argument.
var ComponentStates = []fixers.ComponentState{
	fixers.StateHealthy, fixers.StateFailing, fixers.StateBlocked, fixers.StateNotApplicable, fixers.StateUnknown,
}

// FindFirstFailing returns the first component in the state failing, or "".
func FindFirstFailing(components []fixers.ComponentStatus) fixers.Component {
	for _, component := range components {
		if component.State == fixers.StateFailing {
			return component.Name
		}
	}
	return ""
}

// FormatFinding returns all text of a finding: its summary, evidence, remedy, commands and plan.
func FormatFinding(finding fixers.Finding) string {
	parts := slices.Concat([]string{finding.Summary}, finding.Evidence,
		[]string{finding.Remedy, finding.OnControlPlane}, finding.Commands)
	if plan := finding.Plan; plan != nil {
		for _, file := range plan.Files {
			parts = append(parts, file.Path, strings.TrimSuffix(file.Diff, "\n"))
		}
		parts = slices.Concat(parts, plan.Actions, plan.Notes, plan.NeedsForce)
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n")
}

func (d diagnosis) hasComponentState(name fixers.Component, state fixers.ComponentState) bool {
	return slices.ContainsFunc(d.Components, func(component fixers.ComponentStatus) bool {
		return component.Name == name && component.State == state
	})
}

func assertComponentState(
	ctx context.Context, s *Session, name fixers.Component, node *harness.Node, state fixers.ComponentState,
) error {
	return s.waitForDiagnosis(ctx, node, diagnosisAssertion{
		expected: fmt.Sprintf("the component %s to be %s", name, state), retriesWrongFindings: true,
		isMet: func(d diagnosis) bool { return d.hasComponentState(name, state) },
	})
}

func assertFirstFailingComponent(ctx context.Context, s *Session, node *harness.Node, names []fixers.Component) error {
	return s.waitForDiagnosis(ctx, node, diagnosisAssertion{
		expected: fmt.Sprintf("the first failing component to be one of %v", names),
		isMet:    func(d diagnosis) bool { return slices.Contains(names, FindFirstFailing(d.Components)) },
	})
}

func assertFirstFindingMatches(ctx context.Context, s *Session, node *harness.Node, pattern *regexp.Regexp) error {
	return s.waitForDiagnosis(ctx, node, diagnosisAssertion{
		expected: fmt.Sprintf("the first finding to match %s", pattern),
		isMet: func(d diagnosis) bool {
			return len(d.Findings) > 0 && pattern.MatchString(FormatFinding(d.Findings[0]))
		},
	})
}
