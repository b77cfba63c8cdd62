package scenarios

import (
	"context"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/nodemend/nodemend/harness"
	"github.com/nodemend/nodemend/scenarios/internal/schedule"
	"github.com/nodemend/nodemend/scenarios/proof"
	"github.com/nodemend/nodemend/scenarios/result"
	"github.com/nodemend/nodemend/scenarios/steps"
)

// runner runs the executions of a task, and derives its result from their outcomes.
type runner struct {
	options   Options
	labs      *harness.Harness
	output    *result.Directory
	scheduler *schedule.Scheduler
}

func (r runner) acquireSlot(ctx context.Context, t *task) (release func(), err error) {
	return r.scheduler.Acquire(ctx, t.countCapacityUnits(), t.nodeType == harness.VM && r.labs.EmulatesVMs())
}

// startTasks starts tasks in order, each as soon as it gets a slot, and adds them to running.
func (r runner) startTasks(ctx context.Context, tasks []*task, running *sync.WaitGroup) error {
	for _, t := range tasks {
		release, err := r.acquireSlot(ctx, t)
		if err != nil {
			return err
		}
		running.Go(func() { r.runTask(ctx, t, release) })
	}
	return nil
}

// runTask runs the scenario in the slot that release frees, and then its proofs. It
// leaves the status empty if an interruption caused a failure.
func (r runner) runTask(ctx context.Context, t *task, release func()) {
	start := time.Now()
	artifacts, err := r.output.ResetArtifacts(t.artifactName)
	outcome := labOutcome{Outcome: steps.Outcome{Err: err}}
	primary := newExecution(t, artifacts, r.options.Observer)
	primary.keepsOnFailure = r.options.Keep
	if err == nil {
		defer artifacts.Close()
		if r.options.Prove {
			primary.steps = slices.Concat(primary.steps, proof.BuildRebootSteps(t.scenario))
		}
		outcome = primary.run(ctx, r.labs)
	}
	release()
	t.result.Seconds, t.result.ShellCommands = time.Since(start).Seconds(), outcome.shellCommands
	// This bounds the memory that a finished scenario holds until the run ends.
	t.result.Steps = result.Sanitize(outcome.Steps)

	status := result.Passed
	if outcome.Err != nil && len(outcome.Steps) <= len(t.scenario.Steps) {
		status = result.Failed
		t.result.Class, t.result.Reason = t.scenario.ClassifyFailure(outcome.Outcome), outcome.DescribeFailure()
	} else if r.options.Prove {
		t.result.Proofs = append(r.runProofs(ctx, primary, outcome.Outcome),
			proof.EvaluateReboot(t.scenario, outcome.Outcome))
		if index := slices.IndexFunc(t.result.Proofs, isFailedProof); index >= 0 {
			failed := t.result.Proofs[index]
			status, t.result.Class, t.result.Reason = result.Failed, result.ProofFailed, failed.Name+": "+failed.Detail
		}
	}
	if ctx.Err() != nil && status == result.Failed {
		t.result.Class = ""
		return
	}
	t.result.Status = status
	r.options.Observer.OnScenarioEnd(t.result)
}

func isFailedProof(p result.Proof) bool { return p.Status == result.Failed }

// runProofs runs the proof cases concurrently. passed is the outcome of primary.
func (r runner) runProofs(ctx context.Context, primary execution, passed steps.Outcome) []result.Proof {
	proofCases := proof.BuildCases(primary.task.scenario, passed)
	proofs, shellCommands := make([]result.Proof, len(proofCases)), make([][]string, len(proofCases))
	var running sync.WaitGroup
	for i, proofCase := range proofCases {
		running.Go(func() {
			outcome := r.runProofCase(ctx, primary, proofCase)
			proofs[i], shellCommands[i] = proofCase.Evaluate(outcome.Outcome), outcome.shellCommands
		})
	}
	running.Wait()
	primary.task.result.ShellCommands = append(primary.task.result.ShellCommands, slices.Concat(shellCommands...)...)
	return proofs
}

// runProofCase runs a copy of the scenario's execution with the steps of proofCase.
func (r runner) runProofCase(ctx context.Context, e execution, proofCase proof.Case) labOutcome {
	if len(proofCase.Steps) == 0 {
		return labOutcome{}
	}
	release, err := r.acquireSlot(ctx, e.task)
	if err != nil {
		return labOutcome{Outcome: steps.Outcome{Err: err}}
	}
	defer release()
	e.steps, e.stepPrefix = proofCase.Steps, proofCase.Name+": "
	e.subdirectory = path.Join("proofs", formatSlug(proofCase.Name))
	e.isUnexpected = func(outcome steps.Outcome) bool { return isFailedProof(proofCase.Evaluate(outcome)) }
	return e.run(ctx, r.labs)
}
