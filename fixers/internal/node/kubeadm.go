package node

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/nodemend/nodemend/fixers/internal/config/kubeadm"
	"github.com/nodemend/nodemend/fixers/internal/config/source"
)

// Names that kubeadm fixes.
const (
	KubernetesDirectory = "/etc/kubernetes"
	APIServerName       = "kube-apiserver"
)

// GetCertificatesDirectory returns kubeadm's certificatesDir.
func GetCertificatesDirectory(n *Node) string {
	if ca := GetComponentFlag(n, APIServerName, "client-ca-file"); ca != "" {
		return path.Dir(ca)
	}
	config, _ := GetKubeadmConfig(n) // recorded by Memoize
	return cmp.Or(config.CertificatesDir.Value, KubernetesDirectory+"/pki")
}

// GetClusterCAPath returns the path of the cluster's CA certificate, which workers have too.
func GetClusterCAPath(n *Node) string {
	return cmp.Or(GetComponentFlag(n, APIServerName, "client-ca-file"), path.Join(GetCertificatesDirectory(n), "ca.crt"))
}

// Paths that kubeadm writes.
const (
	AdminKubeconfigPath     = "/etc/kubernetes/admin.conf"
	KubeletKubeconfigPath   = "/etc/kubernetes/kubelet.conf"
	KubeletConfigPath       = "/var/lib/kubelet/config.yaml"
	BootstrapKubeconfigPath = "/etc/kubernetes/bootstrap-kubelet.conf"
	ManifestDirectory       = "/etc/kubernetes/manifests"
)

// GetKubeadmConfig returns the settings of [GetKubeadmIntent]: those of its file, overridden by
// its command's flags. Without either, the result sets nothing and is not [kubeadm.Config.IsKnown].
var GetKubeadmConfig = Memoize(readKubeadmConfig)

func readKubeadmConfig(_ context.Context, n *Node) (*kubeadm.Config, error) {
	intent := GetKubeadmIntent(n)
	config := kubeadm.NewConfig()
	data, err := intent.File.Read(n.Files)
	if err == nil && data != nil {
		config, err = kubeadm.Parse(intent.File.Path, data)
	}
	if err != nil {
		return &kubeadm.Config{}, err
	}
	if intent.Command != nil {
		intent.Command.ApplyTo(config)
		if data == nil {
			config.UnreadPath = intent.Command.GetValue(kubeadm.FlagConfig)
		}
	}
	return config, nil
}

// IsInitByFlags reports whether the node is to be initialized by a command without a config file.
func IsInitByFlags(config *kubeadm.Config) bool {
	return config.IsKnown() && config.Path == "" && config.UnreadPath == "" && !config.Join
}

// IsExplicit reports whether a file or a flag gives a setting.
func IsExplicit[T any](setting source.Value[T]) bool { return !setting.Origin.IsDefault() }

// IsBeforePreflight reports whether the node has not yet passed kubeadm's
// preflight checks. After them, any that failed was ignored deliberately.
func IsBeforePreflight(n *Node) bool {
	return !GetRuntimeIdentity(n).IsEmbedded &&
		!n.Files.Exists(KubeletKubeconfigPath) && !n.Files.Exists(BootstrapKubeconfigPath)
}

// IsPreflightCheckIgnored reports whether the kubeadm config ignores a check.
func IsPreflightCheckIgnored(n *Node, check string) bool {
	config, _ := GetKubeadmConfig(n)
	n.MarkUnknown(config.RequireAllFields())
	return slices.Contains(config.SkipPhases, "preflight") ||
		slices.ContainsFunc(config.IgnorePreflightErrors, func(name string) bool {
			return strings.EqualFold(name, check) || strings.EqualFold(name, "all")
		})
}

// FindDocument returns the index of a kubeadm config's document of some kind.
func FindDocument(config *kubeadm.Config, kind string) (int, bool) {
	index := slices.IndexFunc(config.Documents, func(document kubeadm.Document) bool { return document.Kind == kind })
	if index < 0 {
		return 0, false
	}
	return config.Documents[index].Index, true
}
