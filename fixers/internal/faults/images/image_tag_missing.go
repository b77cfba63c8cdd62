package images

import (
	"context"

	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/node/images"
	"github.com/nodemend/nodemend/fixers/internal/registry"
	"github.com/nodemend/nodemend/fixers/internal/signature"
)

// ImageTagMissing is the fault image-tag-missing.
var ImageTagMissing = fault.Fault{
	ID:      "image-tag-missing",
	Summary: "The registry answers, but does not have the image's path or tag.",
	Remedy: "Compare `kubeadm config images list` with what the mirror holds, and get the missing images " +
		"from one that has them. Mirrors often keep CoreDNS at coredns, not coredns/coredns: set " +
		"dns.imageRepository to match.",
	Confirm: "kubeadm config images list; kubeadm config images pull",
	Detection: "The registry answers that an image of kubeadm, a static pod or a system pod does not exist, or " +
		"denies access to an image of kubeadm.",
	Fix:    "Tags a copy from the node, from --mirror or from CoreDNS's other path, on this node only. " + localCopyRule,
	Breaks: fault.ComponentRuntime,
	Check:  checkImageTagMissing,
	Signatures: []*signature.Signature{
		signature.Proves(signature.ImageAbsent, signature.PullFailed).
			Unless(signature.WrongPlatform, signature.PullFailedLocally, "trying next host"),
		signature.Proves("manifest for", "not found: manifest unknown"),
		signature.Proves("Error response from daemon: manifest for|desc = manifest for", "not found"),
		// A registry answers the same for a private repository and for none.
		signature.Suggests(signature.AccessDenied, signature.PullFailed, "kube-apiserver|kube-controller-manager|kube-scheduler|kube-proxy|coredns|/etcd|/pause"),
		// A mirror that serves only a list of paths.
		signature.Suggests("403 Forbidden", signature.PullFailed, "v2/coredns/manifests").
			Unless("registry.k8s.io|k8s.gcr.io|pkg.dev").
			Or("image-registry-unreachable"),
	},
	Messages: []string{
		`failed to resolve reference "mirror.example/coredns/coredns:v1.11.3": mirror.example/coredns/coredns:v1.11.3: not found`,
		"Error response from daemon: manifest for mirror.example/coredns:v1.8.4 not found: manifest unknown",
	},
}

func checkImageTagMissing(ctx context.Context, pass *fault.Pass) ([]fault.Finding, error) {
	// Many registries deny access to a repository that does not exist.
	missing, err := images.FindMissingImages(pass.Node, registry.Missing, registry.Denied)
	if len(missing) == 0 {
		return nil, err
	}
	return []fault.Finding{buildMissingImagesFinding(ctx, pass.Node, missing)}, err
}
