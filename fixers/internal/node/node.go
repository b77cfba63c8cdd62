// Package node is the cached, read-only state of a node: its files, processes,
// units, kubeadm and kubelet configuration, and container runtime. The packages
// below it derive more state from that.
//
// A read has three results: present, absent or unknown. A [Node] records each
// unknown, also when the caller discards the error, so that the diagnosis can
// withhold whatever rests on one.
package node

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/nodemend/nodemend/fixers/internal/config/kubeadm"
	"github.com/nodemend/nodemend/fixers/internal/host"
	"github.com/nodemend/nodemend/fixers/internal/timeout"
)

// Inputs is what the user says the node is to become.
type Inputs struct {
	// ConfigFile is the kubeadm or KubeKey file that the user named, or the zero value.
	// Checks read it through [GetKubeadmIntent].
	ConfigFile InputFile
	// Command is the kubeadm command that the user gave, or nil.
	Command *kubeadm.Command
	// Manifests are files meant for kubectl apply.
	Manifests []InputFile
	// Mirror is an image repository to use in place of one that fails, or "".
	Mirror string
}

// Node is a snapshot of a host. Each part is read on first use and then cached,
// so take a new snapshot after a change.
type Node struct {
	host.Host
	Inputs
	// Files reads the host's files, and records each read that is unknown.
	Files Files

	cache    *cache
	unknowns *unknowns
}

// NewSnapshot returns a snapshot whose reads end with ctx or with [Node.Close].
func NewSnapshot(ctx context.Context, h host.Host, inputs Inputs) *Node {
	ctx, cancel := context.WithCancel(ctx)
	return (&Node{Host: h, Inputs: inputs, cache: &cache{ctx: ctx, cancel: cancel}}).NewScope()
}

// Close ends the reads in flight, in every scope of the snapshot.
func (n *Node) Close() { n.cache.cancel() }

// NewScope returns a view of the same snapshot that records its own unknowns.
func (n *Node) NewScope() *Node {
	scope := *n
	scope.unknowns = &unknowns{}
	scope.Files = Files{files: n.Host.Files, unknowns: scope.unknowns}
	return &scope
}

// BestEffort returns a view whose unknowns do not count against the caller. Use
// it for a read that only adds evidence, or whose failure is the finding itself.
func (n *Node) BestEffort() *Node { return n.NewScope() }

// MarkUnknown records that the caller's result rests on something that err kept
// it from knowing. It ignores nil, and errors that describe an observed state.
func (n *Node) MarkUnknown(err error) {
	if err != nil && !isObservedState(err) {
		n.unknowns.add(err)
	}
}

// ListUnknowns returns the errors of the reads in this scope that were unknown.
func (n *Node) ListUnknowns() []error { return n.unknowns.list() }

const queryTimeout = 10 * time.Second

// Query runs a read-only command, and returns its trimmed output. A command that
// did not exit by itself is an unknown; the caller interprets an exit code.
func (n *Node) Query(ctx context.Context, query host.Query) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout.Scale(queryTimeout))
	defer cancel()
	output, err := n.Commands.Run(ctx, query)
	if failure, ok := errors.AsType[*host.CommandError](err); ok && failure.ExitCode < 0 {
		n.MarkUnknown(err)
	}
	return strings.TrimSpace(output), err
}

// IsRoot reports whether the node is read with root's permissions.
func (n *Node) IsRoot() bool { return n.Environment.GetProcess().EffectiveUID == 0 }

// ReadTrimmedFile returns the content of a small file without surrounding white
// space. It returns "" for a file that is absent, or unknown and recorded as such.
func (n *Node) ReadTrimmedFile(name string) string {
	data, _ := n.Files.Read(name) // recorded by Files
	return strings.TrimSpace(string(data))
}

// ReadModTime returns a file's modification time. It returns the zero time for a
// file that is absent, or unknown and recorded as such.
func (n *Node) ReadModTime(name string) time.Time {
	info, err := n.Files.Stat(name)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// PathExists reports whether there is any entry at name, even a dangling link.
func (n *Node) PathExists(name string) bool {
	_, err := n.Files.Lstat(name)
	return err == nil
}
