package image

import (
	"context"
	"crypto/x509"
	"net/netip"
	"net/url"

	"github.com/nodemend/nodemend/fixers/internal/host"
	"github.com/nodemend/nodemend/fixers/internal/kubeapi"
	"github.com/nodemend/nodemend/fixers/internal/registry"
	"github.com/nodemend/nodemend/fixers/internal/runtime/cri"
)

// offline fails each read and write that needs a running machine.
type offline struct{}

const errOffline = host.ErrRequiresLiveHost

func (offline) Run(context.Context, host.Query) (string, error)            { return "", errOffline }
func (offline) ListAddresses() ([]host.LinkAddress, error)                 { return nil, errOffline }
func (offline) LookupHost(context.Context, string) ([]netip.Addr, error)   { return nil, errOffline }
func (offline) Dial(context.Context, netip.AddrPort) error                 { return errOffline }
func (offline) CheckHealth(context.Context, string) (bool, error)          { return false, errOffline }
func (offline) GetDiskUsage(string) (host.DiskUsage, error)                { return host.DiskUsage{}, errOffline }
func (offline) GetOpenFileUsage(string) (int64, uint64, error)             { return 0, 0, errOffline }
func (offline) TryInotify(int) error                                       { return errOffline }
func (offline) TryOpenDevice(string) error                                 { return errOffline }
func (offline) Connect(context.Context, string) (cri.Reader, error)        { return nil, errOffline }
func (offline) OpenKubeconfig(string, *url.URL) (kubeapi.Reader, error)    { return nil, errOffline }
func (offline) Execute(context.Context, ...string) error                   { return errOffline }
func (offline) SetHostname(string) error                                   { return errOffline }
func (offline) WriteKernelFile(string, string) error                       { return errOffline }
func (offline) ConnectRuntime(context.Context, string) (cri.Writer, error) { return nil, errOffline }

func (offline) RequestHealth(context.Context, string) (host.HealthResponse, error) {
	return host.HealthResponse{}, errOffline
}

func (offline) QueryDNS(context.Context, host.NetworkNamespace, netip.AddrPort, string, string) error {
	return errOffline
}

func (offline) ConnectTCP(context.Context, host.NetworkNamespace, netip.AddrPort) error {
	return errOffline
}

func (offline) FetchCertificate(context.Context, string, *url.URL) (*x509.Certificate, error) {
	return nil, errOffline
}

func (offline) ProbeRegistry(context.Context, registry.ResolverConfig, string) registry.Result {
	return registry.Result{Outcome: registry.Unreachable, Err: errOffline}
}

func (offline) FetchClusterInfo(context.Context, string) (*kubeapi.DiscoveryResponse, error) {
	return nil, errOffline
}

func (offline) OpenWithToken(string, string, []*x509.Certificate) (kubeapi.Reader, error) {
	return nil, errOffline
}
