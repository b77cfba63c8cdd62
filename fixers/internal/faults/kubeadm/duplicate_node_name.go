package kubeadm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"net/netip"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemend/nodemend/fixers/internal/change"
	"github.com/nodemend/nodemend/fixers/internal/config/source"
	"github.com/nodemend/nodemend/fixers/internal/edit"
	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/host"
	"github.com/nodemend/nodemend/fixers/internal/kubeapi"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/node/certs"
	"github.com/nodemend/nodemend/fixers/internal/node/cluster"
	"github.com/nodemend/nodemend/fixers/internal/node/network"
	"github.com/nodemend/nodemend/fixers/internal/remedy"
	"github.com/nodemend/nodemend/fixers/internal/signature"
)

// DuplicateNodeName is the fault of a machine whose node name another machine has.
var DuplicateNodeName = fault.Fault{
	ID:      "duplicate-node-name",
	Summary: "The cluster already has a node of this name.",
	Remedy: "Give this machine a name of its own, or join with --node-name. If it replaces the old node, " +
		"remove that first with `kubectl delete node`.",
	Confirm:   "hostname; kubectl get nodes -o wide",
	Breaks:    fault.ComponentNode,
	Check:     checkDuplicateNodeName,
	Detection: "The cluster to be joined has a Ready node of this name, or another machine reports as this worker.",
	Fix: "Adds a suffix derived from the machine's addresses to the host name. Changing a name that a config " +
		"file sets needs `--force`, and so does a clone of a member, which also leaves the cluster.",
	Signatures: []*signature.Signature{
		signature.Proves("a Node with name", "already exists in the cluster|and status Ready"),
		signature.Proves("delete the existing Node or change the name"),
		signature.Suggests("Node password rejected, duplicate hostname|duplicate node name"),
	},
	Messages: []string{
		`a Node with name "worker" and status "Ready" already exists in the cluster`,
	},
}

// findConflictingNode returns the Ready node that has this node's name, or nil.
var findConflictingNode = node.Memoize(readConflictingNode)

// readConflictingNode returns the Ready node that has this one's name, or nil. Before a
// join it asks as kubeadm does, with the bootstrap token.
func readConflictingNode(ctx context.Context, n *node.Node) (*corev1.Node, error) {
	if !n.IsLive() {
		return nil, host.ErrRequiresLiveHost
	}
	kubeconfig, err := certs.GetKubeletKubeconfig(n)
	if err != nil {
		return nil, err
	}
	if kubeconfig != nil {
		return findConflictingKubelet(ctx, n, kubeconfig), nil
	}
	// The Node of a member that has lost its kubeconfig is its own.
	if state, err := cluster.GetMembership(n); err != nil || state.Evidence != "" {
		return nil, err
	}
	name, err := getJoiningName(n)
	if err != nil || !node.IsValidNodeName(name.Value) {
		return nil, err
	}
	api, err := openBootstrapAPI(n)
	if api == nil {
		return nil, err
	}
	conflictingNode, err := kubeapi.Get[corev1.Node](ctx, api, "/api/v1/nodes/"+strings.ToLower(name.Value))
	if errors.Is(err, kubeapi.ErrNotFound) || (err == nil && !isReadySince(conflictingNode, time.Time{})) {
		return nil, nil
	}
	return conflictingNode, err
}

// getJoiningName is the planned name, unless a running join gives another.
func getJoiningName(n *node.Node) (source.Value[string], error) {
	name, err := getPlannedName(n)
	if join, _ := cluster.GetJoinRequest(n); join != nil && join.NodeName != "" && join.NodeName != name.Value {
		return source.Value[string]{Value: join.NodeName, Origin: source.Origin{Path: join.DescribeOrigin()}}, nil
	}
	return name, err
}

// openBootstrapAPI returns nil if the join has a fault that comes first.
func openBootstrapAPI(n *node.Node) (kubeapi.Reader, error) {
	target, err := cluster.GetPendingJoin(n)
	if errors.Is(err, cluster.ErrNoJoin) {
		// A refused join leaves its token behind.
		if kubeconfig, _ := certs.ReadKubeconfig(n, node.BootstrapKubeconfigPath); kubeconfig != nil && len(kubeconfig.Authorities) > 0 {
			if response, err := cluster.GetDiscoveryResponse(n, kubeconfig.GetServerURL()); err == nil {
				if _, valid := response.ClusterInfo.VerifyToken(kubeconfig.Token); valid {
					return n.API.OpenWithToken(kubeconfig.GetServerURL(), kubeconfig.Token, kubeconfig.Authorities)
				}
			}
		}
	}
	if err != nil {
		return nil, err
	}
	if _, valid := target.ClusterInfo.VerifyToken(target.Token); !valid || len(target.ListTrustedCAs()) == 0 {
		return nil, nil
	}
	return n.API.OpenWithToken(target.GetServerURL(), target.Token, target.ListTrustedCAs())
}

// isReadySince reports whether object was reported Ready at or after start.
func isReadySince(object *corev1.Node, start time.Time) bool {
	return slices.ContainsFunc(object.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue && !c.LastHeartbeatTime.Time.Before(start)
	})
}

func isReadySinceBoot(n *node.Node, object *corev1.Node) bool {
	return isReadySince(object, n.Now().Add(-node.ReadUptime(n)))
}

