package diagnose

import (
	"fmt"
	"strings"

	"github.com/nodemend/nodemend/fixers/internal/change"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/node/images"
)

// listAssumptions says what the checks take as the user's intent without having been told.
func listAssumptions(n *node.Node) []string {
	var assumptions []string
	command := node.GetKubeadmIntent(n).Command
	config, err := node.GetKubeadmConfig(n)
	switch {
	case command != nil && n.Command == nil:
		assumptions = append(assumptions,
			fmt.Sprintf("The settings are those of %s: %s", command.Source, command))
	case command == nil && err == nil && !config.IsKnown() && node.IsInstalled(n, "kubeadm") && node.IsBeforePreflight(n):
		settings := "kubeadm's defaults"
		if source := images.InferSource(n); source.Origin != "" {
			settings += fmt.Sprintf(", with the image repository %s from %s", source.Repository, source.Origin)
		}
		assumptions = append(assumptions,
			fmt.Sprintf("No kubeadm command or config is known, so the checks use %s, and no join is checked. %s",
				settings, node.PassIntentAdvice))
	}
	if command != nil && len(command.ListUnknownFlags()) > 0 {
		assumptions = append(assumptions, fmt.Sprintf("These flags are unknown to nodemend, and are ignored: %s. "+
			"Check their spelling.", strings.Join(command.ListUnknownFlags(), ", ")))
	}
	return change.Sanitize(assumptions)
}
