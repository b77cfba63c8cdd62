// Package scenarios runs the scenarios of feature files in labs, with their proofs,
// and writes the reports.
package scenarios

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/nodemend/nodemend/harness"
	"github.com/nodemend/nodemend/scenarios/feature"
	"github.com/nodemend/nodemend/scenarios/internal/schedule"
	"github.com/nodemend/nodemend/scenarios/report"
	"github.com/nodemend/nodemend/scenarios/result"
)

// ErrInterrupted is the error of a run whose context was canceled.
var ErrInterrupted = errors.New("interrupted")

// Run runs the scenarios, writes the reports, and returns the sanitized results. A
// failed scenario is a result, not an error. If ctx is canceled or the engine fails,
// Run removes its labs and returns the results so far with the error. The results
// are nil only if the output directory is unusable.
func Run(ctx context.Context, selected []*feature.Scenario, options Options) (*result.Run, error) {
	output, err := result.CreateDirectory(options.OutputDirectory)
	if err != nil {
		return nil, err
	}
	defer output.Close()
	if err := output.CheckReportsWritable(); err != nil {
		return nil, err
	}

	run := &result.Run{
		Versions: result.Versions(options.Versions), Command: options.Command, Shard: options.Shard, Started: time.Now(),
	}
	tasks := buildTasks(selected, options)
	// The engine is not started for scenarios that cannot run on any engine.
	pending := slices.DeleteFunc(slices.Clone(tasks), func(t *task) bool {
		return !t.selectNodeType(options, !t.scenario.Requirements.CgroupV1)
	})
	if len(pending) > 0 {
		err = runTasks(ctx, run, pending, options, output)
	}
	if ctx.Err() != nil {
		err = ErrInterrupted
	}
	for _, t := range tasks {
		if t.result.Status == "" {
			t.result.Status, t.result.Reason, t.result.ArtifactDirectory = result.Skipped, "the run ended before it did", ""
		}
		t.annotateSteps()
		run.Scenarios = append(run.Scenarios, t.result)
	}
	slices.SortStableFunc(run.Scenarios, result.CompareScenarios)
	run.Seconds = time.Since(run.Started).Seconds()
	run = result.Sanitize(run)
	return run, errors.Join(err, report.WriteRun(output, run))
}

func runTasks(ctx context.Context, run *result.Run, tasks []*task, options Options, output *result.Directory) (err error) {
	labs, err := options.OpenHarness(ctx, options.Observer.OnMessage)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, labs.Close()) }()

	tasks = slices.DeleteFunc(tasks, func(t *task) bool { return !t.selectNodeType(options, labs.HasCgroupV2()) })
	if len(tasks) == 0 {
		return nil
	}
	maxCapacityUnits, tasksByType := 0, map[harness.NodeType][]*task{}
	for _, t := range tasks {
		maxCapacityUnits, tasksByType[t.nodeType] = max(maxCapacityUnits, t.countCapacityUnits()), append(tasksByType[t.nodeType], t)
	}
	if err := labs.Prepare(ctx, maxCapacityUnits, false); err != nil {
		return err
	}
	run.Substitutes = options.Versions.Substitutes()
	jobs := cmp.Or(options.Jobs, schedule.LabsPerCore*labs.CPUCount())
	r := runner{options, labs, output, schedule.New(jobs, labs.NodeCapacity())}

	// Container scenarios give their verdicts first, while the image of the VMs is built.
	var preparation errgroup.Group
	if len(tasksByType[harness.VM]) > 0 {
		preparation.Go(func() error { return labs.PrepareVMs(ctx) })
	}
	var running sync.WaitGroup
	defer running.Wait()
	startErr := r.startTasks(ctx, tasksByType[harness.Container], &running)
	vmErr := preparation.Wait()
	run.Images, err = labs.ListImageDigests(context.WithoutCancel(ctx))
	if err := cmp.Or(startErr, vmErr, err); err != nil {
		return err
	}
	return r.startTasks(ctx, tasksByType[harness.VM], &running)
}
