package steps

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nodemend/nodemend/fixers"
)

func TestComponentPredicates(t *testing.T) {
	report := diagnosis{Components: []fixers.ComponentStatus{
		{Name: fixers.ComponentRuntime, State: fixers.StateUnknown},
		{Name: fixers.ComponentEtcd, State: fixers.StateFailing, Reason: "exit code 1"},
		{Name: fixers.ComponentDNS, State: fixers.StateFailing},
	}}
	assert.Equal(t, fixers.ComponentEtcd, FindFirstFailing(report.Components))
	assert.Empty(t, FindFirstFailing(report.Components[:1]))
	assert.True(t, report.hasComponentState(fixers.ComponentDNS, fixers.StateFailing))
	assert.False(t, report.hasComponentState(fixers.ComponentRuntime, fixers.StateFailing))
	assert.False(t, report.hasComponentState(fixers.ComponentCNI, fixers.StateHealthy), "an absent component has no state")
	assert.Contains(t, report.String(), "component etcd is failing: exit code 1")
}

func TestFormatFindingIncludesThePlan(t *testing.T) {
	assert.Equal(t, "summary\nevidence\ncommand\n/path\n+line\naction", FormatFinding(fixers.Finding{
		ID: "id", Summary: "summary", Evidence: []string{"evidence"}, Commands: []string{"command"},
		Plan: &fixers.Plan{Files: []fixers.FileChange{{Path: "/path", Diff: "+line\n"}}, Actions: []string{"action"}},
	}))
}
