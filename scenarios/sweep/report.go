package sweep

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/nodemend/nodemend/scenarios/sweep/mutation"
)

// Report is the result of a sweep.
type Report struct {
	Seed    uint64  `json:"seed"`
	Seconds float64 `json:"seconds"`
	// Directory holds a JSON file for each result, and a feature file for each miss.
	Directory string    `json:"directory"`
	Summary   Summary   `json:"summary"`
	Results   []*Result `json:"results,omitempty"`
}

// Summary holds the totals, and those of each kind that was drawn.
type Summary struct {
	Totals
	Kinds map[mutation.Kind]Totals `json:"kinds"`
}

// Totals counts results.
type Totals struct {
	Mutations int `json:"mutations"`
	Errors    int `json:"errors"`
	Harmed    int `json:"harmed"`

	// The next counts are among the broken nodes, and so are the medians.
	Broken                int     `json:"broken"`
	CalledHealthy         int     `json:"calledHealthy"`
	RightComponent        int     `json:"rightComponent"`
	Named                 int     `json:"named"`
	NamedInLogs           int     `json:"namedInLogs"`
	Repaired              int     `json:"repaired"`
	MedianFindingLines    int     `json:"medianFindingLines"`
	MedianLogLines        int     `json:"medianLogLines"`
	MedianDiagnoseSeconds float64 `json:"medianDiagnoseSeconds"`

	// The next counts are among the working nodes. Inconclusive is an exit status above 0 without an alarm.
	Working      int `json:"working"`
	FalseAlarms  int `json:"falseAlarms"`
	Latent       int `json:"latent"`
	Inconclusive int `json:"inconclusive"`
}

func summarize(results []*Result) Summary {
	summary := Summary{Totals: computeTotals(results), Kinds: map[mutation.Kind]Totals{}}
	for _, kind := range mutation.Kinds {
		if selected := selectResults(results, func(r *Result) bool { return r.Kind == kind }); len(selected) > 0 {
			summary.Kinds[kind] = computeTotals(selected)
		}
	}
	return summary
}

func selectResults(results []*Result, isSelected func(*Result) bool) []*Result {
	return slices.DeleteFunc(slices.Clone(results), func(r *Result) bool { return !isSelected(r) })
}

func computeMedian[T cmp.Ordered](results []*Result, getValue func(*Result) T) (median T) {
	var values []T
	for _, r := range results {
		values = append(values, getValue(r))
	}
	if len(values) == 0 {
		return median
	}
	slices.Sort(values)
	return values[len(values)/2]
}

func (r *Result) isInconclusive() bool {
	return r.Outcome == OutcomeWorking && !r.Diagnosis.isHealthy() && !r.Score.IsLatent && !r.hasMiss(MissFalseAlarm)
}

func computeTotals(results []*Result) Totals {
	broken := selectResults(results, func(r *Result) bool { return r.Outcome == OutcomeBroken })
	working := selectResults(results, func(r *Result) bool { return r.Outcome == OutcomeWorking })
	count := func(results []*Result, isCounted func(*Result) bool) int {
		return len(selectResults(results, isCounted))
	}
	countMisses := func(miss Miss) int { return count(results, func(r *Result) bool { return r.hasMiss(miss) }) }
	withFinding := selectResults(broken, func(r *Result) bool { return r.Score.Finding != "" })
	return Totals{
		Mutations: len(results), Errors: len(results) - len(broken) - len(working), Harmed: countMisses(MissHarm),

		Broken: len(broken), CalledHealthy: countMisses(MissCalledHealthy),
		RightComponent:        len(broken) - countMisses(MissWrongComponent),
		Named:                 len(broken) - countMisses(MissNotNamed),
		NamedInLogs:           count(broken, func(r *Result) bool { return r.Score.IsNamedInLogs }),
		Repaired:              count(broken, func(r *Result) bool { return r.Fix.IsRepaired }),
		MedianFindingLines:    computeMedian(withFinding, func(r *Result) int { return r.Score.FindingLineCount }),
		MedianLogLines:        computeMedian(broken, func(r *Result) int { return r.Score.LogLineCount }),
		MedianDiagnoseSeconds: computeMedian(broken, func(r *Result) float64 { return r.Diagnosis.Seconds }),

		Working: len(working), FalseAlarms: countMisses(MissFalseAlarm),
		Latent:       count(working, func(r *Result) bool { return r.Score.IsLatent }),
		Inconclusive: count(working, (*Result).isInconclusive),
	}
}

