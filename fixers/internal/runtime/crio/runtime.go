// Package crio implements runtime.Runtime for CRI-O.
package crio

import (
	"context"
	"fmt"

	"github.com/nodemend/nodemend/fixers/internal/config/source"
	"github.com/nodemend/nodemend/fixers/internal/edit"
	"github.com/nodemend/nodemend/fixers/internal/runtime/generic"
	"github.com/nodemend/nodemend/fixers/internal/runtime/setting"
)

// Runtime is CRI-O. nodemend does not edit its files.
type Runtime struct{ generic.Runtime }

// GetCgroupDriver implements runtime.Settings with the driver that CRI reports.
func (r Runtime) GetCgroupDriver(ctx context.Context) (setting.Value[string], error) {
	driver, err := r.Runtime.GetCgroupDriver(ctx)
	driver.DescribeChange = func(value string) string {
		return fmt.Sprintf("Set cgroup_manager = %q under [crio.runtime] in a file of /etc/crio/crio.conf.d", value)
	}
	return driver, err
}

// ListConfigFiles implements runtime.Runtime. A later file overrides an earlier one.
func (r Runtime) ListConfigFiles() []string {
	dropIns, err := source.Glob(r.Node.Files, "/etc/crio/crio.conf.d/*")
	r.Node.MarkUnknown(err)
	return append([]string{storageConfigPath, "/etc/crio/crio.conf"}, dropIns...)
}

const storageConfigPath = "/etc/containers/storage.conf"

// GetRootDirectory implements runtime.Settings. CRI-O's own files override storage.conf.
func (r Runtime) GetRootDirectory() (setting.Value[string], error) {
	root := setting.Value[string]{Configured: "/var/lib/containers/storage"}
	for _, file := range r.ListConfigFiles() {
		if info, err := r.Node.Files.Stat(file); err != nil || info.IsDir() {
			continue // Files records an unknown
		}
		data, err := r.Node.Files.Read(file)
		if err != nil {
			return root, err
		}
		document, err := edit.ParseTOML(data)
		if err != nil {
			return root, fmt.Errorf("%s: %w", file, err)
		}
		key := []string{"crio", "root"}
		if file == storageConfigPath {
			key = []string{"storage", "graphroot"}
		}
		if value, _ := document.Get(key...); value.Text != "" {
			root.Configured, root.Origin = value.Text, source.Origin{Path: file, Line: value.Line}
		}
	}
	return root, nil
}
