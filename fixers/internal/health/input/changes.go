package input

import (
	"context"
	"path"
	"slices"
	"time"

	"github.com/nodemend/nodemend/fixers/internal/config/source"
	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/node"
)

// Change is the last modification of a file.
type Change struct {
	Path string
	Time time.Time
	// IsDeletion is set for a required file that is absent. Time is then that of its directory.
	IsDeletion bool
}

// FindLastChangeTime returns when one of component's files last changed, or the zero time.
func FindLastChangeTime(n *node.Node, component fault.Component) time.Time {
	if changes := listModifications(n, component); len(changes) > 0 {
		return changes[0].Time
	}
	return time.Time{}
}

// ListChanges returns the files of component that have changed since kubeadm set the node up, newest first.
func ListChanges(n *node.Node, component fault.Component) []Change {
	setUpTime := GetSetUpTime(n)
	return slices.DeleteFunc(listModifications(n, component), func(change Change) bool {
		isFinalized := change.Path == node.KubeletKubeconfigPath && change.Time.Before(setUpTime.Add(maxInitDuration))
		return setUpTime.IsZero() || !change.Time.After(setUpTime) || isFinalized
	})
}

func listModifications(n *node.Node, component fault.Component) []Change {
	n = n.BestEffort()
	var changes []Change
	for _, file := range List(n, component) {
		change := Change{Path: file.Path, Time: n.ReadModTime(file.Path)}
		if change.Time.IsZero() && file.kind != kindOptional {
			change.Time, change.IsDeletion = n.ReadModTime(path.Dir(file.Path)), true
		}
		isRepeat := slices.ContainsFunc(changes, func(other Change) bool { return other.Path == file.Path })
		// A time in the future comes from a clock that was set back, and orders nothing.
		if !file.isGenerated && !isRepeat && !change.Time.IsZero() && !change.Time.After(n.Now()) {
			changes = append(changes, change)
		}
	}
	slices.SortStableFunc(changes, func(a, b Change) int { return b.Time.Compare(a.Time) })
	return changes
}

const (
	// setUpDuration covers what kubeadm and an add-on write after the kubelet has its first certificate.
	setUpDuration = 30 * time.Second
	// maxInitDuration covers kubeadm init's wait for the control plane, after which it rewrites kubelet.conf.
	maxInitDuration = 4 * time.Minute
)

// GetSetUpTime returns when kubeadm had set the node up, or the zero time if that is unknown.
func GetSetUpTime(n *node.Node) time.Time {
	setUpTime, _ := getSetUpTime(n) // readSetUpTime returns no error
	return setUpTime
}

var getSetUpTime = node.Memoize(readSetUpTime)

// readSetUpTime returns when the node joined its cluster, or the zero time. The kubelet keeps
// its certificates, and never rewrites one.
func readSetUpTime(_ context.Context, n *node.Node) (time.Time, error) {
	n = n.BestEffort()
	files, _ := source.Glob(n.Files, node.GetKubeletPath(n, "pki")+"/kubelet*") // without any, the time is unknown
	var oldest time.Time
	for _, file := range files {
		if modTime := n.ReadModTime(file); !modTime.IsZero() && (oldest.IsZero() || modTime.Before(oldest)) {
			oldest = modTime
		}
	}
	if oldest.IsZero() {
		return oldest, nil
	}
	return oldest.Add(setUpDuration), nil
}
