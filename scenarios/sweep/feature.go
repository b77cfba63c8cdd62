package sweep

import (
	"fmt"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/nodemend/nodemend/scenarios/sweep/mutation"
)

// featureWriter writes the steps of scenarios about one node.
type featureWriter struct {
	strings.Builder
	result *Result
}

// writeStep replaces NODE in format with the node's quoted name.
func (w *featureWriter) writeStep(format string, arguments ...any) {
	fmt.Fprintf(w, "    "+strings.ReplaceAll(format, "NODE", `"`+w.result.Node+`"`)+"\n", arguments...)
}

func (w *featureWriter) writeScript(keyword, script string) {
	w.writeStep(keyword + " NODE runs:")
	for line := range strings.SplitSeq(`"""`+"\n"+strings.ReplaceAll(script, `"""`, `\"\"\"`)+"\n"+`"""`, "\n") {
		w.WriteString("      " + line + "\n")
	}
}

// writeOpening starts a scenario, and ends with the verdict of the Ready check.
func (w *featureWriter) writeOpening(name, setUp, script string) {
	fmt.Fprintf(w, "\n  Scenario: %s\n", name)
	if w.result.Node == mutation.Worker {
		w.writeStep("Given a cluster with the control plane %q and the worker NODE", mutation.ControlPlane)
	} else {
		w.writeStep("Given a cluster with the control plane NODE")
	}
	if setUp != "" {
		w.writeStep("And %q runs %q", mutation.ControlPlane, setUp)
	}
	w.writeStep("* the fault begins")
	w.writeScript("And", script)
	if w.result.Outcome == OutcomeBroken {
		w.writeStep("Then NODE is not Ready within %s", minReadyTimeout)
	} else {
		w.writeStep("Then NODE is Ready")
	}
}

func (w *featureWriter) writeDiagnosisScenario() {
	r := w.result
	if r.Outcome == OutcomeWorking {
		w.writeOpening("diagnose reports no failure on a node that works", "", r.Script)
		w.writeStep("And nothing is wrong on NODE")
		return
	}
	w.writeOpening("diagnose finds the component and names the target", "", r.Script)
	var components []string
	for _, component := range r.Components {
		components = append(components, string(component))
	}
	w.writeStep("And the first failing component of NODE is one of %q", strings.Join(components, ", "))
	w.writeStep(`And the first finding on NODE matches "%s"`, r.Identifier)
}

func (w *featureWriter) writeHarmScenario() {
	r := w.result
	w.writeOpening("fix does no harm", createMarkerCommand, r.FormatScriptWithBackup())
	w.writeStep(`When NODE runs "nodemend fix --yes || true" within %s`, fixTimeout)
	if len(r.Fix.LostFiles) > 0 {
		w.writeScript("Then", shellquote.Join(append([]string{"ls", "-d"}, r.Fix.LostFiles...)...))
	}
	if r.Fix.IsReverted && r.Outcome == OutcomeBroken {
		w.writeScript("When", r.FormatRevertScript())
	}
	w.writeStep("Then NODE is Ready")
	w.writeStep("And %q runs %q", mutation.ControlPlane, getMarkerCommand)
}

// formatFeature returns a feature whose scenarios fail for as long as nodemend has the result's misses.
func formatFeature(r *Result) string {
	w := &featureWriter{result: r}
	fmt.Fprintf(w, "Feature: %s\n  Found by: nodemend sweep --seed %d --only %d\n  Misses: %v\n",
		r.Mutation, r.Seed, r.Index, r.Score.Misses)
	if r.Score.Misses[0] != MissHarm {
		w.writeDiagnosisScenario()
	}
	if r.hasMiss(MissHarm) {
		w.writeHarmScenario()
	}
	return w.String()
}
