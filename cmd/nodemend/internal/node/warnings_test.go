package node

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodemend/nodemend/fixers"
	"github.com/nodemend/nodemend/fixers/remote"
)

var kubeconfigWarning = fixers.Finding{
	ID:      "kubeconfig-missing",
	Summary: "root has no kubeconfig.",
	Plan:    &fixers.Plan{Notes: []string{"The copy grants full access."}},
}

func TestWarningsFollowFindingsAndSuggestTheirOwnCommand(t *testing.T) {
	var output strings.Builder
	printer := newFindingPrinter(&output, target{host: "a", nodeArgs: []string{"--ssh", "a"}})
	printer.printReport(&fixers.Report{
		Findings: []fixers.Finding{
			{ID: "swap-enabled", Plan: &fixers.Plan{}},
			{ID: "stale-kubeadm-state", Plan: &fixers.Plan{NeedsForce: []string{"data is moved"}}},
			{ID: "clock-skew", Commands: []string{"chronyc makestep"}},
		},
		Warnings: []fixers.Finding{kubeconfigWarning},
	})
	assert.Regexp(t, `(?s)^Found 3 faults\.\n\nswap-enabled: .*`+
		`nodemend fix --force stale-kubeadm-state --ssh a\n.*`+
		`# On a, as root[^\n]*\n +chronyc makestep\n\n`+
		`Warning: kubeconfig-missing: root has no kubeconfig\.\n.*`+
		`nodemend fix --only kubeconfig-missing --ssh a\n\n`+
		`To fix swap-enabled, run: nodemend fix --ssh a\n$`, output.String())
}

func TestWarningsDoNotChangeTheExitStatus(t *testing.T) {
	assert.NoError(t, checkReport(&fixers.Report{Warnings: []fixers.Finding{kubeconfigWarning}}))
}

func TestSummaryOfHostsIncludesWarnings(t *testing.T) {
	results := []*remote.HostResult{{Host: "a", Report: []byte("{}")}, {Host: "b", Report: []byte("{}")}}
	results[1].Outcome.Warnings = []fixers.Finding{kubeconfigWarning}
	printSummary := func(cmd *cobra.Command, format string) string {
		var output strings.Builder
		cmd.SetOut(&output)
		require.NoError(t, cmd.Flags().Set("output", format))
		require.NoError(t, newHostPrinter(cmd).printSummary(results))
		return output.String()
	}

	assert.Regexp(t, `^HOST +RESULT +kubeconfig-missing\na +healthy +-\nb +healthy +warning\n$`,
		printSummary(newDiagnoseCommand(), "text"))
	var summary hostsSummary
	require.NoError(t, json.Unmarshal([]byte(printSummary(newDiagnoseCommand(), "json")), &summary))
	assert.Empty(t, summary.Findings)
	assert.Equal(t, []hostFinding{{"b", kubeconfigWarning}}, summary.Warnings)
}
