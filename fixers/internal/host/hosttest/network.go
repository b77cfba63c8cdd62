package hosttest

import (
	"context"
	"crypto/x509"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/nodemend/nodemend/fixers/internal/host"
	"github.com/nodemend/nodemend/fixers/internal/registry"
	"github.com/nodemend/nodemend/fixers/internal/timeout"
)

// The fake node's own address, and that of every name it looks up.
const (
	FakeAddress = "192.0.2.10"
	FakeRemote  = "192.0.2.1"
)

// Network opens no socket. Unless it is told otherwise, every name
// resolves and every address answers.
type Network struct {
	linksMu sync.Mutex
	// links holds the addresses that the node has besides FakeAddress on eth0.
	links []host.LinkAddress
	// LookupErrors is keyed by name, and DialErrors by address or proxy host.
	LookupErrors, DialErrors map[string]error
	// Certificates holds the names in the certificate served at each host:port.
	Certificates map[string][]string
	// Firewall maps a command that lists rules to its output.
	Firewall map[string]string
	// Pull, if not nil, replaces the registries.
	Pull func(registry.ResolverConfig, string) registry.Result
}

var (
	ErrDropped    = timeout.ErrIdleTimeout
	ErrRefused    = &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
	ErrNoSuchHost = &net.DNSError{Err: "no such host", IsNotFound: true}
)

func (f *Network) AddAddress(link, prefix string) {
	f.links = append(f.links, host.LinkAddress{Link: link, Prefix: netip.MustParsePrefix(prefix)})
}

func (f *Network) ListAddresses() ([]host.LinkAddress, error) {
	f.linksMu.Lock()
	defer f.linksMu.Unlock()
	return append([]host.LinkAddress{{Link: "eth0", Prefix: netip.MustParsePrefix(FakeAddress + "/24")}}, f.links...), nil
}

func (f *Network) LookupHost(_ context.Context, host string) ([]netip.Addr, error) {
	if err := f.LookupErrors[host]; err != nil {
		return nil, err
	}
	return []netip.Addr{netip.MustParseAddr(FakeRemote)}, nil
}

func (f *Network) Dial(_ context.Context, address netip.AddrPort) error {
	return f.DialErrors[address.Addr().String()]
}

func (f *Network) FetchCertificate(_ context.Context, address string, proxy *url.URL) (*x509.Certificate, error) {
	host, _, _ := net.SplitHostPort(address)
	if proxy != nil {
		host = proxy.Hostname()
	}
	if err := f.DialErrors[host]; err != nil {
		return nil, err
	}
	return &x509.Certificate{DNSNames: f.Certificates[address]}, nil
}

// runNetworkTool answers for ip and the firewall's tools.
func (f *Network) runNetworkTool(argv []string) (output string, known bool) {
	switch {
	case slices.Contains([]string{"iptables-save", "ip6tables-save", "nft"}, argv[0]):
		return f.Firewall[strings.Join(argv, " ")], true
	case len(argv) == 6 && argv[0] == "ip" && argv[1] == "address":
		f.linksMu.Lock()
		defer f.linksMu.Unlock()
		if argv[2] == "add" {
			f.AddAddress(argv[5], argv[3])
		} else {
			f.links = slices.DeleteFunc(f.links, func(a host.LinkAddress) bool { return a.String() == argv[3] })
		}
		return "", true
	}
	return "", false
}

// refusingProbes keeps a test from probing the ports of the machine that runs it.
type refusingProbes struct{}

func (refusingProbes) RequestHealth(context.Context, string) (host.HealthResponse, error) {
	return host.HealthResponse{}, ErrRefused
}

func (refusingProbes) ConnectTCP(context.Context, host.NetworkNamespace, netip.AddrPort) error {
	return ErrRefused
}

func (refusingProbes) QueryDNS(context.Context, host.NetworkNamespace, netip.AddrPort, string, string) error {
	return ErrRefused
}
