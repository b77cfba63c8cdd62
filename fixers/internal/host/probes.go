package host

import (
	"context"
	"errors"
	"net/netip"
)

// Probes tests whether components work. No method sends credentials, or data that changes a peer.
type Probes interface {
	// RequestHealth sends a GET request as the kubelet's HTTP probes do, without
	// verifying the server's certificate.
	RequestHealth(ctx context.Context, healthURL string) (HealthResponse, error)
	// ConnectTCP opens a TCP connection from a network namespace, and closes it.
	ConnectTCP(ctx context.Context, from NetworkNamespace, address netip.AddrPort) error
	// QueryDNS asks server for the addresses of an absolute name, from a network namespace.
	// network is "ip4" or "ip6".
	QueryDNS(ctx context.Context, from NetworkNamespace, server netip.AddrPort, network, name string) error
}

// HealthResponse is the answer of a health endpoint.
type HealthResponse struct {
	StatusCode int
	// Body holds the first few kilobytes.
	Body string
}

// NetworkNamespace is the id of a process that is in the namespace, or [NodeNamespace].
type NetworkNamespace int

// ErrNamespace is wrapped by the error of a probe that could not enter its network namespace.
var ErrNamespace = errors.New("cannot enter the network namespace")

// NodeNamespace is the node's own network namespace.
const NodeNamespace NetworkNamespace = 0
