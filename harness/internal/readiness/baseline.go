package readiness

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodemend/nodemend/harness/engine"
	"github.com/nodemend/nodemend/harness/internal/poll"
)

// containerKey identifies a container across restarts.
type containerKey struct{ namespace, pod, name string }

func (k containerKey) String() string {
	return fmt.Sprintf("container %s of %s/%s", k.name, k.namespace, k.pod)
}

// containerIDs holds the id of each running container.
type containerIDs map[containerKey]string

// baseline is the state of a node at the time when it was first healthy.
type baseline struct {
	// nodeName is the node's name in the cluster.
	nodeName       string
	isControlPlane bool
	// required lists the containers of system pods.
	required []containerKey
	running  containerIDs
}

func (c Checker) readBaseline(ctx context.Context) (baseline, error) {
	node, err := c.findReadyNode(ctx)
	if err != nil {
		return baseline{}, err
	}
	var pods corev1.PodList
	request := c.Client.Get().Resource("pods").Param("fieldSelector", "spec.nodeName="+node.Name)
	if err := sendRequest(ctx, request, &pods); err != nil {
		return baseline{}, err
	}
	result := baseline{nodeName: node.Name, isControlPlane: isControlPlane(node)}
	for _, pod := range pods.Items {
		if !isSystemPod(&pod) || pod.DeletionTimestamp != nil || isTerminal(&pod) {
			continue
		}
		if pod.Status.Phase != corev1.PodRunning {
			expected := "the system pods on " + c.Name + " to run"
			return baseline{}, &poll.AssertionError{Expected: expected, Actual: describePod(&pod)}
		}
		for _, container := range pod.Spec.Containers {
			result.required = append(result.required, containerKey{pod.Namespace, pod.Name, container.Name})
		}
	}
	// Pod status lags, by minutes after a reboot. The runtime's state does not.
	if result.running, err = c.listContainers(ctx); err != nil {
		return baseline{}, err
	}
	return result, result.checkContainers(result.running)
}

// isSystemPod reports whether a pod belongs to Kubernetes or to an add-on. An add-on
// may use any namespace, as Calico does, so it is recognized by its spec.
func isSystemPod(pod *corev1.Pod) bool {
	controller := metav1.GetControllerOf(pod)
	return strings.HasPrefix(pod.Namespace, "kube-") ||
		strings.HasPrefix(pod.Spec.PriorityClassName, "system-") ||
		pod.Spec.HostNetwork && controller != nil && controller.Kind == "DaemonSet" ||
		slices.ContainsFunc(pod.Spec.Volumes, isCNIVolume)
}

// isCNIVolume reports whether a volume is a host directory such as /etc/cni/net.d or /opt/cni/bin.
func isCNIVolume(volume corev1.Volume) bool {
	return volume.HostPath != nil && strings.Contains(path.Clean(volume.HostPath.Path)+"/", "/cni/")
}

// isTerminal reports whether a pod will never run again, as after an eviction.
func isTerminal(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func (c Checker) listContainers(ctx context.Context) (containerIDs, error) {
	output, err := c.RunScript(ctx, "crictl ps -o json")
	if errors.As(err, new(engine.ExitError)) {
		return nil, &poll.AssertionError{Expected: "the runtime on " + c.Name + " to respond", Actual: err.Error()}
	}
	if err != nil {
		return nil, err
	}
	var list struct {
		Containers []struct {
			ID     string
			Labels map[string]string
		}
	}
	if err := json.Unmarshal([]byte(output), &list); err != nil {
		return nil, fmt.Errorf("parsing the output of crictl ps on %s: %w", c.Name, err)
	}
	running := containerIDs{}
	for _, container := range list.Containers {
		running[containerKey{
			namespace: container.Labels["io.kubernetes.pod.namespace"],
			pod:       container.Labels["io.kubernetes.pod.name"],
			name:      container.Labels["io.kubernetes.container.name"],
		}] = container.ID
	}
	return running, nil
}

// checkContainers checks that each required container runs, and that no container has
// restarted since the baseline. Other containers may start and exit.
func (b baseline) checkContainers(running containerIDs) error {
	expected := "the containers on " + b.nodeName + " to run without a restart"
	for _, key := range b.required {
		if running[key] == "" {
			return &poll.AssertionError{Expected: expected, Actual: key.String() + " is not running"}
		}
	}
	for key, previousID := range b.running {
		if id := running[key]; id != "" && id != previousID {
			return &poll.AssertionError{Expected: expected, Actual: key.String() + " restarted"}
		}
	}
	return nil
}

func describePod(pod *corev1.Pod) string {
	text := fmt.Sprintf("%s/%s is %s %s", pod.Namespace, pod.Name, pod.Status.Phase, pod.Status.Message)
	for _, status := range pod.Status.ContainerStatuses {
		if waiting := status.State.Waiting; waiting != nil {
			text += fmt.Sprintf("(%s) %s", waiting.Reason, waiting.Message)
		}
	}
	return text
}
