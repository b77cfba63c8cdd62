package host

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/nodemend/nodemend/fixers/internal/change"
	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/host"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/node/certs"
	"github.com/nodemend/nodemend/fixers/internal/remedy"
	"github.com/nodemend/nodemend/fixers/internal/signature"
)

// UppercaseHostname is a host name that differs in case from the name of its Node.
var UppercaseHostname = fault.Fault{
	ID: "uppercase-hostname",
	Summary: "The host name has capital letters: Kubernetes registers the node in lower case, and installers " +
		"look it up as typed.",
	Remedy: "Lower-case the host name, /etc/hostname, /etc/hosts and the host's entry in the installer's " +
		"inventory. With cloud-init, set preserve_hostname: true.",
	Confirm:   "hostname; kubectl get nodes",
	Detection: "Reads the kernel's host name, `/etc/hostname` and a KubeKey inventory.",
	Fix: "Lower-cases the name, also in `/etc/hosts`, and names the inventory lines to change. On a running " +
		"node it keeps cloud-init from resetting the name; in an image it does not, since every clone would " +
		"get that name. Needs `--force` on a member that registered under another name and has lost `kubeadm-flags.env`.",
	Breaks: fault.ComponentNode,
	Check:  checkUppercaseHostname,
	Signatures: []*signature.Signature{
		// An installer, or an old kubelet, asks for the node by its name as typed.
		signature.Proves("not found", "node").Matching(`nodes?\s*"[a-z0-9.-]*[A-Z][A-Za-z0-9.-]*"\s*not\s*found`),
		signature.Proves("system:node:", "forbidden").Matching(`system:node:[a-z0-9.-]*[A-Z]`),
		signature.Proves("is not allowed to modify node|cannot modify node").
			Matching(`node\s*"?[a-z0-9.-]*[A-Z][\w.-]*"?\s*(?:is\s*not\s*allowed|cannot)|node\s*"[a-z0-9.-]*[A-Z]`),
		signature.Proves(signature.NotLowerCase).Matching(`(?:[Nn]ode|minion)\s*"[a-z0-9.-]*[A-Z][A-Za-z0-9.-]*"\s*is invalid|` +
			`(?:[Rr]egistration\.name|[Nn]ode-?[Nn]ame|hostname)\W+(?:Invalid value\W+|format\W+)?"[a-z0-9.-]*[A-Z][A-Za-z0-9.-]*"`),
		signature.Proves("do not use uppercase letters in hostname|nodename is not valid, must be lower case"),
		signature.Suggests("hostname contains capital letters").Or("invalid-node-name"),
		signature.Suggests(signature.NotLowerCase, "subdomain").Unless(signature.OtherObject).
			Matching(`value:\s*"[a-z0-9.-]*[A-Z][A-Za-z0-9.-]*"`),
	},
	Messages: []string{
		`Error from server (NotFound): nodes "Node1" not found`,
	},
}

func checkUppercaseHostname(_ context.Context, pass *fault.Pass) ([]fault.Finding, error) {
	n := pass.Node
	hasUpperCase := func(name string) bool { return name != strings.ToLower(name) && node.IsValidNodeName(name) }
	finding := fault.Finding{Proposal: &change.Proposal{}}
	var names []string

	if kernelName := node.GetHostname(n); n.IsLive() && hasUpperCase(kernelName) {
		names = append(names, kernelName)
		finding.Evidence = append(finding.Evidence,
			fmt.Sprintf("the host name is %q, and Kubernetes calls the node %q", kernelName, node.GetNodeName(n)))
		finding.Proposal.AddAction(change.SetHostname{Name: strings.ToLower(kernelName), Previous: kernelName})
	}
	if bootName, line := node.ReadBootHostname(n); hasUpperCase(bootName) {
		names = append(names, bootName)
		finding.Evidence = append(finding.Evidence, fmt.Sprintf("/etc/hostname:%d: %s", line, bootName))
	}
	if kubelet, err := node.GetKubeletConfig(n); err == nil && kubelet.HostnameOverride.Value != "" &&
		!strings.EqualFold(kubelet.HostnameOverride.Value, node.GetHostname(n)) {
		return nil, host.NotApplicableError("the node is named " + node.GetNodeName(n) + ", not after its host")
	}
	if len(names) > 0 {
		// The node's identity stays: the kubelet has lower-cased it all along.
		finding.Proposal.Risks = certs.ListLostNameRisks(n, strings.ToLower(names[0]))
		remedy.RenameHost(finding.Proposal, n, names, strings.ToLower)
	}

	// An installer sets the host name from its inventory again at each run.
	plan, err := node.GetKubeadmConfig(n)
	var inventoryChanges []string
	for _, entry := range plan.Hosts {
		if !hasUpperCase(entry.Name) {
			continue
		}
		finding.Evidence = append(finding.Evidence, fmt.Sprintf("%s: the inventory names a host %q", entry.Origin, entry.Name))
		origins := []string{entry.Origin.String()}
		for _, origin := range entry.RoleOrigins {
			origins = append(origins, origin.String())
		}
		inventoryChanges = append(inventoryChanges, fmt.Sprintf("%q to %q at %s", entry.Name,
			strings.ToLower(entry.Name), strings.Join(slices.Compact(origins), ", ")))
	}
	switch {
	case len(finding.Evidence) == 0:
		return nil, err
	case len(names) == 0:
		finding.Summary = "The installer's inventory has a host name with capitals, under which it will not find the node."
		finding.Remedy = "In the inventory, change " + strings.Join(inventoryChanges, "; ") + "."
	case len(inventoryChanges) > 0:
		finding.Proposal.Notes = append(finding.Proposal.Notes,
			"In the inventory, also change "+strings.Join(inventoryChanges, "; ")+".")
	default:
		finding.Proposal.Notes = append(finding.Proposal.Notes, fmt.Sprintf("If an installer's inventory names this host "+
			"%q, change that to %q too.", names[0], strings.ToLower(names[0])))
	}
	return []fault.Finding{finding}, err
}
