package network

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/nodemend/nodemend/fixers/internal/change"
	"github.com/nodemend/nodemend/fixers/internal/config/source"
	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/host"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/node/cluster"
	"github.com/nodemend/nodemend/fixers/internal/node/network"
	"github.com/nodemend/nodemend/fixers/internal/node/proxy"
	"github.com/nodemend/nodemend/fixers/internal/proxyenv"
	"github.com/nodemend/nodemend/fixers/internal/remedy"
	"github.com/nodemend/nodemend/fixers/internal/signature"
)

// proxyRefusal is a proxy's answer to a tunnel that it will not open, as a term and as an expression.
const proxyRefusal = "Forbidden|Service Unavailable|Bad Gateway|Gateway Timeout|Gateway Time-out|Tunnel or SSL Forbidden|" +
	"cannotconnect|URLBlocked|Access violation"

// ProxyMisconfigured is an HTTP proxy that gets the wrong traffic, or that the runtime lacks.
var ProxyMisconfigured = fault.Fault{
	ID:      "proxy-misconfigured",
	Summary: "An HTTP proxy takes traffic that must go direct, or the runtime's proxy does not work.",
	Remedy: "Put the nodes' addresses, the control plane endpoint and the pod and service subnets in " +
		"NO_PROXY. Give the runtime a working proxy in a systemd drop-in: it does not see the shell's.",
	Detection: "A connection to the API server or a registry fails with the effective proxy settings, and works with" +
		" others.",
	Fix: "Extends NO_PROXY where it is set, or gives the runtime the shell's proxy. Pulling from a public " +
		"address past the proxy needs --force, as does storing a proxy that no login script sets.",
	Confirm: "env | grep -i _proxy; systemctl show containerd -p Environment",
	Breaks:  fault.ComponentRuntime,
	Check:   checkProxyMisconfigured,
	Signatures: []*signature.Signature{
		signature.Proves(signature.ProxyFailure),
		// What a proxy says when it is asked for a node's address.
		signature.Suggests(signature.APIServer, "Get https:|Post https:|Put https:", proxyRefusal).Matching(`:6443\S*:\s+(?:` + proxyRefusal + `)`),
		signature.Suggests("Unable to connect to the server: Forbidden|Unable to connect to the server: Service Unavailable|" +
			"Unable to connect to the server: Bad Gateway|Unable to connect to the server: Access violation|Unable to connect to the server: Gateway Timeout"),
		// A registry's own refusal has a status code. A refused tunnel has only its text.
		signature.Suggests(signature.PullFailed, "Get https:|Head https:", proxyRefusal).Matching(`/v2/\S*:\s+(?:Forbidden|Access violation)`),
		signature.Suggests("uses proxy", "WARNING").Given(signature.KubeadmTimedOut).Or("sandbox-image-unreachable", "cgroup-driver-mismatch", "swap-enabled"),
		// The shell has a proxy, and the runtime, which does not see it, cannot get out.
		signature.Suggests("uses proxy", "WARNING").Given(signature.Message(signature.PullFailed, signature.NetworkFailure)),
		signature.Hints("uses proxy", "WARNING").Until(signature.KubeadmSucceeded),
		// An API server short of memory is as slow to shake hands as a proxy that gets nowhere.
		signature.Hints("Unable to connect to the server: net/http: TLS handshake timeout").Or("insufficient-resources", "apiserver-port-blocked"),
	},
	Messages: []string{
		"proxyconnect tcp: dial tcp 10.0.0.9:3128: connect: connection refused",
		"Unable to connect to the server: Forbidden",
		`[WARNING HTTPProxy]: Connection to "https://10.0.0.2" uses proxy "http://proxy.example:3128". If that is not intended, adjust your proxy settings`,
	},
}

func checkProxyMisconfigured(ctx context.Context, pass *fault.Pass) ([]fault.Finding, error) {
	n := pass.Node
	if !n.IsLive() {
		return nil, host.ErrRequiresLiveHost
	}
	if _, _, err := node.GetPlannedKubelet(n); err != nil {
		return nil, err
	}
	shell := proxy.ReadShell(n)
	connections := listProxiedConnections(n, shell)
	failures := make([]error, len(connections))
	var probes sync.WaitGroup
	for index, connection := range connections {
		probes.Go(func() { failures[index] = connection.probe(ctx, n) })
	}
	pullFindings := checkPullProxy(ctx, n, shell)
	probes.Wait()

	finding := fault.Finding{
		Summary:  "An HTTP proxy takes connections to the API server, and does not get them there.",
		Proposal: &change.Proposal{},
	}
	var names []string
	for index, connection := range connections {
		client := connection.client
		if failures[index] == nil || slices.Contains(names, client.Name) {
			continue
		}
		names = append(names, client.Name)
		finding.Evidence = append(finding.Evidence,
			client.Describe(), fmt.Sprintf("through that proxy, %s fails: %v", connection.server, failures[index]))
		entries := filterProxiedEntries(client.Effective, listNoProxyEntries(n, connection.server.Host))
		if connection.daemonSetNamespace == "" {
			addNoProxyEntries(ctx, finding.Proposal, n, client, entries)
			continue
		}
		finding.Commands = []string{remedy.BuildKubectlCommand("-n", connection.daemonSetNamespace, "set", "env",
			"daemonset/kube-proxy", proxyenv.NoProxy+"="+client.Effective.WithNoProxy(entries...).NoProxy)}
	}
	if names == nil {
		return pullFindings, nil
	}
	finding.Remedy = fmt.Sprintf("Add the API server and the cluster's own addresses and names to NO_PROXY for %s.", strings.Join(names, ", "))
	if slices.Contains(names, proxy.RootShellName) {
		finding.Proposal.Notes = append(finding.Proposal.Notes,
			"A shell that is open keeps its old settings: log in again before you run kubeadm or kubectl.")
	}
	return append([]fault.Finding{finding}, pullFindings...), nil
}

