package cluster

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/runtime/cri"
)

// FindComponentFile returns a file which shows that the node has run component as a static pod, or "".
func FindComponentFile(n *node.Node, component string) string {
	// With a damaged API server manifest, the default directory is searched.
	directory := node.GetCertificatesDirectory(n.BestEffort())
	candidates := []string{directory + "/sa.key"}
	switch component {
	case "etcd":
		candidates = append([]string{directory + "/etcd/server.crt"}, candidates...)
	case node.APIServerName:
		candidates = append(candidates, directory+"/apiserver.crt")
	default:
		candidates = append(candidates, path.Join(node.KubernetesDirectory, strings.TrimPrefix(component, "kube-")+".conf"))
	}
	index := slices.IndexFunc(candidates, n.PathExists)
	if index < 0 || node.IsUnitEnabled(n, component+".service") {
		return ""
	}
	membership, _ := GetMembership(n) // recorded by Memoize
	if component != "etcd" {
		if membership.Evidence == "" {
			return ""
		}
		return candidates[index]
	}
	if (membership.Evidence == "" && !IsEtcdHost(n)) || IsEtcdExternal(n) {
		return ""
	}
	// kubeadm points the API server at a stacked etcd by the loopback address.
	servers := node.GetComponentFlag(n.BestEffort(), node.APIServerName, "etcd-servers")
	isLocal := strings.Contains(servers, "//127.0.0.1:") || strings.Contains(servers, "//[::1]:")
	hasData := n.PathExists(path.Join(GetEtcdDataDirectory(n), "member"))
	if (servers == "" && hasData) || (isLocal && (hasData || index == 0)) {
		return candidates[index]
	}
	return ""
}

// IsEtcdExternal reports whether any etcd on the node is managed by something other than kubeadm.
func IsEtcdExternal(n *node.Node) bool {
	config, _ := node.GetKubeadmConfig(n) // recorded by Memoize
	join, _ := GetJoinRequest(n)          // recorded by Memoize
	if config.ExternalEtcd || node.IsUnitEnabled(n, "etcd.service") || (join != nil && !join.ControlPlane) {
		return true
	}
	if len(node.FindCommandLines(n, "etcd")) == 0 {
		return false
	}
	sandboxes, _ := node.GetSandboxes(n) // an etcd that is not shown to be a static pod counts as external
	return !slices.ContainsFunc(sandboxes, func(sandbox cri.Sandbox) bool { return RunsComponent(sandbox, "etcd") })
}

// IsEtcdHost reports whether the node is a member of an external etcd cluster, as kubeadm sets them up.
func IsEtcdHost(n *node.Node) bool {
	certificate := cmp.Or(node.GetComponentFlag(n, "etcd", "cert-file"), node.GetCertificatesDirectory(n)+"/etcd/server.crt")
	_, isControlPlane := node.FindStaticPod(n, node.APIServerName)
	return !isControlPlane && !n.Files.Exists(node.GetClusterCAPath(n)) &&
		(n.Files.Exists(certificate) || n.Files.Exists(path.Dir(certificate)+"/peer.crt"))
}

// RunsComponent reports whether sandbox is a static pod that runs one of the named containers.
func RunsComponent(sandbox cri.Sandbox, names ...string) bool {
	return sandbox.Static && slices.ContainsFunc(sandbox.Containers, func(container cri.Container) bool {
		return container.Running && slices.Contains(names, container.Name)
	})
}
