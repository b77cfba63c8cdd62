package steps

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nodemend/nodemend/fixers"
	"github.com/nodemend/nodemend/harness"
	"github.com/nodemend/nodemend/harness/engine"
)

// diagnosis adds the predicates of the diagnosis steps to the result of diagnose.
type diagnosis fixers.Report

func (s *Session) diagnoseNode(ctx context.Context, node *harness.Node) (diagnosis, error) {
	report, err := runForJSON[diagnosis](ctx, node,
		s.formatNodemendCommand(node, "diagnose", s.Settings.Flags[node.Name]), "")
	if errors.Is(err, engine.ExitError(2)) && report.value.isStarting() {
		return report.value, nil
	}
	return report.value, err
}

// isStarting reports whether the diagnosis has no verdict yet on a component.
func (d diagnosis) isStarting() bool {
	return slices.ContainsFunc(d.Components, func(status fixers.ComponentStatus) bool { return status.Starting })
}

// hasRootCause reports whether id is the first finding or, without findings, a warning.
func (d diagnosis) hasRootCause(id fixers.ID) bool {
	if len(d.Findings) > 0 {
		return d.Findings[0].ID == id
	}
	return slices.Contains(listIDs(d.Warnings), id)
}

// hasFindings reports whether expected holds every finding, and otherwise only warnings.
func (d diagnosis) hasFindings(expected []fixers.ID) bool {
	expectedWarnings := slices.DeleteFunc(listIDs(d.Warnings),
		func(id fixers.ID) bool { return !slices.Contains(expected, id) })
	return isSameSet(append(listIDs(d.Findings), expectedWarnings...), expected) && (len(expected) > 0 || !d.isStarting())
}

// listAll returns the findings, then the warnings.
func (d diagnosis) listAll() []fixers.Finding { return slices.Concat(d.Findings, d.Warnings) }

func (d diagnosis) String() string {
	var text strings.Builder
	write := func(prefix string, findings []fixers.Finding) {
		for _, finding := range findings {
			fmt.Fprintf(&text, "%s%s: %s\n", prefix, finding.ID, finding.Summary)
			for _, line := range finding.Evidence {
				fmt.Fprintf(&text, "  %s\n", line)
			}
		}
	}
	if len(d.Findings) == 0 {
		text.WriteString("no finding\n")
	}
	write("", d.Findings)
	write("warning ", d.Warnings)
	for _, component := range d.Components {
		if component.State != fixers.StateHealthy && component.State != fixers.StateNotApplicable {
			fmt.Fprintf(&text, "component %s is %s: %s\n", component.Name, component.State, component.Reason)
		}
	}
	return text.String()
}

func listIDs(findings []fixers.Finding) []fixers.ID {
	var ids []fixers.ID
	for _, finding := range findings {
		ids = append(ids, finding.ID)
	}
	return ids
}

func isSameSet(a, b []fixers.ID) bool {
	return slices.Equal(slices.Compact(slices.Sorted(slices.Values(a))), slices.Compact(slices.Sorted(slices.Values(b))))
}

// diagnosisAssertion is a condition on the result of diagnose.
type diagnosisAssertion struct {
	expected string
	isMet    func(diagnosis) bool
	// retriesWrongFindings polls until the timeout even if there are other findings.
	retriesWrongFindings bool
}

// waitForDiagnosis polls while diagnose has no finding, because some faults are
// reported only after a delay. A wrong finding fails at once, unless the step has "within".
func (s *Session) waitForDiagnosis(ctx context.Context, node *harness.Node, assertion diagnosisAssertion) error {
	var wrongFinding error
	err := s.lab.PollUntil(ctx, func(ctx context.Context) error {
		report, err := s.diagnoseNode(ctx, node)
		if err != nil {
			return err
		}
		if assertion.isMet(report) {
			s.appendOutput(report.String())
			return nil
		}
		mismatch := &harness.AssertionError{Expected: assertion.expected + " on " + node.Name, Actual: report.String()}
		if len(report.Findings) == 0 || s.step.Within > 0 || assertion.retriesWrongFindings {
			return mismatch
		}
		wrongFinding = mismatch
		return nil
	})
	return errors.Join(err, wrongFinding)
}

func assertRootCause(ctx context.Context, s *Session, node *harness.Node, id fixers.ID) error {
	return s.waitForDiagnosis(ctx, node, diagnosisAssertion{
		expected: "the root cause " + string(id), isMet: func(d diagnosis) bool { return d.hasRootCause(id) },
	})
}

func assertFindings(ctx context.Context, s *Session, node *harness.Node, ids []fixers.ID) error {
	return s.waitForDiagnosis(ctx, node, diagnosisAssertion{
		expected: describeExpectedIDs("finding", ids), isMet: func(d diagnosis) bool { return d.hasFindings(ids) },
	})
}

func assertNoFindings(ctx context.Context, s *Session, node *harness.Node) error {
	return assertFindings(ctx, s, node, nil)
}

func assertWarnings(ctx context.Context, s *Session, node *harness.Node, ids []fixers.ID) error {
	return s.waitForDiagnosis(ctx, node, diagnosisAssertion{
		expected: describeExpectedIDs("warning", ids),
		isMet:    func(d diagnosis) bool { return isSameSet(listIDs(d.Warnings), ids) },
	})
}

func assertNoWarnings(ctx context.Context, s *Session, node *harness.Node) error {
	return assertWarnings(ctx, s, node, nil)
}

func describeExpectedIDs(noun string, ids []fixers.ID) string {
	if len(ids) == 0 {
		return "no " + noun
	}
	return fmt.Sprintf("the %ss %v", noun, ids)
}

func assertExplanation(ctx context.Context, s *Session, node *harness.Node, id fixers.ID) error {
	explanation, err := runForJSON[fixers.Explanation](ctx, node, "nodemend explain", s.GetSymptom())
	if err != nil || explanation.value.Names(id) {
		return err
	}
	var actual diagnosis
	for _, cause := range explanation.value.Findings {
		actual.Findings = append(actual.Findings, cause.Finding)
	}
	return &harness.AssertionError{Expected: "explain to name " + string(id), Actual: actual.String()}
}
