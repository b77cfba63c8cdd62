// Package image implements the host interfaces for a machine image that is
// mounted in a directory. Only its files can be read and written.
package image

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/nodemend/nodemend/fixers/internal/host"
	"github.com/nodemend/nodemend/fixers/internal/host/local"
	"github.com/nodemend/nodemend/fixers/internal/host/rootfs"
)

// Open validates that directory holds a machine image, and returns its root.
func Open(directory string) (rootfs.Root, error) {
	absolute, err := filepath.Abs(directory)
	if err != nil {
		return "", err
	}
	root := rootfs.Root(absolute)
	entries, err := fs.ReadDir(root, "etc")
	if err == nil && len(entries) == 0 {
		err = errors.New("its /etc is empty")
	}
	if err != nil {
		return "", fmt.Errorf("%s is not the root of a machine image: %w", directory, err)
	}
	return root, nil
}

// NewHost returns read access to the image at root.
func NewHost(root rootfs.Root) host.Host {
	return host.Host{
		Files: root, Commands: offline{}, Network: offline{}, Probes: offline{}, Kernel: offline{}, Runtimes: offline{}, API: offline{},
		Environment: local.Environment{}, Clock: local.Clock{}, ImageDirectory: string(root),
	}
}

// NewWriter returns write access to the files of the image at root. It never
// overwrites a file in place, because a hard link or a bind mount may share that
// file with a path outside the image.
func NewWriter(root rootfs.Root) host.Writer {
	return struct {
		rootfs.Writer
		offline
	}{Writer: rootfs.Writer{Root: root}}
}
