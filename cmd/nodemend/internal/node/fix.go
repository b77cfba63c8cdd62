package node

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/nodemend/nodemend/cmd/nodemend/internal/cli"
	"github.com/nodemend/nodemend/fixers"
)

func newFixCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fix",
		Short: "Fix this node's faults, and record the changes for undo",
		Long: `Fix diagnoses this node, shows the changes that would fix it, and asks before making them.
It repeats that until no fault is left that it can fix. A change that fails a health check is rolled back.
A warning is fixed only if --only names it.

It exits 0 if no fault remains, 1 if one does, and 2 if it could not run.`,
		Example: `  sudo nodemend fix
  sudo nodemend fix --yes --mirror registry.example.com/k8s
  sudo nodemend fix -- kubeadm init --pod-network-cidr 10.244.0.0/16
  nodemend fix --root /mnt/image --dry-run`,
	}
	getOptions := addDiagnosisFlags(cmd)
	format := cli.AddFormatFlag(cmd)
	getForcedIDs := addFaultsFlag(cmd, "force",
		"fix the fault `ID` despite its risk, such as recreating running pods (repeatable)")
	dryRun := cmd.Flags().Bool("dry-run", false, "show the changes and make none")
	confirm := addYesFlag(cmd, "Interrupted. Waiting until any change in progress is rolled back.\n")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cli.IgnoreDisconnect()
		printer := newPlanPrinter(cmd, *format)
		var printed []fixers.Finding
		options := fixers.FixOptions{Options: getOptions(), Force: getForcedIDs(), Progress: newProgressPrinter(cmd)}
		if !*dryRun {
			options.Confirm = func(findings []fixers.Finding, plan *fixers.Plan) bool {
				printed = findings
				printer.printRound(findings, plan)
				return confirm()
			}
		}
		outcome, fixErr := fixers.Fix(cmd.Context(), options)
		fixErr = printer.target.qualifyError(fixErr)
		// After an early interrupt the empty report would read as a healthy node.
		if outcome == nil || cmd.Context().Err() != nil && outcome.Run == "" {
			return cmp.Or(fixErr, cmd.Context().Err())
		}
		if *format == cli.FormatText {
			printer.printOutcome(outcome, printed)
		} else if err := cli.PrintJSON(cmd.OutOrStdout(), outcome); err != nil {
			return errors.Join(fixErr, err)
		}
		switch {
		case errors.Is(fixErr, fixers.ErrHarmful):
			cli.PrintError(cmd.ErrOrStderr(), fixErr)
			return cli.ErrUnhealthy
		case fixErr != nil:
			return fixErr
		// Fix has waited for every component that starts by itself, so one that is starting waits for an add-on.
		case len(outcome.Findings) == 0 && (outcome.Changed || isStarting(&outcome.Report) && !*dryRun):
			return nil
		}
		return checkReport(&outcome.Report)
	}
	return cmd
}
