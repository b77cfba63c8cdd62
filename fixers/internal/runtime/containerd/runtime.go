// Package containerd implements runtime.Runtime for containerd, and reads what only containerd has.
package containerd

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/version"

	containerdconfig "github.com/nodemend/nodemend/fixers/internal/config/containerd"
	"github.com/nodemend/nodemend/fixers/internal/host"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/runtime/generic"
)

// Runtime is a containerd that runs as its own daemon.
type Runtime struct{ generic.Runtime }

// ListConfigFiles implements runtime.Runtime.
func (r Runtime) ListConfigFiles() []string {
	config, err := GetConfigFiles(r.Node)
	if err != nil {
		return nil // recorded by the reader
	}
	return slices.Compact(slices.Concat([]string{config.Path}, config.Files))
}

// GetCRIError implements runtime.Runtime.
func (r Runtime) GetCRIError() string { return GetCRIPluginError(r.Node) }

// ReportsCgroupDriver implements runtime.Runtime. containerd does from 2.0.
func (r Runtime) ReportsCgroupDriver() (bool, error) {
	if status, err := node.GetRuntimeStatus(r.Node); err == nil {
		return status.ReportsDriver, nil
	}
	// Without a version, the drivers are compared: equal drivers work with every release.
	release, err := GetRelease(r.Node)
	return err == nil && release.Major() >= 2, nil
}

// GetRelease returns the version of the running containerd, or else of the installed one.
func GetRelease(n *node.Node) (*version.Version, error) {
	if connection, err := node.GetRuntimeConnection(n); err == nil && connection.Daemon != nil {
		if release, err := version.ParseGeneric(connection.Daemon.Version); err == nil {
			return release, nil
		}
	}
	return node.GetVersion(n, node.ContainerdName)
}

// CheckRestartable implements runtime.Runtime.
func (r Runtime) CheckRestartable() error {
	config, err := GetConfigFiles(r.Node)
	if errors.As(err, new(host.NotApplicableError)) {
		return nil
	}
	if err != nil {
		return err
	}
	return newRejectionError(findUnrepairableProblems(r.Node, config))
}

// ValidateConfig implements runtime.Runtime. If containerd's binary is installed, it parses the files too.
func (r Runtime) ValidateConfig(ctx context.Context) error {
	config, err := GetConfigFiles(r.Node)
	if err != nil {
		return err
	}
	if err := newRejectionError(FindConfigProblems(r.Node, config)); err != nil || !config.Exists {
		return err
	}
	if _, err := r.Node.Query(ctx, host.DumpContainerdConfig(config.Path)); !errors.Is(err, host.ErrProgramNotFound) {
		return err
	}
	return nil
}

// newRejectionError describes the first of problems. It returns nil if there is none.
func newRejectionError(problems []containerdconfig.Problem) error {
	if len(problems) == 0 {
		return nil
	}
	return fmt.Errorf("containerd would not load %s", problems[0])
}

// GetCRIPluginError returns the error with which containerd's CRI plugin failed to load, or "".
func GetCRIPluginError(n *node.Node) string {
	connection, err := node.GetRuntimeConnection(n)
	if err != nil || connection.Daemon == nil {
		return ""
	}
	for _, plugin := range connection.Daemon.Plugins {
		if plugin.ServesCRI() && plugin.Err != "" {
			return plugin.Name() + ": " + plugin.Err
		}
	}
	return ""
}
