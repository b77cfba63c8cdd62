// Package runtime gives checks and fixes one interface to every container runtime.
package runtime

import (
	"context"

	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/registry"
	"github.com/nodemend/nodemend/fixers/internal/runtime/containerd"
	"github.com/nodemend/nodemend/fixers/internal/runtime/cri"
	"github.com/nodemend/nodemend/fixers/internal/runtime/crio"
	"github.com/nodemend/nodemend/fixers/internal/runtime/docker"
	"github.com/nodemend/nodemend/fixers/internal/runtime/generic"
	"github.com/nodemend/nodemend/fixers/internal/runtime/setting"
)

// Runtime is read-only access to the container runtime that a node's kubelet uses.
type Runtime interface {
	// GetName returns the name by which users know the runtime.
	GetName() string
	// GetUnit returns the systemd unit that listens on the socket.
	GetUnit() string
	// ListUnits returns all the systemd units that the runtime needs, in start order.
	ListUnits() []string
	// GetSocket returns the path of the socket on which the kubelet expects the runtime.
	GetSocket() string
	// ListConfigFiles returns the runtime's own configuration files, which need not exist.
	ListConfigFiles() []string
	// GetCRIError returns the error with which the running daemon failed to load CRI, or "".
	GetCRIError() string
	// ReportsCgroupDriver reports whether the runtime answers the CRI call with which a kubelet
	// asks for the cgroup driver.
	ReportsCgroupDriver() (bool, error)
	// IsModifiedSinceStart reports whether one of files is newer than the running daemon.
	IsModifiedSinceStart(files ...string) bool
	// IsUnitModifiedSinceStart is IsModifiedSinceStart for the files of GetUnit.
	IsUnitModifiedSinceStart() bool

	Settings

	// CheckRestartable returns an error if the configuration has a problem that no fix repairs.
	CheckRestartable() error
	// ValidateConfig returns an error if the runtime would reject its configuration files.
	ValidateConfig(ctx context.Context) error
	// GetRestartImpact returns what a restart of GetUnit does to the running pods.
	GetRestartImpact(ctx context.Context) (cri.RestartImpact, error)
	// FindStaleSandboxes returns the sandboxes that were created under a cgroup driver other
	// than cgroupDriver.
	FindStaleSandboxes(ctx context.Context, cgroupDriver string) ([]cri.Sandbox, error)
}

// Settings reads a runtime's settings. A setting that nodemend cannot read for the runtime
// fails with a host.NotApplicableError; it never has an assumed value.
type Settings interface {
	// GetCgroupDriver returns [cri.Systemd] or [cri.Cgroupfs].
	GetCgroupDriver(ctx context.Context) (setting.Value[string], error)
	// GetConfiguredSocket returns the socket that the runtime's own files tell it to listen on.
	GetConfiguredSocket() (setting.Value[string], error)
	GetSandboxImage() (setting.Value[string], error)
	GetCNIConfigDirectory() (setting.Value[string], error)
	GetCNIBinaryDirectories() (setting.Value[[]string], error)
	// GetRootDirectory returns the directory that holds images and containers.
	GetRootDirectory() (setting.Value[string], error)
	// GetRegistryHostDirectories returns the directories in which pulls really look for a
	// registry's hosts.toml and certificates.
	GetRegistryHostDirectories() (setting.Value[[]string], error)
	// GetResolverConfig returns the settings with which the running daemon pulls, without ExtraRootCAs.
	GetResolverConfig() (registry.ResolverConfig, error)
	// GetEnvironment returns the environment of the daemon that pulls images.
	GetEnvironment() (setting.Value[map[string]string], error)
	// ListRequiredPrograms returns the programs that the runtime executes to start a container.
	ListRequiredPrograms() ([]setting.Program, error)
}

// Get returns the runtime of n. Its reads record their unknowns in the scope of n.
func Get(n *node.Node) Runtime {
	base := generic.New(n)
	switch base.GetName() {
	case node.ContainerdName:
		return containerd.Runtime{Runtime: base}
	case node.DockerName, node.CRIDockerdName:
		return docker.Runtime{Runtime: base}
	case node.CRIOName:
		return crio.Runtime{Runtime: base}
	}
	return base
}
