package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/nodemend/nodemend/cmd/nodemend/internal/cli"
	"github.com/nodemend/nodemend/scenarios"
	"github.com/nodemend/nodemend/scenarios/feature"
	"github.com/nodemend/nodemend/scenarios/report"
	"github.com/nodemend/nodemend/scenarios/result"
)

func newRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [PATH...]",
		Short: "Reproduce, fix and verify failures on real nodes",
		Long: `Run runs scenarios on real nodes. It finds or starts a Docker engine and builds
the images itself. A PATH is a feature file, FILE:LINE, a directory, or the name of
a built-in feature; without one, every built-in scenario runs.`,
		Example: "  nodemend run --tags @core\n  nodemend run --prove ./mine.feature",
	}
	var options scenarios.Options
	labFlags := addLabFlags(cmd)
	flags := cmd.Flags()
	tags := flags.String("tags", "", "only scenarios that match this `expression`, such as '@core and not @cgroup-v2'")
	changed := flags.String("changed", "", "only scenarios that the changes since the Git `revision` can affect")
	flags.StringVar(&options.Shard, "shard", "", "only shard `I/N` of the selection")
	flags.IntVar(&options.Jobs, "jobs", 0, "maximum number of concurrent labs (default: twice the engine's cores)")
	flags.IntVar(&options.Repeat, "repeat", 1, "run each scenario this many times and print its pass rate")
	flags.BoolVar(&options.Prove, "prove", false, "also prove that no scenario passes by accident")
	allowSkips := flags.Bool("allow-skips", false, "do not exit 2 when a scenario's requirement cannot be met")
	flags.BoolVar(&options.Keep, "keep", false, "leave the lab of a failed scenario running")
	flags.StringVar(&options.OutputDirectory, "out", "out", "`directory` for reports and artifacts")
	format := cli.AddFormatFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, paths []string) (err error) {
		if options.Jobs < 0 || options.Repeat < 1 || options.Repeat > 1000 {
			return errors.New("--jobs must not be negative, and --repeat must be from 1 to 1000")
		}
		options.LabOptions, err = labFlags.Resolve()
		if err != nil {
			return err
		}
		selected, err := feature.Select(cmd.Context(), paths, *tags, options.Shard)
		if err != nil {
			return err
		}
		if *changed != "" {
			changes, err := feature.ListChanges(cmd.Context(), *changed)
			if err != nil {
				return fmt.Errorf("--changed: %w", err)
			}
			if selected = changes.SelectAffected(selected); len(selected) == 0 {
				cmd.PrintErrf("No scenario ran: the changes since %s affect none.\n", *changed)
				return nil
			}
		}
		options.Command = report.FormatRunCommand(result.Versions(options.Versions), listChangedFlags(cmd), paths)
		options.Observer = report.NewProgress(cmd.Context(), cmd.ErrOrStderr())
		run, err := scenarios.Run(cmd.Context(), selected, options)
		switch {
		case run == nil || err != nil && run.Count(result.Passed)+run.Count(result.Failed) == 0:
			return err
		case *format == cli.FormatJSON:
			err = errors.Join(err, cli.PrintJSON(cmd.OutOrStdout(), run))
		default:
			err = errors.Join(err, report.PrintRun(cmd.OutOrStdout(), run))
		}
		if err != nil {
			return err
		}
		err = run.CheckSuccess(*allowSkips)
		if errors.Is(err, result.ErrScenarioFailed) {
			return cli.ErrUnhealthy
		}
		return err
	}
	return cmd
}

// listChangedFlags returns --NAME=VALUE for each flag on the command line, sorted by name.
func listChangedFlags(cmd *cobra.Command) []string {
	var flags []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			flags = append(flags, "--"+flag.Name+"="+flag.Value.String())
		}
	})
	return flags
}
