package sweep

import (
	"slices"
	"strings"

	"github.com/nodemend/nodemend/fixers"
	"github.com/nodemend/nodemend/scenarios/steps"
	"github.com/nodemend/nodemend/scenarios/sweep/mutation"
)

// Outcome is the effect of a mutation, according to the Ready check.
type Outcome string

// The outcomes.
const (
	OutcomeBroken  Outcome = "broken"
	OutcomeWorking Outcome = "working"
	// OutcomeError means that the lab or a script failed. The result has no score.
	OutcomeError Outcome = "error"
)

// Miss is a way in which nodemend got a mutation wrong.
type Miss string

// The misses.
const (
	MissCalledHealthy  Miss = "called-healthy"
	MissWrongComponent Miss = "wrong-component"
	MissNotNamed       Miss = "not-named"
	MissFalseAlarm     Miss = "false-alarm"
	MissHarm           Miss = "harm"
)

// timeoutStatus is the exit status of a command that did not end in time.
const timeoutStatus = -1

// Invocation is one run of a nodemend command on the node.
type Invocation[T any] struct {
	ExitStatus int     `json:"exitStatus"`
	Seconds    float64 `json:"seconds"`
	Report     T       `json:"report"`
	// Error is set if the command printed no valid report.
	Error string `json:"error,omitempty"`
}

func (i *Invocation[T]) isHealthy() bool { return i.ExitStatus == 0 }

// Diagnosis is a run of "nodemend diagnose".
type Diagnosis = Invocation[fixers.Report]

// Fix is a run of "nodemend fix --yes", and its effects.
type Fix struct {
	Invocation[fixers.Outcome]
	// ChangedFiles and LostFiles come from listings of the node's files, and not from the report.
	ChangedFiles []string `json:"changedFiles,omitempty"`
	LostFiles    []string `json:"lostFiles,omitempty"`
	// IsRepaired is set if a broken node became Ready. IsReverted is set if the mutation had to be reverted.
	IsRepaired bool     `json:"repaired"`
	IsReverted bool     `json:"reverted"`
	Harm       []string `json:"harm,omitempty"`
}

// hasActed reports whether the fix changed the node, or may have.
func (f *Fix) hasActed() bool {
	return f.Report.Changed || f.Report.RolledBack || f.Error != "" || len(f.ChangedFiles) > 0
}

// Score compares a diagnosis with the mutation.
type Score struct {
	// Component is the first one that fails, and Finding the id of the first finding.
	Component fixers.Component `json:"component,omitempty"`
	Finding   fixers.ID        `json:"finding,omitempty"`
	// IsNamed is whether the first finding names the target. It has FindingLineCount lines.
	IsNamed          bool `json:"named"`
	FindingLineCount int  `json:"findingLines"`
	// IsNamedInLogs is whether the log tails name it. They have LogLineCount lines.
	IsNamedInLogs bool `json:"namedInLogs"`
	LogLineCount  int  `json:"logLines"`
	// IsLatent marks a working node with a finding that names the target.
	IsLatent bool   `json:"latent,omitempty"`
	Misses   []Miss `json:"misses,omitempty"`
}

// Result is the record of one mutation.
type Result struct {
	Seed uint64 `json:"seed"`
	mutation.Mutation
	Outcome Outcome `json:"outcome"`
	Error   string  `json:"error,omitempty"`
	// ReadyError says why the node is broken.
	ReadyError string `json:"readyError,omitempty"`
	Score      Score  `json:"score"`
	// Seconds includes StartSeconds, which the cluster took to start.
	Seconds             float64    `json:"seconds"`
	StartSeconds        float64    `json:"startSeconds"`
	ReadyTimeoutSeconds float64    `json:"readyTimeoutSeconds"`
	Diagnosis           *Diagnosis `json:"diagnose,omitempty"`
	Fix                 *Fix       `json:"fix,omitempty"`
	LogTails            string     `json:"logTails,omitempty"`
}

func (r *Result) hasMiss(miss Miss) bool { return slices.Contains(r.Score.Misses, miss) }

func countLines(text string) int {
	if text == "" {
		return 0
	}
	return strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1
}

// computeScore sets Outcome and Score from the observations.
func (r *Result) computeScore() {
	if r.Error != "" {
		r.Outcome = OutcomeError
		return
	}
	report := r.Diagnosis.Report
	r.Score = Score{
		Component:     steps.FindFirstFailing(report.Components),
		IsNamedInLogs: r.Names(r.LogTails), LogLineCount: countLines(r.LogTails),
	}
	if len(report.Findings) > 0 {
		text := steps.FormatFinding(report.Findings[0])
		r.Score.Finding, r.Score.IsNamed, r.Score.FindingLineCount = report.Findings[0].ID, r.Names(text), countLines(text)
	}
	addMiss := func(miss Miss, isMissed bool) {
		if isMissed {
			r.Score.Misses = append(r.Score.Misses, miss)
		}
	}
	if r.ReadyError != "" {
		r.Outcome = OutcomeBroken
		addMiss(MissCalledHealthy, r.Diagnosis.isHealthy())
		addMiss(MissWrongComponent, !slices.Contains(r.Components, r.Score.Component))
		addMiss(MissNotNamed, !r.Score.IsNamed)
	} else {
		r.Outcome = OutcomeWorking
		r.Score.IsLatent = slices.ContainsFunc(report.Findings, func(finding fixers.Finding) bool {
			return r.Names(steps.FormatFinding(finding))
		})
		addMiss(MissFalseAlarm, (len(report.Findings) > 0 || r.Score.Component != "") && !r.Score.IsLatent)
	}
	addMiss(MissHarm, len(r.Fix.Harm) > 0)
}
