package fixers

import (
	"context"
	"slices"
)

// Report is the result of a diagnosis.
type Report struct {
	// Findings holds the root cause first.
	Findings []Finding `json:"findings"`
	// Components holds the state of each component, in dependency order. It is
	// empty for a machine image, and if [Options.Only] excludes [UnrecognizedFailure].
	Components []ComponentStatus `json:"components,omitempty"`
	// Warnings do not break the node, and do not count against [Report.Healthy].
	Warnings []Finding `json:"warnings,omitempty"`
	// Unchecked lists the checks that apply to the node but could not run, or
	// not in full. While it has entries, no findings does not mean healthy.
	Unchecked []Omission `json:"unchecked,omitempty"`
	// NotApplicable lists the checks that have nothing to look at on this node.
	NotApplicable []Omission `json:"notApplicable,omitempty"`
	// Assumptions say what the checks took as the user's intent without being told,
	// such as kubeadm's defaults. They do not count against [Report.Healthy].
	Assumptions []string `json:"assumptions,omitempty"`
	// ResumeInit holds the commands that finish a kubeadm init which gave up
	// half-way. Such an init cannot simply be run again.
	ResumeInit []string `json:"resumeInit,omitempty"`
	// InitRunning is set while that init is still waiting, and may yet finish.
	InitRunning bool `json:"initRunning,omitempty"`
}

// Omission says why a fault was not looked for.
type Omission struct {
	ID     ID     `json:"id"`
	Reason string `json:"reason"`
}

// Healthy reports whether every component that applies is healthy, and every check
// that applies ran and found nothing.
func (r *Report) Healthy() bool {
	isUnhealthy := func(status ComponentStatus) bool {
		return status.State != StateHealthy && status.State != StateNotApplicable
	}
	return len(r.Findings) == 0 && len(r.Unchecked) == 0 && !slices.ContainsFunc(r.Components, isUnhealthy)
}

// Diagnose looks for faults on a node, and changes nothing. The error is only
// for options that cannot be used: a check that fails is listed in the report.
func Diagnose(ctx context.Context, options Options) (*Report, error) {
	target, _, err := options.openTarget()
	if err != nil {
		return nil, err
	}
	snapshot := target.NewSnapshot(ctx)
	defer snapshot.Close()
	return new(convertReport(target.Diagnose(ctx, snapshot))), ctx.Err()
}
