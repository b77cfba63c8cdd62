// Package faults lists the faults. Each is defined in the package of its area.
package faults

import (
	"github.com/nodemend/nodemend/fixers/internal/fault"
	certificatesfaults "github.com/nodemend/nodemend/fixers/internal/faults/certificates"
	hostfaults "github.com/nodemend/nodemend/fixers/internal/faults/host"
	imagesfaults "github.com/nodemend/nodemend/fixers/internal/faults/images"
	kubeadmfaults "github.com/nodemend/nodemend/fixers/internal/faults/kubeadm"
	kubeletfaults "github.com/nodemend/nodemend/fixers/internal/faults/kubelet"
	networkfaults "github.com/nodemend/nodemend/fixers/internal/faults/network"
	runtimefaults "github.com/nodemend/nodemend/fixers/internal/faults/runtime"
)

// All lists every fault, roughly in the order in which a node meets them.
var All = fault.Catalog{
	&runtimefaults.ContainerdConfigInvalid,
	&runtimefaults.SnapshotterUnsupported,
	&runtimefaults.CRIPluginDisabled,
	&runtimefaults.CRIAPITooOld,
	&runtimefaults.RuntimeNotRunning,
	&runtimefaults.MultipleCRISockets,
	&kubeletfaults.KubeletConfigMissing,
	&kubeletfaults.KubeletConfigInvalid,
	&kubeletfaults.CgroupV1Unsupported,
	&kubeletfaults.CgroupControllerMissing,
	&kubeletfaults.KmsgMissing,
	&hostfaults.SwapEnabled,
	&kubeletfaults.KubeletFlagRemoved,
	&kubeletfaults.KubeletVersionSkew,
	&hostfaults.InotifyLimit,
	&hostfaults.DiskPressure,
	&hostfaults.InsufficientResources,
	&hostfaults.RequiredToolMissing,
	&certificatesfaults.ClockSkew,
	&hostfaults.UppercaseHostname,
	&kubeadmfaults.InvalidNodeName,
	&networkfaults.NodeIPChanged,
	&networkfaults.ResolvConfMissing,
	&networkfaults.ProxyMisconfigured,
	&imagesfaults.RegistryUntrusted,
	&imagesfaults.SandboxImageUnreachable,
	&imagesfaults.ImageRegistryUnreachable,
	&imagesfaults.ImageTagMissing,
	&imagesfaults.ImageArchMismatch,
	&runtimefaults.CgroupDriverMismatch,
	&kubeadmfaults.RemovedAPIVersion,
	&networkfaults.BrNetfilterMissing,
	&networkfaults.IPForwardDisabled,
	&kubeadmfaults.StaleKubeadmState,
	&kubeadmfaults.StaticPodManifestInvalid,
	&kubeadmfaults.StaticPodManifestMissing,
	&kubeadmfaults.KubeletKubeconfigMissing,
	&networkfaults.ControlPlaneEndpointUnresolvable,
	&networkfaults.APIServerPortBlocked,
	&kubeadmfaults.JoinTokenExpired,
	&kubeadmfaults.CAHashMismatch,
	&kubeadmfaults.DuplicateNodeName,
	&certificatesfaults.CertificatesExpired,
	&certificatesfaults.KubeletClientCertExpired,
	&certificatesfaults.APIServerSANMissing,
	&certificatesfaults.KubeconfigStale,
	&kubeletfaults.KubeletDisabled,
	&networkfaults.PodCIDRMismatch,
	&networkfaults.CNIBinariesMissing,
	&networkfaults.CNIBridgeStale,
	&networkfaults.CoreDNSLoop,
	&networkfaults.FlannelSubnetEnvMissing,
	&networkfaults.CalicoNodenameMissing,
	&networkfaults.CNIConfigMissing,
	&kubeadmfaults.KubeconfigMissing,
	&fault.Unrecognized,
}
