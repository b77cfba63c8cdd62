package host

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/nodemend/nodemend/fixers/internal/change"
	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/remedy"
	"github.com/nodemend/nodemend/fixers/internal/signature"
)

// SwapEnabled is swap on a node whose kubelet has failSwapOn set.
var SwapEnabled = fault.Fault{
	ID:      "swap-enabled",
	Summary: "Swap is on, and the kubelet refuses to start with it.",
	Remedy: "Run `swapoff -a` and keep swap off at boot: comment out its lines in /etc/fstab, and mask swap " +
		"units and zram. To keep swap on purpose, set failSwapOn: false in the kubelet's configuration.",
	Confirm:   "swapon --show",
	Detection: "Swap is on now or at boot, and `failSwapOn` is true.",
	Fix: "Turns it off, comments out fstab lines, and disables or masks swap and zram units. Needs `--force` " +
		"if more is swapped out than memory is available, if the swap looks deliberate (`LimitedSwap`, " +
		"`NodeSwap`, hibernation, an ignored `Swap` preflight check), or if `failSwapOn` is not known yet: " +
		"before a join, or without a kubeadm command or config. A joining node that ignores the `Swap` check gets no finding.",
	Breaks: fault.ComponentKubelet,
	Check:  checkSwapEnabled,
	Signatures: []*signature.Signature{
		signature.Proves("running with swap on is not|Kubelet: running with sw|or set --fail-swap-on flag to false|ERROR " +
			"Swap:").Unless("WARNING Swap").Until(signature.KubeletStarted),
		// From 1.23 kubeadm only warns, and the kubelet then fails out of sight.
		signature.Suggests("WARNING Swap").Given(signature.KubeletHealthCheckFailed).
			Or("cgroup-driver-mismatch", "kubelet-flag-removed"),
		signature.Hints("WARNING Swap").Until(signature.KubeadmSucceeded),
	},
	Messages: []string{
		"failed to run Kubelet: running with swap on is not supported, please disable swap",
		"[ERROR Swap]: running with swap on is not supported. Please disable swap",
	},
}

func checkSwapEnabled(ctx context.Context, pass *fault.Pass) ([]fault.Finding, error) {
	n := pass.Node
	rejectsSwap, risks, err := getSwapPolicy(n)
	if err != nil || !rejectsSwap {
		return nil, err
	}
	finding := fault.Finding{Proposal: &change.Proposal{Risks: risks}}
	proposal := finding.Proposal
	areas, usedKiB := node.ReadSwapAreas(n), 0
	for _, area := range areas {
		finding.Evidence = append(finding.Evidence, fmt.Sprintf("/proc/swaps: %s, %d MiB", area.Device, area.SizeKiB>>10))
		proposal.AddAction(change.DisableSwap{Device: area.Device, Priority: area.Priority})
		usedKiB += area.UsedKiB
	}
	if node.IsInContainer(n) {
		if len(areas) == 0 {
			return nil, nil
		}
		finding.Remedy = "This node is a container, and the swap is its host's. Turn it off on the host, " +
			"or set failSwapOn: false in the kubelet's configuration."
		finding.Proposal = nil
		return []fault.Finding{finding}, nil
	}

	err = disableSwapAtBoot(ctx, n, &finding, areas)
	if err != nil || len(finding.Evidence) == 0 {
		return nil, err
	}
	if len(areas) == 0 {
		finding.Summary = "Swap will be on after the next boot, and then the kubelet will refuse to start."
		return []fault.Finding{finding}, nil
	}
	if len(proposal.Edits) == 0 {
		proposal.Notes = append(proposal.Notes,
			"Neither fstab nor systemd turns this swap on. If a script does so at boot, remove it there.")
	} else if _, err := node.GetUnitState(n, "swap.target"); err == nil {
		// Until it reloads, systemd turns a partition's swap on again at each udev event.
		proposal.Actions = slices.Insert(proposal.Actions, 0, change.Action(change.ReloadUnits{}))
	}
	if availableKiB := node.ReadMemoryKiB(n, "MemAvailable"); usedKiB > availableKiB {
		proposal.Risks = append(proposal.Risks, fmt.Sprintf(
			"%d MiB is swapped out and only %d MiB of memory is available, so the kernel may kill processes.",
			usedKiB>>10, availableKiB>>10))
	}
	remedy.RestartKubeletIfUnhealthy(ctx, proposal, n)
	return []fault.Finding{finding}, nil
}

// getSwapPolicy reports whether the kubelet is expected to exit if swap is on. risks lists the
// reasons for which turning swap off would rest on a guess or override a deliberate choice.
func getSwapPolicy(n *node.Node) (rejectsSwap bool, risks []string, err error) {
	settings, err := node.GetNextKubeletConfig(n)
	if err != nil {
		return false, nil, err
	}
	_, plan, err := node.GetPlannedKubelet(n)
	if err != nil {
		return false, nil, err
	}
	failSwapOn := settings.FailSwapOn
	_, hasFlag := settings.Flags["fail-swap-on"]
	switch {
	case plan == nil:
	case plan.Join && !hasFlag && !node.IsSetOutside(plan, failSwapOn): // kubeadm join ignores a KubeletConfiguration in its own config
		if node.IsPreflightCheckIgnored(n, "Swap") {
			return false, nil, nil
		}
		failSwapOn.Value = true
		risks = append(risks, "The node is to join a cluster, whose kubelet configuration may allow swap.")
	case !node.IsExplicit(failSwapOn) && node.IsExplicit(plan.FailSwapOn):
		failSwapOn = plan.FailSwapOn
	case !plan.IsKnown() && !node.IsExplicit(failSwapOn):
		risks = append(risks, "No kubeadm command or config is known, and yours may allow swap. "+node.PassIntentAdvice)
	}
	config, _ := node.GetKubeadmConfig(n.BestEffort()) // GetPlannedKubelet has read it if the kubelet's settings depend on it
	if slices.ContainsFunc(config.IgnorePreflightErrors, func(name string) bool { return strings.EqualFold(name, "Swap") }) {
		risks = append(risks, cmp.Or(config.Source, "The command")+" ignores the Swap preflight check, so the swap is deliberate.")
	}

	if behavior := settings.SwapBehavior; behavior.Value != "" && behavior.Value != "NoSwap" {
		risks = append(risks, fmt.Sprintf("%s sets swapBehavior to %s, so the swap is deliberate.", behavior.Origin,
			behavior.Value))
	}
	if gate := settings.FeatureGates["NodeSwap"]; gate.Value {
		risks = append(risks, fmt.Sprintf("%s turns on the feature gate NodeSwap, so the swap is deliberate.", gate.Origin))
	}
	// Installers add resume= for any swap partition, but resume_offset= only for hibernation to a file.
	if len(node.FindKernelArguments(n, "resume_offset=")) > 0 {
		risks = append(risks, "The kernel's command line has resume_offset, so the machine hibernates to its swap file.")
	}
	return failSwapOn.Value, risks, nil
}
