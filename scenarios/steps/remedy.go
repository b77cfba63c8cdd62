package steps

import (
	"context"
	"errors"
	"strings"

	"github.com/nodemend/nodemend/fixers"
	"github.com/nodemend/nodemend/harness"
	"github.com/nodemend/nodemend/harness/engine"
)

func (s *Session) formatFixCommand(node *harness.Node, flags string) string {
	return s.formatNodemendCommand(node, "fix --yes", flags, s.Settings.Flags[node.Name])
}

// runFix runs "nodemend fix --yes", which must exit with status 0.
func (s *Session) runFix(ctx context.Context, node *harness.Node, flags string) (response[fixers.Outcome], error) {
	fix, err := runForJSON[fixers.Outcome](ctx, node, s.formatFixCommand(node, flags), "")
	if err == nil && fix.isUnhealthy {
		remaining := diagnosis{Findings: fix.value.Findings}
		err = &harness.AssertionError{
			Expected: "fix to leave no fault on " + node.Name,
			Actual:   fix.messages + "exit status 1; remaining: " + remaining.String(),
		}
	}
	return fix, err
}

func fixNode(ctx context.Context, s *Session, node *harness.Node) error {
	return fixNodeWithFlags(ctx, s, node, "")
}

func fixNodeWithFlags(ctx context.Context, s *Session, node *harness.Node, flags string) error {
	fix, err := s.runFix(ctx, node, flags)
	if err != nil {
		return err
	}
	s.appendOutput(fix.messages)
	for _, change := range listFileChanges(fix.value) {
		s.stepResult.Diffs = append(s.stepResult.Diffs, change.Diff)
	}
	secondFix, err := runForJSON[fixers.Outcome](ctx, node, s.formatFixCommand(node, flags), "")
	if err != nil {
		return err
	}
	if secondFix.value.Changed {
		return &harness.AssertionError{Expected: "a second fix to change nothing", Actual: secondFix.messages}
	}
	journal, err := runForJSON[struct{ Runs []fixers.Run }](ctx, node, s.formatNodemendCommand(node, "undo --list"), "")
	runs := journal.value.Runs // newest first
	s.outcome.UndoableNodes[node.Name] = len(runs) > 0 && !runs[0].RestartsOnly
	return err
}

func listFileChanges(outcome fixers.Outcome) []fixers.FileChange {
	var changes []fixers.FileChange
	for _, finding := range outcome.Fixed {
		if finding.Plan != nil {
			changes = append(changes, finding.Plan.Files...)
		}
	}
	return changes
}

func runPrintedRemedy(ctx context.Context, s *Session, node *harness.Node) error {
	report, err := s.diagnoseNode(ctx, node)
	if err != nil {
		return err
	}
	findings := report.listAll()
	if len(findings) == 0 || findings[0].OnControlPlane == "" && len(findings[0].Commands) == 0 {
		return &harness.AssertionError{Expected: "a finding with commands to run", Actual: report.String()}
	}
	commands := findings[0].Commands
	// The operator pastes this command's output before the node's own commands.
	if command := findings[0].OnControlPlane; command != "" {
		output, err := s.runOnControlPlane(ctx, command)
		if err != nil {
			return err
		}
		commands = append([]string{strings.TrimSpace(output)}, commands...)
	}
	if err := s.runPrintedCommands(ctx, node, commands); err != nil {
		return err
	}
	return s.completeScriptedInit(ctx, node)
}

// runOnControlPlane runs command on the lab's first control plane, and returns its output.
func (s *Session) runOnControlPlane(ctx context.Context, command string) (string, error) {
	for _, node := range s.lab.Nodes() {
		_, err := node.Run(ctx, "test -e /etc/kubernetes/manifests/kube-apiserver.yaml")
		if errors.As(err, new(engine.ExitError)) {
			continue
		}
		if err != nil {
			return "", err
		}
		s.appendOutput(node.Name + "$ " + command)
		return node.Run(ctx, command)
	}
	return "", &harness.AssertionError{Expected: "a control plane on which to run " + command, Actual: "none in the lab"}
}
