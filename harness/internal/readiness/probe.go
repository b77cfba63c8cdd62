package readiness

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/nodemend/nodemend/harness/internal/poll"
)

const (
	probeNamePrefix = "ready-probe-"
	probeService    = "kubernetes.default.svc.cluster.local"
	peerPort        = "8080"
	// shutdownPort ends the server pod, so that no running pod is left on the peer.
	shutdownPort = "8081"

	// A client can time out on a connection that the server has accepted, so the server accepts any number.
	serverScript = "while true; do nc -l -p " + peerPort + " </dev/null; done & nc -l -p " + shutdownPort + " </dev/null"

	// The containers of the client pod.
	serviceContainer = "service"
	peerContainer    = "peer"
)

// errPeerLost means that the other node of a probe is no longer Ready.
var errPeerLost = errors.New("the peer node is no longer Ready")

// probeNetwork runs a new pod on the node, which must connect to a Service by its DNS name.
// CoreDNS may be on the same node, so that does not test the pod network between nodes:
// if another node is Ready, the pod must also connect to a new pod there.
func (c Checker) probeNetwork(ctx context.Context, node baseline) error {
	for {
		var peerName string
		err := poll.Until(ctx, c.Scale, func(ctx context.Context) error {
			peerNames, err := c.listPeerNames(ctx)
			if len(peerNames) > 0 {
				peerName = peerNames[0]
			}
			return err
		})
		if err != nil {
			return err
		}
		// The Ready condition of a stopped node stays true for almost a minute.
		if err := c.runProbePods(ctx, node, peerName); !errors.Is(err, errPeerLost) {
			return err
		}
	}
}

// listPeerNames returns the other Ready nodes, control planes first.
func (c Checker) listPeerNames(ctx context.Context) ([]string, error) {
	nodes, err := c.listNodes(ctx)
	var controlPlanes, workers []string
	for _, node := range nodes {
		if hasAddress(node, c.Address) || getReadyCondition(node).Status != corev1.ConditionTrue {
			continue
		}
		if isControlPlane(node) {
			controlPlanes = append(controlPlanes, node.Name)
		} else {
			workers = append(workers, node.Name)
		}
	}
	return slices.Concat(controlPlanes, workers), err
}

// runProbePods runs the client pod on node and, unless peerName is empty, the server pod there.
func (c Checker) runProbePods(ctx context.Context, node baseline, peerName string) error {
	containers := []corev1.Container{newContainer(serviceContainer, buildConnectScript(probeService+". 443"))}
	if peerName != "" {
		server, err := c.createPod(ctx, newPod(peerName, newContainer("server", serverScript)))
		if err != nil {
			return err
		}
		defer c.deleteObject(ctx, "pods", server)
		var serverIP string
		err = c.waitForPod(ctx, server, peerName, func(pod *corev1.Pod) error {
			if serverIP = pod.Status.PodIP; serverIP != "" {
				return nil
			}
			expected := fmt.Sprintf("a pod to start on %s, for a pod on %s to reach", peerName, c.Name)
			return &poll.AssertionError{Expected: expected, Actual: describePod(pod)}
		})
		if err != nil {
			return err
		}
		// The server pod is deleted in any case, so its shutdown may fail.
		script := buildConnectScript(serverIP+" "+peerPort) + "; nc -w 2 " + serverIP + " " + shutdownPort + " </dev/null || true"
		containers = append(containers, newContainer(peerContainer, script))
	}
	clientPod := newPod(node.nodeName, containers...)
	if node.isControlPlane {
		requireScheduling(&clientPod.Spec)
	}
	client, err := c.createPod(ctx, clientPod)
	if err != nil {
		return err
	}
	defer c.deleteObject(ctx, "pods", client)
	targets := map[string]string{serviceContainer: probeService, peerContainer: "a pod on " + peerName}
	return c.waitForPod(ctx, client, peerName, func(pod *corev1.Pod) error {
		if pod.Spec.NodeName == "" {
			return &poll.AssertionError{Expected: "the scheduler to bind a new pod to " + c.Name, Actual: describePod(pod)}
		}
		for _, container := range containers {
			if !hasSucceeded(pod, container.Name) {
				expected := "a new pod on " + c.Name + " to reach " + targets[container.Name]
				return &poll.AssertionError{Expected: expected, Actual: describePod(pod)}
			}
		}
		return nil
	})
}

