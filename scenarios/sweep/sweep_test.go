package sweep

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/nodemend/nodemend/fixers"
	"github.com/nodemend/nodemend/scenarios/feature"
	"github.com/nodemend/nodemend/scenarios/steps"
	"github.com/nodemend/nodemend/scenarios/sweep/inventory"
	"github.com/nodemend/nodemend/scenarios/sweep/mutation"
)

func newDiagnosis(failing fixers.Component, summaries ...string) *Diagnosis {
	diagnosis := &Diagnosis{}
	if failing != "" {
		diagnosis.ExitStatus, diagnosis.Report.Components = 1, []fixers.ComponentStatus{{Name: failing, State: fixers.StateFailing}}
	}
	for _, summary := range summaries {
		diagnosis.ExitStatus = 1
		diagnosis.Report.Findings = append(diagnosis.Report.Findings, fixers.Finding{ID: "id", Summary: summary})
	}
	return diagnosis
}

func newScoredResult(readyError string, diagnosis *Diagnosis, harm ...string) *Result {
	result := &Result{
		Mutation: mutation.Mutation{
			Index: 1, Node: mutation.ControlPlane, Kind: mutation.KindFile, Components: []fixers.Component{"etcd"}, Identifier: "target",
		},
		ReadyError: readyError, Diagnosis: diagnosis, Fix: &Fix{Harm: harm}, LogTails: "noise\ntarget\n",
	}
	result.computeScore()
	return result
}

func TestScore(t *testing.T) {
	for name, test := range map[string]struct {
		result   *Result
		expected []Miss
	}{
		"right":           {newScoredResult("down", newDiagnosis("etcd", "target")), nil},
		"called healthy":  {newScoredResult("down", newDiagnosis("")), []Miss{MissCalledHealthy, MissWrongComponent, MissNotNamed}},
		"other component": {newScoredResult("down", newDiagnosis("dns", "target")), []Miss{MissWrongComponent}},
		"second finding":  {newScoredResult("down", newDiagnosis("etcd", "other", "target")), []Miss{MissNotNamed}},
		"crash":           {newScoredResult("down", &Diagnosis{ExitStatus: 2}), []Miss{MissWrongComponent, MissNotNamed}},
		"harm":            {newScoredResult("down", newDiagnosis("etcd", "target"), "lost"), []Miss{MissHarm}},
		"working":         {newScoredResult("", newDiagnosis("")), nil},
		"false alarm":     {newScoredResult("", newDiagnosis("", "other")), []Miss{MissFalseAlarm}},
		"false component": {newScoredResult("", newDiagnosis("dns")), []Miss{MissFalseAlarm}},
		"latent":          {newScoredResult("", newDiagnosis("", "target")), nil},
	} {
		assert.Equal(t, test.expected, test.result.Score.Misses, name)
	}
}

func TestSummaryCountsErrorsApart(t *testing.T) {
	failed := &Result{Error: "no lab"}
	failed.computeScore()
	results := []*Result{
		newScoredResult("down", newDiagnosis("etcd", "target")), newScoredResult("down", newDiagnosis("dns", "other")),
		newScoredResult("", newDiagnosis("", "target")), newScoredResult("", &Diagnosis{ExitStatus: 2}),
	}
	report := &Report{Summary: summarize(results)}
	require.NoError(t, report.CheckSuccess())

	report.Summary = summarize(append(results, failed))
	assert.Equal(t, Totals{
		Mutations: 5, Errors: 1, Broken: 2, RightComponent: 1, Named: 1, NamedInLogs: 2, MedianFindingLines: 1, MedianLogLines: 2,
		Working: 2, Latent: 1, Inconclusive: 1,
	}, report.Summary.Totals)
	require.ErrorContains(t, report.CheckSuccess(), "1 of 5 mutations could not be scored")
	assert.Contains(t, failed.FormatLine(), "no lab")
	var text strings.Builder
	require.NoError(t, report.Print(&text))
	assert.Regexp(t, `all +2 +0 +1 \(50%\) +1 \(50%\) +2 \(100%\) +0 +0 +2 +0 +1 +1\n`, text.String())

	for _, result := range []*Result{newScoredResult("down", newDiagnosis("")), newScoredResult("", newDiagnosis(""), "lost")} {
		report.Summary = summarize([]*Result{result, failed})
		assert.ErrorIs(t, report.CheckSuccess(), ErrFailed)
	}
}

// fakeSubject gives each Ready check the next verdict, and each diagnosis its number as the exit status.
type fakeSubject struct {
	verdicts       []string
	diagnosisCount int
}

