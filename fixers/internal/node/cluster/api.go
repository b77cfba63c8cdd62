package cluster

import (
	"context"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemend/nodemend/fixers/internal/host"
	"github.com/nodemend/nodemend/fixers/internal/kubeapi"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/node/network"
)

// ErrAPIDown means that the API server gave no usable answer.
const ErrAPIDown = node.StateError("cannot read from the API server")

// GetAPIClient returns a client with the node's own credentials.
var GetAPIClient = node.Memoize(openAPI)

// openAPI uses the administrator's credentials on a control plane. Elsewhere it
// uses the kubelet's, which show the node, its pods and what they mount.
func openAPI(_ context.Context, n *node.Node) (kubeapi.Reader, error) {
	if !n.IsLive() {
		return nil, host.ErrRequiresLiveHost
	}
	kubeconfig := node.KubeletKubeconfigPath
	if n.Files.Exists(node.AdminKubeconfigPath) && n.Files.Exists(path.Join(node.ManifestDirectory, "kube-apiserver.yaml")) {
		kubeconfig = node.AdminKubeconfigPath
	}
	return OpenKubeconfig(n, kubeconfig)
}

// OpenKubeconfig returns a client with the credentials in one of the node's kubeconfig files.
func OpenKubeconfig(n *node.Node, file string) (kubeapi.Reader, error) {
	return n.API.OpenKubeconfig(file, findAPIProxy(n))
}

// Fetch reads one object or list from the API.
func Fetch[T any](ctx context.Context, n *node.Node, path string) (*T, error) {
	api, err := GetAPIClient(n)
	if err != nil {
		return nil, err
	}
	return fetchWith[T](ctx, api, path)
}

func fetchWith[T any](ctx context.Context, api kubeapi.Reader, path string) (*T, error) {
	object, err := kubeapi.Get[T](ctx, api, path)
	if err != nil {
		return nil, fmt.Errorf("%w %s: %w", ErrAPIDown, api.GetServer(), err)
	}
	return object, nil
}

// GetPods lists the unfinished pods that are scheduled on this node.
var GetPods = node.Memoize(readPods)

// readPods lists the unfinished pods that the cluster has put on this node.
func readPods(ctx context.Context, n *node.Node) ([]corev1.Pod, error) {
	if err := RequireMember(n); err != nil {
		return nil, err
	}
	api, err := GetAPIClient(n)
	if err != nil {
		return nil, err
	}
	return ListPods(ctx, n, api)
}

// ListPods is [GetPods] with a given client, and without the cache.
func ListPods(ctx context.Context, n *node.Node, api kubeapi.Reader) ([]corev1.Pod, error) {
	list, err := fetchWith[corev1.PodList](ctx, api, "/api/v1/pods?fieldSelector="+url.QueryEscape("spec.nodeName="+node.GetNodeName(n)))
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool {
		return pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	}), nil
}

// IsNetworkAddOn reports whether a pod is a network add-on's: whatever its
// name, it mounts the CNI configuration directory.
func IsNetworkAddOn(n *node.Node, spec corev1.PodSpec) bool {
	directory := network.GetCNIDirectory(n)
	return slices.ContainsFunc(spec.Volumes, func(volume corev1.Volume) bool {
		if volume.HostPath == nil {
			return false
		}
		mounted := path.Clean(volume.HostPath.Path)
		return mounted == directory || mounted == "/etc/cni" || strings.HasSuffix(mounted, "/cni/net.d")
	})
}

// GetAddOnPods returns the pods of network add-ons on this node.
func GetAddOnPods(n *node.Node) ([]corev1.Pod, error) {
	pods, err := GetPods(n)
	return slices.DeleteFunc(slices.Clone(pods), func(pod corev1.Pod) bool { return !IsNetworkAddOn(n, pod.Spec) }), err
}

// DescribePod says in one line what keeps a pod from running.
func DescribePod(pod corev1.Pod) string {
	text := fmt.Sprintf("pod %s/%s is %s", pod.Namespace, pod.Name, pod.Status.Phase)
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if waiting := container.State.Waiting; waiting != nil {
			return strings.TrimSuffix(fmt.Sprintf("%s; container %s: %s: %s", text, container.Name, waiting.Reason, waiting.Message), ": ")
		}
		if terminated := container.State.Terminated; terminated != nil && terminated.ExitCode != 0 {
			return fmt.Sprintf("%s; container %s exited with %d", text, container.Name, terminated.ExitCode)
		}
	}
	return text
}
