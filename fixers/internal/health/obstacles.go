package health

import (
	"context"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/nodemend/nodemend/fixers/internal/firewall"
	"github.com/nodemend/nodemend/fixers/internal/host"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/node/network"
)

// addObstacles adds the firewall rules, routes and listeners that explain why a component does not work.
func addObstacles(ctx context.Context, n *node.Node, o *observation) {
	if o.obstacles != nil {
		return
	}
	o.obstacles = []string{}
	log := strings.Join(o.logLines, "\n")
	var destinations []netip.Addr
	var localAddresses []netip.AddrPort
	for _, packet := range o.packets {
		if packet.Hook == firewall.Input && packet.Link == "lo" && !packet.IsUDP {
			localAddresses = append(localAddresses, packet.Destination)
		}
	}
	match := addressInUsePattern.FindStringSubmatch(log)
	isBindError := match != nil
	if isBindError {
		port, _ := strconv.ParseUint(match[1], 10, 16) // 0 has no listener
		localAddresses = []netip.AddrPort{netip.AddrPortFrom(netip.IPv4Unspecified(), uint16(port))}
	}
	for _, packet := range slices.Concat(o.packets,
		findNamedPackets(n, strings.Join(connectionErrorPattern.FindAllString(log, -1), " "))) {
		o.addObstacle(describeBlockingRule(n, packet))
		if address := packet.Destination.Addr(); packet.Hook == firewall.Output && !slices.Contains(destinations, address) {
			destinations = append(destinations, address)
			o.addObstacle(describeMissingRoute(ctx, n, address))
		}
	}
	for _, address := range slices.Compact(localAddresses) {
		// A component's own process may listen, and fail all the same.
		listener, isFound := network.FindListener(n, address)
		if isFound && (isBindError || !componentProgramPattern.MatchString(listener.Program)) {
			o.addObstacle(fmt.Sprintf("port %d is in use by %s", address.Port(), listener), isBindError || o.isAbsent)
		}
	}
	if o.hasObstacle {
		o.confirmedAt = n.Now()
	}
}

var (
	connectionErrorPattern  = regexp.MustCompile(`(?:dial (?:tcp|udp)|Addr: |https?://)\S* ?\S+`)
	componentProgramPattern = regexp.MustCompile(`^(?:kube|etcd$|coredns$)`)
	addressInUsePattern     = regexp.MustCompile(`:(\d+): bind: address already in use`)
)

func (o *observation) addObstacle(text string, isCertain bool) {
	if text != "" && !slices.Contains(o.obstacles, text) {
		o.obstacles, o.hasObstacle = append(o.obstacles, text), o.hasObstacle || isCertain
	}
}

func describeBlockingRule(n *node.Node, packet firewall.Packet) (text string, isCertain bool) {
	tables, _ := network.GetFirewallTables(n, packet.Source) // a rule only adds evidence
	for _, table := range tables {
		rule := table.FindLikelyBlockingRule(packet)
		// kube-proxy rejects the packets to a Service without endpoints, which is a consequence.
		if rule == nil || strings.Contains(rule.Rule, " has no endpoints") {
			continue
		}
		owner, protocol := "iptables", "TCP"
		if table.Name != "" {
			owner = fmt.Sprintf("the nftables table %s %s", table.Family, table.Name)
		}
		if packet.IsUDP {
			protocol = "UDP"
		}
		return fmt.Sprintf("%s stops %s to %s: %s", owner, protocol, packet.Destination, rule.Rule),
			table.FindBlockingRule(packet) != nil
	}
	return "", false
}

// describeMissingRoute says why the node cannot route to address, or returns "".
func describeMissingRoute(ctx context.Context, n *node.Node, address netip.Addr) (text string, isCertain bool) {
	if network.HasAddress(n, address) {
		return "", false
	}
	output, err := n.Query(ctx, host.ListMatchingRoutes(address))
	if err != nil {
		return "", false // a route only adds evidence
	}
	best, bits := findBestRoute(output)
	switch fields := strings.Fields(best); {
	case bits < 1 && findOwnSubnet(n, address).IsValid():
		return fmt.Sprintf("the node has no route to the subnet %s of its own link", findOwnSubnet(n, address)), true
	case best == "":
		return fmt.Sprintf("the node has no route to %s, and no default route", address), false
	case slices.Contains([]string{"blackhole", "unreachable", "prohibit", "throw"}, fields[0]):
		return fmt.Sprintf("the route to %s is: %s", address, best), true
	case strings.Contains(best, "linkdown"):
		return fmt.Sprintf("the route to %s is on a link that is down: %s", address, best), false
	}
	subnet, isPod := findPodSubnet(n, address)
	if isPod && bits == 0 {
		return fmt.Sprintf("the node has no route to the pod subnet %s, so its packets take: %s", subnet, best), false
	}
	if fields := strings.Fields(best); bits > 0 && slices.Contains(fields, "via") && !slices.Contains(fields, "onlink") {
		return fmt.Sprintf("the route to %s is: %s", address, best), false
	}
	return "", false
}

// findOwnSubnet returns the subnet of the node's link that holds address, or an invalid one.
func findOwnSubnet(n *node.Node, address netip.Addr) netip.Prefix {
	addresses, _ := network.GetAddresses(n) // a route only adds evidence
	for _, own := range addresses {
		if own.Contains(address) {
			return own.Masked()
		}
	}
	return netip.Prefix{}
}

// findBestRoute returns the line of ip's output that has the longest prefix, and that length.
func findBestRoute(output string) (best string, bestBits int) {
	bestBits = -1
	for line := range strings.Lines(output) {
		bits := -1
		for _, field := range strings.Fields(line)[:min(2, len(strings.Fields(line)))] {
			if prefix, err := netip.ParsePrefix(field); err == nil {
				bits = prefix.Bits()
			} else if address, err := netip.ParseAddr(field); err == nil {
				bits = address.BitLen()
			} else if field == "default" {
				bits = 0
			}
		}
		if bits > bestBits {
			best, bestBits = strings.TrimSpace(line), bits
		}
	}
	return best, bestBits
}

// findPodSubnet returns the node subnet that holds address, if that is the address of a DNS pod.
func findPodSubnet(n *node.Node, address netip.Addr) (netip.Prefix, bool) {
	object, nodeErr := getNodeObject(n)
	if nodeErr != nil {
		return netip.Prefix{}, false
	}
	path, pathErr := getDataPath(n)
	own, err := netip.ParsePrefix(object.Spec.PodCIDR)
	if pathErr != nil || err != nil {
		return netip.Prefix{}, false
	}
	isPod := slices.ContainsFunc(path.dns.endpoints,
		func(endpoint netip.AddrPort) bool { return endpoint.Addr() == address })
	return netip.PrefixFrom(address, own.Bits()).Masked(), isPod
}
