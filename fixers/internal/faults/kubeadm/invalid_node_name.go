package kubeadm

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/nodemend/nodemend/fixers/internal/change"
	"github.com/nodemend/nodemend/fixers/internal/config/kubeadm"
	kubeletconfig "github.com/nodemend/nodemend/fixers/internal/config/kubelet"
	"github.com/nodemend/nodemend/fixers/internal/config/source"
	"github.com/nodemend/nodemend/fixers/internal/edit"
	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/node/certs"
	"github.com/nodemend/nodemend/fixers/internal/node/cluster"
	"github.com/nodemend/nodemend/fixers/internal/remedy"
	"github.com/nodemend/nodemend/fixers/internal/signature"
)

// InvalidNodeName is the fault of a node name that the API server rejects.
var InvalidNodeName = fault.Fault{
	ID:      "invalid-node-name",
	Summary: "The node name is not a valid DNS subdomain, usually because of an underscore.",
	Remedy: "Use only lower-case letters, digits, '-' and '.': rename the host with `hostnamectl " +
		"set-hostname`, or pass --node-name to kubeadm.",
	Confirm: "hostname",
	Breaks:  fault.ComponentNode,
	Check:   checkInvalidNodeName,
	Detection: "The host name, `nodeRegistration.name` or `--hostname-override` is not a DNS name of up to 63 " +
		"characters.",
	Fix: "Changes the name where it is set, `k8s_master` to `k8s-master`; a member gets its registered name " +
		"back. Needs `--force` if a member's registered name is unknown or may come from a lost " +
		"`kubeadm-flags.env`, if the new name drops part of the " +
		"old, or if /etc/hostname holds another name. A KubeKey inventory is not edited.",
	Signatures: []*signature.Signature{
		signature.Proves(signature.NotLowerCase, "nodeRegistration.name|invalid node name format|Unable to register node|spec.nodeName|WARNING Hostname|ERROR Hostname").
			Matching(invalidNamePattern),
		signature.Proves("is invalid", "Node").Matching(`\bNode\s*"[^"\s]*[^A-Za-z0-9."\s-][^"\s]*"\s*is invalid`),
		signature.Proves("invalid node name format").Unless(signature.NotLowerCase),
		// Older kubeadm does not say which name it means.
		signature.Suggests(signature.NotLowerCase, "subdomain").Unless(signature.OtherObject).Matching(`value:\s*"[\w.-]*_[\w.-]*"`),
		signature.Proves("hostname a DNS-1123 subdomain"),
		signature.Suggests("must be a valid IP address or a valid RFC-1123").Matching(`host\s*'[\w.-]*_`),
		signature.Suggests("not found", "node").Matching(`nodes?\s*"[a-z0-9.-]*_[\w.-]*"\s*not\s*found`),
		signature.Proves("must be no more than", "nodeRegistration.name|Unable to register node"),
	},
	Messages: []string{
		`nodeRegistration.name: Invalid value: "k8s_master": a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '-' or '.'`,
	},
}

// invalidNamePattern matches a quoted name that lower-casing would not make valid.
const invalidNamePattern = `(?:value:|format|hostname|Node)\s*"(?:[^"]*[^A-Za-z0-9."\n-][^"]*|[.-][^"]*|[^"]*[.-]|[^"]*\.\.[^"]*)"`

var (
	invalidNameCharacters = regexp.MustCompile(`[^a-z0-9-]+`)
	separators            = regexp.MustCompile(`[^\pL\pN]+`)
)

// NormalizeNodeName returns the valid name that is most like the given one.
func NormalizeNodeName(name string) string {
	var labels []string
	for label := range strings.SplitSeq(strings.ToLower(name), ".") {
		if label = strings.Trim(invalidNameCharacters.ReplaceAllString(label, "-"), "-"); label != "" {
			labels = append(labels, label)
		}
	}
	name = strings.Join(labels, ".")
	return cmp.Or(strings.TrimRight(name[:min(len(name), content.LabelValueMaxLength)], ".-"), "node")
}

// getPlannedName returns the name under which the node registers, or is to. Its
// origin is the default if it is the host's name.
func getPlannedName(n *node.Node) (source.Value[string], error) {
	kubelet, config, err := node.GetPlannedKubelet(n)
	if err != nil {
		return source.Value[string]{}, err
	}
	name := kubelet.HostnameOverride
	if config != nil && config.KubeKey4 {
		return name, nil // KubeKey 4 may rename the host after its inventory
	}
	if config != nil {
		name = cmp.Or(config.KubeletArgs["hostname-override"], config.NodeName, name)
	}
	if name.Value == "" {
		return source.Default(node.GetHostname(n)), nil
	}
	return name, nil
}

