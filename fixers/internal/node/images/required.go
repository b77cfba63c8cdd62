package images

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemend/nodemend/fixers/internal/host"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/node/cluster"
	"github.com/nodemend/nodemend/fixers/internal/runtime"
	"github.com/nodemend/nodemend/fixers/internal/runtime/cri"
)

// RequiredImage is an image without which something on the node cannot start.
type RequiredImage struct {
	// Ref is the qualified reference.
	Ref string
	// RequiredBy names the pod, manifest or command that requires the image.
	RequiredBy string
	// IsSystem is false for a user's pod, whose missing images are no fault of the node.
	IsSystem bool
	// IsNeverPulled is set if a container that uses the image has imagePullPolicy Never.
	IsNeverPulled bool
	// mayHaveCredentials is set if the kubelet may pull with secrets of its own.
	mayHaveCredentials bool
	// isCompleted is set if every container that uses the image has completed. A running
	// one requires the image again at its next restart.
	isCompleted bool
	// isAssumed is set if nothing shows that kubeadm will use the image's repository.
	isAssumed bool
}

// isCritical reports whether the absence of the image would be a fault of the node.
func (image RequiredImage) isCritical() bool { return image.IsSystem && !image.isCompleted }

// RequiredByKubeadm is the RequiredBy of the images that kubeadm init pulls.
const RequiredByKubeadm = "kubeadm init"

// GetRequiredImages lists the images that the node requires now. With an error from the
// API server, it still returns those that the node's files name.
var GetRequiredImages = node.Memoize(readRequiredImages)

func readRequiredImages(_ context.Context, n *node.Node) ([]RequiredImage, error) {
	if _, err := GetLocalImages(n); err != nil {
		return nil, err
	}
	staticPods, err := node.GetStaticPods(n)
	if err != nil {
		return nil, err
	}
	var staticImages []RequiredImage
	for _, pod := range staticPods {
		for _, container := range listContainers(pod.Spec) {
			staticImages = append(staticImages, newContainerImage(container, pod.Path, true))
		}
	}
	// The probes run while the API server or kubeadm is queried.
	startCriticalProbes(n, staticImages)

	listOtherImages := listInitImages
	if n.Files.Exists(node.KubeletKubeconfigPath) {
		listOtherImages = listPodImages
	}
	otherImages, err := listOtherImages(n)
	upgradeImages, upgradeError := listUpgradeImages(n)
	otherImages, err = append(otherImages, upgradeImages...), cmp.Or(err, upgradeError)
	startCriticalProbes(n, otherImages)
	return mergeDuplicates(slices.Concat(staticImages, otherImages)), err
}

func newContainerImage(container corev1.Container, requiredBy string, isSystem bool) RequiredImage {
	return RequiredImage{
		Ref: node.QualifyImage(container.Image), RequiredBy: requiredBy, IsSystem: isSystem,
		IsNeverPulled: container.ImagePullPolicy == corev1.PullNever, mayHaveCredentials: true,
	}
}

func startCriticalProbes(n *node.Node, requiredImages []RequiredImage) {
	for _, image := range requiredImages {
		if _, isPresent := FindLocalImage(n, image.Ref); !isPresent && image.isCritical() {
			StartProbes(n, append(ListAlternativeSources(n, image.Ref), image.Ref)...)
		}
	}
}

// mergeDuplicates keeps one entry for each reference: the first critical one, or else the first.
func mergeDuplicates(requiredImages []RequiredImage) []RequiredImage {
	var merged []RequiredImage
	indexByRef := map[string]int{}
	for _, image := range requiredImages {
		index, isDuplicate := indexByRef[image.Ref]
		if !isDuplicate {
			indexByRef[image.Ref] = len(merged)
			merged = append(merged, image)
			continue
		}
		isNeverPulled := merged[index].IsNeverPulled || image.IsNeverPulled
		if image.isCritical() && !merged[index].isCritical() {
			merged[index] = image
		}
		merged[index].IsNeverPulled = isNeverPulled
	}
	return merged
}

