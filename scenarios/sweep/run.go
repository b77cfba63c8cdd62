// Package sweep mutates one thing on each of many working clusters, and scores
// nodemend's diagnosis and fix of the failures that result.
package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/nodemend/nodemend/harness"
	"github.com/nodemend/nodemend/scenarios"
	"github.com/nodemend/nodemend/scenarios/internal/schedule"
	"github.com/nodemend/nodemend/scenarios/sweep/inventory"
	"github.com/nodemend/nodemend/scenarios/sweep/mutation"
)

const (
	// MaxCount is the largest value of Options.Count, and of an index in Options.Only.
	MaxCount = 1000
	// labsPerCore exceeds that of scenarios, because the lab of a broken node mostly waits for a timeout.
	labsPerCore    = schedule.LabsPerCore + 1
	clusterTimeout = 5 * time.Minute
)

// Options configure Run and List.
type Options struct {
	scenarios.LabOptions
	Seed uint64
	// Count is the number of mutations. Only, unless it is empty, selects them by index instead.
	Count int
	Only  []int
	// BrokenLimit, unless it is 0, starts no more labs once that many mutations have broken a node.
	BrokenLimit int
	// Jobs is the maximum number of concurrent labs; 0 means three for each of the engine's cores.
	Jobs            int
	OutputDirectory string
	// OnMessage reports set-up work, and OnResult each mutation as it ends. Both may be called concurrently.
	OnMessage func(line string)
	OnResult  func(*Result)
}

func (o Options) listIndexes() []int {
	if len(o.Only) > 0 {
		return slices.Compact(slices.Sorted(slices.Values(o.Only)))
	}
	var indexes []int
	for index := range o.Count {
		indexes = append(indexes, index+1)
	}
	return indexes
}

type sweeper struct {
	Options
	labs      *harness.Harness
	scheduler *schedule.Scheduler
	// starts allows one starting cluster for each core. More would start no sooner, and
	// would slow the recovery of the mutated nodes.
	starts *semaphore.Weighted
}

// withSweeper opens a harness for the duration of use.
func withSweeper(ctx context.Context, options Options, use func(sweeper) error) (err error) {
	options.NodeType = cmp.Or(options.NodeType, harness.Container)
	labs, err := options.OpenHarness(ctx, options.OnMessage)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, labs.Close()) }()
	if err := labs.Prepare(ctx, 2*options.NodeType.CapacityUnits(), options.NodeType == harness.VM); err != nil {
		return err
	}
	scheduler := schedule.New(cmp.Or(options.Jobs, labsPerCore*labs.CPUCount()), labs.NodeCapacity())
	return use(sweeper{options, labs, scheduler, semaphore.NewWeighted(int64(labs.CPUCount()))})
}

// List returns the mutations that Run would make. It starts labs to discover them.
func List(ctx context.Context, options Options) (mutations []mutation.Mutation, err error) {
	err = withSweeper(ctx, options, func(s sweeper) (err error) {
		mutations, err = s.drawMutations(ctx)
		return err
	})
	return mutations, err
}

// Run makes each mutation in a lab of its own, and saves its result as it ends. A miss
// is a result, not an error. If ctx is canceled, Run returns the results so far with the error.
func Run(ctx context.Context, options Options) (*Report, error) {
	start, report := time.Now(), &Report{Seed: options.Seed, Results: []*Result{}}
	output, err := createOutputDirectory(options.OutputDirectory, options.Seed)
	if err != nil {
		return report, err
	}
	err = withSweeper(ctx, options, func(s sweeper) error {
		mutations, err := s.drawMutations(ctx)
		if err != nil {
			return err
		}
		report.Results, err = s.runMutations(ctx, mutations, output)
		return err
	})
	if ctx.Err() != nil {
		err = scenarios.ErrInterrupted
	}
	report.Seconds, report.Summary, report.Directory = time.Since(start).Seconds(), summarize(report.Results), output.path
	// A rerun of some mutations must not replace the summary of the whole sweep.
	if len(options.Only) == 0 && len(report.Results) > 0 {
		err = errors.Join(err, output.writeSummary(report))
	}
	return report, err
}

