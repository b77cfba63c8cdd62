package health

import (
	"context"
	"fmt"
	"path"
	"time"

	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/node"
)

// kubeletSettleDuration covers the checks that a kubelet makes after its health endpoint has begun to answer.
const kubeletSettleDuration = 5 * time.Second

// observeKubelet requires a kubelet that is healthy, has outlived its start-up, and reads what kubeadm wrote.
func observeKubelet(ctx context.Context, n *node.Node) observation {
	isHealthy, err := node.CheckKubeletHealth(ctx, n)
	if needsRoot(err) {
		return newUnknown(err)
	}
	if !isHealthy {
		return observeUnhealthyKubelet(n, err)
	}
	state, _ := node.GetUnitState(n.BestEffort(), node.KubeletUnit) // something else may run the kubelet
	startedAt := state.GetTime("ExecMainStartTimestamp")
	if state["SubState"] == "auto-restart" {
		return observeFailedUnit(n, fault.ComponentKubelet, node.KubeletUnit,
			"another process answers on the kubelet's health port")
	}
	if state["NRestarts"] != "0" && isWithin(n, startedAt, kubeletSettleDuration) {
		return newNotWorking(startedAt, "it has only just restarted")
	}
	result := newHealthy(startedAt)
	if problem := describeIgnoredCluster(n); problem != "" {
		result = newConfirmed(n, problem)
		result.startedAt = startedAt
	}
	return result
}

func observeUnhealthyKubelet(n *node.Node, probeErr error) observation {
	symptom := "the kubelet's health endpoint does not answer"
	if probeErr != nil {
		symptom += ": " + probeErr.Error()
	}
	result := observeFailedUnit(n, fault.ComponentKubelet, node.KubeletUnit, symptom)
	if kubelet, err := node.GetKubeletConfig(n); err != nil {
		result.details = append(result.details, err.Error())
	} else if endpoints, err := kubelet.GetEndpoints(); err == nil && endpoints.Health.Port() != 0 {
		result.packets = buildNodePackets(n, endpoints.Health)
	}
	return result
}

// describeIgnoredCluster says why a running kubelet does not use the files of its cluster, or returns "".
func describeIgnoredCluster(n *node.Node) string {
	kubelet, err := node.GetKubeletConfig(n)
	if current, _ := getStage(n); err != nil || current != stageClustered { // observeStage has handled the error
		return ""
	}
	// A running kubelet has the settings that its files had when it started.
	if node.IsAnyModifiedSince(n, getUnitStartTime(n, node.KubeletUnit).Add(time.Second), kubelet.Files) ||
		!kubelet.Exists {
		return ""
	}
	if kubelet.Kubeconfig.Value == "" && n.Files.Exists(node.KubeletKubeconfigPath) {
		return "it runs without --kubeconfig, so it does not use " + node.KubeletKubeconfigPath
	}
	const manifest = node.APIServerName + ".yaml"
	directory := kubelet.StaticPodPath.Value
	if n.Files.Exists(path.Join(node.ManifestDirectory, manifest)) && !n.Files.Exists(path.Join("/", directory, manifest)) {
		return fmt.Sprintf("its staticPodPath is %q, and the control plane's manifests are in %s", directory,
			node.ManifestDirectory)
	}
	return ""
}
