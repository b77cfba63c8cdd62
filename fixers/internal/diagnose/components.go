package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nodemend/nodemend/fixers/internal/change"
	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/health"
	"github.com/nodemend/nodemend/fixers/internal/scan"
)

// addComponents records the chain in a report whose findings are ranked. It removes the findings
// that a start in progress explains, and accounts for failure, which may be nil.
func (t *Target) addComponents(report *Report, chain health.Chain, failure *health.Failure) {
	for _, status := range chain {
		status.Reason = scan.SanitizeLine(change.SanitizeText(status.Reason))
		report.Components = append(report.Components, status)
	}
	report.Findings = slices.DeleteFunc(report.Findings, func(finding fault.Finding) bool {
		definition, _ := t.Catalog.Lookup(finding.ID)
		return (finding.IsTransient || definition.IsSymptom) && chain.Get(finding.Component).IsStarting
	})
	if failure == nil {
		return
	}

	unrecognized := newUnrecognizedFinding(failure)
	if index := t.findExplanation(report.Findings, failure); index >= 0 {
		report.Findings[index].Evidence = appendNewEvidence(report.Findings[index].Evidence, unrecognized.Evidence)
		return
	}
	position := 0
	for index, finding := range report.Findings {
		if mayCause(finding.Component, failure.Component) {
			position = index + 1
		}
	}
	report.Findings = slices.Insert(report.Findings, position, unrecognized)
}

// mayCause reports whether a fault of the component faulty can make the component failing fail.
// A fault of the node's identity, such as a changed address, also stops the components before it.
func mayCause(faulty, failing fault.Component) bool {
	switch faulty {
	case "":
		return false
	case fault.ComponentCNI, fault.ComponentServices:
		return failing.GetIndex() >= fault.ComponentNode.GetIndex()
	case fault.ComponentDNS, fault.ComponentScheduler:
		return failing == faulty
	}
	return true
}

// findExplanation returns the index of the finding that best accounts for failure, or -1. A component
// that exits with an error of its own needs a fault of that component, or one that prints that error.
func (t *Target) findExplanation(findings []fault.Finding, failure *health.Failure) int {
	log := strings.Join(failure.LogLines, "\n")
	for _, explains := range []func(fault.Finding) bool{
		func(finding fault.Finding) bool { return finding.Component == failure.Component },
		func(finding fault.Finding) bool { return finding.Component == failure.Symptom },
		func(finding fault.Finding) bool { return len(t.explainer.FindEvidence(finding.ID, log)) > 0 },
		func(fault.Finding) bool { return !failure.HasOwnError },
	} {
		index := slices.IndexFunc(findings, func(finding fault.Finding) bool {
			return mayCause(finding.Component, failure.Symptom) && explains(finding)
		})
		if index >= 0 {
			return index
		}
	}
	return -1
}

func newUnrecognizedFinding(failure *health.Failure) fault.Finding {
	// The evidence may be added to a finding about another component.
	reason := failure.Reason
	if strings.HasPrefix(reason, "it") {
		reason = string(failure.Component) + ": " + reason
	}
	finding := fault.Finding{
		ID: fault.UnrecognizedFailure, Component: failure.Component, Remedy: fault.Unrecognized.Remedy,
		Summary:     fmt.Sprintf("%s fails, for a cause that nodemend does not recognize.", failure.Component),
		Evidence:    append([]string{reason}, failure.Evidence...),
		IsTransient: true, ConfirmedAt: failure.ConfirmedAt,
	}
	if failure.LogCommand != "" {
		finding.Remedy += " `" + failure.LogCommand + "` prints the whole log."
	}
	sanitizeFinding(&finding)
	return finding
}

// appendNewEvidence appends those of more that evidence does not already say.
func appendNewEvidence(evidence, more []string) []string {
	const keyLength = 60
	known := strings.Join(evidence, "\n")
	for _, line := range more {
		// Quotes of one log line differ in their start.
		if !strings.Contains(known, line[max(len(line)-keyLength, 0):]) {
			evidence = append(evidence, line)
		}
	}
	return evidence
}
