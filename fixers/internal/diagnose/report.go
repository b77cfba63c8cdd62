package diagnose

import (
	"errors"

	"github.com/nodemend/nodemend/fixers/internal/change"
	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/health"
	"github.com/nodemend/nodemend/fixers/internal/host"
)

// Report is the result of a diagnosis. It holds no secret. The public fixers.Report
// documents the fields.
type Report struct {
	Findings, Warnings       []fault.Finding
	Components               health.Chain
	Unchecked, NotApplicable []Omission
	ResumeInit               []string
	Assumptions              []string
	InitRunning              bool

	// CheckErrors joins the errors behind Unchecked.
	CheckErrors error
}

// Omission says why a check did not run, or not in full.
type Omission struct {
	ID     fault.ID
	Reason string
}

// IsHealthy reports whether every component that applies is healthy, and every check that applies ran and found no fault.
func (r *Report) IsHealthy() bool {
	return len(r.Findings) == 0 && len(r.Unchecked) == 0 && r.Components.IsHealthy()
}

// add records the result of the check for definition.
func (r *Report) add(definition *fault.Fault, result checkResult) {
	for _, finding := range result.findings {
		if definition.IsWarning || finding.IsWarning {
			r.Warnings = append(r.Warnings, finding)
		} else {
			r.Findings = append(r.Findings, finding)
		}
	}
	var reason host.NotApplicableError
	switch {
	case result.err == nil:
	case !errors.As(result.err, &reason):
		r.CheckErrors = errors.Join(r.CheckErrors, result.err)
		r.Unchecked = append(r.Unchecked, Omission{definition.ID, change.DescribeError(result.err)})
	case len(result.findings) == 0:
		r.NotApplicable = append(r.NotApplicable, Omission{definition.ID, change.SanitizeText(string(reason))})
	}
}
