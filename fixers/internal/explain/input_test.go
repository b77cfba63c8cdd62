package explain_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodemend/nodemend/fixers/internal/explain"
	"github.com/nodemend/nodemend/fixers/internal/fault"
)

const kubeletStarted = klogInfo + "kubelet.go:2] Starting kubelet main sync loop\n"

func writeDirectory(t *testing.T, files map[string]string) string {
	t.Helper()
	directory := t.TempDir()
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(directory, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(directory, name), []byte(text), 0o600))
	}
	return directory
}

func TestRecoveryResolvesOnlyOlderFilesOfTheSameLog(t *testing.T) {
	for failure, id := range map[string]fault.ID{swapMessage: "swap-enabled", klogFatal + "kubelet.go:1] no quota": fault.UnrecognizedFailure} {
		for _, test := range []struct {
			failed, started string
			expected        fault.ID
		}{
			{"syslog.1", "syslog", "none"},
			{"syslog", "syslog.1", id},
			{"cp/kubelet.log", "worker/kubelet.log", id},
			{"cp.log", "worker.log", id},
		} {
			directory := writeDirectory(t, map[string]string{test.failed: failure, test.started: kubeletStarted})
			e, err := explainer.Explain(explain.Log{Path: directory})
			require.NoError(t, err)
			assert.Equal(t, test.expected, getFirstCauseID(e), "%+v", test)
		}
	}
}

func TestRotatedArgumentsAreReadOldestFirst(t *testing.T) {
	directory := writeDirectory(t, map[string]string{"syslog": swapMessage, "syslog.1": kubeletStarted})
	e, err := explainer.Explain(explain.Log{Path: directory + "/syslog"}, explain.Log{Path: directory + "/syslog.1"})
	require.NoError(t, err)
	assert.Equal(t, fault.ID("swap-enabled"), getFirstCauseID(e))
}

func TestReadyNodeResolvesTheRuntimesMissingCNIConfig(t *testing.T) {
	files := map[string]string{"cp/runtime.log": cniNotReady, "cp/kubelet.log": "Recording NodeReady event"}
	e, err := explainer.Explain(explain.Log{Path: writeDirectory(t, files)})
	require.NoError(t, err)
	assert.Empty(t, e.Findings)

	files["worker/runtime.log"] = cniNotReady
	e, err = explainer.Explain(explain.Log{Name: "logs", Path: writeDirectory(t, files)})
	require.NoError(t, err)
	require.Len(t, e.Findings, 1)
	assert.Regexp(t, `^logs/worker/runtime.log:1: `, e.Findings[0].Evidence[0])
}

func TestUnreadableEntryIsAnErrorOnlyWithoutFindings(t *testing.T) {
	files := map[string]string{"syslog": kubeletStarted, "syslog.2.gz": "\x1f\x8b\x08\x00"}
	_, err := explainer.Explain(explain.Log{Path: writeDirectory(t, files)})
	require.ErrorContains(t, err, "syslog.2.gz could not be read: decompress: unexpected EOF")

	files["syslog"] = swapMessage
	e, err := explainer.Explain(explain.Log{Path: writeDirectory(t, files)})
	require.NoError(t, err)
	assert.Len(t, e.Findings, 1)
	assert.Len(t, e.Skipped, 1)

	_, err = explainer.Explain(explain.Log{Path: writeDirectory(t, map[string]string{"ca.key": swapMessage})})
	require.EqualError(t, err, "the input holds no log: ca.key is not a log")
}

func TestWholeLogMayHoldTheErrorsOfAStart(t *testing.T) {
	const line = "[ERROR] plugin/kubernetes: dial tcp 10.96.0.1:443: connect: network is unreachable\n"
	assert.Len(t, explainText(t, line).Findings, 1)
	for count, expected := range map[int]fault.ID{30: "none", 300: fault.UnrecognizedFailure} {
		e, err := explainer.Explain(explain.Log{Path: writeDirectory(t, map[string]string{"0.log": strings.Repeat(line, count)})})
		require.NoError(t, err)
		assert.Equal(t, expected, getFirstCauseID(e))
	}
}
