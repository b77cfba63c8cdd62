package health

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"syscall"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/health/input"
	"github.com/nodemend/nodemend/fixers/internal/kubeapi"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/node/cluster"
)

// getClient returns a client with the credentials in a kubeconfig file, if the API server accepts them.
var getClient = node.MemoizeByName(func(ctx context.Context, n *node.Node, kubeconfig string) (kubeapi.Reader, error) {
	client, err := cluster.OpenKubeconfig(n, kubeconfig)
	if err != nil {
		return nil, err
	}
	// Every component may list Services.
	_, err = client.GetRaw(ctx, "/api/v1/namespaces/default/services?limit=1")
	return client, err
})

// observeConnections tests what the probes of a control-plane component do not: that the API
// server is usable by its clients, and that a controller can use it and has a leader.
func observeConnections(
	ctx context.Context, n *node.Node, component fault.Component, manifest node.Manifest, startedAt time.Time,
) observation {
	if component == fault.ComponentAPIServer {
		return observeAPIClients(n)
	}
	kubeconfig := manifest.GetFlag("kubeconfig")
	// A running component has the credentials that the file had when it started.
	if modTime := n.ReadModTime(kubeconfig); component == fault.ComponentEtcd || modTime.IsZero() ||
		modTime.After(startedAt) {
		return newHealthy(startedAt)
	}
	client, err := getClient(n, kubeconfig)
	if err != nil {
		result := observeRejectedClient(n, kubeconfig, err)
		result.isMisdirected = isPermanentClientError(err)
		return result
	}
	if manifest.GetFlag("leader-elect") != "true" || manifest.GetFlag("leader-elect-resource-name") != "" {
		return newHealthy(startedAt)
	}
	lease, err := kubeapi.Get[coordinationv1.Lease](ctx, client, buildLeasePath("kube-system", string(component)))
	if err != nil {
		return newNotWorking(time.Time{}, "it cannot read its leader lease: "+err.Error())
	}
	// The leader may be on another node, whose clock differs a little.
	if renewed := lease.Spec.RenewTime; renewed == nil || n.Since(renewed.Time) > maxLeaderLeaseAge {
		return newNotWorking(time.Time{}, "no instance holds the leader lease")
	}
	return newHealthy(startedAt)
}

var permanentClientErrorPattern = regexp.MustCompile(`x509: |remote error: tls: |Unauthorized|provide credentials|` +
	`connection refused|no route to host|HTTP request to an HTTPS server|rejected our request`)

// isPermanentClientError reports whether err is not what a working API server gives, however slow or new it is.
func isPermanentClientError(err error) bool {
	return permanentClientErrorPattern.MatchString(err.Error())
}

// addEtcdErrors says why an API server cannot connect to the etcd on its own node, if it cannot.
func (o *observation) addEtcdErrors(ctx context.Context, n *node.Node, manifest node.Manifest) {
	servers := manifest.GetFlag("etcd-servers")
	packets := findNamedPackets(n, servers)
	o.packets = append(o.packets, packets...)
	if _, isStacked := input.FindManifest(n, string(fault.ComponentEtcd)); !isStacked || len(packets) == 0 {
		return
	}
	var addresses []netip.AddrPort
	for _, packet := range packets {
		addresses = append(addresses, packet.Destination)
	}
	err := probeAny(ctx, n.Network.Dial, slices.Compact(addresses)...)
	if err != nil {
		o.details = append(o.details, fmt.Sprintf("no server of --etcd-servers=%s accepts a connection: %v", servers, err))
		o.isMisdirected = isPermanentClientError(err)
	}
}

const maxLeaderLeaseAge = 2 * time.Minute

func buildLeasePath(namespace, name string) string {
	return "/apis/coordination.k8s.io/v1/namespaces/" + namespace + "/leases/" + name
}

// observeAPIClients reports the API server as not working if it accepts none of several local clients.
func observeAPIClients(n *node.Node) observation {
	var failures []observation
	isPermanent := true
	for _, name := range []string{"controller-manager", "scheduler", "kubelet", "admin"} {
		kubeconfig := node.KubernetesDirectory + "/" + name + ".conf"
		if !n.Files.Exists(kubeconfig) {
			continue
		}
		_, err := getClient(n, kubeconfig)
		if err == nil {
			return newHealthy(time.Time{})
		}
		failures = append(failures, observeRejectedClient(n, kubeconfig, err))
		isPermanent = isPermanent && isPermanentClientError(err) && !errors.Is(err, syscall.ECONNREFUSED)
	}
	if len(failures) < 2 {
		return newHealthy(time.Time{})
	}
	result := failures[0]
	if result.state == StateFailing {
		result.details, result.isMisdirected = []string{result.reason}, isPermanent
		result.reason = "it answers its probes, but none of the node's kubeconfig files works"
	}
	return result
}

// observeRejectedClient observes a component whose request with kubeconfig failed with err.
func observeRejectedClient(n *node.Node, kubeconfig string, err error) observation {
	if needsRoot(err) {
		return newUnknown(err)
	}
	reason := fmt.Sprintf("a request with %s fails: %v", kubeconfig, err)
	endpoint, isNamed, _ := cluster.ReadKubeconfigEndpoint(n.BestEffort(), kubeconfig) // err says why there is none
	if isNamed {
		reason = fmt.Sprintf("a request with %s to its server, %s, fails: %v", kubeconfig, endpoint, err)
	}
	result := newNotWorking(time.Time{}, reason)
	result.packets = findNamedPackets(n, reason)
	return result
}
