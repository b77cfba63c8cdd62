package logtail_test

import (
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/nodemend/nodemend/fixers/internal/logtail"
)

func buildLines(texts ...string) []logtail.Line {
	var lines []logtail.Line
	for _, text := range texts {
		lines = append(lines, logtail.Line{Text: text})
	}
	return lines
}

func TestFindExitReason(t *testing.T) {
	const info = "I0108 10:00:00.000000       1 server.go:150] Version: v1.34.3"
	tests := []struct {
		name     string
		log      []string
		expected logtail.ExitReason
	}{
		{"an error before the usage text",
			[]string{"flag provided but not defined: -nam", "Usage:", "", "  etcd [flags]", "    Start an etcd server."},
			logtail.ExitReason{Lines: []string{"flag provided but not defined: -nam"}, IsOwnError: true}},
		{"a panic before its stack",
			[]string{info, "panic: freepages: failed to get all reachable pages", "", "goroutine 1 [running]:", "main.run(0x1)", "\t/src/main.go:10"},
			logtail.ExitReason{Lines: []string{"panic: freepages: failed to get all reachable pages"}, IsOwnError: true}},
		{"etcd's JSON without its stack",
			[]string{`{"level":"fatal","ts":"1","msg":"discovery failed","error":"wal: crc mismatch","stacktrace":"a\nb"}`},
			logtail.ExitReason{Lines: []string{`"discovery failed" error="wal: crc mismatch"`}, IsOwnError: true}},
		{"a timeout with the error that explains it",
			[]string{
				"W0108 10:00:01.000000       1 logging.go:55] [Channel #1] Err: dial tcp 127.0.0.1:2397: connection refused",
				"W0108 10:00:02.000000       1 logging.go:55] [Channel #2] Err: dial tcp 127.0.0.1:2397: connection refused",
				"F0108 10:00:20.000000       1 instance.go:232] Error creating leases: context deadline exceeded",
			},
			logtail.ExitReason{Lines: []string{
				"[Channel #2] Err: dial tcp 127.0.0.1:2397: connection refused", "Error creating leases: context deadline exceeded",
			}}},
		{"last words in no format", []string{info, "plugin/forward: no nameservers found"},
			logtail.ExitReason{Lines: []string{"plugin/forward: no nameservers found"}, IsOwnError: true}},
		{"a flag that is named like a failure", []string{`Error: invalid argument "x" for "--leader-elect" flag`},
			logtail.ExitReason{Lines: []string{`Error: invalid argument "x" for "--leader-elect" flag`}, IsOwnError: true}},
		{"a log without errors", []string{info}, logtail.ExitReason{}},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			assert.Equal(t, test.expected, logtail.FindExitReason(buildLines(test.log...)))
		})
	}
}

func TestParseJournal(t *testing.T) {
	lines, err := logtail.ParseJournal(`{"__REALTIME_TIMESTAMP":"1000000","MESSAGE":[104,105,27]}
{"__REALTIME_TIMESTAMP":"2000000","MESSAGE":"kubelet.service: Failed at step EXEC","UNIT":"kubelet.service"}
{"__REALTIME_TIMESTAMP":"3000000","MESSAGE":"kubelet.service: Failed with result 'exit-code'.","UNIT":"kubelet.service"}
`)
	require.NoError(t, err)
	assert.Equal(t, logtail.Line{Time: time.Unix(1, 0), Text: "hi\x1b"}, lines[0])
	assert.Equal(t, []string{"kubelet.service: Failed at step EXEC"}, logtail.FindExitReason(lines).Lines)
	assert.Len(t, logtail.FilterSince(lines, time.Unix(2, 0)), 2)
}

func TestParseContainerLogReadsDockerFormat(t *testing.T) {
	lines := logtail.ParseContainerLog(`ial"}` + "\n" + `{"log":"a ","time":"2027-01-08T10:00:00Z"}` + "\n" + `{"log":"b\n","time":"2027-01-08T10:00:00Z"}`)
	require.Len(t, lines, 1)
	assert.Equal(t, "a b", lines[0].Text)
}

func TestParseContainerLogJoinsPartialRecords(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		expected := rapid.SliceOf(rapid.StringMatching(`[ -~]{1,30}`)).Draw(t, "lines")
		var log strings.Builder
		for _, line := range expected {
			parts := slices.Collect(slices.Chunk([]byte(line), rapid.IntRange(1, 30).Draw(t, "record length")))
			for index, part := range parts {
				tag := "P"
				if index == len(parts)-1 {
					tag = "F"
				}
				log.WriteString("2027-01-08T10:00:00.1+08:00 stderr " + tag + " " + string(part) + "\n")
			}
		}
		lines := logtail.ParseContainerLog(log.String())
		require.Len(t, lines, len(expected))
		for index, line := range lines {
			require.Equal(t, expected[index], line.Text)
		}
	})
}

func TestQuoteHidesSecretWhereverTheLineIsCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		padding := func(label string) string { return strings.Repeat("é ", rapid.IntRange(0, 400).Draw(t, label)) }
		quote := logtail.Quote(padding("before") + "--token abcdef.0123456789abcdef " + padding("after"))
		require.NotContains(t, quote, "6789abc")
		require.True(t, utf8.ValidString(quote))
		require.LessOrEqual(t, utf8.RuneCountInString(quote), 605)
	})
}
