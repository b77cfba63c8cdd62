package harness

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/kballard/go-shellquote"
	"k8s.io/client-go/rest"

	"github.com/nodemend/nodemend/harness/engine"
	"github.com/nodemend/nodemend/harness/internal/kubeadm"
	"github.com/nodemend/nodemend/harness/internal/readiness"
)

// WaitForReady returns nil when the node works, and an *AssertionError if it does not
// within timeout. The node must have the Ready condition, its system and add-on pods must
// run, and a new pod on it must reach a Service by name and a pod on another Ready node, if
// there is one. On a control plane, the scheduler and the controller manager must do work.
// No container may restart until then, nor before stableDuration has passed,
// which does not count against timeout.
func (n *Node) WaitForReady(ctx context.Context, timeout, stableDuration time.Duration) error {
	ctx, disconnect := context.WithCancel(ctx)
	defer disconnect()
	client, err := n.lab.connectToAPIServer(ctx, n)
	if err != nil {
		return err
	}
	checker := readiness.Checker{
		Client: client, Name: n.Name, Address: n.Address, RunScript: n.Run, Scale: n.lab.ScaleTimeout,
	}
	return checker.Wait(ctx, timeout, stableDuration)
}

// connectToAPIServer connects through node if it is a control plane, and otherwise
// through the lab's first control plane. The connections are closed when ctx ends.
func (l *Lab) connectToAPIServer(ctx context.Context, node *Node) (*rest.RESTClient, error) {
	for _, candidate := range append([]*Node{node}, l.Nodes()...) {
		kubeconfig, err := candidate.Run(ctx, "cat "+kubeadm.AdminKubeconfigPath)
		if errors.As(err, new(engine.ExitError)) {
			continue
		}
		if err != nil {
			return nil, err
		}
		dial := func(address string) net.Conn { return candidate.dialTCP(ctx, address) }
		client, err := readiness.NewClient(kubeconfig, dial, l.ScaleTimeout(10*time.Second))
		if err != nil {
			expected := "a valid " + kubeadm.AdminKubeconfigPath + " on " + candidate.Name
			return nil, &AssertionError{Expected: expected, Actual: err.Error()}
		}
		return client, nil
	}
	return nil, &AssertionError{Expected: node.Name + " to be in a cluster", Actual: "no node has run kubeadm init"}
}

// dialTCP opens a TCP connection from the node, tunnelled through the engine's exec API.
func (n *Node) dialTCP(ctx context.Context, address string) net.Conn {
	local, remote := net.Pipe()
	go func() {
		defer remote.Close()
		// The caller sees a failure as a closed connection.
		script := "exec socat -t 0 - " + shellquote.Join("TCP:"+address+",nodelay")
		_ = n.execScript(ctx, script, engine.Command{Stdin: remote, Stdout: remote})
	}()
	return local
}
