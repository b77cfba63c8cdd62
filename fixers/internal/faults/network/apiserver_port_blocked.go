package network

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"syscall"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/firewall"
	"github.com/nodemend/nodemend/fixers/internal/host"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/node/cluster"
	"github.com/nodemend/nodemend/fixers/internal/node/network"
	"github.com/nodemend/nodemend/fixers/internal/node/proxy"
	"github.com/nodemend/nodemend/fixers/internal/signature"
)

// APIServerPortBlocked is a firewall between a client and the API server.
var APIServerPortBlocked = fault.Fault{
	ID:      "apiserver-port-blocked",
	Summary: "Packets to the API server's port are dropped or rejected on the way.",
	Remedy: "Allow TCP 6443 from the nodes in the control plane's firewall and any security group, and check " +
		"that the advertised address is one the nodes can route to. Do not turn the firewall off.",
	Detection: "Connections to the endpoint are lost, or a rule in the node's iptables or nftables stops a client.",
	Fix: "Changes nothing. It prints an exception for that client and port, for ufw, firewalld, nftables or " +
		"iptables.",
	Confirm:       "iptables -S INPUT; nft list ruleset; ss -ltn 'sport = :6443'",
	ConsequenceOf: []fault.ID{"node-ip-changed", "proxy-misconfigured"},
	Breaks:        fault.ComponentNode,
	Check:         checkAPIServerPortBlocked,
	Signatures: []*signature.Signature{
		// A firewall that rejects says "no route to host", as does an address that nobody has.
		signature.Suggests(signature.Discovery, packetsLost).Unless(signature.ProxyFailure, "lookup").Or("node-ip-changed", "proxy-misconfigured"),
		signature.Suggests("6443: i/o timeout|6443: connect: connection timed out|port 6443: No route to host|port 6443: Connection timed out|"+
			"port 6443 (tcp) failed: No route to host|port 6443 (tcp) failed: Connection timed out|port 6443 (tcp) timed out").
			Unless("127.0.0.1:6443", signature.AfterDiscovery).Or("node-ip-changed", "proxy-misconfigured"),
		// Over IPv6, the same refusal reads "permission denied".
		signature.Suggests("6443: connect: permission denied"),
		signature.Suggests("request canceled while waiting for connection", signature.APIServer).
			Unless("127.0.0.1:6443", signature.ProxyFailure, signature.AfterDiscovery).Or("node-ip-changed", "proxy-misconfigured"),
	},
	Messages: []string{
		`couldn't validate the identity of the API Server: Get "https://10.0.0.2:6443/api/v1/namespaces/kube-public/configmaps/cluster-info?timeout=10s": dial tcp 10.0.0.2:6443: connect: no route to host`,
	},
}

const packetsLost = "i/o timeout|no route to host|connection timed out|request canceled while waiting for connection|" +
	"Client.Timeout exceeded|timeout=10s: context deadline exceeded"

func checkAPIServerPortBlocked(ctx context.Context, pass *fault.Pass) ([]fault.Finding, error) {
	n := pass.Node
	if !n.IsLive() {
		return nil, host.ErrRequiresLiveHost
	}
	own, isControlPlane := network.GetAdvertisedAddress(n)
	hasOwnAddress := isControlPlane && network.HasAddress(n, own.Addr())
	if hasOwnAddress {
		if findings, err := findBlockedClients(ctx, n, own); len(findings) > 0 || err != nil {
			return findings, err
		}
	}
	connectivity, err := cluster.GetConnectivity(n)
	if err != nil || connectivity.DialError == nil || proxy.IsEndpointReachable(ctx, n, connectivity.Endpoint) {
		return nil, err
	}
	server := netip.AddrPortFrom(connectivity.Addresses[0], connectivity.Port)
	if isControlPlane && server.Addr() == own.Addr() && !hasOwnAddress {
		return nil, nil // node-ip-changed
	}
	return diagnoseFailedDial(n, connectivity, server)
}

// diagnoseFailedDial says where this node's connections to server are lost.
func diagnoseFailedDial(
	n *node.Node, connectivity *cluster.ConnectivityResult, server netip.AddrPort,
) ([]fault.Finding, error) {
	finding := fault.Finding{
		Evidence: []string{connectivity.DescribeEndpoint(), "connecting to it fails: " + connectivity.DialError.Error()},
	}
	tables, firewallErr := network.GetFirewallTables(n, server.Addr())
	if self, isFound := network.FindPrimaryAddress(n, server.Addr().Is6()); isFound {
		packet := firewall.Packet{Hook: firewall.Output, Source: self.Addr(), Destination: server}
		if rule := network.FindBlockingRule(tables, packet); rule != nil {
			finding.Summary = "This node's own firewall stops its connections to the API server."
			finding.Evidence = append(finding.Evidence, describeBlockingRule(rule))
			finding.Remedy = "Let this node connect to " + server.String() + ". Leave the rest of the firewall as it is."
			finding.Commands = exception{rule: rule, peer: server.Addr().String(), port: server.Port()}.buildAllowCommands(n)
			return []fault.Finding{finding}, nil
		}
	}
	// A control plane that is rebooting does not answer either.
	finding.IsTransient, finding.ConfirmedAt = true, n.Now()
	// A server that is down refuses connections too, so that says nothing of a firewall.
	if errors.Is(connectivity.DialError, syscall.ECONNREFUSED) {
		return nil, firewallErr
	}
	if _, unresolved := network.ReadNeighbors(n); slices.Contains(unresolved, server.Addr()) {
		finding.Summary = fmt.Sprintf("No machine on this node's network answers for %s, the API server's address.", server.Addr())
		finding.Remedy = "Start the control plane or its load balancer. If it runs, its address has changed: " +
			"nodemend diagnose there says what to do."
		return []fault.Finding{finding}, nil
	}
	finding.Remedy = fmt.Sprintf("Allow TCP %d from this node in the control plane's firewall and any security group; "+
		"nodemend diagnose on the control plane prints the rule. Check that this node has a route to %s. "+
		"Do not turn the firewall off.", server.Port(), server.Addr())
	return []fault.Finding{finding}, firewallErr
}

