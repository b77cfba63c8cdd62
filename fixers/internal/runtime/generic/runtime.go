// Package generic implements the part of runtime.Runtime that needs only systemd and CRI.
// The other implementations embed it. By itself it stands for the runtime of k3s or RKE2.
package generic

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/nodemend/nodemend/fixers/internal/config/systemd"
	"github.com/nodemend/nodemend/fixers/internal/host"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/registry"
	"github.com/nodemend/nodemend/fixers/internal/runtime/cri"
	"github.com/nodemend/nodemend/fixers/internal/runtime/setting"
)

// Runtime is a runtime whose configuration files nodemend neither reads nor edits.
type Runtime struct {
	Node     *node.Node
	Identity node.RuntimeIdentity
}

// New returns the runtime of n.
func New(n *node.Node) Runtime { return Runtime{n, node.GetRuntimeIdentity(n)} }

// GetName implements runtime.Runtime.
func (r Runtime) GetName() string { return r.Identity.Name }

// GetUnit implements runtime.Runtime.
func (r Runtime) GetUnit() string { return r.Identity.Unit }

// ListUnits implements runtime.Runtime.
func (r Runtime) ListUnits() []string { return []string{r.Identity.Unit} }

// GetSocket implements runtime.Runtime.
func (r Runtime) GetSocket() string { return node.GetRuntimeSocket(r.Node) }

// ListConfigFiles implements runtime.Runtime.
func (Runtime) ListConfigFiles() []string { return nil }

// GetCRIError implements runtime.Runtime. Only containerd runs without its CRI service.
func (Runtime) GetCRIError() string { return "" }

// ReportsCgroupDriver implements runtime.Runtime.
func (r Runtime) ReportsCgroupDriver() (bool, error) {
	if r.GetName() == node.DockerName {
		return false, nil // dockershim predates the call
	}
	status, err := node.GetRuntimeStatus(r.Node)
	return err == nil && status.ReportsDriver, err
}

// IsModifiedSinceStart implements runtime.Runtime. A daemon creates its socket at each start.
func (r Runtime) IsModifiedSinceStart(files ...string) bool {
	return node.IsAnyModifiedSince(r.Node, r.Node.ReadModTime(r.GetSocket()), files)
}

// IsUnitModifiedSinceStart implements runtime.Runtime.
func (r Runtime) IsUnitModifiedSinceStart() bool {
	unit, err := systemd.Load(r.Node.Files, r.GetUnit())
	return err == nil && r.IsModifiedSinceStart(unit.Files...)
}

// CheckRestartable implements runtime.Runtime. It knows of no problem.
func (Runtime) CheckRestartable() error { return nil }

// ValidateConfig implements runtime.Runtime.
func (r Runtime) ValidateConfig(context.Context) error { return r.newUnreadError("configuration") }

// GetRestartImpact implements runtime.Runtime. It is unknown unless the daemon is not running.
func (r Runtime) GetRestartImpact(context.Context) (cri.RestartImpact, error) {
	unit, err := node.GetUnitState(r.Node, r.GetUnit())
	if err != nil {
		return cri.RestartImpact{}, err
	}
	if _, err := node.GetRuntimeConnection(r.Node); err != nil && unit["SubState"] != "running" {
		return cri.RestartImpact{IsKnown: true}, nil
	}
	return cri.RestartImpact{Cause: "A restart of " + r.GetUnit() + " may stop"}, nil
}

// FindStaleSandboxes implements runtime.Runtime.
func (r Runtime) FindStaleSandboxes(context.Context, string) ([]cri.Sandbox, error) {
	return nil, r.newUnreadError("cgroup driver of each sandbox")
}

// GetCgroupDriver implements runtime.Settings with the driver that CRI reports.
func (r Runtime) GetCgroupDriver(context.Context) (setting.Value[string], error) {
	status, err := node.GetRuntimeStatus(r.Node)
	if err != nil {
		return setting.Value[string]{}, err
	}
	if status.CgroupDriver == "" {
		return setting.Value[string]{}, errors.New(r.GetName() + " does not report its cgroup driver")
	}
	return setting.Value[string]{
		Configured: status.CgroupDriver, Loaded: status.CgroupDriver, IsLoaded: true,
		DescribeChange: func(driver string) string { return "Set the cgroup driver of " + r.GetName() + " to " + driver },
	}, nil
}

// GetEnvironment implements runtime.Settings.
func (r Runtime) GetEnvironment() (setting.Value[map[string]string], error) {
	var pid int
	if connection, err := node.GetRuntimeConnection(r.Node); err == nil {
		pid = connection.GetPID()
	}
	return ReadEnvironment(r.Node, r.GetUnit(), pid)
}

// ReadEnvironment returns the environment that unitName configures, and that of its process pid.
func ReadEnvironment(n *node.Node, unitName string, pid int) (setting.Value[map[string]string], error) {
	environment := setting.Value[map[string]string]{
		Configured: map[string]string{}, Loaded: map[string]string{},
		RestartEvidence: unitName + " has not been restarted since its unit changed",
	}
	unit, err := systemd.Load(n.Files, unitName)
	if err == nil {
		for name, value := range unit.Env {
			environment.Configured[name] = value.Value
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return environment, err
	}
	for _, variable := range node.ReadProcessList(n, pid, "environ") {
		name, value, _ := strings.Cut(variable, "=")
		environment.Loaded[name], environment.IsLoaded = value, true
	}
	return environment, nil
}

// GetConfiguredSocket implements runtime.Settings.
func (r Runtime) GetConfiguredSocket() (setting.Value[string], error) {
	return setting.Value[string]{}, r.newUnreadError("socket setting")
}

// GetSandboxImage implements runtime.Settings.
func (r Runtime) GetSandboxImage() (setting.Value[string], error) {
	return setting.Value[string]{}, r.newUnreadError("sandbox image")
}

// GetCNIConfigDirectory implements runtime.Settings.
func (r Runtime) GetCNIConfigDirectory() (setting.Value[string], error) {
	return setting.Value[string]{}, r.newUnreadError("CNI configuration directory")
}

// GetCNIBinaryDirectories implements runtime.Settings.
func (r Runtime) GetCNIBinaryDirectories() (setting.Value[[]string], error) {
	return setting.Value[[]string]{}, r.newUnreadError("CNI plugin directories")
}

// GetRootDirectory implements runtime.Settings.
func (r Runtime) GetRootDirectory() (setting.Value[string], error) {
	return setting.Value[string]{}, r.newUnreadError("root directory")
}

// GetRegistryHostDirectories implements runtime.Settings.
func (r Runtime) GetRegistryHostDirectories() (setting.Value[[]string], error) {
	return setting.Value[[]string]{}, r.newUnreadError("registry configuration")
}

// GetResolverConfig implements runtime.Settings.
func (r Runtime) GetResolverConfig() (registry.ResolverConfig, error) {
	return registry.ResolverConfig{}, r.newUnreadError("registry configuration")
}

// ListRequiredPrograms implements runtime.Settings.
func (r Runtime) ListRequiredPrograms() ([]setting.Program, error) {
	return nil, r.newUnreadError("OCI runtime")
}

func (r Runtime) newUnreadError(subject string) error {
	return host.NotApplicableError(fmt.Sprintf("the runtime is %s, whose %s nodemend does not read", r.GetName(), subject))
}
