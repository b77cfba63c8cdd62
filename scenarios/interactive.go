package scenarios

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/nodemend/nodemend/harness"
	"github.com/nodemend/nodemend/scenarios/feature"
	"github.com/nodemend/nodemend/scenarios/result"
	"github.com/nodemend/nodemend/scenarios/steps"
)

// keptState is what Check needs from the execution that left a lab running.
type keptState struct {
	Scenario          *result.Scenario
	ClosingAssertions []steps.Step
	Settings          steps.NodeSettings
}

func keepLab(lab *harness.Lab, scenario *feature.Scenario, session *steps.Session) error {
	state, err := json.Marshal(keptState{newScenarioResult(scenario), scenario.ListClosingAssertions(), session.Settings})
	if err != nil {
		return err
	}
	return lab.Keep(state)
}

// Up runs a scenario up to its symptom and leaves the lab running. It omits the
// diagnosis steps, so that the sanitized result does not reveal the cause.
func Up(ctx context.Context, scenario *feature.Scenario, options Options) (_ *result.Scenario, err error) {
	output, err := result.CreateDirectory(options.OutputDirectory)
	if err != nil {
		return nil, err
	}
	defer output.Close()
	t := buildTasks([]*feature.Scenario{scenario}, options)[0]
	t.result.Faults = nil
	labs, err := options.OpenHarness(ctx, options.Observer.OnMessage)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, labs.Close()) }()

	if !t.selectNodeType(options, labs.HasCgroupV2()) {
		return nil, fmt.Errorf("%s: %s", scenario.Location(), t.result.Reason)
	}
	artifacts, err := output.ResetArtifacts(t.artifactName)
	if err != nil {
		return nil, err
	}
	defer artifacts.Close()
	if err := labs.Prepare(ctx, t.countCapacityUnits(), t.nodeType == harness.VM); err != nil {
		return nil, err
	}
	e := newExecution(t, artifacts, options.Observer)
	e.steps, e.keepsOnSuccess = scenario.ListStepsToSymptom(), true
	outcome := e.run(ctx, labs)
	t.result.ShellCommands = outcome.shellCommands
	return completeResult(t.result, outcome.Outcome, options.Observer), ctx.Err()
}

// Check runs the closing assertions of the kept lab's scenario, to verify a repair
// made by hand or by another tool, and returns the sanitized result. timeout, unless
// it is 0, replaces the timeout of each assertion.
func Check(ctx context.Context, timeout time.Duration, observer Observer) (checked *result.Scenario, err error) {
	if timeout < 0 {
		return nil, errors.New("--within must not be negative")
	}
	err = harness.Resume(ctx, func(lab *harness.Lab, encodedState []byte) error {
		state, err := decodeKeptState(encodedState, timeout)
		if err != nil {
			return err
		}
		for _, node := range lab.Nodes() {
			state.Scenario.Node = result.NodeType(node.Type)
			if err := completeManualInit(ctx, node); err != nil {
				return err
			}
		}
		session := steps.NewSession(lab, "", state.Scenario.File)
		session.Settings = state.Settings
		outcome := session.Execute(ctx, state.ClosingAssertions, func(step steps.Step) {
			observer.OnStepStart(state.Scenario, step.String())
		})
		checked = completeResult(state.Scenario, outcome, observer)
		return ctx.Err()
	})
	return checked, err
}

func decodeKeptState(encoded []byte, timeout time.Duration) (keptState, error) {
	var state keptState
	if err := json.Unmarshal(encoded, &state); err != nil {
		return state, err
	}
	if state.Scenario == nil || state.Settings.StablePeriods == nil {
		return state, errors.New("another release of nodemend started this lab; run 'nodemend down' and 'nodemend up' again")
	}
	if len(state.ClosingAssertions) == 0 {
		return state, fmt.Errorf("%s has no closing assertion that can be run again", state.Scenario.Location())
	}
	for i := range state.ClosingAssertions {
		step := &state.ClosingAssertions[i]
		if err := step.Bind(); err != nil {
			return state, err
		}
		step.Within = cmp.Or(timeout, step.Within)
	}
	return state, nil
}

// completeManualInit installs the kubeconfig and the pod network on a node where the
// user has finished kubeadm init, whose last phase creates kube-proxy.
func completeManualInit(ctx context.Context, node *harness.Node) error {
	_, err := node.Run(ctx, "kubectl --kubeconfig /etc/kubernetes/admin.conf -n kube-system get daemonset kube-proxy")
	if isInitialized := err == nil; isInitialized && node.InitTime().IsZero() {
		return node.CompleteInit(ctx)
	}
	return nil
}

// completeResult records the outcome of a part of a scenario, and returns a sanitized copy.
func completeResult(scenario *result.Scenario, outcome steps.Outcome, observer Observer) *result.Scenario {
	scenario.Status, scenario.Steps = result.Passed, outcome.Steps
	if outcome.Err != nil {
		scenario.Status, scenario.Reason = result.Failed, outcome.DescribeFailure()
	}
	for _, step := range outcome.Steps {
		scenario.Seconds += step.Seconds
	}
	observer.OnScenarioEnd(scenario)
	return result.Sanitize(scenario)
}

// RunShell runs root's shell, with this process's standard streams, on the named node
// of the kept lab, or on its first node if nodeName is empty.
func RunShell(ctx context.Context, nodeName string, isTerminal bool) error {
	return harness.Resume(ctx, func(lab *harness.Lab, _ []byte) error {
		if len(lab.Nodes()) == 0 {
			return errors.New("the lab has no node")
		}
		node, err := lab.Node(cmp.Or(nodeName, lab.Nodes()[0].Name))
		if err != nil {
			return err
		}
		shell := node.NewShellCommand(isTerminal)
		shell.Stdin, shell.Stdout, shell.Stderr = os.Stdin, os.Stdout, os.Stderr
		err = shell.Run()
		if errors.As(err, new(*exec.ExitError)) {
			return ErrShellFailed
		}
		return err
	})
}

// ErrShellFailed means that the shell of RunShell exited with a non-zero status.
var ErrShellFailed = errors.New("the shell exited with a non-zero status")
