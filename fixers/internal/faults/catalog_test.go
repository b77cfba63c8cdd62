package faults_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/faults"
)

func TestFaultsAreComplete(t *testing.T) {
	seen := map[fault.ID]bool{}
	for _, f := range faults.All {
		assert.False(t, seen[f.ID], "%s is listed twice", f.ID)
		seen[f.ID] = true
		assert.NotEmpty(t, f.Summary, f.ID)
		assert.NotEmpty(t, f.Remedy, f.ID)
		assert.NotEmpty(t, f.Confirm, f.ID)
		assert.NotEmpty(t, f.Detection, f.ID)
		assert.NotEmpty(t, f.Fix, f.ID)
		assert.Equal(t, f.ID == fault.UnrecognizedFailure, f.Check == nil, f.ID)
	}
}

func TestCausesAreKnownAndFormNoCycle(t *testing.T) {
	for _, f := range faults.All {
		for _, cause := range f.ConsequenceOf {
			_, known := faults.All.Lookup(cause)
			assert.True(t, known, "%s names the unknown cause %s", f.ID, cause)
		}
		assert.False(t, faults.All.FindCauses(f.ID)[f.ID], "%s causes itself", f.ID)
	}
}

func TestRankFollowsIndirectCausesAndOtherwiseKeepsOrder(t *testing.T) {
	got := faults.All.Rank([]fault.ID{"cni-config-missing", "ca-hash-mismatch", "registry-untrusted", "coredns-loop"},
		func(id fault.ID) fault.ID { return id })
	assert.Equal(t, []fault.ID{"ca-hash-mismatch", "registry-untrusted", "cni-config-missing", "coredns-loop"}, got)
}

func TestRankPutsNoConsequenceAboveItsCause(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		items := rapid.SliceOfN(rapid.SampledFrom(faults.All), 0, 12).Draw(t, "faults")
		ranked := faults.All.Rank(items, func(f *fault.Fault) fault.ID { return f.ID })
		require.ElementsMatch(t, items, ranked)
		for i, upper := range ranked {
			for _, lower := range ranked[i+1:] {
				require.False(t, faults.All.FindCauses(upper.ID)[lower.ID], "%s is above its cause %s", upper.ID, lower.ID)
			}
		}
	})
}
