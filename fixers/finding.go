package fixers

// Finding is a fault as it shows on one node or in one log.
type Finding struct {
	ID ID `json:"id"`
	// Component is the part of the node that fails. It is empty for a fault that breaks none.
	Component Component `json:"component,omitempty"`
	Summary   string    `json:"summary"`
	Evidence  []string  `json:"evidence"`
	Remedy    string    `json:"remedy"`
	// OnControlPlane is a shell command to run first, as root on a control plane.
	// What it prints, such as token=..., is pasted into the shell that runs Commands.
	OnControlPlane string `json:"onControlPlane,omitempty"`
	// Commands are shell commands that fix the fault where only a person may
	// act. They run as printed, in order, as root on the node.
	Commands []string `json:"commands,omitempty"`
	// KubeadmFlags fix the fault when they are appended to the kubeadm command. Commands
	// then holds the whole corrected command. A correction that has a risk is only in Commands.
	KubeadmFlags []string `json:"kubeadmFlags,omitempty"`
	// Plan is what [Fix] would do. It is nil where Fix can do nothing.
	Plan *Plan `json:"plan,omitempty"`
}

// Plan describes a set of changes to a node.
type Plan struct {
	Files []FileChange `json:"files,omitempty"`
	// Actions are the changes to the running system, restarts included, in order.
	Actions []string `json:"actions,omitempty"`
	// Notes say what the changes cost, and what is left to a person.
	Notes []string `json:"notes,omitempty"`
	// NeedsForce holds the risks for which the plan is applied only if
	// [FixOptions.Force] names its fault.
	NeedsForce []string `json:"needsForce,omitempty"`
}

// FileChange is the change of one file.
type FileChange struct {
	Path string `json:"path"`
	// Diff is a unified diff. It has no context lines, which could hold secrets.
	Diff string `json:"diff"`
}
