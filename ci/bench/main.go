// Command bench measures labs and diagnose, each against the alternative that a
// user has. Its arguments name the benchmarks to run; the default is all of them.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/nodemend/nodemend/ci/internal/program"
	"github.com/nodemend/nodemend/harness"
)

var benchmarks = []struct {
	name string
	run  func(context.Context, *harness.Harness, *table) error
}{
	{"clusters", benchmarkClusters},
	{"vm", benchmarkVMCluster},
	{"diagnose", benchmarkDiagnose},
	{"kubeadm", benchmarkKubeadm},
	{"core", benchmarkCoreScenarios},
	{"all", benchmarkAllScenarios},
}

func main() {
	program.Main(harness.Container, "", func(ctx context.Context, h *harness.Harness) error {
		results, runCount := &table{}, 0
		defer results.printRows()
		for _, benchmark := range benchmarks {
			if len(os.Args) > 1 && !slices.Contains(os.Args[1:], benchmark.name) {
				continue
			}
			runCount++
			if err := benchmark.run(ctx, h, results); err != nil {
				return fmt.Errorf("%s: %w", benchmark.name, err)
			}
		}
		if runCount < len(os.Args)-1 {
			return fmt.Errorf("the benchmarks are clusters, vm, diagnose, kubeadm, core and all, not %q", os.Args[1:])
		}
		return nil
	})
}

type table struct{ rows []string }

// addRow records a measurement. If baseline is 0, description holds a target.
func (t *table) addRow(label string, measured, baseline time.Duration, description string) {
	comparison := "\t"
	if baseline > 0 {
		comparison = fmt.Sprintf("%.3fs\t%.1f", baseline.Seconds(), float64(baseline)/float64(measured))
	}
	t.rows = append(t.rows, fmt.Sprintf("%s\t%.3fs\t%s\t%s", label, measured.Seconds(), comparison, description))
	log.Print(t.rows[len(t.rows)-1])
}

func (t *table) printRows() {
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, row := range append([]string{"WORK\tNODEMEND\tBASELINE\tRATIO\tBASELINE OR TARGET"}, t.rows...) {
		fmt.Fprintln(out, row)
	}
	_ = out.Flush()
}

func computeMedian(durations []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(durations))[len(durations)/2]
}
