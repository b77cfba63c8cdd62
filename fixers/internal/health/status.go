// Package health judges each component of a node by whether it works. It finds where a node
// is broken, whatever the cause; the faults then say why.
package health

import (
	"slices"
	"time"

	"github.com/nodemend/nodemend/fixers/internal/fault"
)

// State says whether a component works. The public fixers.ComponentState documents the values.
type State string

// The states of a component.
const (
	StateHealthy       State = "healthy"
	StateFailing       State = "failing"
	StateBlocked       State = "blocked"
	StateNotApplicable State = "not-applicable"
	StateUnknown       State = "unknown"
)

// Status is the verdict on one component.
type Status struct {
	Component fault.Component
	State     State
	// Reason says in one line what was observed. It is empty for a healthy component.
	Reason string
	// IsStarting is set with StateUnknown while the component has not had the time to start.
	IsStarting bool
	// IsAwaitingUser is set with IsStarting if the component starts only when a person installs it.
	IsAwaitingUser bool
}

// Chain holds the status of each component, in dependency order.
type Chain []Status

// Get returns the status of component. It is the zero value if the chain is empty.
func (c Chain) Get(component fault.Component) Status {
	if index := slices.IndexFunc(c, func(status Status) bool { return status.Component == component }); index >= 0 {
		return c[index]
	}
	return Status{}
}

// IsHealthy reports whether every component that applies is healthy.
func (c Chain) IsHealthy() bool {
	return !slices.ContainsFunc(c, func(status Status) bool {
		return status.State != StateHealthy && status.State != StateNotApplicable
	})
}

// IsStarting reports whether a component is expected to start without a person's help.
func (c Chain) IsStarting() bool {
	return slices.ContainsFunc(c, func(status Status) bool { return status.IsStarting && !status.IsAwaitingUser })
}

// Failure is the evidence on the first failing component.
type Failure struct {
	Status
	// Symptom is the component in which the failure shows. It is Component, unless that passes its own tests.
	Symptom fault.Component
	// Evidence holds the component's state, its own errors, and what they point at.
	Evidence []string
	// LogLines are the lines of Evidence that come from a log, without their labels.
	LogLines []string
	// LogCommand prints the whole log, or is "".
	LogCommand string
	// HasOwnError is set if the component's container exits with an error that no other component causes.
	HasOwnError bool
	// ConfirmedAt is when the component last showed a failure that waiting cannot resolve.
	// It is the zero time if the component may yet recover by itself.
	ConfirmedAt time.Time
}
