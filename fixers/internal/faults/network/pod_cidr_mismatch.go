package network

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"regexp"

	"github.com/kballard/go-shellquote"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodemend/nodemend/fixers/internal/change"
	"github.com/nodemend/nodemend/fixers/internal/config/kubeadm"
	"github.com/nodemend/nodemend/fixers/internal/edit"
	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/host"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/node/cluster"
	"github.com/nodemend/nodemend/fixers/internal/node/network"
	"github.com/nodemend/nodemend/fixers/internal/remedy"
	"github.com/nodemend/nodemend/fixers/internal/signature"
)

// PodCIDRMismatch is the fault pod-cidr-mismatch.
var PodCIDRMismatch = fault.Fault{
	ID:      "pod-cidr-mismatch",
	Summary: "The cluster has no pod subnet, or the network add-on's range does not match it.",
	Remedy: "Make the add-on's network (flannel's net-conf.json, Calico's IP pool) match kubeadm's " +
		"podSubnet. With no pod subnet, give kube-controller-manager --allocate-node-cidrs=true and " +
		"--cluster-cidr. A node's assigned podCIDR cannot be changed.",
	Confirm: "kubectl get nodes -o custom-columns=NAME:.metadata.name,CIDR:.spec.podCIDR; kubectl -n " +
		"kube-system get cm kubeadm-config -o yaml | grep podSubnet",
	Detection: "The `Network` of a flannel-like add-on does not cover the node's `podCIDR` or, without one, the " +
		"cluster's pod subnet.",
	Fix: "Before init, edits the kubeadm config or the add-on's manifest. After it, prints the commands on a " +
		"control plane, backups first.",
	Breaks: fault.ComponentCNI,
	Check:  checkPodCIDRMismatch,
	Signatures: []*signature.Signature{
		signature.Proves("pod cidr not assigned|has no IPv6 pod CIDR|net config doesn't contain|" +
			"exist in the flannel net config"),
		signature.Proves("IPPool", "is not within the platform's configured pod network"),
		signature.Proves("Could not resolve CalicoNetwork IPPool|kubeadm configuration is missing required podSubnet|" +
			"required IPv4 PodCIDR not available"),
		signature.Suggests("no podCidr for node|Kubenet does not have netConfig|pod CIDR not found in node spec|" +
			"Spec.PodCIDR is empty|PodCIDR not set for node"),
		signature.Suggests("is out the range of cluster cidr|there are no remaining CIDRs left to allocate|" +
			"CIDRNotAvailable"),
		signature.Proves("mask size of cluster CIDR must be less than|is smaller than the size of node subnet"),
		signature.Suggests("networking.podSubnet: Invalid value"),
		signature.Hints("kube-flannel", "CrashLoopBackOff|Error", signature.ReadyColumn).
			Matching(signature.PodRow("kube-flannel", "CrashLoopBackOff|Error")).Unless("Init:").
			Or("br-netfilter-missing").UnlessSeen(signature.EtcdRestarted),
	},
	Messages: []string{
		`Error registering network: failed to acquire lease: node "worker" pod cidr not assigned`,
		`Error registering network: failed to acquire lease: subnet "10.244.0.0/16" specified in the flannel net ` +
			`config doesn't contain "192.168.0.0/24" PodCIDR of the "cp" node`,
	},
}

func checkPodCIDRMismatch(ctx context.Context, pass *fault.Pass) ([]fault.Finding, error) {
	n := pass.Node
	networks, err := cluster.ListAddOnNetworks(ctx, n)
	if len(networks) == 0 {
		return nil, err
	}
	subnets, subnetOrigin, err := cluster.FetchPodSubnets(ctx, n)
	if err != nil {
		return nil, err
	}
	podCIDRs, err := fetchPodCIDRs(ctx, n)
	if err != nil {
		return nil, err
	}

	for _, addOn := range networks {
		subnet, hasSubnet := findSameFamily(subnets, addOn.Prefix)
		// The node's podCIDR takes precedence, because it cannot be changed.
		podCIDR, hasPodCIDR := findSameFamily(podCIDRs, addOn.Prefix)
		if isSubnetOf(cmp.Or(podCIDR, subnet), addOn.Prefix) {
			continue
		}
		finding := fault.Finding{
			Evidence: []string{fmt.Sprintf("%s: the add-on's network is %s", addOn.Origin, addOn.Prefix)},
			Proposal: &change.Proposal{},
		}
		for _, subnet := range subnets {
			finding.Evidence = append(finding.Evidence, fmt.Sprintf("%s: the cluster's pod subnet is %s", subnetOrigin,
				subnet))
		}
		if hasPodCIDR {
			finding.Evidence = append(finding.Evidence, fmt.Sprintf("the node's podCIDR is %s", podCIDR))
		}
		switch {
		case hasPodCIDR && !isSubnetOf(podCIDR, subnet):
			finding.Remedy = "A node's podCIDR cannot be changed. Widen the add-on's network to cover it, " +
				"or delete the node and join it again."
		case hasSubnet:
			adviseAddOnNetwork(n, &finding, addOn, subnet)
		case len(subnets)+len(podCIDRs) > 0:
			finding.Remedy = "The cluster has no pod subnet of the add-on's address family. Configure the add-on " +
				"for the cluster's family."
		default:
			finding.Evidence = append(finding.Evidence, subnetOrigin+" sets no pod subnet, so nodes get no podCIDR")
			advisePodSubnet(n, &finding, addOn)
		}
		return []fault.Finding{finding}, nil
	}
	return nil, nil
}

