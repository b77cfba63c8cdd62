package images

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/nodemend/nodemend/fixers/internal/change"
	"github.com/nodemend/nodemend/fixers/internal/config/kubeadm"
	"github.com/nodemend/nodemend/fixers/internal/edit"
	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/node/images"
	"github.com/nodemend/nodemend/fixers/internal/registry"
	"github.com/nodemend/nodemend/fixers/internal/signature"
)

// ImageRegistryUnreachable is the fault image-registry-unreachable.
var ImageRegistryUnreachable = fault.Fault{
	ID:      "image-registry-unreachable",
	Summary: "The node cannot reach the image registry.",
	Remedy: "Restore the route or DNS to the registry, or use a mirror that you trust: imageRepository in " +
		"the kubeadm configuration, or `nodemend fix --mirror REPO`. `docker pull` does not help a " +
		"containerd node.",
	Confirm: "kubeadm config images pull",
	Detection: "An image of kubeadm, a static pod or a system pod is not on the node, and its registry does not " +
		"answer containerd's own resolver, through the runtime's mirrors, credentials and proxy.",
	Fix: "Before init, makes --mirror the imageRepository, or prints the command with it. Otherwise tags a copy " +
		"from the node or from --mirror, on this node only. " + localCopyRule,
	ConsequenceOf: []fault.ID{"proxy-misconfigured"},
	Breaks:        fault.ComponentRuntime,
	Check:         checkImageRegistryUnreachable,
	Signatures: []*signature.Signature{
		signature.Proves(signature.PullFailed, signature.NetworkFailure).
			Unless(signature.SandboxPull, signature.ImageAbsent, signature.UntrustedServer, signature.PullFailedLocally, "trying next host"),
		signature.Suggests("trying next host", signature.NetworkFailure).
			Unless("/pause/manifests", signature.UntrustedServer).
			Or("sandbox-image-unreachable"),
		// The Kubernetes registries refuse some countries and hosting providers.
		signature.Suggests("403 Forbidden|StatusCode: 403|from registry 403", signature.PullFailed, "registry.k8s.io|k8s.gcr.io|pkg.dev").
			Unless(signature.SandboxPull),
		signature.Suggests("ERROR ImagePull|WARNING ImagePull|failed to pull image k8s.gcr.io|failed to pull image registry.k8s.io").
			Unless(signature.ImageAbsent, signature.UntrustedServer, signature.WrongPlatform,
				signature.PullFailedLocally, signature.AccessDenied, signature.SandboxPull).
			Or("image-tag-missing", "registry-untrusted", "proxy-misconfigured", "snapshotter-unsupported", "runtime-not-running"),
		signature.Hints("Back-off pulling image k8s.gcr.io|Back-off pulling image registry.k8s.io").
			Or("image-tag-missing"),
		signature.Hints("Back-off pulling image", "/calico/|/flannel|/cilium/").Or("image-tag-missing"),
		signature.Hints("ImagePullBackOff|ErrImagePull", signature.ReadyColumn).
			Matching(signature.PodRow("coredns|kube-proxy|"+signature.NetworkAddOn, "ImagePullBackOff|ErrImagePull")).
			Or("image-tag-missing"),
	},
	Messages: []string{
		"[ERROR ImagePull]: failed to pull image registry.k8s.io/kube-apiserver:v1.31.0: dial tcp 192.0.2.1:443: i/o timeout",
	},
}

func checkImageRegistryUnreachable(ctx context.Context, pass *fault.Pass) ([]fault.Finding, error) {
	n := pass.Node
	missing, err := images.FindMissingImages(n, registry.Unreachable)
	if len(missing) == 0 {
		return nil, err
	}
	var domains []string
	for _, image := range missing {
		if !slices.Contains(domains, image.GetDomain()) {
			domains = append(domains, image.GetDomain())
		}
	}
	finding, canSwitch := buildMirrorFinding(n, missing)
	if !canSwitch {
		finding = buildMissingImagesFinding(ctx, n, missing)
	}
	finding.Summary = fmt.Sprintf("The node cannot pull images that it needs from %s.", strings.Join(domains, " or "))
	return []fault.Finding{finding}, err
}

// buildMirrorFinding proposes the user's mirror as the image repository of a cluster that
// does not exist yet. Unlike tags on one node, that serves all its nodes.
func buildMirrorFinding(n *node.Node, missing []images.MissingImage) (fault.Finding, bool) {
	isInMirror := n.Mirror != "" && slices.ContainsFunc(missing, func(image images.MissingImage) bool {
		_, name, tag := node.SplitImage(image.Ref)
		return image.RequiredBy == images.RequiredByKubeadm && name == "kube-apiserver" &&
			images.IsPullable(n.BestEffort(), node.QualifyImage(n.Mirror+"/"+name+":"+tag))
	})
	if !isInMirror {
		return fault.Finding{}, false
	}
	config, err := node.GetKubeadmConfig(n)
	if err != nil || config.ImageRepository.Value == n.Mirror {
		return fault.Finding{}, false
	}
	finding := fault.Finding{Evidence: describeMissingImages(n, missing)}
	if node.IsInitByFlags(config) {
		finding.Remedy = fmt.Sprintf("Run kubeadm init with --image-repository=%s.", n.Mirror)
		isCorrected := finding.CorrectCommand(n, kubeadm.FlagImageRepository, n.Mirror)
		return finding, isCorrected
	}
	documentIndex, found := node.FindDocument(config, "ClusterConfiguration")
	if !found || !node.GetKubeadmIntent(n).File.IsOnNode {
		return fault.Finding{}, false
	}
	proposal := &change.Proposal{Notes: []string{"Run kubeadm init with --config " + config.Path + "."}}
	proposal.RewriteFile(config.Path, func(content []byte) ([]byte, error) {
		return edit.SetYAML(content, documentIndex, []string{"imageRepository"}, n.Mirror)
	})
	finding.Remedy, finding.Proposal = fmt.Sprintf("Set imageRepository to %s in %s.", n.Mirror, config.Path), proposal
	return finding, true
}
