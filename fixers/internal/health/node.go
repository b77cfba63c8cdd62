package health

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/health/input"
	"github.com/nodemend/nodemend/fixers/internal/kubeapi"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/node/cluster"
)

// getNodeClient returns a client that may read the node's own objects. It prefers the kubelet's
// credentials. A running kubelet may have older ones than its file, so a control plane also tries admin.conf.
func getNodeClient(n *node.Node) (kubeapi.Reader, error) {
	client, err := getClient(n, node.GetKubeletKubeconfigPath(n))
	if err != nil && n.Files.Exists(node.AdminKubeconfigPath) {
		if admin, adminErr := getClient(n, node.AdminKubeconfigPath); adminErr == nil {
			return admin, nil
		}
	}
	return client, err
}

// fetch reads an object with [getNodeClient].
func fetch[T any](ctx context.Context, n *node.Node, path string) (*T, error) {
	client, err := getNodeClient(n)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", cluster.ErrAPIDown, err)
	}
	return kubeapi.Get[T](ctx, client, path)
}

var getNodeObject = node.Memoize(func(ctx context.Context, n *node.Node) (*corev1.Node, error) {
	return fetch[corev1.Node](ctx, n, "/api/v1/nodes/"+node.GetNodeName(n))
})

// membershipTopic matches the kubelet's messages about its Node and its credentials.
var membershipTopic = regexp.MustCompile(`(?i)register|\blease|node status|unauthorized|x509|certificate|forbidden|node IP`)

// observeNode requires a Node that is registered, has a lease from the running kubelet, and is Ready.
func observeNode(ctx context.Context, n *node.Node) observation {
	result := observeMembership(ctx, n)
	if result.state == StateFailing {
		result.waitingSince = findLatest(result.waitingSince, input.FindLastChangeTime(n, fault.ComponentNode))
		result.isProgressing = cluster.IsKubeadmRunning(n)
		result.addUnitErrors(n, node.KubeletUnit, getUnitStartTime(n, node.KubeletUnit), membershipTopic)
	}
	return result
}

func observeMembership(ctx context.Context, n *node.Node) observation {
	kubeconfig, name := node.GetKubeletKubeconfigPath(n), node.GetNodeName(n)
	if _, err := getNodeClient(n); err != nil && !n.PathExists(kubeconfig) {
		return newNotWorking(time.Time{}, "the kubelet has no credentials: "+kubeconfig+" does not exist")
	} else if err != nil {
		result := observeRejectedClient(n, kubeconfig, err)
		result.waitingSince = findOutageStart(n)
		return result
	}
	object, err := getNodeObject(n)
	if err != nil {
		result := newNotWorking(time.Time{}, fmt.Sprintf("the kubelet cannot read the Node %s: %v", name, err))
		if errors.Is(err, kubeapi.ErrNotFound) {
			result.reason = "the cluster has no Node called " + name
		}
		result.details = []string{describeNameOrigin(n, name)}
		return result
	}
	result := observeLease(ctx, n, name)
	if result.state == StateHealthy {
		result = observeConditions(n, object)
	} else if _, err := getClient(n, kubeconfig); err != nil {
		rejected := observeRejectedClient(n, kubeconfig, err)
		result.details, result.packets = []string{rejected.reason}, rejected.packets
		// Another client has just read the lease.
		isLoaded := n.ReadModTime(kubeconfig).Before(getUnitStartTime(n, node.KubeletUnit).Add(time.Second))
		result.isMisdirected = isLoaded && isPermanentClientError(err)
	}
	result.startedAt = object.CreationTimestamp.Time
	return result
}

var leaseErrorPattern = regexp.MustCompile(`(?i)failed to (?:update|ensure) (?:node )?lease`)

// findOutageStart returns since when the kubelet has failed to renew its lease, so that a short
// restart of the API server is no failure of this node. It returns the zero time if that is unknown.
func findOutageStart(n *node.Node) time.Time {
	// The kubelet renews every 10 s, and gives up on a request after as long.
	const maxErrorInterval = 25 * time.Second
	lines, _ := getUnitLog(n.BestEffort(), node.KubeletUnit) // without lines the time is unknown
	start := n.Now()
	for _, line := range slices.Backward(lines) {
		if start.Sub(line.Time) > maxErrorInterval {
			return start
		}
		if leaseErrorPattern.MatchString(line.Text) {
			start = line.Time
		}
	}
	return time.Time{}
}

func describeNameOrigin(n *node.Node, name string) string {
	if kubelet, err := node.GetKubeletConfig(n); err == nil && kubelet.HostnameOverride.Value != "" {
		return fmt.Sprintf("%s: --hostname-override=%s", kubelet.HostnameOverride.Origin, name)
	}
	return "the node's name is its hostname, " + name
}

func observeLease(ctx context.Context, n *node.Node, name string) observation {
	lease, err := fetch[coordinationv1.Lease](ctx, n, buildLeasePath(corev1.NamespaceNodeLease, name))
	if err != nil && !errors.Is(err, kubeapi.ErrNotFound) {
		return newUnknown(err)
	}
	if err != nil || lease.Spec.RenewTime == nil || lease.Spec.LeaseDurationSeconds == nil {
		return newNotWorking(time.Time{}, "the kubelet has not created its lease")
	}
	renewedAt := lease.Spec.RenewTime.Time
	// After a reboot, the lease and the conditions are still those of the kubelet before.
	kubeletStart := getUnitStartTime(n, node.KubeletUnit)
	isStale := renewedAt.Before(kubeletStart) && !kubeletStart.After(n.Now())
	if isStale || n.Since(renewedAt) > time.Duration(*lease.Spec.LeaseDurationSeconds)*time.Second {
		return newNotWorking(renewedAt, "the kubelet last renewed its lease "+formatAge(n, renewedAt))
	}
	return newHealthy(time.Time{})
}

var pressureConditions = []corev1.NodeConditionType{corev1.NodeDiskPressure, corev1.NodeMemoryPressure,
	corev1.NodePIDPressure}

func observeConditions(n *node.Node, object *corev1.Node) observation {
	for _, condition := range object.Status.Conditions {
		isUnderPressure := slices.Contains(pressureConditions, condition.Type) && condition.Status == corev1.ConditionTrue
		isNotReady := condition.Type == corev1.NodeReady && condition.Status != corev1.ConditionTrue &&
			!isWaitingForNetwork(n)
		if isUnderPressure || isNotReady {
			return newNotWorking(condition.LastTransitionTime.Time,
				fmt.Sprintf("%s is %s: %s", condition.Type, condition.Status, cmp.Or(condition.Message, condition.Reason)))
		}
	}
	return newHealthy(time.Time{})
}

var networkNotReadyPattern = regexp.MustCompile(`^(?:container )?runtime network not ready`)

// isWaitingForNetwork reports whether the lack of a pod network is the only reason why the Node is NotReady.
func isWaitingForNetwork(n *node.Node) bool {
	object, err := getNodeObject(n.BestEffort())
	return err == nil && slices.ContainsFunc(object.Status.Conditions, func(condition corev1.NodeCondition) bool {
		return condition.Type == corev1.NodeReady && networkNotReadyPattern.MatchString(condition.Message)
	})
}
