// Command nodemend reproduces, diagnoses and fixes kubeadm nodes that do not start.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/nodemend/nodemend/cmd/nodemend/internal/cli"
	"github.com/nodemend/nodemend/cmd/nodemend/internal/node"
	"github.com/nodemend/nodemend/harness"
	"github.com/nodemend/nodemend/scenarios/catalog"
)

func main() {
	node.RunKubeadmIfSelected(os.Args)
	cobra.EnableCommandSorting = false // help lists the commands in the order of use
	ctx := cli.HandleInterrupts(os.Stderr)
	streams := cli.Streams{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	status, err := cli.Execute(ctx, newRootCommand(), os.Args[1:], streams)
	if err != nil {
		cli.PrintError(os.Stderr, err)
	}
	os.Exit(status)
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "nodemend",
		Short:         "Reproduce, diagnose and fix kubeadm nodes that do not start",
		Version:       getVersion(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	nodeCommands := node.NewCommands(node.Dependencies{
		ListFeaturesByFault: catalog.MapFeatureFiles,
		FindLinuxBinaries:   harness.FindLinuxBinaries,
	})
	addCommandGroup(root, "Fix a node", append(nodeCommands, newFaultsCommand())...)
	addCommandGroup(root, "Run and write scenarios",
		withLab(newRunCommand()), newNewCommand(), newStepsCommand(), newLintCommand(),
		withLab(newSweepCommand()))
	addCommandGroup(root, "Work in a lab manually",
		withLab(newUpCommand()), withLab(newShellCommand()), withLab(newCheckCommand()),
		withLab(newDownCommand()), withLab(newCleanCommand()))
	root.AddCommand(newVersionCommand(), node.NewServeCommand(newRootCommand))
	return root
}

func addCommandGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, cmd := range commands {
		cmd.GroupID = title
	}
	root.AddCommand(commands...)
}

// withLab prepares a command that uses a container engine. When interrupted, it
// removes what it created before the process exits. It writes to a terminal
// directly, because its progress display needs control codes.
func withLab(cmd *cobra.Command) *cobra.Command {
	cmd.PreRun = func(cmd *cobra.Command, _ []string) {
		cmd.SetContext(cli.DelayExitOnceWatched(cmd.Context()))
		if cli.IsTerminal(os.Stdout) {
			cmd.SetOut(os.Stdout)
		}
		if cli.IsTerminal(os.Stderr) {
			cmd.SetErr(os.Stderr)
		}
	}
	return cmd
}
