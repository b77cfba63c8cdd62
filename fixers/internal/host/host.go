// Package host defines every way in which nodemend reads a node, as read-only
// interfaces that can be recorded and replayed. [Writer] is separate, so code
// that holds only a [Host] cannot change the node.
package host

import (
	"context"
	"io/fs"
	"time"

	"github.com/nodemend/nodemend/fixers/internal/host/filestate"
)

// Host is read access to one node.
type Host struct {
	Files       Files
	Commands    Commands
	Network     Network
	Probes      Probes
	Kernel      Kernel
	Runtimes    Runtimes
	API         API
	Environment Environment
	Clock

	// ImageDirectory is where a machine image is mounted on the calling machine.
	// It is "" for a running node.
	ImageDirectory string
}

// IsLive reports whether the host has the data of a running node. If not, all
// but Files, Environment and Clock fail with [ErrRequiresLiveHost].
func (h Host) IsLive() bool { return h.ImageDirectory == "" }

// Since returns the time that has passed on the host's clock since start.
func (h Host) Since(start time.Time) time.Duration { return h.Now().Sub(start) }

// Until returns the time that remains on the host's clock until end.
func (h Host) Until(end time.Time) time.Duration { return end.Sub(h.Now()) }

// Files reads the node's file system. Names are paths on the node, with or
// without the leading slash.
type Files interface {
	fs.StatFS
	fs.ReadLinkFS
	// Follow returns the path that name resolves to. The file need not exist.
	Follow(name string) (string, error)
	// Read returns a file's content, or nil if the file is absent.
	Read(name string) ([]byte, error)
	// List returns the paths in a directory in lexical order, or nil if it is absent.
	List(directory string) ([]string, error)
	// State returns the entry at name, without following its last element.
	State(name string) (filestate.State, error)
}

// Commands runs the read-only commands that this package defines.
type Commands interface {
	// Run returns the standard output of query. The error is a [*CommandError],
	// or matches exec.ErrNotFound if the program is not installed.
	Run(ctx context.Context, query Query) (string, error)
}

// Kernel answers what only system calls can.
type Kernel interface {
	// GetDiskUsage measures the file system that holds path.
	GetDiskUsage(path string) (DiskUsage, error)
	// GetOpenFileUsage returns the allocated bytes and the device of the file
	// behind a link in /proc/PID/fd.
	GetOpenFileUsage(link string) (bytes int64, device uint64, err error)
	// TryInotify allocates instanceCount inotify instances and one watch as root,
	// and releases them. The error is EMFILE for instances, and ENOSPC for watches.
	TryInotify(instanceCount int) error
	// TryOpenDevice opens a device without reading it, and returns the errno.
	TryOpenDevice(path string) error
}

// DiskUsage is the size and free space of a file system as the kubelet counts
// them: without the blocks that are reserved for root.
type DiskUsage struct {
	Bytes, FreeBytes int64
	// Inodes is 0 on a file system that allocates them on demand.
	Inodes, FreeInodes int64
	// Device identifies the file system.
	Device uint64
	// Volatile is set if a reboot discards the content.
	Volatile bool
	// ReadOnly is set if the mount or its file system rejects writes.
	ReadOnly bool
}

// Environment describes the process that reads the node.
type Environment interface {
	Getenv(name string) string
	GetProcess() Process
}

// Process identifies the process that reads the node.
type Process struct {
	PID, UID, EffectiveUID, EffectiveGID int
	// Architecture is the CPU architecture as GOARCH names it.
	Architecture     string
	WorkingDirectory string
	StartTime        time.Time
}

// Clock is the node's clock.
type Clock interface {
	Now() time.Time
}
