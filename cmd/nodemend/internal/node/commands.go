// Package node holds the flags and printing of the commands that an operator
// runs on a node: explain, diagnose, fix, undo and kubeadm. It imports no lab code.
package node

import (
	"github.com/spf13/cobra"

	"github.com/nodemend/nodemend/fixers"
)

// Dependencies are the lookups that only lab code can implement.
type Dependencies struct {
	// ListFeaturesByFault returns the built-in feature files that reproduce each fault.
	ListFeaturesByFault func() (map[fixers.ID][]string, error)
	// FindLinuxBinaries returns the Linux builds that are installed beside executable.
	FindLinuxBinaries func(executable string) []string
}

// NewCommands returns the node commands in the order in which they are used.
func NewCommands(dependencies Dependencies) []*cobra.Command {
	commands := []*cobra.Command{newExplainCommand(dependencies)}
	for _, cmd := range []*cobra.Command{newDiagnoseCommand(), newFixCommand(), newUndoCommand()} {
		addSSHFlags(cmd, dependencies)
		commands = append(commands, cmd)
	}
	return append(commands, newKubeadmCommand())
}
