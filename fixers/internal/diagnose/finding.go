package diagnose

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/nodemend/nodemend/fixers/internal/change"
	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/redact"
	"github.com/nodemend/nodemend/fixers/internal/scan"
)

// completeFinding fills in the fault's defaults, derives the plan, adds evidence from
// the journals, and removes secrets.
func completeFinding(pass *fault.Pass, definition *fault.Fault, finding *fault.Finding) {
	finding.ID = definition.ID
	finding.Component = cmp.Or(finding.Component, definition.Breaks)
	finding.Summary = cmp.Or(finding.Summary, definition.Summary)
	finding.Remedy = cmp.Or(finding.Remedy, definition.Remedy)
	if finding.Proposal != nil {
		derivePlan(pass.Node, finding)
	}
	runtime := node.GetRuntimeIdentity(pass.Node.BestEffort()) // a log only adds evidence
	for _, unit := range []string{node.KubeletUnit, runtime.Unit} {
		if lines := pass.FindLogEvidence(unit, finding.ID); len(lines) > 0 {
			finding.Evidence = append(finding.Evidence, lines...)
			break
		}
	}
	if directory := pass.Node.ImageDirectory; directory != "" {
		confineToImage(finding, directory)
	}
	sanitizeFinding(finding)
}

// sanitizeFinding removes secrets and control characters.
func sanitizeFinding(finding *fault.Finding) {
	finding.Summary, finding.Remedy = change.SanitizeText(finding.Summary), change.SanitizeText(finding.Remedy)
	for index, line := range finding.Evidence {
		finding.Evidence[index] = scan.SanitizeLine(redact.Text(line))
	}
	finding.Commands = change.Sanitize(finding.Commands)
	finding.OnControlPlane = change.SanitizeText(finding.OnControlPlane)
}

// derivePlan stages the finding's proposal. The edits read through the check's scope n,
// so an unknown that they add blocks the plan.
func derivePlan(n *node.Node, finding *fault.Finding) {
	knownCount := len(n.ListUnknowns())
	set, err := change.Combine(n.Host, finding.Proposal)
	if unknowns := n.ListUnknowns(); err == nil && len(unknowns) > knownCount {
		err = unknowns[knownCount]
	}
	if err != nil {
		finding.Remedy += " nodemend cannot do that here: " + change.DescribeError(err) + "."
		return
	}
	finding.Plan = set.BuildPlan()
	if finding.Plan == nil && len(finding.Proposal.Notes) > 0 {
		finding.Remedy += " " + strings.Join(finding.Proposal.Notes, " ")
	}
}

// confineToImage keeps what a finding prints from acting on the machine on which the
// image is mounted at directory.
func confineToImage(finding *fault.Finding, directory string) {
	for index, command := range finding.Commands {
		finding.Commands[index] = shellquote.Join("chroot", directory, "sh", "-c", command)
	}
	finding.Remedy = confineText(finding.Remedy, directory)
	if finding.Plan != nil {
		for index, note := range finding.Plan.Notes {
			finding.Plan.Notes[index] = confineText(note, directory)
		}
	}
}

var ownCommand = regexp.MustCompile(`\bnodemend (?:diagnose|fix)\b`)

// confineText adds --root to each nodemend command in text, and says where any other command runs.
func confineText(text, directory string) string {
	text = ownCommand.ReplaceAllStringFunc(text, func(command string) string {
		return command + " " + shellquote.Join("--root", directory)
	})
	if strings.Contains(text, "`") {
		text += " Run such commands, except nodemend's, in the machine that boots from the image, not on this host."
	}
	return text
}
