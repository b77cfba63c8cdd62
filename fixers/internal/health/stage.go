package health

import (
	"context"
	"slices"

	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/host"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/node/cluster"
)

// stage is how far kubeadm has set a node up.
type stage int

const (
	// stageUnconfigured is a node before kubeadm has started its kubelet.
	stageUnconfigured stage = iota
	// stageStandalone is a kubelet that only runs static pods, as on a host of external etcd.
	stageStandalone
	// stageInitializing is a control plane whose kubeadm init has not run its last phase.
	stageInitializing
	// stageClustered is a member of a cluster, or a node that has tried to join one.
	stageClustered
)

var getStage = node.Memoize(readStage)

func readStage(_ context.Context, n *node.Node) (stage, error) {
	// A damaged file must not make a member look like a new node, so files count by their presence.
	n = n.BestEffort()
	if identity := node.GetRuntimeIdentity(n); identity.IsEmbedded {
		return stageUnconfigured, host.NotApplicableError(identity.Name + " is not set up by kubeadm")
	}
	kubelet, err := node.GetKubeletConfig(n)
	isConfigured := err == nil && kubelet.Exists || n.PathExists(node.KubeletConfigPath)
	hasCredentials := n.PathExists(node.GetKubeletKubeconfigPath(n)) || n.PathExists(node.KubeletKubeconfigPath) ||
		n.PathExists(node.BootstrapKubeconfigPath)
	manifests, _ := node.GetManifests(n) // an unreadable directory leaves the other evidence
	if err == nil && kubelet.Installed && kubelet.Kubeconfig.Value == "" && !hasCredentials {
		if len(manifests) > 0 {
			return stageStandalone, nil
		}
		return stageUnconfigured, nil
	}
	membership, _ := cluster.GetMembership(n) // it has what could be read
	hasRun := membership.Evidence != "" && !cluster.IsKubeadmRunning(n) || isConfigured && node.HasRunPods(n)
	if !hasRun && (!isConfigured || !hasCredentials && !n.PathExists(node.GetClusterCAPath(n))) {
		// The evidence of a member may be in a directory that the caller cannot read.
		unknowns := n.ListUnknowns()
		if index := slices.IndexFunc(unknowns, needsRoot); index >= 0 {
			return stageUnconfigured, unknowns[index]
		}
		return stageUnconfigured, nil
	}
	if state, _ := cluster.GetBootstrapState(n); state.IsInitIncomplete { // it is never nil
		return stageInitializing, nil
	}
	return stageClustered, nil
}

// observeStage returns the observation of a component that the node's stage does not call for yet.
func observeStage(n *node.Node, component fault.Component) (result observation, isDecided bool) {
	current, err := getStage(n)
	isClusterComponent := component.GetIndex() >= fault.ComponentNode.GetIndex()
	switch {
	case err != nil && (component != fault.ComponentRuntime || !needsRoot(err)):
		return newUnknown(err), true
	case component == fault.ComponentRuntime, current == stageClustered, current != stageUnconfigured &&
		!isClusterComponent:
		return observation{}, false
	case current == stageStandalone:
		return newNotApplicable("the kubelet is standalone"), true
	case cluster.IsKubeadmRunning(n):
		return newNotWorking(n.Now(), "kubeadm is running"), true
	case current == stageInitializing:
		return newNotApplicable("kubeadm init has not finished"), true
	}
	return newNotApplicable("kubeadm has not set up this node"), true
}
