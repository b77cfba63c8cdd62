//go:build !linux

package kernel

import (
	"errors"
	"net"
)

// SetHostname is not supported.
func SetHostname(string) error { return errors.ErrUnsupported }

// GetPeerPID is not supported.
func GetPeerPID(*net.UnixConn) (int, error) { return 0, errors.ErrUnsupported }

// ReadXattrs finds no attributes.
func ReadXattrs(string) (map[string][]byte, error) { return nil, nil }

// SetXattr is not supported.
func SetXattr(uintptr, string, []byte) error { return errors.ErrUnsupported }

// DialInNetworkNamespace is not supported.
func DialInNetworkNamespace(int, func() (net.Conn, error)) (net.Conn, error) {
	return nil, errors.ErrUnsupported
}
