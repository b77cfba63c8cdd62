package fixers

// Component is a part of a node that works or fails as a whole.
type Component string

// The components, in dependency order.
const (
	ComponentRuntime           Component = "runtime"
	ComponentKubelet           Component = "kubelet"
	ComponentEtcd              Component = "etcd"
	ComponentAPIServer         Component = "kube-apiserver"
	ComponentControllerManager Component = "kube-controller-manager"
	ComponentScheduler         Component = "kube-scheduler"
	// ComponentNode is the node's membership: registered, with a fresh lease, and Ready.
	ComponentNode Component = "node"
	ComponentCNI  Component = "cni"
	// ComponentServices is kube-proxy, or what replaces it.
	ComponentServices Component = "services"
	ComponentDNS      Component = "dns"
)

// ComponentState says whether a component works.
type ComponentState string

// The states of a component.
const (
	// StateHealthy means that the component works, and not only that its process exists.
	StateHealthy ComponentState = "healthy"
	StateFailing ComponentState = "failing"
	// StateBlocked means that the component cannot work until an earlier one does.
	StateBlocked ComponentState = "blocked"
	// StateNotApplicable means that the node's role or stage does not call for the component.
	StateNotApplicable ComponentState = "not-applicable"
	// StateUnknown means that the component could not be observed, or is still starting.
	StateUnknown ComponentState = "unknown"
)

// ComponentStatus is the state of one component of a node.
type ComponentStatus struct {
	Name  Component      `json:"name"`
	State ComponentState `json:"state"`
	// Reason says in one line what was observed. It is empty for a healthy component.
	Reason string `json:"reason,omitempty"`
	// Starting is set with [StateUnknown] while the component has not had the time to start.
	Starting bool `json:"starting,omitempty"`
}

// UnrecognizedFailure is the id of the finding for a component that fails for a
// cause which no other fault describes. It has no plan.
const UnrecognizedFailure ID = "unrecognized-failure"
