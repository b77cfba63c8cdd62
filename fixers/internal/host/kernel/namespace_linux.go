package kernel

import (
	"fmt"
	"net"
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/nodemend/nodemend/fixers/internal/host"
)

// DialInNetworkNamespace calls dial on a thread in the network namespace of process pid.
// dial must create its socket on the calling goroutine.
func DialInNetworkNamespace(pid int, dial func() (net.Conn, error)) (connection net.Conn, err error) {
	namespace, err := os.Open(fmt.Sprintf("/proc/%d/ns/net", pid))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", host.ErrNamespace, err)
	}
	defer namespace.Close()
	done := make(chan struct{})
	go func() {
		defer close(done)
		// The thread stays locked, so it runs nothing else and ends with this goroutine.
		runtime.LockOSThread()
		if err = unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET); err != nil {
			err = fmt.Errorf("%w: %w", host.ErrNamespace, err)
			return
		}
		connection, err = dial()
	}()
	<-done
	return connection, err
}
