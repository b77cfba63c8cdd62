package network

import (
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/nodemend/nodemend/fixers/internal/config/cni"
	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/node/cluster"
	"github.com/nodemend/nodemend/fixers/internal/node/network"
	"github.com/nodemend/nodemend/fixers/internal/signature"
)

// CNIConfigMissing is the fault cni-config-missing.
var CNIConfigMissing = fault.Fault{
	ID:      "cni-config-missing",
	Summary: "The node has no CNI configuration, so it stays NotReady.",
	Remedy: "If a network add-on is installed, find out why its pod does not run on this node. Otherwise " +
		"install one whose range matches the cluster's pod subnet.",
	Confirm:   "ls /etc/cni/net.d; kubectl get pods -A -o wide",
	Detection: "A member of a cluster has no CNI configuration, or the file that the runtime loads is invalid.",
	Fix: "Shows the invalid line, what stops the add-on's pod, or that there is no add-on. Never chooses or " +
		"installs one.",
	IsSymptom:     true,
	IsLowPriority: true,
	Breaks:        fault.ComponentCNI,
	Check:         checkCNIConfigMissing,
	Signatures: []*signature.Signature{
		signature.Proves("no networks found in /|no CNI configuration file in|no network config found in /").
			// containerd says this once at every start before the add-on is installed.
			Unless("failed to load cni during init", signature.CNIDirectoryRemoved).Until(signature.NodeBecameReady),
		// The runtime says the same of a file that it rejects, or has not noticed.
		signature.Suggests("cni plugin not initialized|cni config uninitialized|cni config unintialized|"+
			"no valid networks found in /|Missing CNI default network|NetworkPluginNotReady|runtime network not ready|"+
			"Unable to update cni config|CNI plugin not yet initialized").
			Unless("failed to load cni during init", signature.CNIDirectoryRemoved).Until(signature.NodeBecameReady),
		signature.Hints("failed to load cni during init").Until(signature.NodeBecameReady).
			Until(signature.Message("containerd successfully booted")),
		signature.Hints("coredns|kube-dns", "Pending", signature.ReadyColumn).
			Matching(signature.PodRow("coredns|kube-dns", "Pending")).
			UnlessSeen(signature.Message("Insufficient cpu|Insufficient memory")).
			Until(signature.MessageMatching(signature.PodRow("coredns", "Running"), "coredns", signature.ReadyColumn)),
		signature.Hints("node.kubernetes.io/not-ready", "FailedScheduling").Given(signature.Message("coredns")).
			Until(signature.Message("Started container coredns")),
	},
	Messages: []string{
		"container runtime network not ready: NetworkReady=false reason:NetworkPluginNotReady message:Network plugin " +
			"returns error: cni plugin not initialized",
	},
}

func checkCNIConfigMissing(ctx context.Context, pass *fault.Pass) ([]fault.Finding, error) {
	n := pass.Node
	if err := cluster.RequireMember(n); err != nil {
		return nil, err
	}
	_, err := network.LoadCNIConfig(n)
	if !cni.IsUnusable(err) {
		return nil, err
	}
	finding := fault.Finding{Evidence: []string{network.GetCNIDirectory(n) + " holds no CNI configuration"}}
	if invalid, ok := errors.AsType[*cni.InvalidConfigError](err); ok {
		finding.Summary = "The node's CNI configuration is invalid, so it cannot start pods."
		finding.Evidence = []string{"the effective CNI configuration is invalid: " + invalid.Error()}
	}
	adviseAddOn(ctx, n.BestEffort(), &finding) // the directory alone shows the fault
	return []fault.Finding{finding}, nil
}

// adviseAddOn completes finding with the state of the add-on that should write the configuration.
func adviseAddOn(ctx context.Context, n *node.Node, finding *fault.Finding) {
	finding.IsTransient = true // a node that has just registered gets its pods a moment later
	pods, err := cluster.GetAddOnPods(n)
	if err != nil {
		finding.Evidence = append(finding.Evidence, "the add-on's pods are unknown: "+err.Error())
		return
	}
	for _, pod := range pods {
		finding.Evidence = append(finding.Evidence, "the add-on's "+cluster.DescribePod(pod))
	}
	if len(pods) > 0 {
		finding.Remedy = fmt.Sprintf("The add-on's pod writes the configuration as it starts. Fix any fault listed "+
			"above; otherwise `kubectl -n %s describe pod %s` says what stops it. If it is running, delete it, so "+
			"that it restarts.", pods[0].Namespace, pods[0].Name)
		return
	}

	finding.Evidence = append(finding.Evidence, "no pod on this node mounts the CNI directory")
	// Only a control plane's credentials may list DaemonSets.
	daemonSets, err := cluster.Fetch[appsv1.DaemonSetList](ctx, n, "/apis/apps/v1/daemonsets")
	if err != nil {
		finding.Remedy = "Install a pod network add-on, or make the DaemonSet of the installed one cover this node."
		return
	}
	for _, set := range daemonSets.Items {
		if cluster.IsNetworkAddOn(n, set.Spec.Template.Spec) {
			finding.Evidence = append(finding.Evidence,
				fmt.Sprintf("the DaemonSet %s/%s is a network add-on, but has no pod here", set.Namespace, set.Name))
			finding.Remedy = fmt.Sprintf("`kubectl -n %s describe daemonset %s` shows its node selector, its "+
				"tolerations and any pod that was rejected.", set.Namespace, set.Name)
			return
		}
	}
	finding.IsTransient = false
	if finding.Summary != "" {
		finding.Remedy = "No add-on will rewrite the file: correct it, or move it away and install a pod network add-on."
		return
	}
	finding.Summary = "No pod network add-on is installed, so the node stays NotReady."
	finding.Remedy = "Install the pod network add-on of your choice"
	if subnets, _, err := cluster.FetchPodSubnets(ctx, n); err == nil && len(subnets) > 0 {
		finding.Remedy += ", set to the cluster's pod subnet " + subnets[0].String()
		for _, subnet := range subnets[1:] {
			finding.Remedy += "," + subnet.String()
		}
	}
	finding.Remedy += "."
}
