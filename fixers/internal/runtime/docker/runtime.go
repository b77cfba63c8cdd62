// Package docker implements runtime.Runtime for Docker Engine, behind cri-dockerd or the
// dockershim of kubelets before 1.24.
package docker

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/nodemend/nodemend/fixers/internal/host"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/runtime/cri"
	"github.com/nodemend/nodemend/fixers/internal/runtime/generic"
	"github.com/nodemend/nodemend/fixers/internal/runtime/setting"
)

// Runtime is Docker Engine. nodemend does not edit its files.
type Runtime struct{ generic.Runtime }

// ListConfigFiles implements runtime.Runtime.
func (r Runtime) ListConfigFiles() []string {
	if config, err := getDaemonConfig(r.Node); err == nil {
		return []string{config.path}
	}
	return []string{defaultConfigPath}
}

// ListUnits implements runtime.Runtime.
func (r Runtime) ListUnits() []string { return slices.Compact([]string{node.DockerUnit, r.GetUnit()}) }

// GetCgroupDriver implements runtime.Settings.
func (r Runtime) GetCgroupDriver(ctx context.Context) (setting.Value[string], error) {
	config, err := getDaemonConfig(r.Node)
	if err != nil {
		return setting.Value[string]{}, err
	}
	loaded, loadError := r.readLoadedCgroupDriver(ctx)
	driver := setting.Value[string]{
		Configured: cmp.Or(config.cgroupDriver.Value, loaded), Origin: config.cgroupDriver.Origin,
		Loaded: loaded, IsLoaded: loaded != "",
		RestartEvidence: "Docker has not been restarted since its configuration changed",
		DescribeChange: func(value string) string {
			if origin := config.cgroupDriver.Origin; !origin.IsDefault() && origin.Path != config.path {
				return fmt.Sprintf("Set --exec-opt native.cgroupdriver=%s in %s", value, origin.Path)
			}
			return fmt.Sprintf(`Set "exec-opts": ["native.cgroupdriver=%s"] in %s`, value, config.path)
		},
	}
	switch driver.Configured {
	case cri.Systemd, cri.Cgroupfs:
	case "":
		return driver, cmp.Or(loadError, fmt.Errorf("%s does not report its cgroup driver", r.GetName()))
	default:
		return driver, fmt.Errorf("the cgroup driver of Docker is %q, not systemd or cgroupfs", driver.Configured)
	}
	if driver.IsExplicit() {
		driver.Evidence = []string{fmt.Sprintf("%s: Docker's cgroup driver is %s", driver.Origin, driver.Configured)}
	}
	return driver, nil
}

func (r Runtime) readLoadedCgroupDriver(ctx context.Context) (string, error) {
	if status, _ := node.GetLoadedSettings(r.Node); status.CgroupDriver != "" { // the scope records an unknown
		return status.CgroupDriver, nil
	}
	driver, err := r.Node.Query(ctx, host.ShowDockerCgroupDriver())
	if err != nil {
		return "", err
	}
	return driver, nil
}

// GetRootDirectory implements runtime.Settings.
func (r Runtime) GetRootDirectory() (setting.Value[string], error) {
	config, err := getDaemonConfig(r.Node)
	if err != nil {
		return setting.Value[string]{}, err
	}
	return setting.Value[string]{Configured: config.rootDirectory.Value, Origin: config.rootDirectory.Origin}, nil
}

// GetEnvironment implements runtime.Settings for dockerd, which makes the pulls.
func (r Runtime) GetEnvironment() (setting.Value[map[string]string], error) {
	unit, _ := node.GetUnitState(r.Node, node.DockerUnit) // the scope records an unknown
	pid, _ := strconv.Atoi(unit["MainPID"])               // 0 has no environment
	return generic.ReadEnvironment(r.Node, node.DockerUnit, pid)
}
