// Package cri talks to a container runtime on its local socket: through CRI,
// and through containerd's own API where CRI has no answer or is down.
package cri

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"strings"

	containerd "github.com/containerd/containerd/v2/client"
	"github.com/containerd/containerd/v2/pkg/namespaces"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/nodemend/nodemend/fixers/internal/timeout"
)

// The cgroup drivers, as the kubelet names them.
const (
	Systemd  = "systemd"
	Cgroupfs = "cgroupfs"
)

// GetDriverName returns the driver that runc's SystemdCgroup option selects.
func GetDriverName(systemdCgroup bool) string {
	if systemdCgroup {
		return Systemd
	}
	return Cgroupfs
}

// Client is a connection to a container runtime. Its requests fail with
// [timeout.ErrIdleTimeout] when the runtime hangs.
type Client struct {
	// pid is the process behind the socket, or 0 if it cannot be seen.
	pid int

	conn   *grpc.ClientConn
	pods   runtimeapi.RuntimeServiceClient
	native *containerd.Client
}

// Dial connects to a socket. It fails at once where nothing listens.
func Dial(ctx context.Context, socket string, getPeerPID func(*net.UnixConn) (int, error)) (*Client, error) {
	dial := func(ctx context.Context, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}
	probe, err := dial(ctx, "")
	if err != nil {
		return nil, err
	}
	defer probe.Close()
	pid, _ := getPeerPID(probe.(*net.UnixConn)) // 0 means unknown

	conn, err := grpc.NewClient("passthrough:///localhost",
		grpc.WithContextDialer(dial),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(64<<20)))
	if err != nil {
		return nil, err
	}
	native, err := containerd.NewWithConn(conn)
	if err != nil {
		return nil, err
	}
	return &Client{pid: pid, conn: conn, pods: runtimeapi.NewRuntimeServiceClient(conn), native: native}, nil
}

// GetPID implements [Reader].
func (client *Client) GetPID() int { return client.pid }

// Close ends the connection.
func (client *Client) Close() error { return client.conn.Close() }

// IsUnimplemented reports whether an error means that the runtime does not serve
// a call at all.
func IsUnimplemented(err error) bool { return status.Code(err) == codes.Unimplemented }

// withKubernetesNamespace selects the only containerd namespace that CRI reads.
func withKubernetesNamespace(ctx context.Context) context.Context {
	return namespaces.WithNamespace(ctx, "k8s.io")
}

// sendRequest sends one CRI request that should be answered at once.
func sendRequest[Q, A any](ctx context.Context, call func(context.Context, Q, ...grpc.CallOption) (A, error), request Q) (A, error) {
	return timeout.RunWithIdleTimeout(ctx, func(ctx context.Context) (A, error) { return call(ctx, request) })
}

// Daemon is the version and plugins that containerd reports, with or without CRI.
type Daemon struct {
	Version string
	Plugins []Plugin
}

// Plugin is one of containerd's plugins.
type Plugin struct {
	Type, ID string
	// Err says why the plugin did not load. It is empty if it did.
	Err string
}

// Name returns the plugin's name as config files spell it.
func (p Plugin) Name() string { return p.Type + "." + p.ID }

// ServesCRI reports whether the plugin is CRI, or one of its parts in containerd 2.
func (p Plugin) ServesCRI() bool {
	return p.ID == "cri" || strings.HasPrefix(p.Type, "io.containerd.cri.")
}

// HasCRI reports whether containerd tried to load all of CRI. A plugin that is
// disabled is not listed at all, unlike one that failed.
func (d *Daemon) HasCRI() bool {
	pluginCount := 0
	for _, p := range d.Plugins {
		if p.ServesCRI() {
			pluginCount++
		}
	}
	if strings.HasPrefix(strings.TrimPrefix(d.Version, "v"), "1.") {
		return pluginCount > 0
	}
	return pluginCount >= 3 // the service, its runtime half and its image half
}

// FindSnapshotter returns the snapshotter plugin with the given name.
func (d *Daemon) FindSnapshotter(name string) (Plugin, bool) {
	for _, p := range d.Plugins {
		if p.Type == "io.containerd.snapshotter.v1" && p.ID == name {
			return p, true
		}
	}
	return Plugin{}, false
}