// findConflictingKubelet returns a member's Node if another machine has reported as that node
// since this one booted: one of the two was cloned after it had joined.
func findConflictingKubelet(ctx context.Context, n *node.Node, kubeconfig *certs.Kubeconfig) *corev1.Node {
	if _, isControlPlane := node.FindStaticPod(n, node.APIServerName); isControlPlane ||
		kubeconfig.GetRegisteredName() != node.GetNodeName(n) {
		return nil
	}
	conflictingNode, err := cluster.Fetch[corev1.Node](ctx, n, "/api/v1/nodes/"+node.GetNodeName(n))
	if err != nil || !isReadySinceBoot(n, conflictingNode) || hasAddressOf(n, conflictingNode) {
		return nil
	}
	if info := conflictingNode.Status.NodeInfo; info.BootID == node.ReadBootID(n) &&
		info.MachineID == n.ReadTrimmedFile("/etc/machine-id") {
		return nil
	}
	return conflictingNode
}

func checkDuplicateNodeName(_ context.Context, pass *fault.Pass) ([]fault.Finding, error) {
	n := pass.Node
	conflictingNode, err := findConflictingNode(n)
	if conflictingNode == nil {
		return nil, err
	}
	var addresses []string
	for _, address := range conflictingNode.Status.Addresses {
		if address.Type == corev1.NodeInternalIP {
			addresses = append(addresses, address.Address)
		}
	}
	location := cmp.Or(strings.Join(addresses, " and "), "an unknown address")
	finding := fault.Finding{Evidence: []string{fmt.Sprintf("the cluster has a Ready node %q at %s", conflictingNode.Name, location)}}
	// Machines behind NAT can share an address, but only another one reports under another boot id meanwhile.
	isOtherMachine := isReadySinceBoot(n, conflictingNode) && conflictingNode.Status.NodeInfo.BootID != node.ReadBootID(n)
	if hasAddressOf(n, conflictingNode) && !isOtherMachine {
		finding.Summary = "The cluster still has this machine's earlier Node, and takes it for Ready."
		finding.Remedy = "Wait a minute, until the cluster notices that its kubelet has gone, or delete the Node. Then join again."
		finding.OnControlPlane = remedy.BuildKubectlCommand("get", "node", conflictingNode.Name, "-o", "yaml") +
			` >"$(mktemp /root/node-backup-XXXXXX)" && ` + remedy.BuildKubectlCommand("delete", "node", conflictingNode.Name) + " >&2"
		return []fault.Finding{finding}, nil
	}

	name, err := getJoiningName(n)
	if err != nil {
		return nil, err
	}
	newName := deriveUniqueName(n, conflictingNode.Name)
	finding.Remedy = fmt.Sprintf("Give this machine a name of its own, such as %q, and join again. "+
		"If it replaces that node, delete that on a control plane instead.", newName)
	finding.Proposal = &change.Proposal{}
	switch planned, _ := getPlannedName(n); {
	case name != planned:
		finding.Remedy += " Pass the name to --node-name."
	case node.IsExplicit(name):
		finding.Evidence = append(finding.Evidence, fmt.Sprintf("%s gives this node that name", name.Origin))
		finding.Proposal.Risks = []string{fmt.Sprintf("%s sets the name deliberately, and %q is a guess.", name.Origin, newName)}
		proposeNameChange(&finding, n, name, newName)
	default:
		// The old name stays in /etc/hosts, where it may stand for the other machine.
		finding.Evidence = append(finding.Evidence, "this machine has that host name too")
		finding.Proposal.AddAction(change.SetHostname{Name: newName, Previous: name.Value})
		finding.Proposal.CreateFile("/etc/hostname", newName+"\n")
		finding.Proposal.RewriteFile("/etc/hosts", func(data []byte) ([]byte, error) { return edit.AddHost(data, "127.0.1.1", newName), nil })
		remedy.PreserveHostname(finding.Proposal, n)
	}
	if id := n.ReadTrimmedFile("/etc/machine-id"); id != "" && id == conflictingNode.Status.NodeInfo.MachineID {
		finding.Proposal.Notes = append(finding.Proposal.Notes,
			"Both have the same /etc/machine-id, from which DHCP may give them one address. Empty that file and reboot.")
	}
	if kubeconfig, _ := certs.GetKubeletKubeconfig(n); kubeconfig != nil {
		files, err := findKubeadmFiles(n)
		if err != nil {
			return nil, err
		}
		finding.Summary = "Two machines report to the cluster as the same node: one is a clone of the other."
		proposeSetAside(n, &finding, files,
			"This machine gives up its identity as "+conflictingNode.Name+", and must join again. Do this only on the clone.")
		finding.Commands = nil // they would leave the name as it is
	}
	return []fault.Finding{finding}, nil
}

// deriveUniqueName returns a name that differs between clones, as their addresses do.
func deriveUniqueName(n *node.Node, shared string) string {
	host, domain, _ := strings.Cut(shared, ".")
	addresses, _ := network.GetAddresses(n.BestEffort()) // without them the name is still not the original's
	suffix := fmt.Sprintf("-%06x", crc32.ChecksumIEEE(fmt.Append(nil, addresses))>>8)
	return NormalizeNodeName(host[:min(len(host), 40)] + suffix + "." + domain)
}

func hasAddressOf(n *node.Node, object *corev1.Node) bool {
	return slices.ContainsFunc(object.Status.Addresses, func(a corev1.NodeAddress) bool {
		address, err := netip.ParseAddr(a.Address)
		return err == nil && network.HasAddress(n, address)
	})
}
