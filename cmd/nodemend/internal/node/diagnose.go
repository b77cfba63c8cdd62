package node

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/nodemend/nodemend/cmd/nodemend/internal/cli"
	"github.com/nodemend/nodemend/fixers"
)

func newDiagnoseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diagnose",
		Short: "Find out why this node does not start",
		Long: `Diagnose tests whether each component of this node works, checks for faults, and prints them,
root cause first. A failure that no fault explains is shown with the component's own errors. It changes nothing.
Warnings follow the faults and do not affect the exit status.

It exits 0 if the node is healthy, 1 if it found a fault, and 2 if it found none but a check could not run
or a component is still starting.`,
		Example: `  sudo nodemend diagnose
  sudo nodemend diagnose --config kubeadm.yaml --manifest kube-flannel.yml
  sudo nodemend diagnose -- kubeadm init --image-repository registry.example.com/k8s
  nodemend diagnose --root /mnt/image -o json`,
	}
	getOptions := addDiagnosisFlags(cmd)
	format := cli.AddFormatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		report, err := fixers.Diagnose(cmd.Context(), getOptions())
		if err != nil {
			return err
		}
		if *format == cli.FormatText {
			newFindingPrinter(cmd.OutOrStdout(), newTarget(cmd, "")).printReport(report)
		} else if err := cli.PrintJSON(cmd.OutOrStdout(), report); err != nil {
			return err
		}
		return checkReport(report)
	}
	return cmd
}

// checkReport returns the error that gives the exit status for report.
func checkReport(report *fixers.Report) error {
	switch {
	case len(report.Findings) > 0:
		return cli.ErrUnhealthy
	case isStarting(report):
		return errors.New("no fault was found, but the node is still starting")
	case !report.Healthy():
		return errors.New("no fault was found, but not every check could run")
	}
	return nil
}