// GetDaemon asks containerd for its version and its plugins.
func (client *Client) GetDaemon(ctx context.Context) (*Daemon, error) {
	return timeout.RunWithIdleTimeout(ctx, func(ctx context.Context) (*Daemon, error) {
		version, err := client.native.Version(ctx)
		if err != nil {
			return nil, err
		}
		plugins, err := client.native.IntrospectionService().Plugins(ctx)
		if err != nil {
			return nil, err
		}
		daemon := &Daemon{Version: version.Version}
		for _, p := range plugins.Plugins {
			daemon.Plugins = append(daemon.Plugins, Plugin{p.Type, p.ID, p.InitErr.GetMessage()})
		}
		return daemon, nil
	})
}

// Status holds the settings that a runtime has loaded. A setting that it does
// not report is empty: containerd 2 leaves out those about images.
type Status struct {
	DefaultRuntime string
	CgroupDriver   string
	// ReportsDriver is set if the runtime answers the RuntimeConfig call, by
	// which a kubelet learns the driver.
	ReportsDriver bool
	SandboxImage  string
	Snapshotter   string
	CNIConfDir    string
	CNIBinDirs    []string
	// InternalLoopback is set if pods do without the loopback plugin.
	InternalLoopback bool
	// RuntimeError and NetworkError say why the conditions RuntimeReady and NetworkReady are false.
	RuntimeError, NetworkError string
}

// GetStatus asks CRI for the settings that the runtime has loaded.
func (client *Client) GetStatus(ctx context.Context) (*Status, error) {
	response, err := sendRequest(ctx, client.pods.Status, &runtimeapi.StatusRequest{Verbose: true})
	if err != nil {
		return nil, err
	}
	var config struct {
		SandboxImage string
		CNI          struct {
			ConfDir, BinDir     string
			BinDirs             []string
			UseInternalLoopback bool
		}
		Containerd struct {
			Snapshotter, DefaultRuntimeName string
			Runtimes                        map[string]struct {
				RuntimeType string
				Options     struct{ SystemdCgroup bool }
			}
		}
	}
	if text := response.Info["config"]; text != "" {
		if err := json.Unmarshal([]byte(text), &config); err != nil {
			return nil, fmt.Errorf("read the runtime's status: %w", err)
		}
	}
	loaded := &Status{
		DefaultRuntime: config.Containerd.DefaultRuntimeName, SandboxImage: config.SandboxImage,
		Snapshotter: config.Containerd.Snapshotter, CNIConfDir: config.CNI.ConfDir,
		CNIBinDirs: config.CNI.BinDirs, InternalLoopback: config.CNI.UseInternalLoopback,
	}
	for _, condition := range response.GetStatus().GetConditions() {
		switch reason := cmp.Or(condition.Message, condition.Reason, condition.Type+" is false"); {
		case condition.Status:
		case condition.Type == runtimeapi.RuntimeReady:
			loaded.RuntimeError = reason
		case condition.Type == runtimeapi.NetworkReady:
			loaded.NetworkError = reason
		}
	}
	if config.CNI.BinDir != "" {
		loaded.CNIBinDirs = []string{config.CNI.BinDir}
	}
	if runtime := config.Containerd.Runtimes[loaded.DefaultRuntime]; strings.HasPrefix(runtime.RuntimeType,
		"io.containerd.runc.") {
		loaded.CgroupDriver = GetDriverName(runtime.Options.SystemdCgroup)
	}

	runtimeConfig, err := sendRequest(ctx, client.pods.RuntimeConfig, &runtimeapi.RuntimeConfigRequest{})
	if err != nil && !IsUnimplemented(err) {
		return nil, err
	}
	if linux := runtimeConfig.GetLinux(); linux != nil {
		loaded.ReportsDriver = true
		loaded.CgroupDriver = GetDriverName(linux.CgroupDriver == runtimeapi.CgroupDriver_SYSTEMD)
	}
	return loaded, nil
}