// listInitImages returns the images that kubeadm init will require, or none before a join.
func listInitImages(n *node.Node) ([]RequiredImage, error) {
	config, err := node.GetKubeadmConfig(n)
	if err != nil || config.Join {
		return nil, err
	}
	isAssumed := InferSource(n).Origin == ""
	if isAssumed && isPreparedForOtherCommand(n) {
		return nil, host.NotApplicableError("without the kubeadm command or --config, it is not known which images kubeadm will need")
	}
	refs, err := GetKubeadmImages(n)
	if errors.Is(err, host.ErrProgramNotFound) {
		err = host.NotApplicableError("kubeadm is not installed")
	}
	isNeverPulled := config.ImagePullPolicy.Value == string(corev1.PullNever)
	var requiredImages []RequiredImage
	for _, ref := range refs {
		// Nothing uses kubeadm's pause image but its own attempt to pull it.
		if _, name, _ := node.SplitImage(ref); name == "pause" && isNeverPulled {
			continue
		}
		requiredImages = append(requiredImages, RequiredImage{
			Ref: ref, RequiredBy: RequiredByKubeadm, IsSystem: true, IsNeverPulled: isNeverPulled,
			isAssumed: isAssumed && n.Mirror == "",
		})
	}
	return requiredImages, err
}

// listUpgradeImages returns the images of the release in the user's kubeadm upgrade apply. It
// omits etcd and CoreDNS, for which the cluster's configuration may name other repositories.
func listUpgradeImages(n *node.Node) ([]RequiredImage, error) {
	config, _ := node.GetKubeadmConfig(n.BestEffort()) // the user's inputs are already validated
	if _, isControlPlane := node.FindStaticPod(n, node.APIServerName); !isControlPlane || config.UpgradeVersion == "" {
		return nil, nil
	}
	refs, err := GetKubeadmImages(n)
	var requiredImages []RequiredImage
	for _, ref := range refs {
		if _, name, _ := node.SplitImage(ref); strings.HasPrefix(name, "kube-") {
			requiredImages = append(requiredImages, RequiredImage{Ref: ref, RequiredBy: "kubeadm upgrade", IsSystem: true})
		}
	}
	return requiredImages, err
}

// listPodImages returns the images of the pods that the API server assigns to the node.
func listPodImages(n *node.Node) ([]RequiredImage, error) {
	pods, err := cluster.GetPods(n)
	if errors.As(err, new(host.NotApplicableError)) {
		return nil, nil
	}
	var requiredImages []RequiredImage
	for _, pod := range pods {
		for _, container := range listContainers(pod.Spec) {
			image := newContainerImage(container, fmt.Sprintf("pod %s/%s", pod.Namespace, pod.Name), isSystemPod(n, pod))
			image.isCompleted = isContainerCompleted(pod, container.Name)
			requiredImages = append(requiredImages, image)
		}
	}
	return requiredImages, err
}

// isPreparedForOtherCommand reports whether a node without a control-plane image is evidently
// not meant for a plain kubeadm init: it has a worker's images, or its sandbox image is in a mirror.
func isPreparedForOtherCommand(n *node.Node) bool {
	localImages, _ := GetLocalImages(n) // recorded by Memoize
	hasImage := func(expectedName string) bool {
		return slices.ContainsFunc(localImages, func(image cri.Image) bool {
			_, name, _ := node.SplitImage(image.Name)
			return name == expectedName
		})
	}
	// Only an explicit value matters, and an error means that the default is unknown.
	sandbox, err := runtime.Get(n.BestEffort()).GetSandboxImage()
	isMirrored := err == nil && sandbox.IsExplicit() && !IsUpstream(node.QualifyImage(sandbox.Configured)) && n.Mirror == ""
	return !hasImage("kube-apiserver") && (hasImage("kube-proxy") || isMirrored)
}

func isSystemPod(n *node.Node, pod corev1.Pod) bool {
	return node.IsSystemNamespace(pod.Namespace) || cluster.IsNetworkAddOn(n, pod.Spec)
}

func listContainers(spec corev1.PodSpec) []corev1.Container {
	return slices.Concat(spec.InitContainers, spec.Containers)
}

// isContainerCompleted reports whether the container called name has exited with code 0.
func isContainerCompleted(pod corev1.Pod, name string) bool {
	statuses := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
	return slices.ContainsFunc(statuses, func(status corev1.ContainerStatus) bool {
		return status.Name == name && status.State.Terminated != nil && status.State.Terminated.ExitCode == 0
	})
}
