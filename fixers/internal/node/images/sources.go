package images

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/node/cluster"
)

// IsUpstream reports whether a qualified reference or repository is in one of the
// Kubernetes project's registries.
func IsUpstream(ref string) bool {
	domain := getDomain(ref)
	return domain == node.DefaultImageRepository || domain == "k8s.gcr.io"
}

func getDomain(ref string) string {
	domain, _, _ := strings.Cut(ref, "/")
	return domain
}

// ListAlternativeSources returns the other references under which ref may be pulled without
// a third party: in the user's mirror, and at CoreDNS's other path. A mirror keeps an
// image's whole path, or only its last element.
func ListAlternativeSources(n *node.Node, ref string) []string {
	repository, name, tag := node.SplitImage(ref)
	if tag == "" {
		return nil
	}
	var repositories []string
	if n.Mirror != "" {
		_, repositoryPath, _ := strings.Cut(repository, "/")
		repositories = []string{n.Mirror, n.Mirror + "/" + repositoryPath, n.Mirror + "/" + repository}
	}
	if name == "coredns" {
		parent := strings.TrimSuffix(repository, "/coredns")
		repositories = append(repositories, parent, parent+"/coredns")
		if n.Mirror != "" {
			repositories = append(repositories, n.Mirror+"/coredns")
		}
	}
	var refs []string
	for _, other := range repositories {
		candidate := node.QualifyImage(strings.TrimSuffix(other, "/") + "/" + name + ":" + tag)
		if candidate != ref && !slices.Contains(refs, candidate) {
			refs = append(refs, candidate)
		}
	}
	return refs
}

// ListClusterRepositories returns the image repositories that an administrator is known to
// have chosen: those of the control plane, of kube-system's kube-proxy and of the kubelet's
// pause image. A source that cannot be read contributes none.
func ListClusterRepositories(n *node.Node) []string {
	n = n.BestEffort()
	var repositories, refs []string
	if source, isConfigured := findConfiguredSource(n); isConfigured {
		repositories = append(repositories, source.Repository)
	}
	pods, _ := cluster.GetPods(n)
	for _, pod := range pods {
		for _, container := range pod.Spec.Containers {
			_, name, _ := node.SplitImage(container.Image)
			if name == "kube-proxy" && pod.Namespace == metav1.NamespaceSystem {
				refs = append(refs, container.Image)
			}
		}
	}
	if kubelet, err := node.GetKubeletConfig(n); err == nil && node.IsExplicit(kubelet.PodInfraImage) {
		refs = append(refs, kubelet.PodInfraImage.Value)
	}
	for _, ref := range refs {
		repository, _, _ := node.SplitImage(ref)
		repositories = append(repositories, repository)
	}
	return repositories
}

// IsTrustedSource reports whether source is in the user's mirror, in one of the cluster's
// repositories or in an upstream registry. Other paths of the same registry do not count,
// since they may belong to tenants.
func IsTrustedSource(n *node.Node, source string) bool {
	source = node.QualifyImage(source)
	_, name, tag := node.SplitImage(source)
	isInRepository := func(repository string) bool {
		return repository != "" && (source == node.QualifyImage(repository+"/"+name+":"+tag) ||
			name == "coredns" && source == node.QualifyImage(repository+"/coredns/coredns:"+tag))
	}
	return IsUpstream(source) || isInRepository(n.Mirror) || slices.ContainsFunc(ListClusterRepositories(n), isInRepository)
}

// DescribeUserPodUse returns a clause that says which user's pod uses, or may use, the
// image ref. It returns "" if none does.
func DescribeUserPodUse(n *node.Node, ref string) string {
	n = n.BestEffort() // an unknown is part of the result
	ref = node.QualifyImage(ref)
	usesImage := func(spec corev1.PodSpec) bool {
		return slices.ContainsFunc(listContainers(spec), func(container corev1.Container) bool {
			return node.QualifyImage(container.Image) == ref
		})
	}
	// The list has the static pods too, as mirror pods.
	pods, err := cluster.GetPods(n)
	for _, pod := range pods {
		if !isSystemPod(n, pod) && usesImage(pod.Spec) {
			return fmt.Sprintf("the user's pod %s/%s uses it", pod.Namespace, pod.Name)
		}
	}
	if err == nil {
		return ""
	}
	if sandboxes, err := node.GetSandboxes(n); err != nil || slices.ContainsFunc(sandboxes, node.IsUserPod) {
		return "a user's pod may use it, and the API server does not list this node's pods"
	}
	return ""
}
