package network

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/nodemend/nodemend/fixers/internal/change"
	"github.com/nodemend/nodemend/fixers/internal/config/kubeadm"
	kubeletconfig "github.com/nodemend/nodemend/fixers/internal/config/kubelet"
	"github.com/nodemend/nodemend/fixers/internal/config/source"
	"github.com/nodemend/nodemend/fixers/internal/edit"
	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/host"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/node/cluster"
	"github.com/nodemend/nodemend/fixers/internal/node/network"
	"github.com/nodemend/nodemend/fixers/internal/remedy"
	"github.com/nodemend/nodemend/fixers/internal/signature"
)

// NodeIPChanged is a node that no longer has the address that it was set up with.
var NodeIPChanged = fault.Fault{
	ID:      "node-ip-changed",
	Summary: "The node no longer has the address that the cluster was set up with.",
	Remedy: "Give the node its old address back and make it static. Otherwise put the new one in the static " +
		"pod manifests, the kubeconfigs and the cluster's ConfigMaps, and reissue the API server's and " +
		"etcd's certificates.",
	Detection: "etcd or the API server needs an address that the node lacks, or --node-ip or advertiseAddress names " +
		"one.",
	Fix: "Edits the flag or the kubeadm config. That needs --force unless the new address is in the old one's " +
		"subnet, because the old link may only be down. For a control plane it prints the commands that move " +
		"it.",
	Confirm: "ip -brief address; grep -r -e advertise-address -e 'server:' /etc/kubernetes",
	Breaks:  fault.ComponentNode,
	Check:   checkNodeIPChanged,
	Signatures: []*signature.Signature{
		signature.Proves("cannot assign requested address", "listen tcp", ":2380|:2379|:6443"),
		signature.Suggests("not found in the host's network interfaces"),
		signature.Suggests("exists already but has got the wrong API Server URL|exists already but has an unexpected API Server URL").Or("stale-kubeadm-state"),
		// A client that has a kubeconfig got through once, so its server has moved.
		signature.Suggests("6443: connect: no route to host|6443: getsockopt: no route to host|6443: connect: network is unreachable").
			Unless(signature.Joining, signature.AfterDiscovery, signature.HealthProbe).Or("apiserver-port-blocked"),
	},
	Messages: []string{
		"listen tcp 10.0.0.2:2380: bind: cannot assign requested address",
		"Unable to connect to the server: dial tcp 10.0.0.2:6443: connect: no route to host",
	},
}

func checkNodeIPChanged(_ context.Context, pass *fault.Pass) ([]fault.Finding, error) {
	n := pass.Node
	if _, err := network.GetAddresses(n); err != nil {
		return nil, err
	}
	kubelet, planned, err := node.GetPlannedKubelet(n)
	if err != nil {
		return nil, err
	}
	if old, evidence := findLostControlPlaneAddress(n); old.IsValid() {
		finding := newLostAddressFinding(n, old, evidence...)
		addMoveRemedy(n, &finding, old)
		return []fault.Finding{finding}, nil
	}
	if planned != nil && !planned.ExternalEtcd && !planned.KubeKey && (!planned.Join || planned.JoinsControlPlane) {
		if old, err := netip.ParseAddr(planned.AdvertiseAddress.Value); err == nil && !canBind(n, old) {
			return []fault.Finding{newAdvertiseAddressFinding(n, planned, old)}, nil
		}
	}
	// With a cloud provider, the address may be one that is translated outside the machine.
	if kubelet.Flags["cloud-provider"].Value != "" {
		return nil, nil
	}
	return findLostNodeIP(n, kubelet.NodeIP), nil
}

// findLostNodeIP reports the first address in the kubelet's --node-ip that the node lacks.
func findLostNodeIP(n *node.Node, setting source.Value[string]) []fault.Finding {
	addresses := strings.Split(setting.Value, ",")
	for index, text := range addresses {
		old, err := netip.ParseAddr(strings.TrimSpace(text))
		if err != nil || network.HasAddress(n, old) {
			continue
		}
		finding := newLostAddressFinding(n, old, fmt.Sprintf("%s: the kubelet's --node-ip is %s", setting.Origin, setting.Value))
		finding.Remedy = fmt.Sprintf("Give the node %s back, or put its current address in --node-ip and restart the kubelet.", old)
		if next, isCertain := findReplacementAddress(n, old); next.IsValid() {
			addresses[index] = next.String()
			finding.Proposal = newReplacementProposal(old, next, isCertain)
			finding.Proposal.Notes = []string{"Make the address static. A network add-on may have to be restarted on this node to announce it."}
			remedy.EditKubelet(finding.Proposal, n, func(config *kubeletconfig.Config) ([]source.Edit, error) {
				return config.SetNodeIP(strings.Join(addresses, ","))
			})
			remedy.RestartKubelet(finding.Proposal, n)
		}
		return []fault.Finding{finding}
	}
	return nil
}

func newReplacementProposal(old, next netip.Addr, isCertain bool) *change.Proposal {
	if isCertain {
		return &change.Proposal{}
	}
	return &change.Proposal{Risks: []string{
		fmt.Sprintf("%s is on another network than %s was, whose link (a VPN or a VLAN, say) may only be down.", next, old),
	}}
}

func canBind(n *node.Node, address netip.Addr) bool {
	key := "net.ipv4.ip_nonlocal_bind"
	if address.Is6() {
		key = "net.ipv6.ip_nonlocal_bind"
	}
	return network.HasAddress(n, address) || n.ReadTrimmedFile(node.GetSysctlPath(key)) == "1"
}

