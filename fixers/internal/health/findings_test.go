package health_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodemend/nodemend/fixers/internal/diagnose"
	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/faults/faulttest"
	"github.com/nodemend/nodemend/fixers/internal/host/hosttest"
	"github.com/nodemend/nodemend/fixers/internal/signature"
)

// newFault returns a fault whose check always reports finding.
func newFault(id fault.ID, breaks fault.Component, finding fault.Finding, signatures ...*signature.Signature) *fault.Fault {
	return &fault.Fault{ID: id, Breaks: breaks, Signatures: signatures, Check: func(context.Context, *fault.Pass) ([]fault.Finding, error) {
		return []fault.Finding{finding}, nil
	}}
}

func (f *fakeNode) diagnose(faults ...*fault.Fault) *diagnose.Report {
	target, err := diagnose.NewTarget(f.newHost(), append(faults, &fault.Unrecognized), diagnose.Options{})
	require.NoError(f.T, err)
	return faulttest.Target{Target: target}.Diagnose(f.T.Context())
}

func TestFailureIsUnrecognizedUnlessAFaultExplainsIt(t *testing.T) {
	const unrecognized = fault.UnrecognizedFailure
	tests := []struct {
		name     string
		fault    *fault.Fault
		expected []fault.ID
	}{
		{"a fault of the component", newFault("same", fault.ComponentScheduler, fault.Finding{}), []fault.ID{"same"}},
		{"a fault that prints the error", newFault("prints", fault.ComponentNode, fault.Finding{}, signature.Proves("invalid profile")), []fault.ID{"prints"}},
		{"an unrelated earlier fault", newFault("earlier", fault.ComponentKubelet, fault.Finding{}), []fault.ID{"earlier", unrecognized}},
		{"a later fault", newFault("later", fault.ComponentDNS, fault.Finding{}), []fault.ID{unrecognized, "later"}},
		{"a fault that breaks nothing", newFault("harmless", "", fault.Finding{}), []fault.ID{unrecognized, "harmless"}},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			f := newFakeNode(t)
			f.crashContainer("kube-scheduler", recent, "Error: invalid profile")
			assert.Equal(t, test.expected, faulttest.ListIDs(f.diagnose(test.fault).Findings))
		})
	}
}

func TestUnrecognizedFailureHasNoPlanAndNoSecret(t *testing.T) {
	f := newFakeNode(t)
	f.crashContainer("kube-scheduler", recent, "Error: invalid argument \x1b[31m--token="+hosttest.ValidToken)
	report := f.diagnose()
	require.Len(t, report.Findings, 1)
	finding := report.Findings[0]
	assert.Equal(t, fault.ComponentScheduler, finding.Component)
	assert.Nil(t, finding.Plan)
	evidence := strings.Join(finding.Evidence, "\n")
	assert.Contains(t, evidence, "invalid argument")
	assert.NotContains(t, evidence, hosttest.ValidToken[7:])
	assert.NotContains(t, evidence, "\x1b")
}

func TestTransientFindingIsDroppedWhileItsComponentStarts(t *testing.T) {
	f := newFakeNode(t)
	f.healthErrors[":10259"] = hosttest.ErrRefused
	f.removeContainer("kube-scheduler")
	f.startContainer("kube-scheduler", recent)
	report := f.diagnose(newFault("transient", fault.ComponentScheduler, fault.Finding{IsTransient: true}))
	assert.Empty(t, report.Findings)
	assert.False(t, report.IsHealthy())

	report = f.diagnose(newFault("lasting", fault.ComponentScheduler, fault.Finding{}))
	assert.Equal(t, []fault.ID{"lasting"}, faulttest.ListIDs(report.Findings))
}