// fetchPodCIDRs returns the podCIDRs of the node, which has none before it is a member.
func fetchPodCIDRs(ctx context.Context, n *node.Node) ([]netip.Prefix, error) {
	if err := cluster.RequireMember(n); errors.As(err, new(host.NotApplicableError)) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	self, err := cluster.Fetch[corev1.Node](ctx, n, "/api/v1/nodes/"+node.GetNodeName(n))
	if err != nil {
		return nil, err
	}
	return network.ParsePrefixes(self.Spec.PodCIDRs), nil
}

// findSameFamily returns the first of prefixes that has the address family of other.
func findSameFamily(prefixes []netip.Prefix, other netip.Prefix) (netip.Prefix, bool) {
	for _, prefix := range prefixes {
		if prefix.Addr().Is4() == other.Addr().Is4() {
			return prefix, true
		}
	}
	return netip.Prefix{}, false
}

// isSubnetOf reports whether inner lies within outer. It is false if either is the zero value.
func isSubnetOf(inner, outer netip.Prefix) bool {
	return outer.Bits() <= inner.Bits() && outer.Contains(inner.Addr())
}

// advisePodSubnet says how to give the cluster the pod subnet that addOn expects.
func advisePodSubnet(n *node.Node, finding *fault.Finding, addOn cluster.AddOnNetwork) {
	subnet := addOn.Prefix.Masked().String()
	finding.Summary = "The cluster has no pod subnet, and its network add-on needs one."
	controllerManager, isControlPlane := node.FindStaticPod(n, "kube-controller-manager")
	isMember := cluster.RequireMember(n) == nil
	if !isControlPlane && !isMember {
		config, _ := node.GetKubeadmConfig(n) // FetchPodSubnets has read it
		if node.IsInitByFlags(config) && finding.CorrectCommand(n, kubeadm.FlagPodNetworkCIDR, subnet) {
			finding.Remedy = "Run kubeadm init with --pod-network-cidr=" + subnet + "."
			return
		}
		if document, found := node.FindDocument(config, "ClusterConfiguration"); found {
			finding.Remedy = fmt.Sprintf("Set networking.podSubnet to %s in %s.", subnet, config.Path)
			remedy.RewriteInput(finding.Proposal, node.GetKubeadmIntent(n).File, func(data []byte) ([]byte, error) {
				return edit.SetYAML(data, document, []string{"networking", "podSubnet"}, subnet)
			})
			return
		}
	}
	finding.Remedy = "Change the cluster's side, on every control plane: give kube-controller-manager " +
		"--allocate-node-cidrs=true and --cluster-cidr=" + subnet + ", and record that podSubnet in the " +
		"kubeadm-config ConfigMap, or kubeadm upgrade reverts it."
	if !isControlPlane || !isMember {
		return
	}
	addSubnet := `s|^\( *\)networking:$|&\n\1  podSubnet: ` + subnet + `|`
	addFlags := `s|^\( *\)- kube-controller-manager$|&\n\1- --allocate-node-cidrs=true\n\1- --cluster-cidr=` + subnet + `|`
	finding.Commands = append([]string{
		remedy.BuildConfigMapBackupCommand("kube-system", "kubeadm-config"),
		remedy.BuildManifestBackupCommand(controllerManager.Name, controllerManager.Path),
		remedy.BuildConfigMapEditCommand("kube-system", "kubeadm-config", addSubnet),
		shellquote.Join("sed", "-i", "-e", "/--allocate-node-cidrs/d", "-e", addFlags, controllerManager.Path),
		remedy.BuildKubectlCommand("wait", "node/"+node.GetNodeName(n), "--for=jsonpath={.spec.podCIDR}", "--timeout=5m"),
	}, buildAddOnRestartCommands(addOn.Pod)...)
}

// adviseAddOnNetwork says how to set the network of addOn to the cluster's subnet.
func adviseAddOnNetwork(n *node.Node, finding *fault.Finding, addOn cluster.AddOnNetwork, subnet netip.Prefix) {
	finding.Summary = fmt.Sprintf("The add-on's network %s does not cover the cluster's pod subnet %s.", addOn.Prefix,
		subnet)
	finding.Remedy = fmt.Sprintf("Change the add-on's side, because a node's podCIDR cannot be changed: "+
		"set Network to %s in %s.", subnet, addOn.Origin)
	oldPattern := regexp.QuoteMeta(addOn.Prefix.String())
	if addOn.Manifest != nil {
		settingPattern := regexp.MustCompile(`(Network\\?"\s*:\s*\\?")` + oldPattern)
		remedy.RewriteInput(finding.Proposal, *addOn.Manifest, func(data []byte) ([]byte, error) {
			return settingPattern.ReplaceAll(data, []byte("${1}"+subnet.String())), nil
		})
		return
	}
	if state, err := cluster.GetBootstrapState(n); err != nil || !state.IsControlPlane {
		finding.Remedy += " nodemend diagnose on a control plane prints the commands."
		return
	}
	finding.Commands = append([]string{
		remedy.BuildConfigMapBackupCommand(addOn.Pod.Namespace, addOn.ConfigMap),
		remedy.BuildConfigMapEditCommand(addOn.Pod.Namespace, addOn.ConfigMap,
			`s|\b`+oldPattern+`\b|`+subnet.String()+"|g"),
	}, buildAddOnRestartCommands(addOn.Pod)...)
}

// buildAddOnRestartCommands returns the command that restarts the DaemonSet of pod, if it has one.
func buildAddOnRestartCommands(pod *corev1.Pod) []string {
	if pod == nil || len(pod.OwnerReferences) == 0 || pod.OwnerReferences[0].Kind != "DaemonSet" {
		return nil
	}
	daemonSet := "daemonset/" + pod.OwnerReferences[0].Name
	return []string{remedy.BuildKubectlCommand("-n", pod.Namespace, "rollout", "restart", daemonSet)}
}
