package kubelet

import (
	"context"
	"fmt"
	"strings"

	"github.com/nodemend/nodemend/fixers/internal/change"
	"github.com/nodemend/nodemend/fixers/internal/config/kubeadm"
	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/host"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/remedy"
	"github.com/nodemend/nodemend/fixers/internal/signature"
)

// CgroupV1Unsupported is a kubelet that is configured, or defaults, to exit on cgroup v1.
var CgroupV1Unsupported = fault.Fault{
	ID:      "cgroup-v1-unsupported",
	Summary: "The host uses cgroup v1, on which this kubelet refuses to run.",
	Remedy: "Boot with systemd.unified_cgroup_hierarchy=1, or move to a distribution that uses cgroup v2. As " +
		"a workaround, set failCgroupV1: false in the kubelet's configuration.",
	Confirm:   "stat -fc %T /sys/fs/cgroup",
	Detection: "The host has cgroup v1 and `failCgroupV1` is true, which is the default from 1.35.",
	Fix: "Sets `failCgroupV1: false`, and gives the commands that boot the machine with cgroup v2. Needs " +
		"`--force` to override an explicit `true`, or to have kubeadm ignore `SystemVerification`, which " +
		"fails on cgroup v1 from 1.35.",
	Breaks: fault.ComponentKubelet,
	Check:  checkCgroupV1Unsupported,
	Signatures: []*signature.Signature{
		signature.Proves("configured to not run on a host using cgroup v1|cgroup v1 support is unsupported").
			Until(signature.KubeletStarted),
		signature.Proves("ERROR SystemVerification", "FailCgroupV1|cgroups v1 support"),
		signature.Suggests("WARNING SystemVerification", "FailCgroupV1").Given(signature.KubeletHealthCheckFailed),
		signature.Hints("WARNING SystemVerification", "FailCgroupV1").Until(signature.KubeadmSucceeded),
	},
	Messages: []string{
		"failed to validate kubelet configuration, error: kubelet is configured to not run on a host using cgroup v1",
	},
}

func checkCgroupV1Unsupported(ctx context.Context, pass *fault.Pass) ([]fault.Finding, error) {
	n := pass.Node
	if !n.IsLive() {
		return nil, host.ErrRequiresLiveHost
	}
	if !node.IsOnCgroupV1(n) {
		return nil, nil
	}
	settings, err := node.GetNextKubeletConfig(n)
	if err != nil {
		return nil, err
	}
	const preflightCheck = "SystemVerification"
	failCgroupV1, isPreflightPending := settings.FailCgroupV1, node.IsBeforePreflight(n) &&
		!node.IsPreflightCheckIgnored(n, preflightCheck)
	if node.IsExplicit(failCgroupV1) && !failCgroupV1.Value && !isPreflightPending {
		return nil, nil
	}
	release, err := node.GetKubeletVersion(n)
	if err != nil {
		return nil, node.SkipIfVersionUnavailable(err)
	}

	finding := fault.Finding{Proposal: &change.Proposal{}}
	plan, err := node.GetKubeadmConfig(n)
	if err != nil {
		return nil, err
	}
	switch {
	case failCgroupV1.Value && node.IsAtLeastMinor(release, 31):
		finding.Evidence = append(finding.Evidence, fmt.Sprintf("%s: failCgroupV1 is true", failCgroupV1.Origin))
		finding.Proposal.Risks = append(finding.Proposal.Risks,
			fmt.Sprintf("%s sets failCgroupV1 explicitly, and the fix overrides it.", failCgroupV1.Origin))
	// A node that is still to join gets a setting that only the cluster knows.
	case !node.IsExplicit(failCgroupV1) && node.IsAtLeastMinor(release, 35) && (settings.Exists || !plan.Join):
		finding.Evidence = append(finding.Evidence,
			fmt.Sprintf("nothing sets failCgroupV1, so for kubelet %s it is true", release))
	}
	if len(finding.Evidence) > 0 {
		remedy.SetKubeletBool(finding.Proposal, n, "fail-cgroupv1", []string{"failCgroupV1"}, false)
		remedy.RestartKubeletIfUnhealthy(ctx, finding.Proposal, n, failCgroupV1.Origin)
	}
	if isPreflightPending && node.IsAtLeastMinor(release, 35) {
		finding.Evidence = append(finding.Evidence,
			fmt.Sprintf("with kubelet %s, kubeadm's preflight check %s fails on cgroup v1", release, preflightCheck))
		remedy.EditKubeadm(finding.Proposal, n, func(data []byte) ([]byte,
			error) {
			return kubeadm.IgnorePreflight(data, preflightCheck)
		})
		finding.Proposal.Risks = append(finding.Proposal.Risks, "kubeadm goes on only if told to "+
			"ignore "+preflightCheck+", which also checks the kernel and its cgroup controllers.")
		if plan.Path == "" {
			finding.CorrectCommand(n, kubeadm.FlagIgnorePreflightErrors, preflightCheck)
		}
	}
	if len(finding.Evidence) == 0 {
		return nil, nil
	}
	finding.Evidence = append(finding.Evidence, "/sys/fs/cgroup is cgroup v1")
	finding.Proposal.Notes = append(finding.Proposal.Notes,
		"failCgroupV1: false is a workaround, since a later kubelet will drop cgroup v1. "+describeCgroupV2Migration(n))
	return []fault.Finding{finding}, nil
}

// describeCgroupV2Migration says how to boot the machine with cgroup v2.
func describeCgroupV2Migration(n *node.Node) string {
	const unifiedArgument = "systemd.unified_cgroup_hierarchy"
	if node.IsInContainer(n) {
		return "This node is a container: boot its host with " + unifiedArgument + "=1."
	}
	commands := buildBootArgumentCommands(n, []string{unifiedArgument + "=1"},
		node.FindKernelArguments(n, unifiedArgument+"=", "systemd.legacy_systemd_cgroup_controller"))
	if len(commands) == 0 {
		return "Boot with " + unifiedArgument + "=1 to switch to cgroup v2."
	}
	return "To switch to cgroup v2, on kernel 5.8 or later, run this and reboot: " + strings.Join(commands, " && ")
}
