package diagnose

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/nodemend/nodemend/fixers/internal/change"
	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/health"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/node/cluster"
	"github.com/nodemend/nodemend/fixers/internal/remedy"
)

// Diagnose runs the target's checks concurrently on a snapshot. The findings' proposals
// read from that snapshot, so they can be staged until it is closed.
func (t *Target) Diagnose(ctx context.Context, snapshot *node.Node) *Report {
	results := make([]checkResult, len(t.Catalog))
	var checks sync.WaitGroup
	for index, definition := range t.Catalog {
		if definition.Check != nil && t.isSelected(definition.ID) {
			checks.Go(func() { results[index] = t.runCheck(ctx, snapshot.NewScope(), definition) })
		}
	}
	var chain health.Chain
	var failure *health.Failure
	if snapshot.IsLive() && t.isSelected(fault.UnrecognizedFailure) {
		checks.Go(func() { chain, failure = health.Judge(ctx, snapshot.NewScope()) })
	}
	report := &Report{}
	report.ResumeInit, report.InitRunning = findResumeInit(snapshot.NewScope())
	report.Assumptions = listAssumptions(snapshot.NewScope())
	checks.Wait()

	for index, result := range results {
		report.add(t.Catalog[index], result)
	}
	report.Findings = t.Catalog.Rank(report.Findings, func(finding fault.Finding) fault.ID { return finding.ID })
	t.addComponents(report, chain, failure)
	return report
}

// isSelected reports whether the catalog has the fault id, and Only does not exclude it.
func (t *Target) isSelected(id fault.ID) bool {
	_, isKnown := t.Catalog.Lookup(id)
	return isKnown && (len(t.Only) == 0 || slices.Contains(t.Only, id))
}

type checkResult struct {
	findings []fault.Finding
	err      error
}

// runCheck runs one check in its own scope n. It withholds findings that rest on an
// unknown, and turns a panic into the check's error.
func (t *Target) runCheck(ctx context.Context, n *node.Node, definition *fault.Fault) (result checkResult) {
	defer func() {
		if value := recover(); value != nil {
			result = checkResult{err: fmt.Errorf("the check panicked, which is a bug in nodemend: %v", value)}
		}
	}()
	pass := &fault.Pass{Node: n, MatchLog: t.explainer.FindEvidence}
	findings, err := definition.Check(ctx, pass)
	for _, unknown := range n.ListUnknowns() {
		if !errors.Is(err, unknown) && (err == nil || !strings.Contains(err.Error(), unknown.Error())) {
			return checkResult{err: unknown}
		}
	}
	for index := range findings {
		completeFinding(pass, definition, &findings[index])
	}
	return checkResult{findings, err}
}

// findResumeInit returns the commands that finish an incomplete kubeadm init, and
// whether that init is still running. There are none if anything they need is unknown.
func findResumeInit(n *node.Node) (commands []string, isRunning bool) {
	if !n.IsLive() {
		return nil, false
	}
	state, err := cluster.GetBootstrapState(n)
	if err != nil || !state.IsInitIncomplete {
		return nil, false
	}
	commands = remedy.BuildResumeInitCommands(n)
	if len(n.ListUnknowns()) > 0 {
		return nil, state.IsInitRunning
	}
	return change.Sanitize(commands), state.IsInitRunning
}
