package local

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"syscall"

	"github.com/nodemend/nodemend/fixers/internal/host"
	"github.com/nodemend/nodemend/fixers/internal/kubeapi"
	"github.com/nodemend/nodemend/fixers/internal/registry"
	"github.com/nodemend/nodemend/fixers/internal/timeout"
)

type network struct{}

func (network) ListAddresses() ([]host.LinkAddress, error) {
	links, err := net.Interfaces()
	var all []host.LinkAddress
	for _, link := range links {
		addresses, err := link.Addrs()
		if err != nil {
			return nil, fmt.Errorf("list the addresses of %s: %w", link.Name, err)
		}
		for _, address := range addresses {
			if prefix, err := netip.ParsePrefix(address.String()); err == nil {
				all = append(all, host.LinkAddress{Link: link.Name, Prefix: prefix})
			}
		}
	}
	return all, err
}

func (network) LookupHost(ctx context.Context, name string) ([]netip.Addr, error) {
	return timeout.RunWithIdleTimeout(ctx, func(ctx context.Context) ([]netip.Addr, error) {
		return net.DefaultResolver.LookupNetIP(ctx, "ip", name)
	})
}

func (network) Dial(ctx context.Context, address netip.AddrPort) error {
	return probes{}.ConnectTCP(ctx, host.NodeNamespace, address)
}

func (network) FetchCertificate(ctx context.Context, address string, proxy *url.URL) (*x509.Certificate, error) {
	transport := &http.Transport{Proxy: http.ProxyURL(proxy), DisableKeepAlives: true}
	// No root is trusted, so the handshake ends at the server's certificate.
	transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
	return timeout.RunWithIdleTimeout(ctx, func(ctx context.Context) (*x509.Certificate, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodHead, "https://"+address, nil)
		if err != nil {
			return nil, err
		}
		_, err = transport.RoundTrip(request) //nolint:bodyclose // there is never a response
		if rejection, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
			return rejection.UnverifiedCertificates[0], nil
		}
		return nil, err
	})
}

func (network) CheckHealth(ctx context.Context, healthURL string) (bool, error) {
	response, err := probes{}.RequestHealth(ctx, healthURL)
	if errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, io.EOF) {
		return false, nil
	}
	return response.StatusCode == http.StatusOK, err
}

func (network) ProbeRegistry(ctx context.Context, access registry.ResolverConfig, reference string) registry.Result {
	return access.Probe(ctx, reference)
}

func (network) FetchClusterInfo(ctx context.Context, server string) (*kubeapi.DiscoveryResponse, error) {
	return kubeapi.FetchClusterInfo(ctx, server)
}
