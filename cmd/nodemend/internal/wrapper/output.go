package wrapper

import (
	"fmt"
	"slices"

	"github.com/nodemend/nodemend/cmd/nodemend/internal/cli"
	"github.com/nodemend/nodemend/fixers"
)

func (s *session) newPrinter() Printer { return s.dependencies.NewPrinter(s.stderr, s.options) }

// printParagraph calls write while kubeadm's output is held back.
func (s *session) printParagraph(write func(Printer)) {
	s.runner.outputMutex.Lock()
	defer s.runner.outputMutex.Unlock()
	write(s.newPrinter())
}

func (s *session) printNotice(text string) { s.stderr.Print(cli.Bold, "nodemend: "+text+"\n") }

// printFindings prints, under heading, the findings that have not been printed. If isFixOffered,
// it omits the plans that the offer will show.
func (s *session) printFindings(heading string, findings []fixers.Finding, isFixOffered bool) {
	findings = slices.DeleteFunc(slices.Clone(findings), func(finding fixers.Finding) bool {
		return containsFinding(s.named, finding)
	})
	if len(findings) == 0 {
		return
	}
	s.named = append(s.named, findings...)
	s.printParagraph(func(printer Printer) {
		s.printNotice(heading)
		for _, finding := range findings {
			if isFixOffered && isFixable(finding) {
				printer.PrintCause(finding)
			} else {
				printer.PrintFinding(finding)
			}
		}
	})
}

// printFailure prints the causes of kubeadm's failure. One that was printed earlier gets one line,
// since kubeadm's own text has followed it.
func (s *session) printFailure(report *fixers.Report) {
	explained := s.explainOutput(report)
	findings := slices.Concat(report.Findings, explained)
	for _, finding := range findings {
		if containsFinding(s.named, finding) {
			s.printNotice(fmt.Sprintf("kubeadm failed. See %s above: %s", finding.ID, finding.Summary))
		}
	}
	s.printFindings("kubeadm failed, and the node has a fault:", report.Findings, s.consent.isPossible())
	s.printFindings("kubeadm failed, and its output points to this cause:", explained, false)
	if len(findings) > 0 || s.hasChanged {
		return
	}
	s.printNotice("kubeadm failed, and no cause was found on the node or in its output.")
	if len(report.Unchecked) > 0 {
		s.printNotice(fmt.Sprintf("%d checks could not run. The first is %s: %s",
			len(report.Unchecked), report.Unchecked[0].ID, report.Unchecked[0].Reason))
	}
}