// hasSucceeded reads the container's status, which is updated a second or two before the pod's phase.
func hasSucceeded(pod *corev1.Pod, containerName string) bool {
	return slices.ContainsFunc(pod.Status.ContainerStatuses, func(status corev1.ContainerStatus) bool {
		return status.Name == containerName && status.State.Terminated != nil && status.State.Terminated.ExitCode == 0
	})
}

func newContainer(name, script string) corev1.Container {
	return corev1.Container{Name: name, Image: "apps.lab.test/probe:1", Command: []string{"sh", "-c", script}}
}

// buildConnectScript returns a shell command that ends when it has connected to hostAndPort.
func buildConnectScript(hostAndPort string) string {
	return "until nc -w 1 " + hostAndPort + " </dev/null; do usleep 200000; done"
}

func newPod(nodeName string, containers ...corev1.Container) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{GenerateName: probeNamePrefix},
		Spec: corev1.PodSpec{
			NodeName:                      nodeName,
			Containers:                    containers,
			RestartPolicy:                 corev1.RestartPolicyNever,
			AutomountServiceAccountToken:  new(false),
			TerminationGracePeriodSeconds: new(int64(0)),
			Tolerations:                   []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
			DNSConfig: &corev1.PodDNSConfig{Options: []corev1.PodDNSConfigOption{
				{Name: "timeout", Value: new("1")}, {Name: "attempts", Value: new("1")},
			}},
		},
	}
}

// createPod returns the generated name of the pod.
func (c Checker) createPod(ctx context.Context, pod *corev1.Pod) (string, error) {
	var created corev1.Pod
	err := c.createObject(ctx, "pods", pod, &created)
	return created.Name, err
}

// createObject creates object in the default namespace, and decodes the response into created.
func (c Checker) createObject(ctx context.Context, resource string, object, created runtime.Object) error {
	// Admission rejects pods until the controller manager has created the default ServiceAccount.
	return poll.Until(ctx, c.Scale, func(ctx context.Context) error {
		return sendRequest(ctx, c.Client.Post().Namespace(metav1.NamespaceDefault).Resource(resource).Body(object), created)
	})
}

// waitForPod polls a pod until check accepts it, or returns errPeerLost.
func (c Checker) waitForPod(ctx context.Context, name, peerName string, check func(*corev1.Pod) error) error {
	return poll.Until(ctx, c.Scale, func(ctx context.Context) error {
		var pod corev1.Pod
		request := c.Client.Get().Namespace(metav1.NamespaceDefault).Resource("pods").Name(name)
		err := sendRequest(ctx, request, &pod)
		if err == nil {
			err = check(&pod)
		}
		if err == nil || peerName == "" {
			return err
		}
		if peerNames, listErr := c.listPeerNames(ctx); listErr == nil && !slices.Contains(peerNames, peerName) {
			return errPeerLost
		}
		return err
	})
}

// deleteObject also runs after a timeout, because a leftover object would look like a user's
// workload. It ignores errors: if the API server is unavailable, the probe reports that.
func (c Checker) deleteObject(ctx context.Context, resource, name string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.Scale(5*time.Second))
	defer cancel()
	// The default policy of a ReplicationController adds a finalizer, which needs the controller manager.
	request := c.Client.Delete().Namespace(metav1.NamespaceDefault).Resource(resource).Name(name).
		Param("propagationPolicy", string(metav1.DeletePropagationBackground))
	_ = sendRequest(ctx, request, nil)
}
