package node

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/nodemend/nodemend/cmd/nodemend/internal/cli"
	"github.com/nodemend/nodemend/fixers"
)

const mirrorUsage = "image repository `REPO` to use instead of one that fails"

// addDiagnosisFlags adds the flags that diagnose and fix share, and the kubeadm command
// after --. Call the returned function after the flags are parsed.
func addDiagnosisFlags(cmd *cobra.Command) func() fixers.Options {
	var options fixers.Options
	cmd.Use += " [flags] [-- kubeadm init|join|upgrade ...]"
	cmd.Args = validateKubeadmCommand
	flags := cmd.Flags()
	flags.StringVar(&options.Config, "config", "",
		"kubeadm or KubeKey configuration `FILE` of the node (default /etc/kubernetes/kubeadm-config.yaml)")
	flags.StringArrayVar(&options.Manifests, "manifest", nil, "manifest `FILE` to check before kubectl apply (repeatable)")
	flags.StringVar(&options.Mirror, "mirror", "", mirrorUsage)
	flags.BoolP("verbose", "v", false, "also list the checks and components that do not apply")
	addRootFlag(cmd, &options.Root)
	getOnlyIDs := addFaultsFlag(cmd, "only", "check only for the fault `ID` (repeatable)")
	return func() fixers.Options {
		options.Only, options.Command = getOnlyIDs(), flags.Args()
		return options
	}
}

// validateKubeadmCommand accepts no arguments, or a kubeadm command after --.
func validateKubeadmCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	if cmd.ArgsLenAtDash() != 0 {
		return fmt.Errorf("%w; a kubeadm command goes after --", cobra.NoArgs(cmd, args))
	}
	_, err := fixers.ParseKubeadmCommand(args)
	return err
}

func addRootFlag(cmd *cobra.Command, root *string) {
	cmd.Flags().StringVar(root, "root", "", "work on the files of the machine image mounted at `DIR`")
	cobra.CheckErr(cmd.MarkFlagDirname("root"))
}

// addFaultsFlag adds a flag that takes fault ids.
func addFaultsFlag(cmd *cobra.Command, name, usage string) func() []fixers.ID {
	values := cmd.Flags().StringSlice(name, nil, usage)
	cli.CompleteFlag(cmd, name, ListFaultCompletions()...)
	return func() []fixers.ID {
		var ids []fixers.ID
		for _, value := range *values {
			ids = append(ids, fixers.ID(value))
		}
		return ids
	}
}

// ListFaultCompletions returns a shell completion for each fault id.
func ListFaultCompletions() (completions []cobra.Completion) {
	for _, fault := range fixers.Faults() {
		completions = append(completions, cobra.CompletionWithDesc(string(fault.ID), fault.Summary))
	}
	return completions
}
