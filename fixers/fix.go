package fixers

import (
	"context"

	"github.com/nodemend/nodemend/fixers/internal/apply"
	"github.com/nodemend/nodemend/fixers/internal/change"
	"github.com/nodemend/nodemend/fixers/internal/fault"
)

// FixOptions say what [Fix] may do.
type FixOptions struct {
	Options
	// Confirm is called before each round of changes, with the findings that
	// the round fixes and the sum of their plans. If it is nil or returns
	// false, Fix stops there, which makes the zero FixOptions a dry run.
	Confirm func([]Finding, *Plan) bool
	// Force names the faults whose plans are applied despite [Plan.NeedsForce].
	Force []ID
	// Progress, if not nil, is told of each step as it begins.
	Progress func(step string)
}

// Outcome is the result of [Fix]. Its Report describes what remains.
type Outcome struct {
	Report
	// Changed is set if the node was changed, and not rolled back.
	Changed bool `json:"changed"`
	// Run is the id by which [Undo] reverts the changes.
	Run string `json:"run,omitempty"`
	// Fixed holds the findings whose plans were applied, in order.
	Fixed []Finding `json:"fixed"`
	// RolledBack is set if the last round failed and was rolled back.
	RolledBack bool `json:"rolledBack"`
}

// ErrHarmful is wrapped by the error of a round that was rolled back because
// something that worked before it did not work after.
var ErrHarmful = apply.ErrHarmful

// Fix fixes what it can on a node. One fault can hide the next, so it diagnoses
// again after each round of changes. A round that fails, or is cancelled, is
// rolled back and ends the run; Fix then returns both an Outcome and the error.
func Fix(ctx context.Context, options FixOptions) (*Outcome, error) {
	target, writer, err := options.openTarget()
	if err != nil {
		return nil, err
	}
	var confirm func([]fault.Finding, *change.Plan) bool
	if options.Confirm != nil {
		confirm = func(findings []fault.Finding, plan *change.Plan) bool {
			return options.Confirm(convertFindings(findings), convertPlan(plan))
		}
	}
	outcome, err := apply.Fix(ctx, target, writer, apply.FixOptions{
		Force: convertIDs[fault.ID](options.Force), Progress: options.Progress,
		Confirm: confirm,
	})
	if outcome == nil {
		return nil, err
	}
	return &Outcome{
		Report: convertReport(&outcome.Report), Changed: outcome.Changed, Run: outcome.Run,
		Fixed: convertFindings(outcome.Fixed), RolledBack: outcome.RolledBack,
	}, err
}
