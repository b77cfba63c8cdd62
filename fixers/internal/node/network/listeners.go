package network

import (
	"fmt"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/nodemend/nodemend/fixers/internal/node"
)

// Listener is a process with a listening socket.
type Listener struct {
	PID     int
	Program string
	// Unit is the systemd service that runs the process, or "".
	Unit string
}

func (l Listener) String() string {
	if l.Unit == "" {
		return fmt.Sprintf("%s (process %d)", l.Program, l.PID)
	}
	return fmt.Sprintf("%s (process %d of %s)", l.Program, l.PID, l.Unit)
}

// FindListener returns a process that listens on a TCP address of the node. An unspecified address stands for any.
func FindListener(n *node.Node, address netip.AddrPort) (Listener, bool) {
	const listening, inodeColumn = "0A", 9
	var links []string
	for _, row := range slices.Concat(readProcTable(n, "tcp", inodeColumn+1), readProcTable(n, "tcp6", inodeColumn+1)) {
		text, hasPort := strings.CutSuffix(row[1], fmt.Sprintf(":%04X", address.Port()))
		bound := parseProcAddress(text)
		isOverlapping := bound.IsUnspecified() || address.Addr().IsUnspecified() || bound == address.Addr()
		if row[3] == listening && hasPort && isOverlapping {
			links = append(links, "socket:["+row[inodeColumn]+"]")
		}
	}
	if len(links) == 0 {
		return Listener{}, false
	}
	entries, _ := n.Files.List("/proc") // recorded by Files
	for _, entry := range entries {
		pid, err := strconv.Atoi(path.Base(entry))
		if err != nil {
			continue
		}
		descriptors, _ := n.Files.List(entry + "/fd") // recorded by Files
		for _, descriptor := range descriptors {
			if target, err := n.Files.ReadLink(descriptor); err == nil && slices.Contains(links, target) {
				return Listener{PID: pid, Program: n.ReadTrimmedFile(entry + "/comm"), Unit: findService(n, entry)}, true
			}
		}
	}
	return Listener{}, false
}

// findService returns the service in whose cgroup the process at processDirectory is, or "".
func findService(n *node.Node, processDirectory string) string {
	for _, line := range strings.Fields(n.ReadTrimmedFile(processDirectory + "/cgroup")) {
		if name := path.Base(line); strings.HasSuffix(name, ".service") {
			return name
		}
	}
	return ""
}

// HasUDPSocket reports whether a program or the kernel receives datagrams on a port of the node.
func HasUDPSocket(n *node.Node, port uint16) bool {
	return slices.ContainsFunc(slices.Concat(readProcTable(n, "udp", 2), readProcTable(n, "udp6", 2)), func(row []string) bool {
		return strings.HasSuffix(row[1], fmt.Sprintf(":%04X", port))
	})
}
