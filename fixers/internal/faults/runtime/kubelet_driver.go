package runtime

import (
	"fmt"

	"github.com/nodemend/nodemend/fixers/internal/config/kubeadm"
	"github.com/nodemend/nodemend/fixers/internal/host"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/runtime/cri"
)

// kubeletDriver is the cgroup driver that the kubelet is, or will be, configured with.
type kubeletDriver struct {
	name, evidence string
	// isAssumed is set before a join, which takes the driver from the cluster.
	isAssumed bool
	// isUnset is set if the kubelet's files give no driver.
	isUnset bool
}

func getKubeletDriver(n *node.Node) (kubeletDriver, error) {
	_, kubeadmConfig, err := node.GetPlannedKubelet(n)
	if err != nil {
		return kubeletDriver{}, err
	}
	next, err := node.GetNextKubeletConfig(n)
	if err != nil {
		return kubeletDriver{}, err
	}
	value, isAssumed := next.CgroupDriver, false
	if kubeadmConfig != nil && !node.IsSetOutside(kubeadmConfig, value) {
		value = kubeadmConfig.KubeletArgs["cgroup-driver"]
		if !node.IsExplicit(value) {
			value, isAssumed = kubeadmConfig.CgroupDriver, isJoining(n, kubeadmConfig)
		}
		if !node.IsExplicit(value) {
			return getKubeadmDefaultDriver(n, isAssumed)
		}
	}
	if !node.IsExplicit(value) {
		evidence := "nothing sets the kubelet's cgroup driver, so it is cgroupfs"
		return kubeletDriver{name: cri.Cgroupfs, evidence: evidence, isUnset: true}, nil
	}
	if value.Value != cri.Systemd && value.Value != cri.Cgroupfs {
		return kubeletDriver{}, fmt.Errorf("%s: the cgroup driver is %q, not systemd or cgroupfs", value.Origin, value.Value)
	}
	evidence := fmt.Sprintf("%s: the kubelet's cgroup driver is %s", value.Origin, value.Value)
	return kubeletDriver{name: value.Value, evidence: evidence, isAssumed: isAssumed}, nil
}

func getKubeadmDefaultDriver(n *node.Node, isAssumed bool) (kubeletDriver, error) {
	// Without a version, the default of every supported release applies.
	if release, err := node.GetClusterVersion(n); err != nil || node.IsAtLeastMinor(release, 21) {
		evidence := "kubeadm gives the kubelet the systemd cgroup driver unless told otherwise"
		return kubeletDriver{name: cri.Systemd, evidence: evidence, isAssumed: isAssumed}, nil
	}
	if node.GetRuntimeIdentity(n).Name == node.DockerName {
		return kubeletDriver{}, host.NotApplicableError("kubeadm before 1.21 gives the kubelet Docker's cgroup driver")
	}
	evidence := "kubeadm before 1.21 leaves the kubelet's cgroup driver at cgroupfs"
	return kubeletDriver{name: cri.Cgroupfs, evidence: evidence, isAssumed: isAssumed}, nil
}

// isJoining reports whether the node is to join a cluster, and not to initialize one.
func isJoining(n *node.Node, config *kubeadm.Config) bool {
	return config.Join || n.Files.Exists(node.BootstrapKubeconfigPath)
}

// isDriverFromCRIEnabled reports whether the kubelet prefers the driver that the runtime reports
// to its own setting.
func isDriverFromCRIEnabled(n *node.Node) bool {
	kubelet, err := node.GetNextKubeletConfig(n)
	if err != nil {
		n.MarkUnknown(err)
		return false
	}
	if gate, isSet := kubelet.FeatureGates["KubeletCgroupDriverFromCRI"]; isSet {
		return gate.Value
	}
	release, err := node.GetKubeletVersion(n)
	if err != nil {
		release, err = node.GetClusterVersion(n)
	}
	if err != nil && n.Files.Exists(node.KubeletKubeconfigPath) {
		n.MarkUnknown(err) // a member may be running correctly on the runtime's driver
	}
	return err == nil && node.IsAtLeastMinor(release, 31)
}
