package health

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/nodemend/nodemend/fixers/internal/firewall"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/node/network"
)

// buildNodePackets returns a connection from the node to destination, at each hook that it passes.
func buildNodePackets(n *node.Node, destination netip.AddrPort) []firewall.Packet {
	if !destination.IsValid() {
		return nil
	}
	n = n.BestEffort() // a packet with a guessed source still finds the rules that name none
	packet := firewall.Packet{Hook: firewall.Output, Source: destination.Addr(), Destination: destination}
	if !network.HasAddress(n, destination.Addr()) {
		if primary, isKnown := network.FindPrimaryAddress(n, destination.Addr().Is6()); isKnown {
			packet.Source = primary.Addr()
		}
		return []firewall.Packet{packet}
	}
	packet.Link = "lo"
	arrival := packet
	arrival.Hook = firewall.Input
	return []firewall.Packet{packet, arrival}
}

var addressPattern = regexp.MustCompile(`(?:\d+\.\d+\.\d+\.\d+|\[[0-9a-f:]+\]|localhost):\d+`)

// findNamedPackets returns the packets of a connection to each of the first addresses in message.
func findNamedPackets(n *node.Node, message string) []firewall.Packet {
	const maxAddressCount = 8
	var packets []firewall.Packet
	for _, text := range slices.Compact(addressPattern.FindAllString(message, maxAddressCount)) {
		if address, err := netip.ParseAddrPort(strings.Replace(text, "localhost", "127.0.0.1", 1)); err == nil {
			packets = append(packets, buildNodePackets(n, address)...)
		}
	}
	return packets
}

// buildPodPackets returns the packets with which the node and its pods reach destination. That is UDP for a name server.
func buildPodPackets(n *node.Node, path *dataPath, destination netip.AddrPort) []firewall.Packet {
	packets := buildNodePackets(n, destination)
	if packet, isBuilt := buildForwardedPacket(n, destination); isBuilt {
		if network.HasAddress(n.BestEffort(), destination.Addr()) {
			packet.Hook = firewall.Input
		}
		packets = append(packets, packet)
	}
	for index := range packets {
		packets[index].IsUDP = !slices.Contains(path.api.endpoints, destination)
	}
	return packets
}

// buildForwardedPacket returns a pod's DNS query to destination. It returns false unless pods are
// attached to a bridge: other add-ons may forward without the firewall.
func buildForwardedPacket(n *node.Node, destination netip.AddrPort) (firewall.Packet, bool) {
	n = n.BestEffort()
	source, hasSubnet := findPodAddress(n)
	bridge, hasBridge := network.FindPodBridge(n)
	packet := firewall.Packet{
		Hook: firewall.Forward, Link: bridge.Link, Source: source, Destination: destination, IsUDP: true, IsDNAT: true,
	}
	if bridge.Contains(destination.Addr()) {
		packet.OutputLink = bridge.Link
	}
	return packet, hasSubnet && hasBridge && destination.IsValid() && source.Is6() == destination.Addr().Is6()
}

// tunnelPorts are the UDP ports of VXLAN (Linux's and IANA's), Geneve and WireGuard.
var tunnelPorts = []uint16{8472, 4789, 6081, 51820}

// buildTunnelPackets returns the packets in which an overlay network would travel to and from the
// API server's node, on each tunnel port that this node listens on.
func buildTunnelPackets(n *node.Node, path *dataPath) []firewall.Packet {
	n = n.BestEffort()
	var packets []firewall.Packet
	for _, peer := range path.api.endpoints {
		own, isKnown := network.FindPrimaryAddress(n, peer.Addr().Is6())
		for _, port := range tunnelPorts {
			if isKnown && network.HasUDPSocket(n, port) {
				packets = append(packets,
					firewall.Packet{Hook: firewall.Output, Link: own.Link, Source: own.Addr(),
						Destination: netip.AddrPortFrom(peer.Addr(), port), IsUDP: true},
					firewall.Packet{Hook: firewall.Input, Link: own.Link, Source: peer.Addr(),
						Destination: netip.AddrPortFrom(own.Addr(), port), IsUDP: true})
			}
		}
	}
	return packets
}
