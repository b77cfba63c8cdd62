package wrapper

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/nodemend/nodemend/cmd/nodemend/internal/cli"
	"github.com/nodemend/nodemend/fixers"
)

// maxRunCount bounds how often one session starts kubeadm.
const maxRunCount = 3

// session is one run of nodemend kubeadm init, join or upgrade.
type session struct {
	dependencies Dependencies
	runner       *runner
	consent      *consent
	stderr       *cli.Writer
	kubeadmPath  string
	command      fixers.KubeadmCommand
	// options.Command holds "kubeadm" and its arguments.
	options fixers.Options

	// named holds the findings that have been printed.
	named []fixers.Finding
	// hasChanged is set if the node or the command has changed since kubeadm last started.
	hasChanged bool
	// wasInitIncomplete is set if an earlier init, whose flags may differ, had left the node incomplete.
	wasInitIncomplete bool
}

func (s *session) run(ctx context.Context) (exitStatus, error) {
	watch := func(watchCtx context.Context) { s.watchNode(ctx, watchCtx) }
	report, err := s.dependencies.Diagnose(ctx, s.options)
	switch {
	case ctx.Err() != nil: // runCommand returns the signal
	case err != nil && s.options.Mirror != "":
		return exitStatus{code: cli.ExitError}, err
	case err != nil:
		s.printNotice("running kubeadm without checks: " + err.Error())
		return s.runner.runCommand(ctx, s.newKubeadmCommand(), nil, func(context.Context) {})
	default:
		s.wasInitIncomplete = len(report.ResumeInit) > 0
		s.printFindings("before kubeadm starts, the node has a fault:", report.Findings, s.consent.isPossible())
		s.offerCorrections(ctx, s.offerFix(ctx, ctx, report, nil))
	}

	cmd, variables := s.newKubeadmCommand(), []string(nil)
	for runCount := 1; ; runCount++ {
		s.hasChanged = false
		status, err := s.runner.runCommand(ctx, cmd, variables, watch)
		if err != nil || status.code == 0 || status.signal != 0 || ctx.Err() != nil {
			return status, err
		}
		if cmd, variables = s.handleFailure(ctx, runCount < maxRunCount); cmd == nil {
			return status, nil
		}
	}
}

func (s *session) newKubeadmCommand() *exec.Cmd {
	return exec.Command(s.kubeadmPath, s.options.Command[1:]...) //nolint:noctx // only a signal ends kubeadm
}

// laterComponents are those that start after kubeadm has finished, so it never waits for them.
var laterComponents = []fixers.Component{fixers.ComponentCNI, fixers.ComponentServices, fixers.ComponentDNS}

// watchNode diagnoses the node until watchCtx ends. kubeadm changes the node during each diagnosis,
// so a finding counts only if two in a row have it.
func (s *session) watchNode(sessionCtx, watchCtx context.Context) {
	var previous []fixers.Finding
	delay := s.dependencies.PollInterval
	for {
		select {
		case <-watchCtx.Done():
			return
		case <-time.After(delay):
		}
		start := time.Now()
		report, err := s.dependencies.Diagnose(watchCtx, s.options)
		// A slow diagnosis suggests a busy node, whose control plane needs the CPU.
		delay = min(max(time.Since(start), s.dependencies.PollInterval), 2*s.dependencies.PollInterval)
		if err != nil {
			previous = nil
			continue
		}
		confirmed := slices.DeleteFunc(slices.Clone(report.Findings), func(finding fixers.Finding) bool {
			return slices.Contains(laterComponents, finding.Component) ||
				!containsFinding(previous, finding) || containsFinding(s.named, finding)
		})
		previous = report.Findings
		// An upgrade prompts on standard input, and rolls back if a component restarts.
		mayFix := s.command.Action != "upgrade"
		s.printFindings("while kubeadm runs, the node has a fault:", confirmed, mayFix && s.consent.isPossible())
		if only := listFixable(confirmed); mayFix && len(only) > 0 {
			s.offerFix(sessionCtx, watchCtx, &fixers.Report{Findings: confirmed}, only)
		}
	}
}

// failedPhase matches the name of the phase in which kubeadm failed.
var failedPhase = regexp.MustCompile(`error execution phase ([\w-]+)`)

