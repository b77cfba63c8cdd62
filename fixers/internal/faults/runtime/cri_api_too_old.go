package runtime

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/nodemend/nodemend/fixers/internal/change"
	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/remedy"
	"github.com/nodemend/nodemend/fixers/internal/runtime/containerd"
	"github.com/nodemend/nodemend/fixers/internal/signature"
)

// CRIAPITooOld is a runtime and a kubelet that have no CRI version in common.
var CRIAPITooOld = fault.Fault{
	ID:      "cri-api-too-old",
	Summary: "The runtime and its client share no CRI version: Kubernetes 1.26 and later need CRI v1.",
	Remedy: "Upgrade the runtime to one that serves CRI v1 (containerd 1.6, cri-dockerd 0.3, or the CRI-O of " +
		"your Kubernetes version), and keep kubelet and crictl at matching versions.",
	Confirm:   "containerd --version; kubelet --version; crictl version",
	Detection: "Compares the runtime's release, or its response to a CRI v1 call, with the kubelet's release.",
	Fix:       "Restarts a containerd that was upgraded on disk only. Otherwise it gives advice.",
	Breaks:    fault.ComponentRuntime,
	Check:     checkCRIAPITooOld,
	Signatures: []*signature.Signature{
		// Only containerd can switch CRI off: any other runtime lacks the version.
		signature.Proves(signature.UnknownCRIService, "cri-dockerd.sock|crio.sock|dockershim.sock|isulad.sock").
			Unless("containerd.sock", "code = Unavailable").Until(signature.KubeletStarted),
		signature.Proves("unknown service runtime.v1.").
			Given(signature.MessageMatching(`containerd(?:\.io|://|/containerd)?\s*v?1\.[2-5]\.\d`,
				"containerd 1|containerd v1|containerd.io 1|containerd.io v1|containerd://1|containerd://v1")),
		// containerd 2 dropped v1alpha2, which kubelets before 1.23 ask for.
		signature.Proves("unknown service runtime.v1alpha2").
			Given(signature.MessageMatching(`containerd(?:\.io|://|/containerd(?:/v2)?)?\s*v?2\.\d\.\d`,
				"containerd 2|containerd v2|containerd.io 2|containerd.io v2|containerd://2|containerd://v2|containerd/v2")),
		signature.Proves("unknown service runtime.v1.").Given(signature.Message("RuntimeApiVersion: v1alpha2")),
		signature.Proves("docker API version is older than|Minimum supported API version is").Until(signature.KubeletStarted),
		signature.Proves("runtime to a version that supports the CRI method", "ERROR ContainerRuntimeVersion"),
	},
	Messages: []string{
		`validate service connection: CRI v1 runtime API is not implemented for endpoint "unix:///var/run/cri-dockerd.sock"`,
	},
}

// containerd serves CRI v1 from 1.6, and v1alpha2 until 2.0. The kubelet asks
// for v1 from 1.23, and falls back to v1alpha2 until 1.26.
var firstWithCRIv1 = version.MajorMinor(1, 6)

func checkCRIAPITooOld(ctx context.Context, pass *fault.Pass) ([]fault.Finding, error) {
	n := pass.Node
	if _, _, err := node.GetPlannedKubelet(n); err != nil {
		return nil, err
	}
	if node.GetRuntimeIdentity(n).Name == node.ContainerdName {
		return checkContainerdCRIVersion(ctx, n)
	}
	if _, err := node.GetRuntimeStatus(n); !errors.Is(err, node.ErrCRIDown) {
		return nil, err
	}
	kubelet, err := getKubeletRelease(n)
	if err != nil || !node.IsAtLeastMinor(kubelet, 26) {
		return nil, err
	}
	evidence := node.GetRuntimeSocket(n) + " answers, but does not know the service runtime.v1.RuntimeService"
	return []fault.Finding{newMissingCRIv1Finding(n, evidence, kubelet)}, nil
}

// checkContainerdCRIVersion compares releases, because a containerd of any release can have CRI disabled.
func checkContainerdCRIVersion(ctx context.Context, n *node.Node) ([]fault.Finding, error) {
	release, err := containerd.GetRelease(n)
	if err != nil {
		return nil, node.SkipIfVersionUnavailable(err)
	}
	if release.AtLeast(firstWithCRIv1) && release.Major() < 2 {
		return nil, nil
	}
	kubelet, err := getKubeletRelease(n)
	if err != nil {
		return nil, err
	}
	finding := newMissingCRIv1Finding(n, "containerd is "+release.String(), kubelet)
	if release.Major() >= 2 {
		if node.IsAtLeastMinor(kubelet, 23) {
			return nil, nil
		}
		finding.Summary = "containerd 2 serves only CRI v1, which kubelets before 1.23 do not support."
		finding.Remedy = "Install containerd 1.7 and hold the package, or upgrade Kubernetes."
		return []fault.Finding{finding}, nil
	}
	if !node.IsAtLeastMinor(kubelet, 26) {
		return nil, nil
	}
	finding.Remedy = "Install containerd 1.6 or later, and restart it. Keep config.toml."
	if installed, err := node.GetVersion(n, node.ContainerdName); err == nil && installed.AtLeast(firstWithCRIv1) {
		finding.Evidence = append(finding.Evidence,
			fmt.Sprintf("containerd %s is installed, but the old one still runs", installed))
		finding.Remedy, finding.Proposal = "Restart containerd.", &change.Proposal{}
		remedy.RestartRuntime(ctx, finding.Proposal, n)
	}
	return []fault.Finding{finding}, nil
}

func newMissingCRIv1Finding(n *node.Node, evidence string, kubelet *version.Version) fault.Finding {
	return fault.Finding{
		Summary:  node.GetRuntimeIdentity(n).Name + " does not serve CRI v1, which the kubelet needs from 1.26.",
		Evidence: []string{evidence, "the kubelet is " + kubelet.String()},
	}
}

// getKubeletRelease returns the version of the installed kubelet, or else of the cluster.
func getKubeletRelease(n *node.Node) (*version.Version, error) {
	release, err := node.GetKubeletVersion(n)
	if errors.Is(err, node.ErrVersionUnknown) {
		release, err = node.GetClusterVersion(n)
	}
	return release, node.SkipIfVersionUnavailable(err)
}
