// Package local implements the host interfaces for the machine that the process runs on.
package local

import (
	"context"
	"crypto/x509"
	"net/url"
	"os"
	"runtime"
	"time"

	"github.com/nodemend/nodemend/fixers/internal/host"
	"github.com/nodemend/nodemend/fixers/internal/host/kernel"
	"github.com/nodemend/nodemend/fixers/internal/host/rootfs"
	"github.com/nodemend/nodemend/fixers/internal/kubeapi"
	"github.com/nodemend/nodemend/fixers/internal/runtime/cri"
)

// NewHost returns read access to the running machine whose "/" is root. Tests
// pass a scratch directory.
func NewHost(root rootfs.Root) host.Host {
	return host.Host{
		Files: root, Commands: commands{}, Network: network{}, Probes: probes{}, Kernel: systemCalls{root},
		Runtimes: runtimes{root}, API: api{root}, Environment: Environment{}, Clock: Clock{},
	}
}

// Clock is the system clock.
type Clock struct{}

// Now implements [host.Clock].
func (Clock) Now() time.Time { return time.Now() }

// Environment is the environment of the calling process.
type Environment struct{}

var startTime = time.Now()

// Getenv implements [host.Environment].
func (Environment) Getenv(name string) string { return os.Getenv(name) }

// GetProcess implements [host.Environment].
func (Environment) GetProcess() host.Process {
	workingDirectory, _ := os.Getwd() // without it, relative paths resolve against "/"
	return host.Process{
		PID: os.Getpid(), UID: os.Getuid(), EffectiveUID: os.Geteuid(), EffectiveGID: os.Getegid(),
		Architecture: runtime.GOARCH, WorkingDirectory: workingDirectory, StartTime: startTime,
	}
}

type runtimes struct{ root rootfs.Root }

func (r runtimes) Connect(ctx context.Context, socket string) (cri.Reader, error) {
	client, err := r.dial(ctx, socket)
	if err != nil {
		return nil, err
	}
	// The wrapper keeps a type assertion from reaching the methods that write.
	return struct{ cri.Reader }{client}, nil
}

func (r runtimes) dial(ctx context.Context, socket string) (*cri.Client, error) {
	resolved, err := r.root.Resolve(socket)
	if err != nil {
		return nil, err
	}
	client, err := cri.Dial(ctx, resolved, kernel.GetPeerPID)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = client.Close() })
	return client, nil
}

type api struct{ root rootfs.Root }

func (a api) OpenKubeconfig(path string, proxy *url.URL) (kubeapi.Reader, error) {
	resolved, err := a.root.Resolve(path)
	if err != nil {
		return nil, err
	}
	return kubeapi.OpenKubeconfig(resolved, proxy)
}

func (api) OpenWithToken(server, token string, authorities []*x509.Certificate) (kubeapi.Reader, error) {
	return kubeapi.OpenWithToken(server, token, authorities)
}
