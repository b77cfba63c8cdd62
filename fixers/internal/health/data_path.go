package health

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemend/nodemend/fixers/internal/host"
	"github.com/nodemend/nodemend/fixers/internal/kubeapi"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/runtime/cri"
)

const (
	dnsPort = 53
	// dnsReadinessPort is where CoreDNS answers its probe. A refusal there proves as well that packets arrive.
	dnsReadinessPort = 8181
	// maxEndpointCount bounds the DNS servers that are probed directly.
	maxEndpointCount = 3
)

// dataPath holds the results of probing what every pod needs: the API server's Service and the cluster's DNS.
type dataPath struct {
	api, dns service
	// nameServer is the address that the kubelet gives to pods. It is invalid if there is none.
	nameServer netip.AddrPort
	// query is the name that is looked up.
	query string
	// fromNode and fromPod are the results from the node's network namespace and from that of a pod, if there is one.
	fromNode probeResults
	fromPod  *probeResults
	pod      corev1.Pod
}

// service is a Service as far as the probes need it. Its address is invalid if it does not exist.
type service struct {
	address   netip.AddrPort
	endpoints []netip.AddrPort
	// changedAt is when the Service or its endpoints last changed.
	changedAt time.Time
}

// probeResults holds the error of each probe from one network namespace.
type probeResults struct {
	// api is the connection to the API server's Service, and dns the query to the name server.
	api, dns error
	// directQuery and directConnection bypass the Service. Each is nil if it works with one endpoint.
	directQuery, directConnection error
}

// worksFromAny reports whether a probe succeeded from the node or from the pod. A network policy can stop either one.
func (d *dataPath) worksFromAny(getError func(probeResults) error) bool {
	return getError(d.fromNode) == nil || d.fromPod != nil && getError(*d.fromPod) == nil
}

func (d *dataPath) isAPIReachable() bool {
	return d.worksFromAny(func(r probeResults) error { return r.api })
}

func (d *dataPath) isDNSWorking() bool {
	return d.worksFromAny(func(r probeResults) error { return r.dns })
}

func (d *dataPath) isDNSWorkingDirectly() bool {
	return d.worksFromAny(func(r probeResults) error { return r.directQuery })
}

// isDNSPodReachable reports whether any packet has come back from a DNS pod.
func (d *dataPath) isDNSPodReachable() bool {
	return d.isDNSWorking() || d.isDNSWorkingDirectly() || isNameError(d.fromNode.dns) ||
		d.worksFromAny(func(r probeResults) error { return r.directConnection })
}

func isNameError(err error) bool {
	failure, ok := errors.AsType[*net.DNSError](err)
	return ok && (failure.IsNotFound || strings.Contains(failure.Err, "misbehaving"))
}

var getDataPath = node.Memoize(readDataPath)

func readDataPath(ctx context.Context, n *node.Node) (*dataPath, error) {
	kubelet, err := node.GetKubeletConfig(n)
	if err != nil {
		return nil, err
	}
	domain := strings.TrimSuffix(cmp.Or(kubelet.ClusterDomain.Value, "cluster.local"), ".")
	path := &dataPath{query: "kubernetes.default.svc." + domain + "."}
	if len(kubelet.ClusterDNS.Value) > 0 {
		address, _ := netip.ParseAddr(kubelet.ClusterDNS.Value[0]) // the kubelet ignores an invalid one
		path.nameServer = netip.AddrPortFrom(address, dnsPort)
	}
	var apiErr, dnsErr error
	var namespace host.NetworkNamespace
	var group sync.WaitGroup
	group.Go(func() { path.api, apiErr = fetchService(ctx, n, "default", "kubernetes", "https") })
	group.Go(func() {
		path.dns, dnsErr = fetchService(ctx, n, "kube-system", "kube-dns", "dns")
		if dnsErr == nil && !path.dns.address.IsValid() { // Kubespray calls the Service coredns
			path.dns, dnsErr = fetchService(ctx, n, "kube-system", "coredns", "dns")
		}
	})
	path.pod, namespace = findProbeSource(ctx, n)
	group.Wait()
	if err := cmp.Or(apiErr, dnsErr); err != nil {
		return nil, err
	}

	if namespace != host.NodeNamespace {
		group.Go(func() {
			if results := path.runProbes(ctx, n, namespace); !errors.Is(results.api, host.ErrNamespace) {
				path.fromPod = &results
			}
		})
	}
	path.fromNode = path.runProbes(ctx, n, host.NodeNamespace)
	group.Wait()
	return path, ctx.Err()
}

