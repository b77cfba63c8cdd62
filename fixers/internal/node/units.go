package node

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/nodemend/nodemend/fixers/internal/config/source"
	"github.com/nodemend/nodemend/fixers/internal/config/systemd"
	"github.com/nodemend/nodemend/fixers/internal/host"
)

// KubeletUnit is the name of the kubelet's systemd unit.
const KubeletUnit = "kubelet.service"

// ListDropIns lists the .conf files of a systemd-style directory such as sysctl.d, in the order
// in which they apply. It returns nil if they are unknown, and records that.
func ListDropIns(n *Node, directoryName string) []string {
	var directories []string
	for _, parent := range []string{"/etc", "/run", "/usr/local/lib", "/usr/lib", "/lib"} {
		directories = append(directories, path.Join(parent, directoryName))
	}
	files, _ := source.ListDropIns(n.Files, directories...) // recorded by Files
	return files
}

// SystemUnitDirectory holds the administrator's systemd units.
const SystemUnitDirectory = "/etc/systemd/system"

// HasUnit reports whether the named unit exists. It records a damaged or unreadable one as unknown.
func HasUnit(n *Node, name string) bool {
	_, err := systemd.Load(n.Files, name)
	if !IsAbsent(err) {
		n.MarkUnknown(err)
	}
	return err == nil
}

// GetUnitEnablement returns whether the named unit starts at boot.
var GetUnitEnablement = MemoizeByName(func(_ context.Context, n *Node, name string) (systemd.Enablement, error) {
	// A dependency that was found holds even if another unit's file is unreadable.
	return systemd.ReadEnablement(n.BestEffort().Files, name)
})

// IsUnitEnabled is [GetUnitEnablement] that returns false for an unknown state, which is recorded.
func IsUnitEnabled(n *Node, name string) bool {
	enablement, _ := GetUnitEnablement(n, name)
	return enablement.State == systemd.StateEnabled
}

// UnitState holds the properties of a systemd unit, as systemctl show names them.
type UnitState map[string]string

// GetTime returns a timestamp property, or the zero time if it is not set.
func (u UnitState) GetTime(property string) time.Time {
	timestamp, _ := time.Parse("Mon 2006-01-02 15:04:05 MST", u[property]) // queries run with TZ=UTC
	return timestamp
}

// IsQueued reports whether the unit waits for others before it starts, as it does during a boot.
func (u UnitState) IsQueued() bool {
	return u["ActiveState"] == "inactive" && u["Job"] != "" && u["Job"] != "0"
}

// IsStarted reports whether the unit runs, or systemd is trying to run it.
func (u UnitState) IsStarted() bool {
	return slices.Contains([]string{"active", "activating", "reloading"}, u["ActiveState"]) || u.IsQueued()
}

// GetUnitState returns the properties of the named systemd unit.
var GetUnitState = MemoizeByName(ReadUnitState)

// ReadUnitState is [GetUnitState] without the cache.
func ReadUnitState(ctx context.Context, n *Node, name string) (UnitState, error) {
	output, err := n.Query(ctx, host.ShowUnit(name,
		"LoadState", "ActiveState", "SubState", "UnitFileState", "MainPID", "KillMode", "NeedDaemonReload", "FragmentPath",
		"Job", "Result", "NRestarts", "ExecMainCode", "ExecMainStatus", "ExecMainStartTimestamp", "StateChangeTimestamp"))
	state := UnitState{}
	for line := range strings.Lines(output) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		state[key] = value
	}
	return state, err
}

// GetJournal returns the end of this boot's journal for a match.
var GetJournal = MemoizeByName(readJournal)

// readJournal returns the end of this boot's journal, for a match such as
// _SYSTEMD_UNIT=kubelet.service.
func readJournal(ctx context.Context, n *Node, match string) (string, error) {
	return n.Query(ctx, host.ReadJournal(match))
}
