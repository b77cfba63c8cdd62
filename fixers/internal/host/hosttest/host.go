// Package hosttest provides a fake running node for tests: real files and sockets in a
// scratch directory, with fakes for systemd, the kernel, containerd, registries and the API.
package hosttest

import (
	"context"

	"github.com/nodemend/nodemend/fixers/internal/host"
	"github.com/nodemend/nodemend/fixers/internal/host/local"
)

// backend is the part of a fake that [Machine] overrides.
type backend interface {
	host.Network
	RunCommand(ctx context.Context, argv ...string) (string, error)
	GetDiskUsage(path string) (host.DiskUsage, error)
	TryInotify(instanceCount int) error
}

// NewHost returns read access to the fake node.
func NewHost(f *Node) host.Host {
	h := local.NewHost(f.Root)
	h.Commands, h.Network, h.Kernel = commands{f.backend}, f.backend, kernel{h.Kernel, f.backend}
	h.Probes = refusingProbes{}
	return h
}

// NewWriter returns write access to the fake node. It runs no real command.
func NewWriter(f *Node) host.Writer { return writer{local.NewWriter(f.Root), f} }

type commands struct{ backend backend }

func (c commands) Run(ctx context.Context, query host.Query) (string, error) {
	return c.backend.RunCommand(ctx, query.GetArgv()...)
}

type kernel struct {
	host.Kernel
	backend backend
}

func (k kernel) GetDiskUsage(path string) (host.DiskUsage, error) {
	return k.backend.GetDiskUsage(path)
}
func (k kernel) TryInotify(instanceCount int) error { return k.backend.TryInotify(instanceCount) }

type writer struct {
	host.Writer
	node *Node
}

func (w writer) Execute(ctx context.Context, argv ...string) error {
	_, err := w.node.backend.RunCommand(ctx, argv...)
	return err
}

func (w writer) SetHostname(name string) error {
	w.node.Write("/proc/sys/kernel/hostname", name+"\n")
	return nil
}
