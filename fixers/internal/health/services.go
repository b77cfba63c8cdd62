package health

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/nodemend/nodemend/fixers/internal/host"
	"github.com/nodemend/nodemend/fixers/internal/node"
)

// observeServices requires a kube-proxy that runs, if the node has one, and Service addresses that lead to their endpoints.
func observeServices(ctx context.Context, n *node.Node) observation {
	proxy := observePods(ctx, n, isKubeProxy)
	if proxy.state != StateHealthy {
		return proxy
	}
	path, err := getDataPath(n)
	if err != nil {
		return newUnknown(err)
	}
	result := newHealthy(time.Time{})
	switch {
	// With kube-proxy, the pods on the node's own network need the Service too, and no network policy applies to them.
	case !path.isAPIReachable(), path.fromNode.api != nil && !proxy.startedAt.IsZero():
		result = observeUnreachableService(ctx, n, "the API server's", path.api, path.fromNode.api, false)
	case !path.isDNSWorking() && path.isDNSWorkingDirectly() && path.nameServer == path.dns.address:
		result = observeUnreachableService(ctx, n, "the DNS", path.dns, path.fromNode.dns, true)
	}
	if result.state == StateFailing {
		result.waitingSince = findLatest(result.waitingSince, proxy.startedAt)
		if proxy.startedAt.IsZero() {
			result.details = append(result.details, "no kube-proxy pod is on this node")
			// An add-on that replaces kube-proxy is installed by a person.
			result.isAwaitingUser = isWaitingForNetwork(n)
		} else {
			result.addPodErrors(ctx, n, isKubeProxy)
		}
	}
	result.startedAt = proxy.startedAt
	return result
}

func observeUnreachableService(ctx context.Context, n *node.Node, name string, target service, err error,
	isUDP bool) observation {
	result := newNotWorking(target.changedAt, fmt.Sprintf("%s Service does not answer at %s: %v", name, target.address,
		err))
	// In IPVS mode the chain has one rule for all Services, and in nftables mode it does not exist.
	rules, listErr := n.Query(ctx, host.ListNATChain(target.address.Addr().Is6(), "KUBE-SERVICES"))
	if listErr == nil && !strings.Contains(rules, " "+target.address.Addr().String()+"/") &&
		!strings.Contains(rules, "KUBE-CLUSTER-IP") {
		result.details = []string{"kube-proxy's chain KUBE-SERVICES in the nat table has no rule for that address"}
	}
	result.packets = buildNodePackets(n, target.address)
	for _, endpoint := range target.endpoints {
		result.details = append(result.details, "its endpoint is "+endpoint.String())
		result.packets = append(result.packets, buildNodePackets(n, endpoint)...)
	}
	for index := range result.packets {
		result.packets[index].IsUDP = isUDP
	}
	return result
}
