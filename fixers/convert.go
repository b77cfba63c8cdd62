package fixers

import (
	"slices"

	"github.com/nodemend/nodemend/fixers/internal/apply"
	"github.com/nodemend/nodemend/fixers/internal/change"
	"github.com/nodemend/nodemend/fixers/internal/diagnose"
	"github.com/nodemend/nodemend/fixers/internal/explain"
	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/faults"
	"github.com/nodemend/nodemend/fixers/internal/health"
)

// This file copies internal values into the public types.

// convertAll returns nil for no items.
func convertAll[From, To any](items []From, convert func(From) To) []To {
	var converted []To
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}

func convertIDs[To, From ~string](ids []From) []To {
	return convertAll(ids, func(id From) To { return To(id) })
}

func convertFault(f *fault.Fault) *Fault {
	return &Fault{
		ID: ID(f.ID), Summary: f.Summary, Remedy: f.Remedy, Confirm: f.Confirm, Detection: f.Detection, Fix: f.Fix,
		ConsequenceOf: convertIDs[ID](faults.All.ListDirectCauses(f)),
		Messages:      slices.Clone(f.Messages), Warning: f.IsWarning,
	}
}

func convertFinding(f fault.Finding) Finding {
	return Finding{
		ID: ID(f.ID), Component: Component(f.Component), Summary: f.Summary, Evidence: f.Evidence, Remedy: f.Remedy,
		OnControlPlane: f.OnControlPlane, Commands: f.Commands, KubeadmFlags: f.KubeadmFlags,
		Plan: convertPlan(f.Plan),
	}
}

// convertFindings never returns nil, so that JSON has a list.
func convertFindings(findings []fault.Finding) []Finding {
	return append([]Finding{}, convertAll(findings, convertFinding)...)
}

func convertPlan(plan *change.Plan) *Plan {
	if plan == nil {
		return nil
	}
	return &Plan{
		Files:   convertAll(plan.Files, func(file change.FileChange) FileChange { return FileChange(file) }),
		Actions: slices.Clone(plan.Actions), Notes: slices.Clone(plan.Notes), NeedsForce: slices.Clone(plan.NeedsForce),
	}
}

func convertOmission(omission diagnose.Omission) Omission {
	return Omission{ID: ID(omission.ID), Reason: omission.Reason}
}

func convertStatus(status health.Status) ComponentStatus {
	return ComponentStatus{
		Name: Component(status.Component), State: ComponentState(status.State), Reason: status.Reason, Starting: status.IsStarting,
	}
}

func convertReport(report *diagnose.Report) Report {
	return Report{
		Findings:      convertFindings(report.Findings),
		Components:    convertAll(report.Components, convertStatus),
		Warnings:      convertAll(report.Warnings, convertFinding),
		Unchecked:     convertAll(report.Unchecked, convertOmission),
		NotApplicable: convertAll(report.NotApplicable, convertOmission),
		ResumeInit:    report.ResumeInit,
		Assumptions:   report.Assumptions,
		InitRunning:   report.InitRunning,
	}
}

func convertRun(run apply.Run) Run {
	return Run{
		ID: run.ID, Started: run.Started, Undone: run.Undone, Faults: append([]ID{}, convertIDs[ID](run.Faults)...),
		Files: run.Files, RestartsOnly: run.RestartsOnly,
	}
}

func convertCause(cause explain.Cause) Cause {
	return Cause{
		Finding: convertFinding(cause.Finding), Confidence: Confidence(cause.Confidence), Repeats: cause.Repeats,
		Alternatives: convertIDs[ID](cause.Alternatives), ConsequenceOf: convertIDs[ID](cause.ConsequenceOf),
		Confirm: cause.Confirm,
	}
}
