package remedy

import (
	"github.com/nodemend/nodemend/fixers/internal/change"
	"github.com/nodemend/nodemend/fixers/internal/config/kubeadm"
	kubeletconfig "github.com/nodemend/nodemend/fixers/internal/config/kubelet"
	"github.com/nodemend/nodemend/fixers/internal/config/source"
	"github.com/nodemend/nodemend/fixers/internal/edit"
	"github.com/nodemend/nodemend/fixers/internal/node"
)

// EditKubeadm proposes a change to the kubeadm config, if there is one.
func EditKubeadm(proposal *change.Proposal, n *node.Node, transform func(old []byte) ([]byte, error)) {
	if plan, err := node.GetKubeadmConfig(n); err == nil && plan.Path != "" && !plan.KubeKey {
		RewriteInput(proposal, node.GetKubeadmIntent(n).File, transform)
	}
}

// RemoveKubeletFlag proposes to remove a flag from the kubelet's files and the kubeadm config.
func RemoveKubeletFlag(proposal *change.Proposal, n *node.Node, name string) {
	EditKubelet(proposal, n, func(config *kubeletconfig.Config) ([]source.Edit, error) { return config.RemoveFlag(name) })
	EditKubeadm(proposal, n, func(data []byte) ([]byte, error) {
		return kubeadm.ChangeKubeletArg(data, name, func(string) string { return "" })
	})
}

// RemoveKubeletEntry is [RemoveKubeletFlag] for the entry name of a map setting.
func RemoveKubeletEntry(proposal *change.Proposal, n *node.Node, setting kubeletconfig.MapSetting, name string) {
	EditKubelet(proposal, n, func(config *kubeletconfig.Config) ([]source.Edit,
		error) {
		return config.RemoveEntry(setting, name)
	})
	EditKubeadm(proposal, n, func(data []byte) ([]byte, error) {
		data, err := kubeadm.ChangeKubeletArg(data, setting.Flag,
			func(list string) string { return edit.RemoveListItem(list, name) })
		if err != nil {
			return nil, err
		}
		return kubeadm.RemoveKubeletKey(data, []string{setting.Key, name})
	})
}

// SetKubeletBool proposes a value for a boolean setting. flag is "" if it has none.
func SetKubeletBool(proposal *change.Proposal, n *node.Node, flag string, key []string, value bool) {
	kubelet, err := node.GetKubeletConfig(n)
	if err != nil {
		proposal.BlockingError = err
		return
	}
	if _, hasFlag := kubelet.Flags[flag]; hasFlag || kubelet.Exists {
		EditKubelet(proposal, n, func(config *kubeletconfig.Config) ([]source.Edit,
			error) {
			return config.SetBool(flag, key, value)
		})
	}
	// A joining node takes the cluster's settings, whatever its own file says.
	if plan, err := node.GetKubeadmConfig(n); err == nil && !plan.Join {
		EditKubeadm(proposal, n, func(data []byte) ([]byte, error) {
			data, err := kubeadm.ChangeKubeletArg(data, flag, func(string) string { return "" })
			if err != nil {
				return nil, err
			}
			return kubeadm.SetKubeletBool(data, key, value)
		})
	}
}
