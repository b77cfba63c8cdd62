// Package faulttest runs the full catalog on a fake node, for the tests of each fault.
package faulttest

import (
	"context"
	"io/fs"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodemend/nodemend/fixers/internal/apply"
	"github.com/nodemend/nodemend/fixers/internal/change"
	"github.com/nodemend/nodemend/fixers/internal/diagnose"
	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/faults"
	"github.com/nodemend/nodemend/fixers/internal/host"
	"github.com/nodemend/nodemend/fixers/internal/host/filestate"
	"github.com/nodemend/nodemend/fixers/internal/host/hosttest"
	"github.com/nodemend/nodemend/fixers/internal/host/image"
	"github.com/nodemend/nodemend/fixers/internal/host/rootfs"
)

// Target is a node that a test diagnoses, fixes and undoes.
type Target struct {
	*diagnose.Target
	Writer host.Writer
}

// NewTarget returns the fake f as a running node.
func NewTarget(f *hosttest.Node, options diagnose.Options) Target {
	target, err := diagnose.NewTarget(hosttest.NewHost(f), ListCheckedFaults(), options)
	require.NoError(f.T, err)
	return Target{target, hosttest.NewWriter(f)}
}

// ListCheckedFaults leaves out the component chain, which fails on a fake whose components do not run.
func ListCheckedFaults() fault.Catalog {
	return slices.DeleteFunc(slices.Clone(faults.All), func(f *fault.Fault) bool { return f.Check == nil })
}

// NewImageTarget returns root as --root sees it.
func NewImageTarget(t require.TestingT, root rootfs.Root, options diagnose.Options) Target {
	target, err := diagnose.NewTarget(image.NewHost(root), faults.All, options)
	require.NoError(t, err)
	return Target{target, image.NewWriter(root)}
}

// Diagnose diagnoses a new snapshot.
func (t Target) Diagnose(ctx context.Context) *diagnose.Report {
	snapshot := t.NewSnapshot(ctx)
	defer snapshot.Close()
	return t.Target.Diagnose(ctx, snapshot)
}

// Fix is [apply.Fix].
func (t Target) Fix(ctx context.Context, options apply.FixOptions) (*apply.Outcome, error) {
	return apply.Fix(ctx, t.Target, t.Writer, options)
}

// Undo is [apply.Undo].
func (t Target) Undo(ctx context.Context, options apply.UndoOptions) (*apply.Undone, error) {
	return apply.Undo(ctx, t.Target, t.Writer, options)
}

// Diagnose diagnoses the fake f.
func Diagnose(f *hosttest.Node, options diagnose.Options) *diagnose.Report {
	return NewTarget(f, options).Diagnose(f.T.Context())
}

func Fix(f *hosttest.Node, options diagnose.Options, force ...fault.ID) (*apply.Outcome, error) {
	return NewTarget(f, options).Fix(f.T.Context(), apply.FixOptions{Force: force, Confirm: func([]fault.Finding, *change.Plan) bool { return true }})
}

func Undo(f *hosttest.Node) error {
	_, err := NewTarget(f, diagnose.Options{}).Undo(f.T.Context(), apply.UndoOptions{Confirm: func(apply.Run, *change.Plan) bool { return true }})
	return err
}

func ListIDs(findings []fault.Finding) []fault.ID {
	var ids []fault.ID
	for _, f := range findings {
		ids = append(ids, f.ID)
	}
	return ids
}

// IdentityOptions limits a diagnosis to the faults of names, certificates and joins.
var IdentityOptions = diagnose.Options{Only: []fault.ID{
	"stale-kubeadm-state", "certificates-expired", "kubelet-client-cert-expired", "join-token-expired", "kubeconfig-stale",
	"apiserver-san-missing", "invalid-node-name", "uppercase-hostname", "duplicate-node-name", "ca-hash-mismatch", "clock-skew",
}}

// RequireOnlyFinding returns the one finding of identity that the node must have.
func RequireOnlyFinding(f *hosttest.Node, id fault.ID) fault.Finding {
	findings := Diagnose(f, IdentityOptions).Findings
	require.Equal(f.T, []fault.ID{id}, ListIDs(findings))
	return findings[0]
}

// RequireFixed fixes the node, and requires that nothing is left.
func RequireFixed(f *hosttest.Node, force ...fault.ID) *apply.Outcome {
	outcome, err := Fix(f, IdentityOptions, force...)
	require.NoError(f.T, err)
	require.Empty(f.T, outcome.Findings)
	require.True(f.T, outcome.Changed)
	return outcome
}

// SnapshotFiles records every entry below the directories that a fix may change.
func SnapshotFiles(t testing.TB, root rootfs.Root) map[string]filestate.State {
	states := map[string]filestate.State{}
	for _, dir := range []string{"etc", "home", "srv"} {
		_ = fs.WalkDir(os.DirFS(string(root)), dir, func(name string, _ fs.DirEntry, missing error) (err error) {
			if missing == nil {
				states["/"+name], err = root.State(name)
				require.NoError(t, err)
			}
			return nil
		})
	}
	return states
}