// ErrFailed is the error of a sweep in which a broken node was called healthy, or a fix did harm.
var ErrFailed = errors.New("a broken node was called healthy, or a fix did harm")

// CheckSuccess returns ErrFailed, or else an error if a mutation could not be scored.
func (r *Report) CheckSuccess() error {
	switch totals := r.Summary.Totals; {
	case totals.CalledHealthy > 0 || totals.Harmed > 0:
		return ErrFailed
	case totals.Errors > 0:
		return fmt.Errorf("%d of %d mutations could not be scored; their files are in %s",
			totals.Errors, totals.Mutations, r.Directory)
	}
	return nil
}

// FormatLine returns the result in one line.
func (r *Result) FormatLine() string {
	var notes []string
	switch {
	case r.Outcome == OutcomeError:
		message, _, _ := strings.Cut(r.Error, "\n")
		notes = append(notes, message)
	case r.Outcome == OutcomeBroken || !r.Diagnosis.isHealthy():
		notes = append(notes, fmt.Sprintf("exit %d, %s, %s", r.Diagnosis.ExitStatus,
			cmp.Or(r.Score.Component, "no failing component"), cmp.Or(r.Score.Finding, "no finding")))
	}
	if r.Score.IsLatent {
		notes = append(notes, "latent")
	}
	if r.Outcome == OutcomeBroken && r.Fix.IsRepaired {
		notes = append(notes, "repaired")
	}
	for _, miss := range r.Score.Misses {
		notes = append(notes, strings.ToUpper(string(miss)))
	}
	line := fmt.Sprintf("%3d %-7s %3.0fs %s: %s", r.Index, r.Outcome, r.Seconds, r.Node, r.Mutation)
	if len(notes) == 0 {
		return line
	}
	return line + " -> " + strings.Join(notes, "; ")
}

func formatShare(count, total int) string {
	if total == 0 {
		return "-"
	}
	return fmt.Sprintf("%d (%d%%)", count, 100*count/total)
}

// Print prints the summary as a table.
func (r *Report) Print(out io.Writer) error {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "KIND\tBROKEN\tCALLED HEALTHY\tRIGHT COMPONENT\tNAMED\tNAMED IN LOGS\tREPAIRED\tHARMED\t"+
		"WORKING\tFALSE ALARMS\tLATENT\tERRORS")
	printRow := func(name string, t Totals) {
		fmt.Fprintf(table, "%s\t%d\t%d\t%s\t%s\t%s\t%d\t%d\t%d\t%d\t%d\t%d\n", name, t.Broken, t.CalledHealthy,
			formatShare(t.RightComponent, t.Broken), formatShare(t.Named, t.Broken), formatShare(t.NamedInLogs, t.Broken),
			t.Repaired, t.Harmed, t.Working, t.FalseAlarms, t.Latent, t.Errors)
	}
	for _, kind := range mutation.Kinds {
		if totals, isDrawn := r.Summary.Kinds[kind]; isDrawn {
			printRow(string(kind), totals)
		}
	}
	totals := r.Summary.Totals
	printRow("all", totals)
	if err := table.Flush(); err != nil {
		return err
	}
	if totals.Broken > 0 {
		fmt.Fprintf(&text,
			"\nMedians on broken nodes: the first finding has %d lines, the log tails have %d, diagnose takes %.1fs.",
			totals.MedianFindingLines, totals.MedianLogLines, totals.MedianDiagnoseSeconds)
	}
	if totals.Inconclusive > 0 {
		fmt.Fprintf(&text, "\nWorking nodes on which diagnose was inconclusive: %d.", totals.Inconclusive)
	}
	_, err := fmt.Fprintf(out, "\n%s\nSeed %d: %d mutations in %.0fs. Results and misses are in %s\n",
		text.String(), r.Seed, totals.Mutations, r.Seconds, r.Directory)
	return err
}
