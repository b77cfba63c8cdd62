package runtime

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/nodemend/nodemend/fixers/internal/change"
	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/remedy"
	"github.com/nodemend/nodemend/fixers/internal/runtime"
	"github.com/nodemend/nodemend/fixers/internal/signature"
)

// RuntimeNotRunning is a node with no listener on the runtime's socket.
var RuntimeNotRunning = fault.Fault{
	ID:      "runtime-not-running",
	Summary: "The container runtime is not running, or not on the socket that is asked for.",
	Remedy: "Install the runtime if it is absent, run `systemctl enable --now containerd` (or crio, or " +
		"cri-docker), and check that the CRI socket in use is that runtime's.",
	Confirm:       "systemctl status containerd; crictl info",
	ConsequenceOf: []fault.ID{"containerd-config-invalid", "snapshotter-unsupported"},
	Detection:     "Nothing listens on the runtime's socket.",
	Fix: "Starts and enables the runtime's unit. Needs `--force` on a cluster member whose kubelet is disabled too, " +
		"and to " +
		"restart a running daemon that may stop pods. For a masked unit, and for Docker, it prints the commands.",
	Breaks: fault.ComponentRuntime,
	Check:  checkRuntimeNotRunning,
	Signatures: []*signature.Signature{
		// crictl without a configured endpoint tries sockets that were never meant to exist.
		signature.Proves("dial unix", "containerd.sock|crio.sock|cri-dockerd.sock|docker.sock",
			"no such file or directory|connection refused").
			Unless(unrelatedDial).UnlessSeen(signature.Message("using default endpoints")).Until(runtimeStarted),
		signature.Proves("ERROR CRI:", "no such file or directory|connection refused").Unless(signature.UnknownCRIService),
		signature.Proves("Cannot connect to the Docker daemon|failed to get docker version: Cannot connect|docker " +
			"service is not active|ERROR Service-Docker").Unless(unrelatedDial).Until(runtimeStarted),
		signature.Suggests("docker is required for container runtime|exec: docker: executable file not found").
			Unless("preflight WARNING:").Or("required-tool-missing"),
		signature.Hints("preflight WARNING:", "docker is required for container runtime").Or("required-tool-missing"),
		signature.Proves("failed to dial|cannot access socket", "containerd.sock").Unless("permission denied",
			unrelatedDial).Until(runtimeStarted),
		signature.Suggests("container runtime is not running|could not connect to the container runtime|unable to check "+
			"if the container runtime at").
			Unless(signature.UnknownCRIService, "permission denied").Or("cri-plugin-disabled",
			"containerd-config-invalid", "cri-api-too-old"),
		signature.Suggests("dial unix", "cri-dockerd.sock", "no such file or directory|connection refused").
			UnlessSeen(runtimeAnswered).Until(runtimeStarted),
		signature.Suggests("dial unix", "containerd.sock|crio.sock", "connection refused").Unless(unrelatedDial).
			UnlessSeen(runtimeAnswered).Until(runtimeStarted),
		signature.Suggests("make sure you are running as root and the endpoint has been started|running as root and the " +
			"runtime has been started").Unless("dockershim.sock").
			UnlessSeen(runtimeAnswered).Until(runtimeStarted),
		signature.Suggests("Failed to start containerd|Failed to start Docker Application|Failed to start Container " +
			"Runtime Interface|" +
			"containerd.service: Failed with result|crio.service: Failed with result|Job for containerd.service failed|" +
			"Unit containerd.service not found|" +
			"Unit containerd.service could not be found|containerd.service entered failed state|docker.service: Failed " +
			"with result").
			Unless("containerd task").Until(runtimeStarted).Or("containerd-config-invalid"),
		// Kubelets that log without err= say the same at every start.
		signature.Suggests("err=container runtime is down|KubeletNotReady container runtime is down").
			Until(runtimeStarted).Until(signature.NodeBecameReady),
		signature.Suggests("containerd.service - containerd|crio.service - ", "Active: inactive|Active: failed"),
		signature.Suggests("containerd://Unknown|cri-o://Unknown|docker://Unknown"),
		// A kubelet that was given no socket.
		signature.Suggests("dial unix: missing address", "kubelet|runtime").Until(signature.KubeletStarted),
		signature.Suggests("failed to run Kubelet", "code = Unavailable").Unless("permission denied").
			Until(signature.KubeletStarted),
	},
	Messages: []string{
		"[ERROR CRI]: container runtime is not running: dial unix /run/containerd/containerd.sock: connect: no such " +
			"file or directory",
	},
}

// unrelatedDial marks a dial that says nothing of the runtime in use: to a shim, or
// cAdvisor's probe of every runtime that it knows at each start of the kubelet.
const unrelatedDial = "/containerd/s/|ttrpc|container factory failed|Registration of the"

var runtimeStarted = signature.Message("containerd successfully booted|Container runtime initialized|Starting " +
	"kubelet main sync loop")

