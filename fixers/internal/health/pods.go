package health

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemend/nodemend/fixers/internal/firewall"
	"github.com/nodemend/nodemend/fixers/internal/logtail"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/node/cluster"
	"github.com/nodemend/nodemend/fixers/internal/runtime/cri"
)

// getPods lists the unfinished pods that the cluster has put on this node.
var getPods = node.Memoize(func(ctx context.Context, n *node.Node) ([]corev1.Pod, error) {
	client, err := getNodeClient(n)
	if err != nil {
		return nil, errors.Join(cluster.ErrAPIDown, err)
	}
	return cluster.ListPods(ctx, n, client)
})

// observePods requires each selected pod on the node to run and be ready. The result has the latest start among them.
func observePods(ctx context.Context, n *node.Node, isSelected func(corev1.Pod) bool) observation {
	pods, err := getPods(n)
	if err != nil {
		return observation{state: StateUnknown, reason: cluster.ErrAPIDown.Error()}
	}
	result := newHealthy(time.Time{})
	for _, pod := range pods {
		if !isSelected(pod) {
			continue
		}
		observed := observePod(ctx, n, pod)
		if observed.state != StateHealthy {
			return observed
		}
		result.startedAt = findLatest(result.startedAt, observed.startedAt)
	}
	return result
}

func observePod(ctx context.Context, n *node.Node, pod corev1.Pod) observation {
	_, listErr := getAttempts(n)
	statuses := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
	result := newHealthy(time.Time{})
	for index, spec := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		var status corev1.ContainerStatus
		hasName := func(s corev1.ContainerStatus) bool { return s.Name == spec.Name }
		if position := slices.IndexFunc(statuses, hasName); position >= 0 {
			status = statuses[position]
		}
		if index < len(pod.Spec.InitContainers) && status.Ready {
			continue
		}
		checkReadiness := func(startedAt time.Time) observation {
			if status.Ready {
				return newHealthy(startedAt)
			}
			notReady := newNotWorking(pod.CreationTimestamp.Time,
				"container "+spec.Name+" is not ready: "+cluster.DescribePod(pod))
			// An add-on may wait for its peers before it is ready.
			notReady.isProgressing = isWithin(n, startedAt, 2*startTimeout)
			return notReady
		}
		observed := checkReadiness(time.Time{}) // without the runtime, the pod's status is all that is known
		if listErr == nil {
			observed = newPodContainer(pod, spec.Name).observe(ctx, n, checkReadiness)
		}
		if observed.state != StateHealthy {
			observed.packets = buildProbePackets(n, pod, spec)
			return observed
		}
		result.startedAt = findLatest(result.startedAt, observed.startedAt)
	}
	return result
}

// buildProbePackets returns the packets with which the kubelet probes a container of pod.
func buildProbePackets(n *node.Node, pod corev1.Pod, spec corev1.Container) []firewall.Packet {
	var packets []firewall.Packet
	for _, probe := range []*corev1.Probe{spec.ReadinessProbe, spec.LivenessProbe} {
		if probe != nil && probe.HTTPGet != nil {
			address := net.JoinHostPort(cmp.Or(probe.HTTPGet.Host, pod.Status.PodIP), findProbePort(spec, probe.HTTPGet))
			packets = append(packets, findNamedPackets(n, address)...)
		}
	}
	return packets
}

func isKubeProxy(pod corev1.Pod) bool {
	return pod.Namespace == "kube-system" &&
		(pod.Labels["k8s-app"] == "kube-proxy" || pod.Labels["component"] == "kube-proxy")
}

func isDNSServer(pod corev1.Pod) bool {
	return pod.Namespace == "kube-system" &&
		slices.Contains([]string{"kube-dns", "node-local-dns", "nodelocaldns"}, pod.Labels["k8s-app"])
}

// addPodErrors adds the recent errors of the first selected pod's first container.
func (o *observation) addPodErrors(ctx context.Context, n *node.Node, isSelected func(corev1.Pod) bool) {
	pods, _ := getPods(n.BestEffort()) // a log only adds evidence
	index := slices.IndexFunc(pods, isSelected)
	if index < 0 {
		return
	}
	first := newPodContainer(pods[index], pods[index].Spec.Containers[0].Name)
	if runs, _ := first.listRuns(ctx, n.BestEffort()); len(runs) > 0 { // as above
		o.logLines = logtail.FindErrors(logtail.FilterSince(runs[0].readLog(n), n.Now().Add(-slowStartTimeout)), 2, nil)
		o.logSource, o.logCommand = first.name, runs[0].getLogCommand()
	}
}

func newPodContainer(pod corev1.Pod, name string) container {
	return container{
		name: name, podName: "the pod " + pod.Namespace + "/" + pod.Name,
		topic:     newTopic(pod.Name, string(pod.UID)),
		isOwnPod:  func(sandbox cri.PodSandbox) bool { return sandbox.UID == string(pod.UID) },
		changedAt: func() time.Time { return pod.CreationTimestamp.Time },
	}
}
