package fault

import (
	"github.com/nodemend/nodemend/fixers/internal/node"
)

// CorrectCommand adds to the finding the user's kubeadm command with --name=value. It reports
// false if there is no such command, or if kubeadm can no longer be run from the start. Call it
// after the proposal has its risks: a correction with a risk is only printed.
func (f *Finding) CorrectCommand(n *node.Node, name, value string) bool {
	command := node.GetKubeadmIntent(n).Command
	if command == nil || !command.AcceptsFlag(name) || !node.IsBeforePreflight(n) {
		return false
	}
	f.Commands = append(f.Commands, command.WithFlag(name, value).String())
	if f.Proposal == nil || len(f.Proposal.Risks) == 0 {
		f.KubeadmFlags = append(f.KubeadmFlags, "--"+name+"="+value)
	}
	return true
}
