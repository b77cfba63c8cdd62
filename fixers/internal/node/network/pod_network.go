package network

import (
	"net/netip"
	"strings"

	"github.com/nodemend/nodemend/fixers/internal/host"
	"github.com/nodemend/nodemend/fixers/internal/node"
)

// RequirePodNetwork returns a [host.NotApplicableError] for a host that neither runs a
// pod network nor is prepared for one, such as a member of an external etcd cluster.
func RequirePodNetwork(n *node.Node) error {
	kubelet, planned, err := node.GetPlannedKubelet(n)
	if err != nil || hasClusterCredentials(n) {
		return err
	}
	_, hasAPIServer := node.FindStaticPod(n, node.APIServerName)
	_, hasEtcdPod := node.FindStaticPod(n, "etcd")
	switch {
	case hasAPIServer:
		return nil
	case hasEtcdPod, planned != nil && planned.Path == "" && node.IsUnitEnabled(n, "etcd.service"):
		return host.NotApplicableError("the host is an external etcd member, and runs no pod network")
	case planned == nil && kubelet.Kubeconfig.Value == "":
		config, err := GetCNIConfig(n)
		if err == nil && len(config.Plugins) == 0 {
			return host.NotApplicableError("the kubelet is standalone, and has no pod network")
		}
		return err
	}
	return nil
}

// IsDeclaredNode reports whether the host is, or is stated to become, a node of a cluster:
// it has the kubelet's credentials, a kubeadm config or a running kubeadm. Installed
// packages alone are not such a statement.
func IsDeclaredNode(n *node.Node) bool {
	if hasClusterCredentials(n) || len(node.FindCommandLines(n, "kubeadm")) > 0 {
		return true
	}
	config, err := node.GetKubeadmConfig(n)
	return err == nil && config.IsKnown()
}

func hasClusterCredentials(n *node.Node) bool {
	return n.Files.Exists(node.GetKubeletKubeconfigPath(n)) || n.Files.Exists(node.BootstrapKubeconfigPath)
}

// DetectAddressFamilies reports which address families the cluster uses. If no setting
// names an address, that is IPv4, as in kubeadm.
func DetectAddressFamilies(n *node.Node) (usesIPv4, usesIPv6 bool, err error) {
	kubeadmConfig, err := node.GetKubeadmConfig(n)
	if err != nil {
		return false, false, err
	}
	kubelet, err := node.GetKubeletConfig(n)
	if err != nil {
		return false, false, err
	}
	var lists []string
	if kubelet.Exists {
		lists = append(append(lists, kubelet.NodeIP.Value), kubelet.ClusterDNS.Value...)
	} else if endpoint, found := ParseEndpoint(kubeadmConfig.JoinEndpoint.Value, ""); found {
		lists = append(lists, endpoint.Host)
	}
	for _, prefix := range append(ListClusterSubnets(n), parsePrefixLists(lists...)...) {
		usesIPv4, usesIPv6 = usesIPv4 || prefix.Addr().Is4(), usesIPv6 || prefix.Addr().Is6()
	}
	return usesIPv4 || !usesIPv6, usesIPv6, nil
}

// ListClusterSubnets returns the Service and pod subnets that the node's files name.
func ListClusterSubnets(n *node.Node) []netip.Prefix {
	if pod, found := node.FindStaticPod(n, "kube-controller-manager"); found {
		return parsePrefixLists(pod.GetFlag("service-cluster-ip-range"), pod.GetFlag("cluster-cidr"))
	}
	config, err := node.GetKubeadmConfig(n)
	if err != nil {
		return nil // recorded by the reader
	}
	return parsePrefixLists(config.ServiceSubnet.Value, config.PodSubnet.Value)
}

// parsePrefixLists is [ParsePrefixes] for comma-separated lists.
func parsePrefixLists(lists ...string) []netip.Prefix {
	return ParsePrefixes(strings.Split(strings.Join(lists, ","), ","))
}
