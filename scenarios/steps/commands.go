package steps

import (
	"context"
	"errors"
	"strings"

	"github.com/nodemend/nodemend/harness"
)

// kubeadmInitSuccessMessage is the only sign that a script ran a complete kubeadm init.
const kubeadmInitSuccessMessage = "control-plane has initialized successfully"

// setLastProcess makes process the one whose output later steps watch.
func (s *Session) setLastProcess(process *harness.Process) {
	s.lastProcess, s.isAttemptPending = process, true
}

// waitForLastProcess returns an error unless the last process succeeds.
func (s *Session) waitForLastProcess(ctx context.Context) error {
	s.isAttemptPending = false
	if err := s.lastProcess.Wait(ctx); err != nil {
		return err
	}
	s.appendOutput(s.lastProcess.Output())
	return nil
}

// runPrintedCommands runs commands that nodemend printed, in one shell.
func (s *Session) runPrintedCommands(ctx context.Context, node *harness.Node, commands []string) error {
	s.appendOutput("$ " + strings.Join(commands, "\n$ "))
	s.setLastProcess(node.Start(strings.Join(commands, "\n")))
	return s.waitForLastProcess(ctx)
}

func startScript(_ context.Context, s *Session, node *harness.Node, script string) error {
	s.setLastProcess(node.Start(script))
	return nil
}

func runScript(ctx context.Context, s *Session, node *harness.Node, script string) error {
	s.setLastProcess(node.Start(script))
	if err := s.waitForLastProcess(ctx); err != nil {
		return err
	}
	return s.completeScriptedInit(ctx, node)
}

// completeScriptedInit gives an init that the last process ran the kubeconfig and the pod
// network, as the init step does.
func (s *Session) completeScriptedInit(ctx context.Context, node *harness.Node) error {
	if strings.Contains(s.lastProcess.Output(), kubeadmInitSuccessMessage) {
		return node.CompleteInit(ctx)
	}
	return nil
}

func startInit(_ context.Context, s *Session, node *harness.Node) error {
	s.initProcesses[node] = node.StartInit()
	s.setLastProcess(s.initProcesses[node])
	return nil
}

func startInitWithFlags(_ context.Context, s *Session, node *harness.Node, flags string) error {
	s.initProcesses[node] = node.StartInitWithFlags(flags)
	s.setLastProcess(s.initProcesses[node])
	return nil
}

func removeKubeadmConfig(ctx context.Context, _ *Session, node *harness.Node) error {
	return node.RemoveKubeadmConfig(ctx)
}

func runInit(ctx context.Context, s *Session, node *harness.Node) error {
	return errors.Join(startInit(ctx, s, node), s.waitForLastProcess(ctx))
}

func finishInit(ctx context.Context, s *Session, node *harness.Node) error {
	var initErr error
	if process := s.initProcesses[node]; process != nil {
		s.setLastProcess(process)
		initErr = s.waitForLastProcess(ctx)
		if initErr == nil || ctx.Err() != nil {
			return initErr
		}
	}
	report, err := s.diagnoseNode(ctx, node)
	if err != nil {
		return err
	}
	if len(report.ResumeInit) == 0 {
		return errors.Join(&harness.AssertionError{Expected: "diagnose to print the commands that finish the init", Actual: "none"}, initErr)
	}
	if err := s.runPrintedCommands(ctx, node, report.ResumeInit); err != nil {
		return err
	}
	return node.CompleteInit(ctx)
}

func startJoin(ctx context.Context, s *Session, node, controlPlane *harness.Node) error {
	process, err := node.StartJoin(ctx, controlPlane)
	if err == nil {
		s.setLastProcess(process)
	}
	return err
}

func runJoin(ctx context.Context, s *Session, node, controlPlane *harness.Node) error {
	if err := startJoin(ctx, s, node, controlPlane); err != nil {
		return err
	}
	return s.waitForLastProcess(ctx)
}