// apiClient is a source of connections to a control plane's API server.
type apiClient struct {
	name string
	// source is the address or subnet to allow.
	source string
	packet firewall.Packet
	// mayBeBlocked is set for a client that a general rule may block on purpose.
	mayBeBlocked bool
}

// findBlockedClients reports the clients that the node's firewall keeps from its API
// server. It prints commands, because opening a firewall is a person's decision.
func findBlockedClients(ctx context.Context, n *node.Node, server netip.AddrPort) ([]fault.Finding, error) {
	tables, err := network.GetFirewallTables(n, server.Addr())
	if len(tables) == 0 {
		return nil, err
	}
	finding := fault.Finding{
		Summary: fmt.Sprintf("This node's firewall keeps clients from its API server on port %d.", server.Port()),
	}
	var sources []string
	// An unreadable CNI configuration or node list only leaves out some clients.
	for _, client := range listAPIClients(ctx, n.BestEffort(), server.Addr()) {
		client.packet.Hook, client.packet.Destination = firewall.Input, server
		rule := network.FindBlockingRule(tables, client.packet)
		if rule == nil || client.mayBeBlocked && !rule.TargetsPort || slices.Contains(sources, client.source) {
			continue
		}
		sources = append(sources, client.source)
		finding.Evidence = append(finding.Evidence, fmt.Sprintf("for %s, %s", client.name, describeBlockingRule(rule)))
		allow := exception{rule: rule, isInbound: true, peer: client.source, port: server.Port()}
		finding.Commands = append(finding.Commands, allow.buildAllowCommands(n)...)
	}
	if sources == nil {
		return nil, nil
	}
	finding.Remedy = fmt.Sprintf("Allow TCP %d from those of these that belong to the cluster: %s. "+
		"Leave the rest of the firewall as it is.", server.Port(), strings.Join(sources, ", "))
	return []fault.Finding{finding}, nil
}

func listAPIClients(ctx context.Context, n *node.Node, own netip.Addr) []apiClient {
	clients := []apiClient{{name: "this node itself", source: own.String(), packet: firewall.Packet{Link: "lo", Source: own}}}
	if bridge, found := network.FindPodBridge(n); found && own.Is4() {
		packet := firewall.Packet{Link: bridge.Link, Source: bridge.Addr().Next(), IsDNAT: true}
		clients = append(clients, apiClient{name: "this node's pods", source: bridge.Masked().String(), packet: packet})
	}
	neighbors, _ := network.ReadNeighbors(n)
	known := []netip.Addr{own}
	addRemote := func(name string, address netip.Addr, mayBeBlocked bool) {
		client := apiClient{name: name, source: address.String(), packet: firewall.Packet{Source: address}, mayBeBlocked: mayBeBlocked}
		if index := slices.IndexFunc(neighbors, func(a host.LinkAddress) bool { return a.Addr() == address }); index >= 0 {
			client.packet.Link = neighbors[index].Link
		}
		clients, known = append(clients, client), append(known, address)
	}

	if nodes, err := cluster.Fetch[corev1.NodeList](ctx, n, "/api/v1/nodes?limit=200"); err == nil {
		for _, other := range nodes.Items {
			// A node that is Ready reaches the API server, if only through a load balancer.
			isReady := slices.ContainsFunc(other.Status.Conditions, func(condition corev1.NodeCondition) bool {
				return condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue
			})
			for _, listed := range other.Status.Addresses {
				address, err := netip.ParseAddr(listed.Address)
				if err == nil && listed.Type == corev1.NodeInternalIP && address.Is4() == own.Is4() && address != own {
					addRemote("the node "+other.Name, address, isReady)
				}
			}
		}
	}

	// A machine that tries to join is known only by its address on the link.
	for _, route := range network.ReadDefaultRoutes(n, false) {
		known = append(known, route.Gateway)
	}
	addresses, _ := network.GetAddresses(n) // the caller has read them
	for _, subnet := range addresses {
		for _, neighbor := range neighbors {
			if address := neighbor.Addr(); subnet.Addr() == own && subnet.Contains(address) && !slices.Contains(known, address) {
				addRemote("the neighbor "+address.String(), address, true)
			}
		}
	}
	return clients
}
