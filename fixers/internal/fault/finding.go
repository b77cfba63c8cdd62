package fault

import (
	"time"

	"github.com/nodemend/nodemend/fixers/internal/change"
)

// Finding is a fault as it shows on one node or in one log. The diagnosis sets ID and
// Plan, and takes an empty Summary or Remedy from the fault.
type Finding struct {
	ID ID
	// Component is the part of the node that fails. If it is empty, [Fault.Breaks] applies.
	Component Component
	Summary   string
	Evidence  []string
	Remedy    string
	// OnControlPlane is a shell command to run first, as root on a control plane. Its
	// output, such as token=..., is pasted into the shell that runs Commands.
	OnControlPlane string
	// Commands are shell commands for a fix that only a person may make. They run as
	// printed, in order, as root on the node.
	Commands []string
	// KubeadmFlags fix the fault when they are appended to the user's kubeadm command.
	KubeadmFlags []string
	// Proposal is the fix that nodemend can apply, or nil.
	Proposal *change.Proposal `json:"-"`
	// Plan describes Proposal. It is nil if that changes nothing or cannot be applied.
	Plan *change.Plan
	// IsTransient marks a state that can end by itself. The finding is dropped while its component
	// is starting, and a fix waits for it to end, unless ConfirmedAt is later than the fix.
	IsTransient bool
	// ConfirmedAt is when the state was last seen to need more than waiting, or the zero time.
	ConfirmedAt time.Time
	// IsWarning is [Fault.IsWarning] for this finding alone.
	IsWarning bool
}