// listenFlags name the addresses to which control-plane components bind.
var listenFlags = []struct{ component, flag string }{
	{"etcd", "listen-peer-urls"}, {"etcd", "listen-client-urls"}, {node.APIServerName, "bind-address"},
}

// findLostControlPlaneAddress returns an address that the static pods need and the node lacks.
func findLostControlPlaneAddress(n *node.Node) (lost netip.Addr, evidence []string) {
	for _, listener := range listenFlags {
		pod, isFound := node.FindStaticPod(n, listener.component)
		if !isFound {
			continue
		}
		for text := range strings.SplitSeq(pod.GetFlag(listener.flag), ",") {
			endpoint, _ := network.ParseEndpoint(text, "")
			if address, err := netip.ParseAddr(endpoint.Host); err == nil && !canBind(n, address) {
				return address, []string{fmt.Sprintf("%s: --%s has %s", pod.Path, listener.flag, address)}
			}
		}
	}
	// An address that is only advertised may be translated, or be a virtual one that
	// another control plane holds.
	own, isControlPlane := network.GetAdvertisedAddress(n)
	if !isControlPlane || network.HasAddress(n, own.Addr()) {
		return netip.Addr{}, nil
	}
	connectivity, err := cluster.GetConnectivity(n)
	if err != nil || connectivity.DialError == nil || errors.Is(connectivity.DialError, syscall.ECONNREFUSED) ||
		!slices.Contains(connectivity.Addresses, own.Addr()) {
		return netip.Addr{}, nil
	}
	return own.Addr(), []string{connectivity.DescribeEndpoint(), "connecting to it fails: " + connectivity.DialError.Error()}
}

func newLostAddressFinding(n *node.Node, old netip.Addr, evidence ...string) fault.Finding {
	var current []string
	for _, address := range listHostAddresses(n, old.Is6()) {
		current = append(current, fmt.Sprintf("%s on %s", address.Prefix, address.Link))
	}
	return fault.Finding{
		Summary:  fmt.Sprintf("The node does not have %s, the address that it was set up with.", old),
		Evidence: append(evidence, "the node has "+cmp.Or(strings.Join(current, ", "), "no address of that family")),
	}
}

// virtualLink matches the links of pod networks, kube-proxy and container engines.
var virtualLink = regexp.MustCompile(`^(?:cni|flannel|cali|cilium|vxlan|tunl|kube-|weave|docker|br-|virbr|veth|lxc|nodelocaldns)`)

// listHostAddresses returns the addresses by which other machines may know the node.
func listHostAddresses(n *node.Node, ipv6 bool) []host.LinkAddress {
	addresses, _ := network.GetAddresses(n) // the check has read them
	primary, _ := network.FindPrimaryAddress(n, ipv6)
	return slices.DeleteFunc(slices.Clone(addresses), func(address host.LinkAddress) bool {
		return address != primary && (address.Addr().Is6() != ipv6 || !address.Addr().IsGlobalUnicast() ||
			address.IsSingleIP() || virtualLink.MatchString(address.Link))
	})
}

// findReplacementAddress returns the address that may have replaced old. That is certain
// only within old's subnet: a tunnel or VLAN that is down leaves no trace on the node.
func findReplacementAddress(n *node.Node, old netip.Addr) (next netip.Addr, isCertain bool) {
	for _, address := range listHostAddresses(n, old.Is6()) {
		if address.Contains(old) {
			return address.Addr(), true
		}
	}
	primary, _ := network.FindPrimaryAddress(n, old.Is6())
	return primary.Addr(), false
}

// templateAddress is the placeholder in the output of `kubeadm config print init-defaults`.
const templateAddress = "1.2.3.4"

// newAdvertiseAddressFinding reports the fault before kubeadm has run.
func newAdvertiseAddressFinding(n *node.Node, config *kubeadm.Config, old netip.Addr) fault.Finding {
	finding := newLostAddressFinding(n, old, fmt.Sprintf("%s: advertiseAddress is %s", config.AdvertiseAddress.Origin, old))
	finding.Summary = fmt.Sprintf("The kubeadm config advertises %s, which the node does not have, so etcd will not start.", old)
	finding.Remedy = "Set advertiseAddress to one of the node's own addresses. An address that is translated, " +
		"or a load balancer's, belongs in controlPlaneEndpoint."
	next, isCertain := findReplacementAddress(n, old)
	if config.Path == "" {
		finding.Summary = fmt.Sprintf("The kubeadm command advertises %s, which the node does not have, so etcd will not start.", old)
		finding.Remedy = "Set --apiserver-advertise-address to one of the node's own addresses. An address that is " +
			"translated, or a load balancer's, belongs in --control-plane-endpoint."
	}
	if !next.IsValid() {
		return finding
	}
	finding.Proposal = newReplacementProposal(old, next, isCertain || old.String() == templateAddress)
	if document, hasDocument := node.FindDocument(config, "InitConfiguration"); hasDocument {
		remedy.RewriteInput(finding.Proposal, node.GetKubeadmIntent(n).File, func(data []byte) ([]byte, error) {
			return edit.SetYAML(data, document, []string{"localAPIEndpoint", "advertiseAddress"}, next.String())
		})
	} else if config.Path == "" {
		finding.CorrectCommand(n, kubeadm.FlagAdvertiseAddress, next.String())
	}
	return finding
}