// proxiedConnection is a connection to an API server that goes through a proxy.
type proxiedConnection struct {
	client proxy.Client
	server network.Endpoint
	// daemonSetNamespace is set for kube-proxy, whose settings are in the API.
	daemonSetNamespace string
}

// probe returns the error of a connection that fails where a direct one would not. A proxy
// that does reach the server is no fault.
func (c proxiedConnection) probe(ctx context.Context, n *node.Node) error {
	worksDirectly := make(chan bool, 1)
	go func() {
		addresses, _, err := network.Resolve(ctx, n, c.server.Host)
		worksDirectly <- err == nil && (c.server.IsPlanned || network.DialAny(ctx, n, addresses, c.server.Port) == nil)
	}()
	_, err := n.Network.FetchCertificate(ctx, c.server.String(), c.client.Effective.FindProxy(c.server.String()))
	if err != nil && <-worksDirectly {
		return err
	}
	return nil
}

// findProxyCheckEndpoint returns the node's endpoint. If nothing names one, that will be the
// node's own address, unless it is to be a worker. A NO_PROXY list shows that the user knows which.
func findProxyCheckEndpoint(n *node.Node, shell proxy.Client) (network.Endpoint, bool) {
	endpoint, err := cluster.GetEndpoint(n)
	if err == nil {
		return endpoint, true
	}
	config, err := node.GetKubeadmConfig(n)
	primary, hasAddress := network.FindPrimaryAddress(n, false)
	if err != nil || !hasAddress || config.Join || n.Files.Exists(node.KubeletKubeconfigPath) {
		return network.Endpoint{}, false
	}
	hasExemptions := strings.ContainsAny(strings.ReplaceAll(shell.Effective.NoProxy, "127.0.0.1", ""), ".*")
	return network.Endpoint{Host: primary.Addr().String(), Port: network.APIServerPort, IsPlanned: true}, config.IsKnown() || !hasExemptions
}

// listProxiedConnections covers every client on the node that connects to the API server.
func listProxiedConnections(n *node.Node, shell proxy.Client) []proxiedConnection {
	endpoint, isFound := findProxyCheckEndpoint(n, shell)
	if !isFound {
		return nil
	}
	var connections []proxiedConnection
	addKubeconfig := func(client proxy.Client, file string) bool {
		// Only a client that has a proxy depends on its kubeconfig.
		if client.Effective.HTTPSProxy+client.Effective.HTTPProxy == "" || file == "" {
			return false
		}
		server, isNamed, err := cluster.ReadKubeconfigEndpoint(n, file)
		n.MarkUnknown(err)
		if isNamed {
			connections = append(connections, proxiedConnection{client: client, server: server})
		}
		return isNamed
	}

	_, isControlPlane := node.FindStaticPod(n, node.APIServerName)
	// Nobody needs kubeadm or kubectl on a worker that has joined.
	if isControlPlane || !n.Files.Exists(node.KubeletKubeconfigPath) {
		connections = append(connections, proxiedConnection{client: shell, server: endpoint})
	}
	if kubelet := proxy.ReadKubelet(n); !addKubeconfig(kubelet, node.KubeletKubeconfigPath) {
		connections = append(connections, proxiedConnection{client: kubelet, server: endpoint})
	}
	staticPods, _ := node.GetStaticPods(n) // recorded by the reader
	for _, pod := range staticPods {
		addKubeconfig(proxy.ReadPod(pod), pod.GetFlag("kubeconfig"))
	}
	// CNI plugins inherit the runtime's environment, and some call the API server.
	for _, pattern := range []string{"/*kubeconfig", "/*.d/*kubeconfig"} {
		files, _ := source.Glob(n.Files, network.GetCNIDirectory(n)+pattern) // recorded by Files
		for _, file := range files {
			addKubeconfig(proxy.ReadRuntime(n), file)
		}
	}
	pods, _ := cluster.GetPods(n) // with the API server down, kube-proxy's settings do not matter yet
	for _, pod := range pods {
		if isControlPlane && pod.Namespace == "kube-system" && pod.Labels["k8s-app"] == "kube-proxy" {
			client := proxy.Client{Name: "kube-proxy", Effective: proxy.ReadPod(node.StaticPod{Pod: pod}).Effective}
			connections = append(connections, proxiedConnection{client, endpoint, pod.Namespace})
		}
	}
	return slices.DeleteFunc(connections, func(c proxiedConnection) bool { return c.client.Effective.FindProxy(c.server.String()) == nil })
}
