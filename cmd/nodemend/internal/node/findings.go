package node

import (
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/nodemend/nodemend/cmd/nodemend/internal/cli"
	"github.com/nodemend/nodemend/fixers"
)

// findingPrinter prints findings and plans as text.
type findingPrinter struct {
	out    *cli.Writer
	target target
}

func newFindingPrinter(out io.Writer, t target) findingPrinter {
	return findingPrinter{out: cli.NewWriter(out), target: t}
}

func (p findingPrinter) printLine(text string)    { p.out.Print(cli.Plain, text+"\n") }
func (p findingPrinter) printHeading(text string) { p.out.Print(cli.Bold, text+"\n") }

// printField prints values in a column beside label.
func (p findingPrinter) printField(label string, values ...string) {
	p.printStyledField(label, values, func(string) cli.Style { return cli.Plain })
}

func (p findingPrinter) printStyledField(label string, values []string, getStyle func(line string) cli.Style) {
	// A secret that spans lines must be redacted before they are indented.
	for _, value := range cli.SanitizeLines(values) {
		for line := range strings.Lines(value) {
			p.out.Print(cli.Plain, fmt.Sprintf("  %-10s", label))
			p.out.Print(getStyle(line), strings.TrimSuffix(line, "\n")+"\n")
			label = ""
		}
	}
}

// printAdvice prints a field whose values may suggest nodemend commands.
func (p findingPrinter) printAdvice(label string, values ...string) {
	p.printField(label, p.target.qualifyCommands(strings.Join(values, "\n")))
}

// labelWithHost precedes shell commands with a comment that says where they run, if that is not here.
func (p findingPrinter) labelWithHost(commands []string) []string {
	if p.target.host == "" || len(commands) == 0 {
		return commands
	}
	return slices.Concat([]string{"# On " + p.target.host + ", as root, not on this machine"}, commands)
}

func (p findingPrinter) printCause(finding fixers.Finding) {
	p.out.Print(cli.BoldRed, string(finding.ID))
	p.printLine(": " + finding.Summary)
	p.printField("Evidence", finding.Evidence...)
}

func (p findingPrinter) printFinding(finding fixers.Finding) {
	p.printCause(finding)
	p.printRemedy(finding)
	if finding.Plan != nil && len(finding.Plan.NeedsForce) > 0 {
		p.printField("", "To accept the risk: "+p.target.formatFixCommand("--force", string(finding.ID)))
	}
	p.printLine("")
}

func (p findingPrinter) printWarning(warning fixers.Finding) {
	p.out.Print(cli.Yellow, "Warning: "+string(warning.ID))
	p.printLine(": " + warning.Summary)
	p.printField("Evidence", warning.Evidence...)
	p.printRemedy(warning)
	if warning.Plan != nil {
		args := []string{"--only", string(warning.ID)}
		if len(warning.Plan.NeedsForce) > 0 {
			args = append(args, "--force", string(warning.ID))
		}
		p.printField("", "To fix this warning: "+p.target.formatFixCommand(args...))
	}
	p.printLine("")
}

func (p findingPrinter) printRemedy(finding fixers.Finding) {
	p.printAdvice("Remedy", finding.Remedy)
	if finding.OnControlPlane != "" {
		p.printField("First", "Run this on a control plane, and paste its output into the node's shell:",
			finding.OnControlPlane)
	}
	p.printField("Run", p.labelWithHost(finding.Commands)...)
	if finding.Plan != nil {
		p.printPlan(finding.Plan)
	}
}

func (p findingPrinter) printPlan(plan *fixers.Plan) {
	var diffs []string
	for _, file := range plan.Files {
		diffs = append(diffs, file.Diff)
	}
	p.printStyledField("Edit", diffs, getDiffLineStyle)
	p.printField("Then", plan.Actions...)
	p.printAdvice("Note", plan.Notes...)
	p.printAdvice("Risk", plan.NeedsForce...)
}

func getDiffLineStyle(line string) cli.Style {
	switch line[0] {
	case '-':
		return cli.Red
	case '+':
		return cli.Green
	}
	return cli.Plain
}

