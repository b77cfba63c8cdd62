package node

import (
	"context"
	"errors"
	"io/fs"
	"path"

	"github.com/nodemend/nodemend/fixers/internal/config/kubeadm"
	kubeletconfig "github.com/nodemend/nodemend/fixers/internal/config/kubelet"
	"github.com/nodemend/nodemend/fixers/internal/config/source"
	"github.com/nodemend/nodemend/fixers/internal/config/systemd"
	"github.com/nodemend/nodemend/fixers/internal/host"
)

// GetRotatedCertificatePath returns the path at which the kubelet keeps its newest certificate.
func GetRotatedCertificatePath(n *Node) string {
	return path.Join(GetKubeletPath(n, "pki"), "kubelet-client-current.pem")
}

// HasRunPods reports whether the kubelet's root directory has the state of any pod.
func HasRunPods(n *Node) bool {
	pods, _ := n.Files.List(GetKubeletPath(n, "pods")) // recorded by Files
	return len(pods) > 0
}

// GetKubeletConfig returns the settings with which the kubelet would start now. The errors are
// those of [kubeletconfig.Load]. A missing config file is not one: see [GetPlannedKubelet].
var GetKubeletConfig = Memoize(func(_ context.Context, n *Node) (*kubeletconfig.Config, error) {
	return LoadKubeletConfig(n, n.Files)
})

// LoadKubeletConfig is [GetKubeletConfig] for files, which may include staged edits. If there is
// no unit, or it starts a wrapper, the arguments are those of the running kubelet.
func LoadKubeletConfig(n *Node, files fs.FS) (*kubeletconfig.Config, error) {
	config, err := kubeletconfig.Load(files, nil)
	isWrapped := errors.Is(err, kubeletconfig.ErrCommandUnknown) && !errors.As(err, new(*systemd.DamagedError))
	if !isWrapped && (err != nil || config.Installed) {
		return config, err
	}
	// Of several kubelets, it is unknown which one the wrapper started.
	if running := FindKubeletCommandLines(n); len(running) == 1 || (len(running) > 1 && !isWrapped) {
		return kubeletconfig.Load(files, running[0])
	}
	if !isWrapped && n.Files.Exists(KubeletConfigPath) {
		return kubeletconfig.Load(files, []string{"kubelet", "--config=" + KubeletConfigPath})
	}
	return config, err
}

// GetPlannedKubelet returns the kubelet's settings and, unless kubeadm has written them already,
// the kubeadm config that it will write them from. For a cluster member that has lost its
// settings, it records and returns a [*MissingKubeletConfigError].
func GetPlannedKubelet(n *Node) (*kubeletconfig.Config, *kubeadm.Config, error) {
	if runtime := GetRuntimeIdentity(n); runtime.IsEmbedded {
		return nil, nil, host.NotApplicableError(runtime.Name + " configures its own kubelet")
	}
	kubelet, err := GetKubeletConfig(n)
	if err != nil || kubelet.Exists {
		return kubelet, nil, err
	}
	if missing := FindMissingKubeletConfig(n, kubelet); missing != nil {
		n.MarkUnknown(missing)
		return nil, nil, missing
	}
	if kubelet.Path == "" && n.Files.Exists(KubeletKubeconfigPath) {
		return kubelet, nil, nil
	}
	plan, err := GetKubeadmConfig(n)
	if err == nil && !plan.IsKnown() && !kubelet.Installed && !IsInstalled(n, "kubelet") && !IsInstalled(n, "kubeadm") {
		err = host.NotApplicableError("no kubelet is installed")
	}
	return kubelet, plan, err
}

// GetKubeletKubeconfigPath returns the path of the kubeconfig that the kubelet uses.
func GetKubeletKubeconfigPath(n *Node) string {
	if kubelet, err := GetKubeletConfig(n); err == nil && kubelet.Kubeconfig.Value != "" {
		return kubelet.Kubeconfig.Value
	}
	return KubeletKubeconfigPath
}

// GetNextKubeletConfig returns, for reading, the settings with which the kubelet will
// next start: those that kubeadm wrote, or else those that it is to write.
func GetNextKubeletConfig(n *Node) (*kubeletconfig.Config, error) {
	kubelet, plan, err := GetPlannedKubelet(n)
	if err != nil || plan == nil {
		return kubelet, err
	}
	if err := plan.RequireAllFields(); err != nil {
		return nil, err
	}
	data, err := GetKubeadmIntent(n).File.Read(n.Files)
	if err != nil {
		return nil, err
	}
	document, _ := kubeadm.FindKubeletDocument(data) // its Root is nil if there is none
	return kubelet.ApplyKubeadmConfig(plan.Path, document, plan.PatchesDirectory.Value, plan.KubeletArgs)
}

// IsSetOutside reports whether setting, from [GetNextKubeletConfig], is given by a file other
// than config, such as a kubeadm patch. It then overrides config's and the cluster's value.
func IsSetOutside[T any](config *kubeadm.Config, setting source.Value[T]) bool {
	return IsExplicit(setting) && setting.Origin.Path != config.Path
}

// FindKubeletBinary returns the path of the kubelet that the unit starts, or "".
func FindKubeletBinary(n *Node) string {
	kubelet, err := GetKubeletConfig(n)
	if err != nil || path.Base(kubelet.Binary) != "kubelet" {
		return ""
	}
	return FindProgramIn(n, SystemPath, kubelet.Binary)
}

// GetKubeletPath returns the path of name in the kubelet's root directory, or for "pki" its
// certificate directory. If those are unknown, it records that and uses the defaults.
func GetKubeletPath(n *Node, name string) string {
	kubelet, err := GetKubeletConfig(n)
	switch {
	case err != nil:
		return path.Join(path.Dir(KubeletConfigPath), name)
	case name == "pki":
		return kubelet.CertDir.Value
	}
	return path.Join(kubelet.RootDir.Value, name)
}