// runtimeAnswered is the header of a table that crictl got from a runtime.
var runtimeAnswered = signature.Message("POD ID CREATED|CONTAINER IMAGE CREATED|IMAGE TAG IMAGE ID|RuntimeName:|" +
	"Image is up to date")

func checkRuntimeNotRunning(ctx context.Context, pass *fault.Pass) ([]fault.Finding, error) {
	n := pass.Node
	containerRuntime := runtime.Get(n)
	finding := fault.Finding{
		Summary:     fmt.Sprintf("%s does not listen on %s.", containerRuntime.GetName(), containerRuntime.GetSocket()),
		IsTransient: true, ConfirmedAt: n.Now(),
	}
	_, connectError := node.GetRuntimeConnection(n)
	switch {
	case connectError == nil:
		return nil, findUnexplainedCRIError(n)
	case errors.Is(connectError, node.ErrRuntimeDown):
		finding.Evidence = []string{strings.TrimPrefix(connectError.Error(), node.ErrRuntimeDown.Error()+": ")}
	case !errors.Is(connectError, node.ErrDockershim):
		return nil, connectError
	case n.Files.Exists(containerRuntime.GetSocket()):
		return nil, nil
	default:
		finding.Evidence = []string{containerRuntime.GetSocket() + " does not exist"}
	}
	// The socket alone shows the fault. Each unit must run before the next one can.
	for _, name := range containerRuntime.ListUnits() {
		unit, err := node.GetUnitState(n.BestEffort(), name)
		if err != nil {
			break
		}
		finding.Evidence = append(finding.Evidence,
			fmt.Sprintf("%s is %s, %s (%s)", name, unit["LoadState"], unit["ActiveState"], unit["SubState"]))
		isStopped := unit["LoadState"] != "not-found" && !unit.IsStarted()
		if name == containerRuntime.GetUnit() || isStopped {
			addStartRemedy(ctx, n, &finding, name, unit)
			break
		}
	}
	return []fault.Finding{finding}, nil
}

// addStartRemedy sets the remedy of finding for the runtime's unit called name.
func addStartRemedy(ctx context.Context, n *node.Node, finding *fault.Finding, name string, unit node.UnitState) {
	finding.Remedy = "Start " + name + ", now and at boot."
	switch {
	case unit["LoadState"] == "not-found":
		finding.Summary, finding.Remedy = "No container runtime is installed as a service.", ""
	case unit["LoadState"] == "masked":
		finding.Remedy = name + " is masked, which is a deliberate choice. If its reason no longer holds, unmask and " +
			"start it."
		finding.Commands = []string{"systemctl unmask " + name, "systemctl enable --now " + name}
	case name == node.DockerUnit:
		// Docker has no CRI socket on which a fix could verify it.
		finding.Commands = []string{"systemctl enable --now " + strings.Join(runtime.Get(n).ListUnits(), " ")}
	case unit["SubState"] == "running" && findOtherSocket(n) != "":
		finding.Remedy = fmt.Sprintf("%s listens on %s. Name that socket in the kubelet's containerRuntimeEndpoint and "+
			"kubeadm's criSocket, or move %[1]s to the one that they name.", runtime.Get(n).GetName(), findOtherSocket(n))
	default:
		finding.Proposal = &change.Proposal{}
		remedy.RestartRuntime(ctx, finding.Proposal, n)
		if unit["UnitFileState"] != "disabled" {
			return
		}
		finding.Proposal.AddAction(change.EnableUnit{Unit: name})
		if n.Files.Exists(node.KubeletKubeconfigPath) && !node.IsUnitEnabled(n, node.KubeletUnit) {
			finding.Proposal.Risks = append(finding.Proposal.Risks,
				"Both "+name+" and the kubelet are disabled on this cluster member, so it may have been retired on purpose.")
		}
	}
}

// findUnexplainedCRIError returns why a runtime that answers does not serve CRI, unless another
// check names the cause.
func findUnexplainedCRIError(n *node.Node) error {
	connection, err := node.GetRuntimeConnection(n)
	if err != nil {
		return err
	}
	_, err = node.GetRuntimeStatus(n)
	isDisabled := connection.Daemon != nil && !connection.Daemon.HasCRI()
	if errors.Is(err, node.ErrCRIDown) && (isDisabled || runtime.Get(n).GetCRIError() != "") {
		return nil
	}
	return err
}

// findOtherSocket returns the socket that the runtime is configured with if the kubelet expects
// another one, and otherwise "".
func findOtherSocket(n *node.Node) string {
	// An invalid configuration is another fault's finding, and blocks the restart.
	socket, err := runtime.Get(n.BestEffort()).GetConfiguredSocket()
	if err != nil {
		return ""
	}
	configured, _ := n.Files.Follow(socket.Configured) // Files records an unknown
	expected, _ := n.Files.Follow(node.GetRuntimeSocket(n))
	if configured == expected {
		return ""
	}
	return socket.Configured
}