// printRound prints the findings that one round of a fix addresses, and their combined plan.
func (p findingPrinter) printRound(findings []fixers.Finding, plan *fixers.Plan) {
	for _, finding := range findings {
		p.printCause(finding)
		p.printLine("")
	}
	p.printHeading("Changes:")
	p.printPlan(plan)
	p.printLine("")
}

// printReport prints the result of diagnose.
func (p findingPrinter) printReport(report *fixers.Report) {
	p.printVerdict(report)
	var fixable []fixers.ID
	for _, finding := range report.Findings {
		p.printFinding(finding)
		if finding.Plan != nil && len(finding.Plan.NeedsForce) == 0 {
			fixable = append(fixable, finding.ID)
		}
	}
	p.printReportFooter(report)
	if len(fixable) > 0 {
		p.printHeading("To fix " + joinIDs(fixable) + ", run: " + p.target.formatFixCommand())
	}
}

// printReportFooter prints everything in report except its verdict and findings.
func (p findingPrinter) printReportFooter(report *fixers.Report) {
	for _, warning := range report.Warnings {
		p.printWarning(warning)
	}
	for _, assumption := range report.Assumptions {
		p.printLine("Assumed: " + assumption)
	}
	p.printOmissions(cli.Yellow, "Could not check", report.Unchecked)
	if p.target.isVerbose {
		p.printOmissions(cli.Plain, "Does not apply", report.NotApplicable)
	}
	if len(report.ResumeInit) == 0 {
		return
	}
	if report.InitRunning {
		p.printHeading("kubeadm init is still running. If it times out, finish it without a reset:")
	} else {
		p.printHeading("kubeadm init did not complete. Once the node is fixed, finish it without a reset:")
	}
	p.printLine("  " + strings.Join(p.labelWithHost(report.ResumeInit), "\n  "))
}

// printOmissions prints one line for each distinct reason.
func (p findingPrinter) printOmissions(style cli.Style, label string, omissions []fixers.Omission) {
	var reasons []string
	idsByReason := map[string][]fixers.ID{}
	for _, omission := range omissions {
		if len(idsByReason[omission.Reason]) == 0 {
			reasons = append(reasons, omission.Reason)
		}
		idsByReason[omission.Reason] = append(idsByReason[omission.Reason], omission.ID)
	}
	for _, reason := range reasons {
		p.out.Print(style, label)
		p.out.Print(cli.Plain, " ("+reason)
		p.printLine("): " + joinIDs(idsByReason[reason]))
	}
}

// printOutcome prints the result of fix. It does not repeat the findings in
// printed, which are those of a round that was declined or rolled back.
func (p findingPrinter) printOutcome(outcome *fixers.Outcome, printed []fixers.Finding) {
	if outcome.Changed {
		p.printLine("")
	}
	p.printVerdict(&outcome.Report)
	var fixed, remaining []fixers.ID
	for _, finding := range outcome.Findings {
		remaining = append(remaining, finding.ID)
		isSame := func(other fixers.Finding) bool {
			return other.ID == finding.ID && reflect.DeepEqual(other.Plan, finding.Plan)
		}
		if !slices.ContainsFunc(printed, isSame) {
			p.printFinding(finding)
		}
	}
	for _, finding := range outcome.Fixed {
		if !slices.Contains(remaining, finding.ID) && !slices.Contains(fixed, finding.ID) &&
			!containsFault(outcome.Warnings, finding.ID) {
			fixed = append(fixed, finding.ID)
		}
	}
	p.printReportFooter(&outcome.Report)
	if len(fixed) > 0 {
		p.printHeading("Fixed: " + joinIDs(fixed))
	}
	if len(remaining) > 0 {
		p.printHeading("Not fixed: " + joinIDs(remaining))
	}
	// A run that is neither applied nor rolled back is one whose rollback failed.
	if outcome.Changed || outcome.Run != "" && !outcome.RolledBack {
		p.printLine("To undo the changes: " + p.target.formatUndoCommand(outcome.Run))
	} else {
		p.printLine("Nothing was changed.")
	}
}

func containsFault(findings []fixers.Finding, id fixers.ID) bool {
	return slices.ContainsFunc(findings, func(finding fixers.Finding) bool { return finding.ID == id })
}

func joinIDs(ids []fixers.ID) string {
	names := make([]string, len(ids))
	for i, id := range ids {
		names[i] = string(id)
	}
	return strings.Join(names, ", ")
}
