package remedy

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/nodemend/nodemend/fixers/internal/change"
	"github.com/nodemend/nodemend/fixers/internal/config/kubeadm"
	kubeletconfig "github.com/nodemend/nodemend/fixers/internal/config/kubelet"
	"github.com/nodemend/nodemend/fixers/internal/config/source"
	"github.com/nodemend/nodemend/fixers/internal/edit"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/node/cluster"
	"github.com/nodemend/nodemend/fixers/internal/node/network"
)

// FormatResolvConf returns a resolv.conf with the servers of upstream.
func FormatResolvConf(n *node.Node, upstream *network.Upstream) string {
	lines := []string{"# The name servers found in " + upstream.Path + "."}
	for _, server := range upstream.Servers[:min(len(upstream.Servers), network.MaxNameServerCount)] {
		lines = append(lines, "nameserver "+server.String())
	}
	search := cmp.Or(network.ReadSearchLine(n, upstream.Path), network.ReadSearchLine(n, network.SystemResolvConf))
	if search != "" {
		lines = append(lines, search)
	}
	return strings.Join(lines, "\n") + "\n"
}

// SetPodNameServers proposes to give pods the servers of upstream in place of the
// resolv.conf that current names. It returns the remedy's text.
func SetPodNameServers(
	proposal *change.Proposal, n *node.Node, current source.Value[string], upstream *network.Upstream,
) string {
	proposal.Risks = append(proposal.Risks, upstream.Risks...)
	if isCustomResolvConf(current.Value) {
		proposal.Risks = append(proposal.Risks, fmt.Sprintf(
			"%s sets resolvConf to %q, perhaps to keep pods from the node's name servers, and the fix overrides that.",
			current.Origin, current.Value))
	}
	file := upstream.Path
	advice := "Set the kubelet's resolvConf to " + file + ", which lists the upstream name servers."
	if !upstream.IsReusable {
		file = network.KubernetesResolvConf
		advice = fmt.Sprintf("Copy the name servers in %s to %s, and make that the kubelet's resolvConf.", upstream.Path, file)
		proposal.CreateFile(file, FormatResolvConf(n, upstream))
		proposal.Notes = append(proposal.Notes, file+" does not follow later changes of the name servers.")
	}
	proposal.BlockingError = cmp.Or(proposal.BlockingError, setResolvConf(proposal, n, current, file))
	return advice
}

// isCustomResolvConf reports whether file is a value that neither kubeadm, a local
// resolver's manual nor nodemend would have set.
func isCustomResolvConf(file string) bool {
	return file != network.SystemResolvConf && file != network.KubernetesResolvConf && network.FindResolverUnit(file) == ""
}

// setResolvConf proposes file as resolvConf in the kubelet's settings, the kubeadm config or both.
func setResolvConf(proposal *change.Proposal, n *node.Node, current source.Value[string], file string) error {
	kubelet, planned, err := node.GetPlannedKubelet(n)
	if err != nil {
		return err
	}
	if planned != nil && !node.IsExplicit(kubelet.ResolvConf) {
		if planned.KubeletArgs["resolv-conf"].Value != "" {
			return fmt.Errorf("%s sets it as a kubelet flag", current.Origin)
		}
		setKubeadmResolvConf(proposal, n, planned, file)
		return nil
	}
	EditKubelet(proposal, n, func(config *kubeletconfig.Config) ([]source.Edit, error) { return config.SetResolvConf(file) })
	RestartKubelet(proposal, n)

	// An incomplete init has yet to upload the kubeadm config's setting for every node.
	state, err := cluster.GetBootstrapState(n)
	if err != nil || !state.IsInitIncomplete {
		return err
	}
	config, err := node.GetKubeadmConfig(n)
	if err == nil && node.IsExplicit(config.ResolvConf) && config.ResolvConf.Value == current.Value {
		setKubeadmResolvConf(proposal, n, config, file)
	}
	return err
}

func setKubeadmResolvConf(proposal *change.Proposal, n *node.Node, config *kubeadm.Config, file string) {
	RewriteInput(proposal, node.GetKubeadmIntent(n).File, func(data []byte) ([]byte, error) {
		if document, found := node.FindDocument(config, "KubeletConfiguration"); found {
			return edit.SetYAML(data, document, []string{"resolvConf"}, file)
		}
		return edit.InsertLines(data, 0,
			"---", "apiVersion: kubelet.config.k8s.io/v1beta1", "kind: KubeletConfiguration", "resolvConf: "+file), nil
	})
	if file != network.SystemResolvConf {
		proposal.Notes = append(proposal.Notes,
			"The kubeadm config's setting applies to every node that joins, so each needs "+file+".")
	}
}