// handleFailure names the cause of kubeadm's failure and offers the fix. It returns the command
// that continues the work and its extra environment variables, or nil.
func (s *session) handleFailure(ctx context.Context, mayContinue bool) (*exec.Cmd, []string) {
	report, err := s.dependencies.Diagnose(ctx, s.options)
	if err != nil {
		s.printNotice("kubeadm failed, and the node cannot be diagnosed: " + err.Error())
		return nil, nil
	}
	s.printFailure(report)
	report = s.offerFix(ctx, ctx, report, nil)
	remaining := s.offerCorrections(ctx, report)
	mayContinue = mayContinue && s.hasChanged && !slices.ContainsFunc(remaining, func(finding fixers.Finding) bool {
		return !slices.Contains(laterComponents, finding.Component)
	})

	if script := strings.Join(report.ResumeInit, "\n"); script != "" && s.command.Action == "init" {
		s.printNotice("once the node is fixed, this finishes kubeadm init without a reset:\n  " + script)
		if !mayContinue || s.wasInitIncomplete || !s.consent.ask(ctx, "Run it now?") {
			return nil, nil
		}
		// With exec, signals reach kubeadm and not the shell.
		script = `kubeadm() { exec "$0" "$@"; }; ` + script
		return exec.Command("/bin/sh", "-c", script, s.kubeadmPath), s.command.SecretVariables //nolint:noctx // as above
	}
	// Until preflight has passed, kubeadm has written nothing that a second run would refuse.
	phase := failedPhase.FindSubmatch(s.runner.output)
	isRepeatable := phase == nil && s.command.Action != "upgrade" || phase != nil && string(phase[1]) == "preflight"
	if mayContinue && isRepeatable && s.consent.ask(ctx, "Run kubeadm again?") {
		s.printNotice("running kubeadm again")
		return s.newKubeadmCommand(), nil
	}
	return nil, nil
}

// offerFix fixes the findings of report if the user consents before promptCtx ends, and returns
// what remains. Only ctx interrupts a change. only restricts the fix, unless it is empty.
func (s *session) offerFix(ctx, promptCtx context.Context, report *fixers.Report, only []fixers.ID) *fixers.Report {
	if len(listFixable(report.Findings)) == 0 {
		return report
	}
	if !s.consent.isPossible() {
		s.printNotice("nothing was changed, because there is no terminal to prompt on. Use nodemend kubeadm --yes, or run:\n  " +
			s.newPrinter().FormatFixCommand())
		return report
	}
	options := fixers.FixOptions{
		Options:  s.options,
		Progress: func(step string) { s.stderr.Print(cli.Plain, "  ... "+step+"\n") },
		Confirm: func(findings []fixers.Finding, plan *fixers.Plan) bool {
			s.printFindings("the node has another fault:", findings, true)
			s.printParagraph(func(printer Printer) { printer.PrintChanges(plan) })
			return s.consent.ask(promptCtx, "Make these changes?")
		},
	}
	options.Only = only
	outcome, err := s.dependencies.Fix(ctx, options)
	if outcome != nil && outcome.Changed {
		s.hasChanged = true
		s.printNotice("the changes are made. To undo them: nodemend undo " + outcome.Run)
	}
	if err != nil || outcome == nil {
		s.printNotice(fmt.Sprint("the fix failed: ", err))
		return report
	}
	if len(only) == 0 {
		s.printFindings("a fault remains:", outcome.Findings, false)
	}
	return &outcome.Report
}

// offerCorrections appends the flags that fix findings of report to the command, if the user
// consents. It returns the other findings.
func (s *session) offerCorrections(ctx context.Context, report *fixers.Report) (remaining []fixers.Finding) {
	for _, finding := range report.Findings {
		flags := strings.Join(finding.KubeadmFlags, " ")
		if flags == "" || !s.consent.ask(ctx, "Add "+flags+" to the kubeadm command?") {
			remaining = append(remaining, finding)
			continue
		}
		s.printNotice("added " + flags + " to the kubeadm command")
		s.options.Command, s.hasChanged = slices.Concat(s.options.Command, finding.KubeadmFlags), true
	}
	return remaining
}

// explainOutput returns the causes in kubeadm's output that the diagnosis lacks. Beside
// a finding of the diagnosis, only a certain one counts.
func (s *session) explainOutput(report *fixers.Report) []fixers.Finding {
	explanation, _ := fixers.Explain(fixers.Log{Name: "kubeadm", Text: bytes.NewReader(s.runner.output)}) // it may be empty
	var findings []fixers.Finding
	for index, cause := range explanation.Findings {
		isDiagnosed := slices.ContainsFunc(report.Findings, func(finding fixers.Finding) bool {
			return finding.ID == cause.ID || slices.Contains(cause.Alternatives, finding.ID) ||
				slices.Contains(cause.ConsequenceOf, finding.ID)
		})
		isSoleCause := index == 0 && len(report.Findings) == 0
		if !isDiagnosed && (isSoleCause || cause.Confidence == fixers.Certain && cause.ID != fixers.UnrecognizedFailure) {
			findings = append(findings, cause.Finding)
		}
	}
	return findings
}

// listFixable returns the ids of the findings whose plans need no --force.
func listFixable(findings []fixers.Finding) []fixers.ID {
	var ids []fixers.ID
	for _, finding := range findings {
		if isFixable(finding) {
			ids = append(ids, finding.ID)
		}
	}
	return ids
}

func isFixable(finding fixers.Finding) bool {
	return finding.Plan != nil && len(finding.Plan.NeedsForce) == 0
}

func containsFinding(findings []fixers.Finding, finding fixers.Finding) bool {
	return slices.ContainsFunc(findings, func(other fixers.Finding) bool {
		return other.ID == finding.ID && other.Component == finding.Component
	})
}
