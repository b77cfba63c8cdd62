// Package readiness checks that a node of a cluster works.
package readiness

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/nodemend/nodemend/harness/internal/poll"
)

// minHealthyDuration covers the interval at which a starting controller manager polls the
// API server. After ten failed polls it exits and is restarted, which is part of the boot.
const minHealthyDuration = 2 * time.Second

// Checker checks one node.
type Checker struct {
	Client *rest.RESTClient
	// Name is the node's name in the lab, for messages.
	Name string
	// Address identifies the node in the cluster, because a scenario may have renamed it.
	Address netip.Addr
	// RunScript runs a script on the node and returns its standard output.
	RunScript func(ctx context.Context, script string) (string, error)
	Scale     poll.ScaleFunc
}

// Wait returns nil when the node works, and an *AssertionError if it does not within
// timeout. The Ready condition is briefly true on a broken node, so in addition:
//   - its system and add-on pods must run;
//   - a new pod on it must reach a Service by name, and a pod on another node if one is Ready;
//   - on a control plane, the scheduler must bind that pod, and the controller manager must reconcile an object;
//   - none of its containers may restart until then, nor before stableDuration has
//     passed, which does not count against timeout.
func (c Checker) Wait(ctx context.Context, timeout, stableDuration time.Duration) error {
	timeoutCtx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	baseline, err := c.waitForBaseline(timeoutCtx)
	if err != nil {
		return err
	}
	stableUntil := time.Now().Add(stableDuration)
	if err := c.probeNetwork(timeoutCtx, baseline); err != nil {
		return err
	}
	if baseline.isControlPlane {
		if err := c.probeControllerManager(timeoutCtx); err != nil {
			return err
		}
	}
	for {
		running, err := c.listContainers(ctx)
		if err != nil {
			return err
		}
		if err := baseline.checkContainers(running); err != nil || time.Now().After(stableUntil) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(min(time.Until(stableUntil), c.Scale(time.Second))):
		}
	}
}

func (c Checker) waitForBaseline(ctx context.Context) (result baseline, err error) {
	var lastUnhealthy time.Time
	err = poll.Until(ctx, c.Scale, func(ctx context.Context) (err error) {
		if err := sendRequest(ctx, c.Client.Get().AbsPath("/healthz"), nil); err != nil {
			lastUnhealthy = time.Now()
			return err
		}
		healthyDuration := time.Since(lastUnhealthy)
		if result, err = c.readBaseline(ctx); err != nil || healthyDuration >= minHealthyDuration {
			return err
		}
		return &poll.AssertionError{Expected: "the API server to stay healthy", Actual: "it has only just become healthy"}
	})
	return result, err
}

func (c Checker) listNodes(ctx context.Context) ([]corev1.Node, error) {
	var nodes corev1.NodeList
	err := sendRequest(ctx, c.Client.Get().Resource("nodes"), &nodes)
	return nodes.Items, err
}

// findReadyNode returns the Node object that has c.Address and is Ready.
func (c Checker) findReadyNode(ctx context.Context) (corev1.Node, error) {
	nodes, err := c.listNodes(ctx)
	if err != nil {
		return corev1.Node{}, err
	}
	actual := "no node with the address " + c.Address.String() + " has registered"
	for _, node := range nodes {
		if !hasAddress(node, c.Address) {
			continue
		}
		condition := getReadyCondition(node)
		if condition.Status == corev1.ConditionTrue {
			return node, nil
		}
		actual = fmt.Sprintf("Ready is %s: %s", condition.Status, condition.Message)
	}
	return corev1.Node{}, &poll.AssertionError{Expected: c.Name + " to have the condition Ready", Actual: actual}
}

func hasAddress(node corev1.Node, address netip.Addr) bool {
	return slices.ContainsFunc(node.Status.Addresses, func(a corev1.NodeAddress) bool {
		return a.Address == address.String()
	})
}

func getReadyCondition(node corev1.Node) corev1.NodeCondition {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition
		}
	}
	return corev1.NodeCondition{Status: corev1.ConditionUnknown, Message: "the node has reported no condition"}
}
