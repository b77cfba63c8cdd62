package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/nodemend/nodemend/fixers/internal/change"
	"github.com/nodemend/nodemend/fixers/internal/diagnose"
	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/host"
	"github.com/nodemend/nodemend/fixers/internal/journal"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/node/cluster"
	"github.com/nodemend/nodemend/fixers/internal/timeout"
)

// FixOptions say what [Fix] may do. The public fixers.FixOptions documents the fields.
type FixOptions struct {
	Confirm  func([]fault.Finding, *change.Plan) bool
	Force    []fault.ID
	Progress func(step string)
}

// Outcome is the result of [Fix]. Its Report describes what remains.
type Outcome struct {
	diagnose.Report
	Changed    bool
	Run        string
	Fixed      []fault.Finding
	RolledBack bool
}

const (
	// recoveryTimeout is how long pods have to recover once their fault is fixed. It is
	// what kubeadm gives a control plane, and covers the kubelet's first back-offs.
	recoveryTimeout = 4 * time.Minute
	// maxAttemptCount bounds the plans that one run applies for one fault.
	maxAttemptCount = 3
)

var errRecovering = errors.New("the node is still recovering")

// Fix diagnoses the target and applies plans in rounds, until none is left. A round that
// fails or is cancelled is rolled back, and Fix then returns an Outcome and the error.
func Fix(ctx context.Context, target *diagnose.Target, writer host.Writer, options FixOptions) (*Outcome, error) {
	if err := target.Catalog.CheckIDs(options.Force); err != nil {
		return nil, err
	}
	f := &fixer{options: options, applier: applier{target: target, writer: writer, progress: options.Progress}}
	defer f.applier.close()
	for {
		var shouldRepeat bool
		var failure error
		// When the timeout expires, the report holds what has not recovered.
		_ = timeout.PollUntil(ctx, recoveryTimeout, func() error {
			shouldRepeat, failure = f.runRound(ctx)
			if errors.Is(failure, errRecovering) {
				failure = nil
				return errRecovering
			}
			return nil
		})
		if failure != nil || !shouldRepeat {
			return &f.outcome, fault.RedactError(cmp.Or(failure, ctx.Err()))
		}
	}
}

// fixer is one run of Fix.
type fixer struct {
	options   FixOptions
	applier   applier
	outcome   Outcome
	isWaiting bool
	// changedAt is when the last round was applied.
	changedAt time.Time
}

// runRound diagnoses the node and applies the plans that are allowed. It returns
// errRecovering if there are none, but what remains should end by itself.
func (f *fixer) runRound(ctx context.Context) (shouldRepeat bool, err error) {
	target := f.applier.target
	revision := journal.ReadRevision(target.Host.Files)
	n := target.NewSnapshot(ctx)
	defer n.Close()
	report := target.Diagnose(ctx, n)
	if ctx.Err() != nil {
		return false, ctx.Err()
	}
	f.outcome.Report = *report

	selected := f.selectFindings(report)
	if len(selected) == 0 {
		return false, f.checkRecovery(n, report)
	}
	proposals := make([]*change.Proposal, len(selected))
	for index, finding := range selected {
		proposals[index] = finding.Proposal
	}
	// Staged before the question, so that exactly what was shown is written.
	set, err := change.Combine(target.Host, proposals...)
	if err != nil {
		return false, err
	}
	if set.IsEmpty() {
		return true, nil // another process has made these changes since the diagnosis
	}
	if f.options.Confirm == nil || !f.options.Confirm(selected, set.BuildPlan()) {
		return false, nil
	}
	if f.applier.journal == nil {
		if err := f.applier.lock(); err != nil {
			return false, err
		}
		if f.applier.journal.PreviousRevision != revision {
			return true, nil // another fix or undo has ended since the diagnosis began
		}
	}
	return true, f.applySet(ctx, selected, set)
}

func (f *fixer) applySet(ctx context.Context, findings []fault.Finding, set *change.Set) error {
	var ids, unforced []string
	for _, finding := range findings {
		ids = append(ids, string(finding.ID))
		if len(finding.Plan.Actions) > 0 && !slices.Contains(f.options.Force, finding.ID) {
			unforced = append(unforced, "--force "+string(finding.ID))
		}
	}
	before, err := f.applier.observe(ctx, set.Actions)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil && len(unforced) > 0 {
		return fmt.Errorf("the node's health cannot be observed, so the change could not be verified; "+
			"%s applies it anyway: %w", strings.Join(slices.Compact(unforced), " "), err)
	}
	f.outcome.RolledBack, err = f.applier.applyRound(ctx, ids, set, before)
	f.outcome.Run = f.applier.getRunID()
	if err != nil {
		return err
	}
	f.outcome.Changed, f.isWaiting, f.changedAt = true, false, f.applier.target.Host.Now()
	f.outcome.Fixed = append(f.outcome.Fixed, findings...)
	return nil
}

// selectFindings returns the findings to fix in this round. A warning is among them
// only if the user named its fault.
func (f *fixer) selectFindings(report *diagnose.Report) []fault.Finding {
	candidates := slices.Clone(report.Findings)
	for _, warning := range report.Warnings {
		if slices.Contains(f.applier.target.Only, warning.ID) {
			candidates = append(candidates, warning)
		}
	}
	return slices.DeleteFunc(candidates, func(finding fault.Finding) bool { return !f.mayApply(finding) })
}

// mayApply reports whether a finding has a plan that is allowed, and that this run has
// not already applied without effect.
func (f *fixer) mayApply(finding fault.Finding) bool {
	if finding.Plan == nil || (len(finding.Plan.NeedsForce) > 0 && !slices.Contains(f.options.Force, finding.ID)) {
		return false
	}
	attemptCount := 0
	for _, earlier := range f.outcome.Fixed {
		if earlier.ID != finding.ID {
			continue
		}
		attemptCount++
		if attemptCount == maxAttemptCount || reflect.DeepEqual(earlier.Plan, finding.Plan) {
			return false
		}
	}
	return true
}

// checkRecovery returns errRecovering if all that remains is for the node's components to
// start or, after a change, for its pods to recover or a join to end.
func (f *fixer) checkRecovery(n *node.Node, report *diagnose.Report) error {
	isPersistent := func(finding fault.Finding) bool {
		return !finding.IsTransient || finding.ConfirmedAt.After(f.changedAt)
	}
	isUndecided := len(report.Findings) == 0 && report.Components.IsStarting() && f.options.Confirm != nil
	if !f.outcome.Changed && !isUndecided || !n.IsLive() || slices.ContainsFunc(report.Findings, isPersistent) {
		return nil
	}
	if len(report.Findings) == 0 && !report.Components.IsStarting() {
		state, err := cluster.GetBootstrapState(n)
		isStarting := err == nil && (state.IsJoining || state.IsControlPlane && errors.Is(report.CheckErrors, cluster.ErrAPIDown))
		if !isStarting && !errors.Is(report.CheckErrors, timeout.ErrIdleTimeout) {
			return nil
		}
	}
	if !f.isWaiting {
		f.applier.reportProgress("wait for the node's pods to recover")
	}
	f.isWaiting = true
	return errRecovering
}