func (f *fakeSubject) checkReady(context.Context, bool) (verdict string, err error) {
	verdict, f.verdicts = f.verdicts[0], f.verdicts[1:]
	return verdict, nil
}

func (f *fakeSubject) diagnose(context.Context) (*Diagnosis, error) {
	f.diagnosisCount++
	return &Diagnosis{ExitStatus: f.diagnosisCount}, nil
}

func (f *fakeSubject) readLogTails(context.Context) (string, error) { return "", nil }

func TestDiagnosisCountsOnlyBetweenEqualVerdicts(t *testing.T) {
	for name, test := range map[string]struct {
		verdicts           []string
		expectedReadyError string
		expectedDiagnosis  int
	}{
		"broken":        {[]string{"down", "still down"}, "down", 1},
		"slow recovery": {[]string{"down", "", ""}, "", 2},
		"late effect":   {[]string{"", "down", "down"}, "down", 2},
	} {
		var result Result
		require.NoError(t, observeNode(t.Context(), &fakeSubject{verdicts: test.verdicts}, &result), name)
		assert.Equal(t, test.expectedReadyError, result.ReadyError, name)
		assert.Equal(t, test.expectedDiagnosis, result.Diagnosis.ExitStatus, name)
	}
	assert.ErrorContains(t, observeNode(t.Context(), &fakeSubject{verdicts: []string{"", "down", "", "down"}}, &Result{}), "changed")
}

func TestMissesAreValidFeaturesThatHoldTheScript(t *testing.T) {
	output, err := createOutputDirectory(t.TempDir(), 7)
	require.NoError(t, err)
	kubelet := inventory.Owner{Component: fixers.ComponentKubelet, Unit: "kubelet"}
	text := rapid.StringOfN(rapid.RuneFrom([]rune(`ab '"\$|#<>%é`)), 1, 8, -1)
	rapid.Check(t, func(t *rapid.T) {
		name := "/etc/" + text.Draw(t, "name") + ".yaml"
		candidates := mutation.List(rapid.SampledFrom([]string{mutation.ControlPlane, mutation.Worker}).Draw(t, "node"),
			&inventory.Inventory{
				Units: []inventory.Unit{{Owner: kubelet, Command: []string{"/bin/kubelet"}}},
				Files: []*inventory.File{{
					Path: name, RealPath: name, Type: inventory.TypeYAML, Owners: []inventory.Owner{kubelet},
					Fields: []inventory.Setting{{Name: "mode", Path: "mode", Prefix: "mode: ", Value: text.Draw(t, "value") + "abc", Line: 1}},
				}},
			})
		result := &Result{
			Mutation:   candidates[rapid.IntRange(0, len(candidates)-1).Draw(t, "index")],
			ReadyError: rapid.SampledFrom([]string{"", "down"}).Draw(t, "readyError"), Diagnosis: newDiagnosis("dns"),
			Fix: &Fix{Harm: []string{"lost"}, LostFiles: []string{name}, IsReverted: rapid.Bool().Draw(t, "isReverted")},
		}
		result.computeScore()
		require.NoError(t, output.writeResult(result))
		scenarios, err := feature.Load(t.Context(), filepath.Join(output.path, "misses"))
		require.NoError(t, err)
		require.Len(t, scenarios, 2)
		replay := scenarios[0].Steps
		assert.Equal(t, result.Script, replay[2].GetArgument(steps.KindScript))
		if result.Outcome == OutcomeBroken {
			assert.Equal(t, result.Identifier, replay[len(replay)-1].GetArgument(steps.KindPattern))
		}
	})
}

func TestRerunReplacesTheResultAndRemovesTheMiss(t *testing.T) {
	output, err := createOutputDirectory(t.TempDir(), 7)
	require.NoError(t, err)
	miss := filepath.Join(output.path, "misses", "001.feature")
	require.NoError(t, output.writeResult(newScoredResult("down", newDiagnosis(""))))
	assert.FileExists(t, miss)

	expected := newScoredResult("down", newDiagnosis("etcd", "target"))
	require.NoError(t, output.writeResult(expected))
	assert.NoFileExists(t, miss)
	document, err := os.ReadFile(filepath.Join(output.path, "001.json"))
	require.NoError(t, err)
	var actual Result
	require.NoError(t, json.Unmarshal(document, &actual))
	assert.Equal(t, expected.Score, actual.Score)
	assert.Equal(t, "target", actual.Diagnosis.Report.Findings[0].Summary)
}
