package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nodemend/nodemend/cmd/nodemend/internal/cli"
	"github.com/nodemend/nodemend/scenarios/report"
	"github.com/nodemend/nodemend/scenarios/sweep"
)

func newSweepCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sweep",
		Short: "Break working nodes in generated ways, and score diagnose and fix",
		Long: `Sweep discovers the files, settings, certificates, units, ports and routes of a
working node, and mutates one of them in each of many labs. It scores diagnose on
the result, checks that fix does no harm, and writes each miss as a feature file.
It exits 1 if a broken node was called healthy or a fix did harm.`,
		Example: "  nodemend sweep --broken 60\n  nodemend sweep --seed 7 --only 12,31\n  nodemend sweep --seed 7 --dry-run",
		Args:    cobra.NoArgs,
	}
	var options sweep.Options
	labFlags := addLabFlags(cmd)
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	flags := cmd.Flags()
	flags.Uint64Var(&options.Seed, "seed", 0, "`number` that selects the mutations (default: a random one)")
	flags.IntVar(&options.Count, "count", 20, "number of mutations; with --broken, the default is three times that")
	flags.IntVar(&options.BrokenLimit, "broken", 0, "start no more labs once this many mutations have broken a node")
	flags.IntSliceVar(&options.Only, "only", nil, "only the mutations of --seed with these `indexes`")
	flags.IntVar(&options.Jobs, "jobs", 0, "maximum number of concurrent labs (default: three times the engine's cores)")
	flags.StringVar(&options.OutputDirectory, "out", "out/sweep", "`directory` for results and misses")
	isDryRun := flags.Bool("dry-run", false, "discover and list the mutations with their scripts, and make none")
	format := cli.AddFormatFlag(cmd)
	cmd.MarkFlagsMutuallyExclusive("only", "count")

	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if err := completeSweepOptions(cmd, &options); err != nil {
			return err
		}
		options.LabOptions, err = labFlags.Resolve()
		if err != nil {
			return err
		}
		progress := report.NewProgress(cmd.Context(), cmd.ErrOrStderr())
		options.OnMessage = progress.OnMessage
		options.OnResult = func(result *sweep.Result) { progress.OnMessage(result.FormatLine()) }
		if *isDryRun {
			return printMutations(cmd, options, *format)
		}
		return runSweep(cmd, options, *format)
	}
	return cmd
}

// completeSweepOptions validates the flags, and sets the defaults that depend on other flags.
func completeSweepOptions(cmd *cobra.Command, options *sweep.Options) error {
	isOutOfRange := func(number int) bool { return number < 1 || number > sweep.MaxCount }
	switch {
	case isOutOfRange(options.Count) || slices.ContainsFunc(options.Only, isOutOfRange) ||
		cmd.Flags().Changed("broken") && isOutOfRange(options.BrokenLimit):
		return fmt.Errorf("--count, --broken and each index of --only must be from 1 to %d", sweep.MaxCount)
	case options.Jobs < 0:
		return errors.New("--jobs must not be negative")
	case len(options.Only) > 0 && !cmd.Flags().Changed("seed"):
		return errors.New("--only needs the --seed whose mutations it selects")
	}
	if !cmd.Flags().Changed("seed") {
		options.Seed = rand.Uint64N(1e9)
	}
	if options.BrokenLimit > 0 && !cmd.Flags().Changed("count") {
		options.Count = min(3*options.BrokenLimit, sweep.MaxCount)
	}
	return nil
}

func printMutations(cmd *cobra.Command, options sweep.Options, format cli.Format) error {
	mutations, err := sweep.List(cmd.Context(), options)
	if err != nil {
		return err
	}
	if format == cli.FormatJSON {
		return cli.PrintJSON(cmd.OutOrStdout(), mutations)
	}
	var text strings.Builder
	for _, m := range mutations {
		fmt.Fprintf(&text, "%3d %s: %s %v\n      %s\n",
			m.Index, m.Node, m, m.Components, strings.ReplaceAll(m.Script, "\n", "\n      "))
	}
	_, err = fmt.Fprint(cmd.OutOrStdout(), text.String())
	return err
}

func runSweep(cmd *cobra.Command, options sweep.Options, format cli.Format) error {
	outcome, err := sweep.Run(cmd.Context(), options)
	switch {
	case err != nil && len(outcome.Results) == 0:
		return err
	case format == cli.FormatJSON:
		err = errors.Join(err, cli.PrintJSON(cmd.OutOrStdout(), outcome))
	default:
		err = errors.Join(err, outcome.Print(cmd.OutOrStdout()))
	}
	if err != nil {
		return err
	}
	err = outcome.CheckSuccess()
	if errors.Is(err, sweep.ErrFailed) {
		return cli.ErrUnhealthy
	}
	return err
}