// fetchService reads a Service's port called portName. The kubelet may read Endpoints, but not EndpointSlices.
func fetchService(ctx context.Context, n *node.Node, namespace, name, portName string) (service, error) {
	var result service
	object, err := fetch[corev1.Service](ctx, n, fmt.Sprintf("/api/v1/namespaces/%s/services/%s", namespace, name))
	if errors.Is(err, kubeapi.ErrNotFound) {
		return result, nil
	} else if err != nil {
		return result, err
	}
	address, _ := netip.ParseAddr(object.Spec.ClusterIP) // a headless Service has none
	for _, port := range object.Spec.Ports {
		if port.Name == portName || !result.address.IsValid() {
			result.address = netip.AddrPortFrom(address, uint16(port.Port))
		}
	}
	result.changedAt = object.CreationTimestamp.Time

	endpoints, err := fetch[corev1.Endpoints](ctx, n, fmt.Sprintf("/api/v1/namespaces/%s/endpoints/%s", namespace, name))
	if errors.Is(err, kubeapi.ErrNotFound) {
		return result, nil
	} else if err != nil {
		return result, err
	}
	changedAt, _ := time.Parse(time.RFC3339, endpoints.Annotations[corev1.EndpointsLastChangeTriggerTime]) // it is optional
	result.changedAt = findLatest(result.changedAt, changedAt)
	for _, subset := range endpoints.Subsets {
		for _, port := range subset.Ports {
			for _, endpoint := range subset.Addresses {
				address, err := netip.ParseAddr(endpoint.IP)
				if err == nil && port.Name == portName && len(result.endpoints) < maxEndpointCount {
					result.endpoints = append(result.endpoints, netip.AddrPortFrom(address, uint16(port.Port)))
				}
			}
		}
	}
	return result, nil
}

// findProbeSource returns a running pod with a network namespace of its own, preferably a
// DNS server, which no network policy may keep from the API server. Without one it returns [host.NodeNamespace].
func findProbeSource(ctx context.Context, n *node.Node) (corev1.Pod, host.NetworkNamespace) {
	n = n.BestEffort() // the node's namespace remains
	pods, _ := getPods(n)
	sandboxes, _ := node.GetSandboxes(n)
	connection, err := node.GetRuntimeConnection(n)
	for _, isRequiredDNS := range []bool{true, false} {
		for _, pod := range pods {
			index := slices.IndexFunc(sandboxes, func(sandbox cri.Sandbox) bool { return sandbox.UID == string(pod.UID) })
			// Another runtime class may keep the pod's address in a virtual machine.
			if err != nil || index < 0 || pod.Spec.HostNetwork || pod.Spec.RuntimeClassName != nil ||
				isDNSServer(pod) != isRequiredDNS {
				continue
			}
			if pid, err := connection.GetSandboxPID(ctx, sandboxes[index].ID); err == nil && pid != 0 {
				return pod, host.NetworkNamespace(pid)
			}
		}
	}
	return corev1.Pod{}, host.NodeNamespace
}

var errNoAddress = errors.New("there is no address to probe")

func (d *dataPath) runProbes(ctx context.Context, n *node.Node, from host.NetworkNamespace) probeResults {
	family := "ip4"
	if d.api.address.Addr().Is6() {
		family = "ip6"
	}
	query := func(ctx context.Context, server netip.AddrPort) error {
		return n.Probes.QueryDNS(ctx, from, server, family, d.query)
	}
	connect := func(ctx context.Context, address netip.AddrPort) error {
		return n.Probes.ConnectTCP(ctx, from, address)
	}
	connectToPod := func(ctx context.Context, endpoint netip.AddrPort) error {
		err := connect(ctx, netip.AddrPortFrom(endpoint.Addr(), dnsReadinessPort))
		if !errors.Is(err, syscall.ECONNREFUSED) {
			return err
		}
		return nil
	}
	var results probeResults
	// The direct probes only explain a query that fails.
	directCtx, cancelDirect := context.WithCancel(ctx)
	defer cancelDirect()
	var group sync.WaitGroup
	// Each probe through a Service is sent twice, because a datagram can be lost and an endpoint can be down.
	group.Go(func() { results.api = probeAny(ctx, connect, d.api.address, d.api.address) })
	group.Go(func() { results.directQuery = probeAny(directCtx, query, d.dns.endpoints...) })
	group.Go(func() { results.directConnection = probeAny(directCtx, connectToPod, d.dns.endpoints...) })
	if results.dns = probeAny(ctx, query, d.nameServer, d.nameServer); results.dns == nil {
		cancelDirect()
	}
	group.Wait()
	return results
}

// probeAny probes the valid addresses concurrently, and returns nil as soon as one succeeds.
func probeAny(ctx context.Context, probe func(context.Context, netip.AddrPort) error, addresses ...netip.AddrPort) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	addresses = slices.DeleteFunc(slices.Clone(addresses), func(address netip.AddrPort) bool { return !address.IsValid() })
	results := make(chan error, len(addresses))
	for _, address := range addresses {
		go func() { results <- probe(ctx, address) }()
	}
	err := errNoAddress
	for range addresses {
		if err = <-results; err == nil {
			break
		}
	}
	return err
}
