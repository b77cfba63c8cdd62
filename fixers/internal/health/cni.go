package health

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemend/nodemend/fixers/internal/config/cni"
	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/firewall"
	"github.com/nodemend/nodemend/fixers/internal/health/input"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/node/cluster"
	"github.com/nodemend/nodemend/fixers/internal/node/network"
)

// observeCNI requires an add-on that runs, a configuration with which pods start, and a network that carries their packets.
func observeCNI(ctx context.Context, n *node.Node) observation {
	hasAddOn := false
	addOn := observePods(ctx, n, func(pod corev1.Pod) bool {
		isAddOn := cluster.IsNetworkAddOn(n, pod.Spec) && node.IsSystemNamespace(pod.Namespace)
		hasAddOn = hasAddOn || isAddOn
		return isAddOn
	})
	if addOn.state != StateHealthy {
		return addOn
	}
	result := observeCNIConfig(n, hasAddOn)
	if result.state == StateHealthy {
		result = observeSandboxCreation(n, fault.ComponentCNI)
	}
	if result.state == StateHealthy {
		result = observePodTraffic(ctx, n)
	}
	if result.state == StateHealthy && isWaitingForNetwork(n) {
		result = newNotWorking(time.Time{}, "the kubelet still reports that the pod network is not ready")
	}
	if result.state == StateFailing {
		result.waitingSince = findLatest(result.waitingSince, addOn.startedAt,
			input.FindLastChangeTime(n, fault.ComponentCNI))
	}
	result.startedAt = addOn.startedAt
	return result
}

func observeCNIConfig(n *node.Node, hasAddOn bool) observation {
	_, err := network.LoadCNIConfig(n)
	status, statusErr := node.GetLoadedSettings(n)
	switch {
	case cni.IsUnusable(err):
		result := newNotWorking(time.Time{}, fmt.Sprintf("%s holds no usable configuration: %v",
			network.GetCNIDirectory(n), err))
		if !hasAddOn {
			result.reason, result.isAwaitingUser = "no pod network add-on runs on this node", true
		}
		return result
	case status.NetworkError != "":
		result := newNotWorking(time.Time{}, "the runtime has not loaded the configuration in "+network.GetCNIDirectory(n))
		result.details = []string{"NetworkReady is false: " + status.NetworkError}
		result.addUnitErrors(n, node.GetRuntimeIdentity(n).Unit, time.Time{}, cniTopic)
		return result
	case err != nil:
		return newUnknown(err)
	case statusErr != nil:
		return newUnknown(statusErr)
	}
	if problems := input.DescribeDamagedPrograms(n, fault.ComponentCNI); len(problems) > 0 {
		// An add-on copies its plugins as it starts.
		return newNotWorking(time.Time{}, problems[0])
	}
	return newHealthy(time.Time{})
}

var cniTopic = regexp.MustCompile(`(?i)\bcni\b`)

// observePodTraffic requires that packets reach the DNS pods, and that those of a pod are not dropped.
func observePodTraffic(ctx context.Context, n *node.Node) observation {
	path, err := getDataPath(n)
	if err != nil {
		return newUnknown(err)
	}
	if len(path.dns.endpoints) > 0 && !path.isDNSPodReachable() && observePods(ctx, n, isDNSServer).state == StateHealthy {
		target := path.dns.endpoints[0]
		result := newNotWorking(path.dns.changedAt,
			fmt.Sprintf("no DNS pod is reachable at its own address, such as %s: %v", target.Addr(),
				path.fromNode.directConnection))
		result.packets = slices.Concat(buildPodPackets(n, path, target), buildTunnelPackets(n, path))
		return result
	}
	if path.fromPod != nil && isDNSServer(path.pod) && path.fromPod.api != nil && path.fromNode.api == nil {
		result := newNotWorking(findLatest(path.api.changedAt, path.pod.CreationTimestamp.Time),
			fmt.Sprintf("the node reaches the API server's Service at %s, and the pod %s/%s does not: %v",
				path.api.address, path.pod.Namespace, path.pod.Name, path.fromPod.api))
		// The replies may be what is lost.
		result.packets = findNamedPackets(n, net.JoinHostPort(path.pod.Status.PodIP, strconv.Itoa(dnsReadinessPort)))
		for _, endpoint := range path.api.endpoints {
			result.packets = append(result.packets, buildPodPackets(n, path, endpoint)...)
		}
		return result
	}
	return observeForwarding(n, path, false)
}

// observeForwarding evaluates the FORWARD rules for a pod's DNS query or, unless isQuery is set,
// for any connection between pods. A pod whose query is answered makes that needless.
func observeForwarding(n *node.Node, path *dataPath, isQuery bool) observation {
	// A DNS pod's query to itself is masqueraded, which kube-proxy always forwards.
	if path.fromPod != nil && path.fromPod.dns == nil && !isDNSServer(path.pod) || len(path.dns.endpoints) == 0 {
		return newHealthy(time.Time{})
	}
	packet, isForwarded := buildForwardedPacket(n, path.dns.endpoints[0])
	reason := "the node does not forward the DNS queries of its pods"
	if !isQuery {
		packet.IsUDP, packet.Destination = false, netip.AddrPortFrom(packet.Destination.Addr(), dnsReadinessPort)
		reason = "the node does not forward the packets of its pods"
	}
	if !isForwarded {
		return newHealthy(time.Time{})
	}
	tables, err := network.GetFirewallTables(n, packet.Source)
	if err != nil {
		return newUnknown(err)
	}
	if network.FindBlockingRule(tables, packet) == nil {
		return newHealthy(time.Time{})
	}
	result := newNotWorking(path.dns.changedAt, reason)
	result.packets = []firewall.Packet{packet}
	return result
}

// findPodAddress returns an address that a pod on this node has or could have.
func findPodAddress(n *node.Node) (netip.Addr, bool) {
	object, err := getNodeObject(n)
	if err != nil {
		return netip.Addr{}, false
	}
	subnet, err := netip.ParsePrefix(object.Spec.PodCIDR)
	return subnet.Addr().Next().Next(), err == nil
}