func checkInvalidNodeName(_ context.Context, pass *fault.Pass) ([]fault.Finding, error) {
	n := pass.Node
	name, err := getPlannedName(n)
	if err != nil {
		return nil, err
	}
	config, _ := node.GetKubeadmConfig(n) // recorded by Memoize
	var inventory []string
	for _, host := range config.Hosts {
		if !node.IsValidNodeName(host.Name) {
			inventory = append(inventory, fmt.Sprintf("%s: the inventory names a host %q, which could be %q",
				host.Origin, host.Name, NormalizeNodeName(host.Name)))
		}
	}
	if name.Value == "" || node.IsValidNodeName(name.Value) {
		if len(inventory) == 0 {
			return nil, nil
		}
		return []fault.Finding{{Evidence: inventory, Remedy: "Change these names wherever the inventory has them."}}, nil
	}

	// No node ever registered under such a name, so a member gets its own back.
	kubeconfig, _ := certs.GetKubeletKubeconfig(n)
	newName := NormalizeNodeName(name.Value)
	var risks []string
	state, _ := cluster.GetMembership(n) // recorded by Memoize
	isMember := kubeconfig != nil || state.Evidence != ""
	switch registered := kubeconfig.GetRegisteredName(); {
	case node.IsValidNodeName(registered):
		risks = certs.ListLostNameRisks(n, newName)
		newName = registered
	case isMember:
		risks = []string{fmt.Sprintf("The name under which the node is registered is unknown, and may not be %q.", newName)}
	case separators.ReplaceAllString(newName, "") != separators.ReplaceAllString(strings.ToLower(name.Value), ""):
		risks = []string{fmt.Sprintf("%q drops part of the name, so another node may get the same.", newName)}
	}
	finding := fault.Finding{
		Evidence: append([]string{fmt.Sprintf("the host name is %q", name.Value)}, inventory...),
		Remedy:   fmt.Sprintf("Call the node %q: a name has at most 63 lower-case letters, digits, '-' and '.'.", newName),
		Proposal: &change.Proposal{Risks: risks},
	}
	if node.IsExplicit(name) {
		finding.Evidence[0] = fmt.Sprintf("%s: the node's name is %q", name.Origin, name.Value)
		proposeNameChange(&finding, n, name, newName)
	} else {
		finding.Proposal.AddAction(change.SetHostname{Name: newName, Previous: name.Value})
		names := []string{name.Value}
		if bootHostname, _ := node.ReadBootHostname(n); bootHostname != "" && bootHostname != name.Value && !isMember {
			// The node must keep its name at the next boot, once it has registered under it.
			if !strings.EqualFold(bootHostname, newName) {
				finding.Proposal.Risks = append(finding.Proposal.Risks, fmt.Sprintf("This replaces %q in /etc/hostname.", bootHostname))
			}
			finding.Proposal.CreateFile("/etc/hostname", newName+"\n")
		}
		remedy.RenameHost(finding.Proposal, n, names, func(string) string { return newName })
		remedy.RestartKubelet(finding.Proposal, n)
	}
	return []fault.Finding{finding}, nil
}

// proposeNameChange proposes another node name in the file or command that gives one.
func proposeNameChange(finding *fault.Finding, n *node.Node, name source.Value[string], newName string) {
	if command := node.GetKubeadmIntent(n).Command; command != nil && name.Origin == command.GetOrigin(kubeadm.FlagNodeName) {
		finding.Remedy += " Pass the name to --node-name."
		finding.CorrectCommand(n, kubeadm.FlagNodeName, newName)
		return
	}
	proposal := finding.Proposal
	config, _ := node.GetKubeadmConfig(n)
	if name.Origin.Path != config.Path {
		remedy.EditKubelet(proposal, n, func(c *kubeletconfig.Config) ([]source.Edit, error) {
			return c.SetHostnameOverride(newName)
		})
		remedy.RestartKubelet(proposal, n)
		return
	}
	remedy.RewriteInput(proposal, node.GetKubeadmIntent(n).File, func(data []byte) ([]byte, error) {
		kind := "InitConfiguration"
		if config.Join {
			kind = "JoinConfiguration"
		}
		document, found := node.FindDocument(config, kind)
		if !found || name != config.NodeName {
			return nil, fmt.Errorf("change the name on line %d yourself", name.Origin.Line)
		}
		return edit.SetYAML(data, document, []string{"nodeRegistration", "name"}, newName)
	})
}
