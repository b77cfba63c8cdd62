package remedy

import (
	"errors"
	"net/netip"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/nodemend/nodemend/fixers/internal/config/kubeadm"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/node/certs"
	"github.com/nodemend/nodemend/fixers/internal/node/network"
)

// BuildResumeInitCommands returns the command that runs the phases that an incomplete
// kubeadm init did not reach. Certificates, etcd's data and edits to the manifests stay
// as they are. The command is valid only if n has recorded no unknown.
func BuildResumeInitCommands(n *node.Node) []string {
	skippedPhases := []string{"preflight", "certs", "kubeconfig", "etcd", "control-plane"}
	if kubelet, err := node.GetKubeletConfig(n); err == nil && kubelet.Exists {
		skippedPhases = append(skippedPhases, "kubelet-start")
	}
	config, _ := node.GetKubeadmConfig(n) // recorded by Memoize
	isInitDocument := func(document kubeadm.Document) bool {
		return document.Kind == "ClusterConfiguration" || document.Kind == "InitConfiguration"
	}
	// The flag replaces the file's list.
	for _, phase := range config.SkipPhases {
		if !config.Join && !slices.Contains(skippedPhases, phase) {
			skippedPhases = append(skippedPhases, phase)
		}
	}
	intent := node.GetKubeadmIntent(n)
	command := &kubeadm.Command{}
	if intent.Command != nil && intent.Command.Action == kubeadm.ActionInit {
		command = intent.Command.OmitFlags(kubeadm.FlagConfig, kubeadm.FlagSkipPhases, "dry-run")
	}
	var flags []string
	if intent.File.IsOnNode && slices.ContainsFunc(config.Documents, isInitDocument) {
		flags = []string{shellquote.Join("--config", config.Path)}
	} else {
		// The files take precedence: the command may be a later attempt that changed nothing.
		flags, command = recoverInitFlags(n), command.OmitFlags(recoveredFlags...)
	}
	flags = append(flags, command.FormatFlags()...)
	flags = append(flags, shellquote.Join("--skip-phases="+strings.Join(skippedPhases, ",")))
	return []string{"kubeadm init " + strings.Join(flags, " ")}
}

// recoveredFlags are the flags whose values recoverInitFlags reads from the node.
var recoveredFlags = []string{
	"kubernetes-version", "image-repository", "apiserver-advertise-address", "apiserver-bind-port", "service-cidr",
	"control-plane-endpoint", "pod-network-cidr", "node-name", "service-dns-domain", "cri-socket",
}

// recoverInitFlags returns the shell-quoted flags of kubeadm init, from the files that it wrote.
func recoverInitFlags(n *node.Node) []string {
	server, hasServer := node.FindStaticPod(n, node.APIServerName)
	controllers, hasControllers := node.FindStaticPod(n, "kube-controller-manager")
	admin, _ := certs.ReadKubeconfig(n, node.AdminKubeconfigPath) // recorded by ReadKubeconfig
	kubelet, err := node.GetKubeletConfig(n)
	if !hasServer || !hasControllers || admin == nil || err != nil {
		n.MarkUnknown(errors.New("a file that holds the flags of kubeadm init is missing or damaged"))
		return nil
	}

	var flags []string
	addFlag := func(name, value string) {
		if value != "" {
			flags = append(flags, shellquote.Join("--"+name+"="+value))
		}
	}
	repository, _, tag := node.SplitImage(server.Spec.Containers[0].Image)
	addFlag("kubernetes-version", tag)
	addFlag("image-repository", repository)
	advertised := server.GetFlag("advertise-address")
	if address, err := netip.ParseAddr(advertised); err == nil && !network.HasAddress(n, address) {
		// The fix for node-ip-changed may replace the address first, so the command reads it when it runs.
		readAddress := shellquote.Join("sed", "-n", `s/.*--advertise-address=\([0-9a-fA-F.:]*\).*/\1/p`, server.Path)
		flags = append(flags, `--apiserver-advertise-address="$(`+readAddress+`)"`)
	} else {
		addFlag("apiserver-advertise-address", advertised)
	}
	addFlag("apiserver-bind-port", server.GetFlag("secure-port"))
	addFlag("service-cidr", server.GetFlag("service-cluster-ip-range"))
	// An endpoint that equals the advertised address shows only in the command.
	if config, _ := node.GetKubeadmConfig(n); admin.Server.Hostname() != advertised || node.IsExplicit(config.ControlPlaneEndpoint) {
		addFlag("control-plane-endpoint", admin.Server.Host)
	}
	addFlag("pod-network-cidr", controllers.GetFlag("cluster-cidr"))
	addFlag("node-name", kubelet.HostnameOverride.Value)
	if domain := kubelet.ClusterDomain.Value; domain != "cluster.local" {
		addFlag("service-dns-domain", domain)
	}
	addFlag("cri-socket", "unix://"+node.GetRuntimeSocket(n))
	return flags
}
