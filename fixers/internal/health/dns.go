package health

import (
	"context"
	"fmt"
	"net/netip"
	"time"

	"github.com/nodemend/nodemend/fixers/internal/node"
)

// observeDNS requires DNS pods that run, and a name server that resolves the name of a Service as pods ask for it.
func observeDNS(ctx context.Context, n *node.Node) observation {
	servers := observePods(ctx, n, isDNSServer)
	if servers.state != StateHealthy {
		return servers
	}
	path, err := getDataPath(n)
	if err != nil {
		return newUnknown(err)
	}
	if path.isDNSWorking() {
		return observeForwarding(n, path, true)
	}
	kubelet, err := node.GetKubeletConfig(n)
	if err != nil {
		return newUnknown(err)
	}
	result := newNotWorking(findLatest(path.dns.changedAt, servers.startedAt),
		fmt.Sprintf("%s does not resolve %s: %v", path.nameServer.Addr(), path.query, path.fromNode.dns))
	switch {
	case !path.nameServer.IsValid():
		result.reason = "the kubelet has no valid clusterDNS, so pods use the node's name servers"
	case !path.dns.address.IsValid():
		result.details = []string{"kube-system has no Service kube-dns"}
	case path.nameServer != path.dns.address:
		result.details = []string{fmt.Sprintf("%s sets clusterDNS to %s, and the DNS Service has the address %s",
			kubelet.ClusterDNS.Origin, path.nameServer.Addr(), path.dns.address.Addr())}
	case len(path.dns.endpoints) == 0:
		result.reason = "no pod of the DNS Service is ready"
		// The pods may be pulling their image on another node.
		result.isProgressing = servers.startedAt.IsZero() && isWithin(n, path.dns.changedAt, 3*time.Minute)
	case isNameError(path.fromNode.dns):
		result.details = []string{fmt.Sprintf("%s sets clusterDomain to %s", kubelet.ClusterDomain.Origin,
			kubelet.ClusterDomain.Value)}
	}
	for _, endpoint := range append([]netip.AddrPort{path.nameServer}, path.dns.endpoints...) {
		result.packets = append(result.packets, buildPodPackets(n, path, endpoint)...)
	}
	result.addPodErrors(ctx, n, isDNSServer)
	return result
}
