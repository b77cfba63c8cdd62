package fault

import "slices"

// Component is a part of a node that works or fails as a whole.
type Component string

// The components.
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

// Components lists the components in dependency order.
var Components = []Component{
	ComponentRuntime, ComponentKubelet, ComponentEtcd, ComponentAPIServer, ComponentControllerManager,
	ComponentScheduler, ComponentNode, ComponentCNI, ComponentServices, ComponentDNS,
}

// GetIndex returns the position of c in [Components], or -1.
func (c Component) GetIndex() int { return slices.Index(Components, c) }

// isRequiredToRun reports whether the pod that implements other cannot run while c is broken.
func (c Component) isRequiredToRun(other Component) bool {
	return c == ComponentRuntime || c == ComponentKubelet || c == other
}
