package local

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"

	"github.com/nodemend/nodemend/fixers/internal/host"
	"github.com/nodemend/nodemend/fixers/internal/host/kernel"
	"github.com/nodemend/nodemend/fixers/internal/timeout"
)

type probes struct{}

const maxHealthBodyBytes = 8 << 10

func (probes) RequestHealth(ctx context.Context, healthURL string) (host.HealthResponse, error) {
	// The endpoint is on the node, so the caller's proxy variables do not apply.
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	return timeout.RunWithIdleTimeout(ctx, func(ctx context.Context) (host.HealthResponse, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, healthURL, nil)
		if err != nil {
			return host.HealthResponse{}, err
		}
		response, err := transport.RoundTrip(request)
		if err != nil {
			return host.HealthResponse{}, err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(io.LimitReader(response.Body, maxHealthBodyBytes))
		return host.HealthResponse{StatusCode: response.StatusCode, Body: string(body)}, err
	})
}

func (probes) ConnectTCP(ctx context.Context, from host.NetworkNamespace, address netip.AddrPort) error {
	connection, err := timeout.RunWithIdleTimeout(ctx, func(ctx context.Context) (net.Conn, error) {
		return dialFrom(ctx, from, "tcp", address)
	})
	if err != nil {
		return err
	}
	return connection.Close()
}

func (probes) QueryDNS(ctx context.Context, from host.NetworkNamespace, server netip.AddrPort, network, name string) error {
	resolver := &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, protocol, _ string) (net.Conn, error) {
		return dialFrom(ctx, from, protocol, server)
	}}
	_, err := timeout.RunWithIdleTimeout(ctx, func(ctx context.Context) ([]netip.Addr, error) {
		return resolver.LookupNetIP(ctx, network, name)
	})
	if failure, ok := errors.AsType[*net.DNSError](err); ok {
		failure.Server = server.String() // the resolver names the server of resolv.conf
	}
	return err
}

// dialFrom creates the connection's socket in a network namespace, to which it then stays bound.
func dialFrom(ctx context.Context, from host.NetworkNamespace, protocol string, address netip.AddrPort) (net.Conn, error) {
	dial := func() (net.Conn, error) { return new(net.Dialer).DialContext(ctx, protocol, address.String()) }
	if from == host.NodeNamespace {
		return dial()
	}
	return kernel.DialInNetworkNamespace(int(from), dial)
}
