package network

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/nodemend/nodemend/fixers/internal/change"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/node/cluster"
	"github.com/nodemend/nodemend/fixers/internal/node/network"
	"github.com/nodemend/nodemend/fixers/internal/node/proxy"
	"github.com/nodemend/nodemend/fixers/internal/proxyenv"
	"github.com/nodemend/nodemend/fixers/internal/remedy"
	"github.com/nodemend/nodemend/fixers/internal/runtime/cri"
)

// defaultServiceSubnet is kubeadm's default serviceSubnet.
const defaultServiceSubnet = "10.96.0.0/12"

// listNoProxyEntries returns what belongs in NO_PROXY: hosts, and the cluster's addresses
// and names as far as the node knows them. Subnets come first, since they may cover the rest.
func listNoProxyEntries(n *node.Node, hosts ...string) []string {
	var entries []string
	for _, subnet := range network.ListClusterSubnets(n) {
		entries = append(entries, subnet.Masked().String())
	}
	var domain string
	if kubelet, err := node.GetKubeletConfig(n); err == nil {
		domain = kubelet.ClusterDomain.Value
	}
	if config, err := node.GetKubeadmConfig(n); err == nil {
		domain = cmp.Or(domain, config.DNSDomain.Value)
		_, isControlPlane := network.GetAdvertisedAddress(n)
		if !isControlPlane && config.IsKnown() && !config.Join && config.ServiceSubnet.Value == "" {
			entries = append(entries, defaultServiceSubnet)
		}
	}
	for _, ipv6 := range []bool{false, true} {
		if primary, isFound := network.FindPrimaryAddress(n, ipv6); isFound {
			entries = append(entries, primary.Addr().String())
		}
	}
	if endpoint, err := cluster.GetEndpoint(n); err == nil {
		entries = append(entries, endpoint.Host)
	}
	return slices.Concat(entries, hosts, []string{".svc", "." + cmp.Or(domain, "cluster.local")})
}

// filterProxiedEntries returns those of entries for which some traffic still uses the proxy.
func filterProxiedEntries(settings *proxyenv.Settings, entries []string) []string {
	var proxied []string
	for _, entry := range entries {
		sample := entry
		if prefix, err := netip.ParsePrefix(entry); err == nil {
			sample = prefix.Masked().Addr().String()
		} else if strings.HasPrefix(entry, ".") {
			sample = "any" + entry
		}
		if strings.Contains(sample, ":") {
			sample = "[" + sample + "]"
		}
		if entry != "" && settings.FindProxy(sample) != nil {
			proxied, settings = append(proxied, entry), settings.WithNoProxy(entry)
		}
	}
	return proxied
}

// addNoProxyEntries proposes to add to a client's NO_PROXY those of entries that it lacks,
// and to make that effective.
func addNoProxyEntries(ctx context.Context, proposal *change.Proposal, n *node.Node, client proxy.Client, entries []string) {
	settings, origin := client.Configured.Settings(), client.Configured.Origin(proxyenv.HTTPS)
	if origin.IsDefault() {
		settings = client.Effective
	}
	entries = filterProxiedEntries(settings, entries)
	switch {
	case len(entries) == 0:
	case client.Pod != nil:
		proposal.RewriteFile(client.Pod.Path, func(data []byte) ([]byte, error) { return proxyenv.AddNoProxyToPod(data, entries) })
		remedy.RecreatePods(proposal, n, "", func(sandbox cri.Sandbox) bool {
			return sandbox.Static && sandbox.Name == client.Pod.Name+"-"+node.GetNodeName(n)
		})
	case !origin.IsDefault():
		file := cmp.Or(client.Configured.Origin(proxyenv.NoProxy).Path, origin.Path)
		proposal.RewriteFile(file, func(data []byte) ([]byte, error) { return proxyenv.AddNoProxy(data, origin.Line, entries) })
	case client.Unit != "":
		// The proxy is systemd's default for all services.
		assignment := strconv.Quote("NO_PROXY=" + settings.WithNoProxy(entries...).NoProxy)
		proposal.CreateFile(getProxyDropInPath(client.Unit), "[Service]\nEnvironment="+strings.ReplaceAll(assignment, "%", "%%")+"\n")
	default:
		proposal.Notes = append(proposal.Notes, fmt.Sprintf("No file that nodemend reads sets that proxy. Where it is set, "+
			"add `export NO_PROXY=%s,$NO_PROXY`, and start kubeadm again.", strings.Join(entries, ",")))
	}
	if client.Unit != "" {
		restartService(ctx, proposal, n, client.Unit)
	}
}

func getProxyDropInPath(unit string) string {
	return path.Join(node.SystemUnitDirectory, unit+".d", "proxy-nodemend.conf")
}

// restartService proposes that the kubelet or the runtime starts with what its unit now says.
func restartService(ctx context.Context, proposal *change.Proposal, n *node.Node, unit string) {
	proposal.AddAction(change.ReloadUnits{})
	if unit == node.KubeletUnit {
		remedy.RestartKubelet(proposal, n)
	} else {
		remedy.RestartRuntime(ctx, proposal, n)
	}
}