func (s sweeper) runMutations(
	ctx context.Context, mutations []mutation.Mutation, output outputDirectory,
) ([]*Result, error) {
	var (
		running     errgroup.Group
		mutex       sync.Mutex
		results     = []*Result{}
		acquireErr  error
		brokenCount int
	)
	for _, m := range mutations {
		var release func()
		if release, acquireErr = s.acquireSlot(ctx, m.Node); acquireErr != nil {
			break
		}
		mutex.Lock()
		isComplete := s.BrokenLimit > 0 && brokenCount >= s.BrokenLimit
		mutex.Unlock()
		if isComplete {
			release()
			break
		}
		running.Go(func() error {
			defer release()
			result := s.runTrial(ctx, m)
			if result.Error != "" && ctx.Err() != nil {
				return nil // the interruption caused the error
			}
			err := output.writeResult(result)
			mutex.Lock()
			defer mutex.Unlock()
			results = append(results, result)
			if result.Outcome == OutcomeBroken {
				brokenCount++
			}
			s.OnResult(result)
			return err
		})
	}
	err := errors.Join(running.Wait(), acquireErr)
	slices.SortFunc(results, func(a, b *Result) int { return cmp.Compare(a.Index, b.Index) })
	return results, err
}

func newClusterSpec(node string) harness.ClusterSpec {
	spec := harness.ClusterSpec{ControlPlanes: []string{mutation.ControlPlane}}
	if node == mutation.Worker {
		spec.Workers = []string{mutation.Worker}
	}
	return spec
}

func (s sweeper) acquireSlot(ctx context.Context, node string) (release func(), err error) {
	capacityUnits := len(newClusterSpec(node).NodeNames()) * s.NodeType.CapacityUnits()
	return s.scheduler.Acquire(ctx, capacityUnits, s.NodeType == harness.VM && s.labs.EmulatesVMs())
}

// cluster is a Ready cluster in a lab of its own.
type cluster struct {
	lab *harness.Lab
	// node is the one to mutate. It may be controlPlane.
	node, controlPlane *harness.Node
	startDuration      time.Duration
}

// withCluster starts the smallest cluster that has the node, for the duration of use.
func (s sweeper) withCluster(ctx context.Context, node string, use func(cluster) error) (err error) {
	if err := s.starts.Acquire(ctx, 1); err != nil {
		return err
	}
	endStart := sync.OnceFunc(func() { s.starts.Release(1) })
	defer endStart()
	lab, err := s.labs.NewLab(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lab.Close()) }()
	start := time.Now()
	if err := lab.AddCluster(ctx, newClusterSpec(node), s.NodeType, clusterTimeout); err != nil {
		return fmt.Errorf("starting the cluster: %w", err)
	}
	endStart()
	nodes := lab.Nodes() // sorted by name
	return use(cluster{lab: lab, controlPlane: nodes[0], node: nodes[len(nodes)-1], startDuration: time.Since(start)})
}

// drawMutations discovers each node that the seed's sequence needs, and returns the selected mutations.
func (s sweeper) drawMutations(ctx context.Context) ([]mutation.Mutation, error) {
	indexes := s.listIndexes()
	count := slices.Max(indexes)
	var nodes []string
	for index := 1; index <= count; index++ {
		if node := mutation.SelectNode(s.Seed, index); !slices.Contains(nodes, node) {
			nodes = append(nodes, node)
		}
	}
	s.OnMessage(fmt.Sprintf("seed %d: discovering what can be mutated", s.Seed))
	candidates := make([][]mutation.Mutation, len(nodes))
	group, ctx := errgroup.WithContext(ctx)
	for i, node := range nodes {
		group.Go(func() (err error) {
			candidates[i], err = s.listCandidates(ctx, node)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	drawn := mutation.Draw(s.Seed, count, slices.Concat(candidates...))
	if len(drawn) < count {
		return nil, fmt.Errorf("seed %d has %d distinct mutations, and %d were requested", s.Seed, len(drawn), count)
	}
	return slices.DeleteFunc(drawn, func(m mutation.Mutation) bool { return !slices.Contains(indexes, m.Index) }), nil
}

func (s sweeper) listCandidates(ctx context.Context, node string) (candidates []mutation.Mutation, err error) {
	release, err := s.acquireSlot(ctx, node)
	if err != nil {
		return nil, err
	}
	defer release()
	err = s.withCluster(ctx, node, func(c cluster) error {
		ctx, cancel := context.WithTimeout(ctx, c.lab.ScaleTimeout(commandTimeout))
		defer cancel()
		things, err := inventory.Discover(ctx, node, c.node.Run, c.controlPlane.Run)
		if err != nil {
			return err
		}
		candidates = mutation.List(node, things)
		s.OnMessage(fmt.Sprintf("%s has %d files, %d ports and %d routes, which allow %d mutations",
			node, len(things.Files), len(things.Endpoints), len(things.Routes), len(candidates)))
		return nil
	})
	return candidates, err
}
