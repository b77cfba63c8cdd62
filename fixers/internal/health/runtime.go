package health

import (
	"cmp"
	"errors"

	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/health/input"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/runtime"
)

// observeRuntime requires a runtime that serves CRI, and can start a sandbox.
func observeRuntime(n *node.Node) observation {
	containerRuntime := runtime.Get(n)
	unit := containerRuntime.GetUnit()
	status, err := node.GetRuntimeStatus(n)
	switch {
	case needsRoot(err):
		return newUnknown(err)
	case errors.Is(err, node.ErrDockershim) && n.Files.Exists(containerRuntime.GetSocket()):
		return newHealthy(getUnitStartTime(n, unit))
	case errors.Is(err, node.ErrCRIDown):
		result := newConfirmed(n, containerRuntime.GetName()+" runs, but does not serve CRI")
		result.logSource, result.logCommand = unit, "journalctl -u "+unit
		result.details = []string{cmp.Or(containerRuntime.GetCRIError(), "its CRI plugin is disabled, or has no v1 API")}
		return result
	case errors.Is(err, node.ErrRuntimeDown) && isKubeletMisdirected(n):
		return newHealthy(getUnitStartTime(n, unit))
	case errors.Is(err, node.ErrRuntimeDown), errors.Is(err, node.ErrDockershim):
		return observeFailedUnit(n, fault.ComponentRuntime, unit, "nothing listens on "+containerRuntime.GetSocket())
	case err != nil:
		return observeFailedUnit(n, fault.ComponentRuntime, unit, err.Error())
	case status.RuntimeError != "":
		return observeFailedUnit(n, fault.ComponentRuntime, unit, "RuntimeReady is false: "+status.RuntimeError)
	}
	if problems := input.DescribeDamagedPrograms(n, fault.ComponentRuntime); len(problems) > 0 {
		return newConfirmed(n, problems[0])
	}
	result := observeSandboxCreation(n, fault.ComponentRuntime)
	result.startedAt = getUnitStartTime(n, unit)
	return result
}

// isKubeletMisdirected reports whether the runtime listens where its own files say, and the
// kubelet's files, which name another socket, have changed later.
func isKubeletMisdirected(n *node.Node) bool {
	socket, err := runtime.Get(n.BestEffort()).GetConfiguredSocket()
	changes := input.ListChanges(n, fault.ComponentKubelet)
	return err == nil && len(changes) > 0 && changes[0].Time.After(input.FindLastChangeTime(n, fault.ComponentRuntime)) &&
		node.NormalizeSocketPath(socket.Configured) != node.NormalizeSocketPath(node.GetRuntimeSocket(n)) &&
		n.Files.Exists(socket.Configured)
}
