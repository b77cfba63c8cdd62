package runtime

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/nodemend/nodemend/fixers/internal/change"
	"github.com/nodemend/nodemend/fixers/internal/config/kubeadm"
	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/host"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/remedy"
	"github.com/nodemend/nodemend/fixers/internal/runtime/cri"
	"github.com/nodemend/nodemend/fixers/internal/signature"
)

// MultipleCRISockets is a node on which kubeadm detects more than one runtime.
var MultipleCRISockets = fault.Fault{
	ID:      "multiple-cri-sockets",
	Summary: "Several container runtimes answer on this node, and kubeadm will not choose between them.",
	Remedy: "Set nodeRegistration.criSocket in the kubeadm configuration or pass --cri-socket, or stop the " +
		"runtime that Kubernetes should not use.",
	Confirm:   "ls -l /run/containerd/containerd.sock /run/crio/crio.sock /run/cri-dockerd.sock",
	Detection: "Before init or join, two of the three sockets that kubeadm probes accept connections.",
	Fix: "Sets `criSocket` to the runtime that the kubelet or crictl is configured with, or to the only one that " +
		"serves CRI. " +
		"Without such evidence, or without a kubeadm config, it gives advice.",
	Breaks: fault.ComponentKubelet,
	Check:  checkMultipleCRISockets,
	Signatures: []*signature.Signature{
		signature.Proves("found multiple CRI|define which one do you wish to use"),
	},
	Messages: []string{
		"Found multiple CRI endpoints on the host. Please define which one do you wish to use by setting the " +
			"'criSocket' field in the kubeadm configuration file",
	},
}

// kubeadmSockets are the sockets that kubeadm tries when it is not given one.
var kubeadmSockets = []string{node.ContainerdSocket, "/run/crio/crio.sock", "/run/cri-dockerd.sock"}

func checkMultipleCRISockets(ctx context.Context, pass *fault.Pass) ([]fault.Finding, error) {
	n := pass.Node
	if !n.IsLive() {
		return nil, host.ErrRequiresLiveHost
	}
	present := slices.DeleteFunc(slices.Clone(kubeadmSockets), func(socket string) bool { return !n.Files.Exists(socket) })
	if len(present) < 2 || !node.IsBeforePreflight(n) {
		return nil, nil
	}
	kubeadmConfig, err := node.GetKubeadmConfig(n)
	if err != nil || kubeadmConfig.KubeKey || node.IsExplicit(kubeadmConfig.CRISocket) {
		return nil, err
	}

	n.MarkUnknown(kubeadmConfig.RequireAllFields())

	finding := fault.Finding{Proposal: &change.Proposal{}}
	var serving []string
	for _, socket := range present {
		isListening, servesCRI, err := probeSocket(ctx, n, socket)
		switch {
		case err != nil:
			return nil, err
		case servesCRI:
			serving = append(serving, socket)
			finding.Evidence = append(finding.Evidence, socket+" serves CRI")
		case isListening:
			finding.Evidence = append(finding.Evidence, socket+" accepts connections, but does not serve CRI")
		}
	}
	if len(finding.Evidence) < 2 {
		return nil, nil
	}

	chosen, reason := findIntendedSocket(n, serving)
	if chosen == "" {
		finding.Evidence = append(finding.Evidence, "nothing on the node says which of them Kubernetes is to use")
		return []fault.Finding{finding}, nil
	}
	finding.Evidence = append(finding.Evidence, reason)
	if kubeadmConfig.Path == "" {
		finding.Remedy = "Pass --cri-socket=unix://" + chosen + " to kubeadm, or stop the runtime that Kubernetes " +
			"should not use."
		finding.CorrectCommand(n, kubeadm.FlagCRISocket, "unix://"+chosen)
		return []fault.Finding{finding}, nil
	}
	finding.Remedy = "Set nodeRegistration.criSocket to unix://" + chosen + " in " + kubeadmConfig.Path + ". The " +
		"other runtime may go on running."
	remedy.EditKubeadm(finding.Proposal, n, func(data []byte) ([]byte, error) {
		return kubeadm.SetCRISocket(data,
			"unix://"+chosen)
	})
	return []fault.Finding{finding}, nil
}

// probeSocket reports whether a socket accepts connections, which is all that
// kubeadm asks, and whether CRI is behind it.
func probeSocket(ctx context.Context, n *node.Node, socket string) (isListening, servesCRI bool, err error) {
	ctx, disconnect := context.WithCancel(ctx)
	defer disconnect()
	connection, err := n.Runtimes.Connect(ctx, socket)
	if errors.Is(err, fs.ErrPermission) {
		return false, false, err
	}
	if err != nil {
		return false, false, ctx.Err()
	}
	if _, err = connection.GetStatus(ctx); err != nil && !cri.IsUnimplemented(err) {
		return true, false, fmt.Errorf("CRI on %s: %w", socket, err)
	}
	return true, err == nil, nil
}

// findIntendedSocket returns the socket in serving that the node was prepared for, and the evidence.
func findIntendedSocket(n *node.Node, serving []string) (socket, evidence string) {
	if kubelet, err := node.GetKubeletConfig(n); err == nil && node.IsExplicit(kubelet.RuntimeEndpoint) {
		if socket := node.NormalizeSocketPath(kubelet.RuntimeEndpoint.Value); slices.Contains(serving, socket) {
			return socket, kubelet.RuntimeEndpoint.Origin.String() + ": the kubelet is to use " + socket
		}
	}
	if socket := node.ReadCrictlSocket(n); slices.Contains(serving, socket) {
		return socket, node.CrictlConfigPath + " names " + socket
	}
	if len(serving) == 1 {
		return serving[0], "only " + serving[0] + " can run pods"
	}
	return "", ""
}
