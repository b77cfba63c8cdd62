package explain_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"io"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"
	"unicode"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	utf "golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/nodemend/nodemend/fixers/internal/explain"
	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/faults"
)

var explainer = explain.New(faults.All)

type sampleOutput struct {
	name     string
	expected fault.ID
	text     string
}

func loadSamples(t *testing.T) []sampleOutput {
	t.Helper()
	archive, err := txtar.ParseFile("testdata/messages.txtar")
	require.NoError(t, err)
	var samples []sampleOutput
	for _, file := range archive.Files {
		expected, _, _ := strings.Cut(file.Name, "/")
		samples = append(samples, sampleOutput{file.Name, fault.ID(expected), string(file.Data)})
	}
	for _, f := range faults.All {
		for _, m := range f.Messages {
			samples = append(samples, sampleOutput{m, f.ID, m + "\n"})
		}
	}
	return samples
}

func explainText(t require.TestingT, text string) explain.Explanation {
	e, err := explainer.Explain(explain.Log{Text: strings.NewReader(text)})
	require.NoError(t, err)
	return e
}

func getFirstCauseID(e explain.Explanation) fault.ID {
	if len(e.Findings) == 0 {
		return "none"
	}
	return e.Findings[0].ID
}

func TestEveryFaultIsRecognised(t *testing.T) {
	for _, s := range loadSamples(t) {
		assert.Equal(t, s.expected, getFirstCauseID(explainText(t, s.text)), s.name)
	}
	for _, f := range faults.All {
		assert.NotEmpty(t, f.Messages, f.ID)
		for _, s := range f.Signatures {
			for _, id := range s.Alternatives {
				_, known := faults.All.Lookup(id)
				assert.True(t, known, "%s names the unknown alternative %s", f.ID, id)
			}
		}
	}
}

func mapLines(change func(string) string) func(string) string {
	return func(text string) string {
		var out strings.Builder
		for line := range strings.Lines(text) {
			out.WriteString(change(strings.TrimSuffix(line, "\n")) + "\n")
		}
		return out.String()
	}
}

func encodeJSON[T any](value T) string {
	data, _ := json.Marshal(value)
	return string(data)
}

func TestPastingDoesNotChangeTheCause(t *testing.T) {
	colour := strings.NewReplacer("ERROR", "\x1b[1;31mERROR\x1b[0m", "not", "\x1b[01;31m\x1b[Knot\x1b[m\x1b[K").Replace
	for name, paste := range map[string]func(string) string{
		"CRLF":             mapLines(func(l string) string { return l + "\r" }),
		"CR":               strings.NewReplacer("\n", "\r").Replace,
		"byte-order mark":  func(s string) string { return "\ufeff" + s },
		"no final newline": func(s string) string { return strings.TrimSuffix(s, "\n") },
		"curly quotes":     func(s string) string { return regexp.MustCompile(`"([^"]*)"`).ReplaceAllString(s, "“$1”") },
		"no-break spaces":  strings.NewReplacer("  ", "\u00a0 ").Replace,
		"HTML":             html.EscapeString,
		"colour":           colour,
		"colour in syslog": func(s string) string { return strings.ReplaceAll(colour(s), "\x1b", "#033") },
		"Markdown quote":   mapLines(func(l string) string { return "> " + l }),
		"prose":            func(s string) string { return "安装失败了。It says:\n\n```\n" + s + "```\n\nAny idea?\n" },
		"Ansible": func(s string) string {
			return `fatal: [cp]: FAILED! => {"rc": 1, "stderr": ` + encodeJSON(colour(s)) + "}\n"
		},
		"JSON journal": mapLines(func(l string) string {
			return `{"_CMDLINE":"/bin/tool exec format error","MESSAGE":` + encodeJSON(l) + "}"
		}),
		"JSON journal with bytes": mapLines(func(l string) string {
			return `{"MESSAGE" : ` + strings.ReplaceAll(fmt.Sprintf("%d", []byte(colour(l))), " ", ",") + "}"
		}),
		"CRI log": mapLines(func(l string) string { return "2025-03-04T10:00:01.000000001Z stderr F " + l }),
		"CRI log with partial lines": mapLines(func(l string) string {
			return "2025-03-04T10:00:01Z stderr P " + l[:len(l)/2] + "\n2025-03-04T10:00:01Z stderr F " + l[len(l)/2:]
		}),
		"Docker log": mapLines(func(l string) string { return `{"log":` + encodeJSON(l+"\n") + `,"stream":"stderr"}` }),
		"UTF-16": func(s string) string {
			encoded, _ := utf.UTF16(utf.LittleEndian, utf.UseBOM).NewEncoder().String(s)
			return encoded
		},
	} {
		for _, s := range loadSamples(t) {
			assert.Equal(t, s.expected, getFirstCauseID(explainText(t, paste(s.text))), "%s: %s", name, s.name)
		}
	}
}

func TestWrappingDoesNotChangeTheCause(t *testing.T) {
	for _, s := range loadSamples(t) {
		for width := 60; width <= 200; width += 7 {
			terminal := regexp.MustCompile(fmt.Sprintf(`(.{%d})`, width))
			words := regexp.MustCompile(fmt.Sprintf(`(.{1,%d})(?: |$)`, width))
			for _, wrap := range []*regexp.Regexp{terminal, words} {
				text := mapLines(func(l string) string {
					return strings.TrimSuffix(wrap.ReplaceAllString(l, "$1\n"), "\n")
				})(s.text)
				assert.Equal(t, s.expected, getFirstCauseID(explainText(t, text)), "%s:\n%s", s.name, text)
			}
		}
	}
}

const swapMessage = "running with swap on is not supported"

func TestRepeatsAreCounted(t *testing.T) {
	var log strings.Builder
	log.WriteString("\n-- Boot --\n")
	for i := range 500 {
		fmt.Fprintf(&log, "Mar 04 10:00:%02d cp kubelet[%d]: %s\n", i%60, i, swapMessage)
	}
	cause := explainText(t, log.String()).Findings[0]
	assert.Equal(t, []string{"line 3: Mar 04 10:00:00 cp kubelet[0]: " + swapMessage}, cause.Evidence)
	assert.Equal(t, 499, cause.Repeats)
}

func TestAmbiguousMessageIsOnlyASuspect(t *testing.T) {
	const unknown = "FATA[0000] unknown service runtime.v1.RuntimeService\n"
	alone := explainText(t, unknown)
	assert.Equal(t, explain.Suspect, alone.Findings[0].Confidence)

	confirmed := explainText(t, unknown+"$ cat config.toml\ndisabled_plugins = [\"cri\"]\n")
	assert.Equal(t, explain.Certain, confirmed.Findings[0].Confidence)
	assert.Empty(t, confirmed.Findings[0].Alternatives)
}

func TestEvidenceHoldsNoSecret(t *testing.T) {
	line := "kubeadm join --token k3x9ab.q1w2e3r4t5y6u7i8 via http://ann:hunter2hunter2@proxy.test: " + swapMessage
	for cut := range line {
		for _, padding := range []string{"", strings.Repeat("x ", 400)} {
			e := explainText(t, padding+line[:cut]+"\n"+line[cut:]+" "+padding)
			require.Len(t, e.Findings, 1)
			assert.NotRegexp(t, `q1w2|u7i8|hunter|ter2`, e.Findings[0].Evidence[0])
		}
	}
}

func TestEvidenceIsShortAndPrintableForArbitraryInput(t *testing.T) {
	arbitraryText := rapid.SliceOfN(rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{
		"\x1b]0;title\a", "\x1b[2J", "\x9b", "\u009b", "\u202e", `\u001b`, `\`, "\r", "\n", "\xff", strings.Repeat("长", 300),
	})), 0, 12)
	rapid.Check(t, func(t *rapid.T) {
		text := "x" + strings.Join(arbitraryText.Draw(t, "before"), "") + " " + swapMessage + " " + strings.Join(arbitraryText.Draw(t, "after"), "")
		e := explainText(t, text)
		require.Equal(t, fault.ID("swap-enabled"), getFirstCauseID(e))
		evidence := e.Findings[0].Evidence[0]
		require.Contains(t, evidence, swapMessage)
		require.Less(t, len(evidence), 400)
		require.False(t, strings.ContainsFunc(evidence, func(r rune) bool { return !unicode.IsPrint(r) }), "%q", evidence)
	})
}

func TestUnreadableInputIsAnError(t *testing.T) {
	_, err := explainer.Explain(explain.Log{Text: strings.NewReader("\ufeff \r\n\n")})
	require.ErrorIs(t, err, explain.ErrNoText)

	_, err = explainer.Explain(explain.Log{Text: strings.NewReader("\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR")})
	require.EqualError(t, err, "the input is image/png data, not text")

	broken := errors.New("disk failed")
	_, err = explainer.Explain(explain.Log{Text: io.MultiReader(strings.NewReader(swapMessage), iotest.ErrReader(broken))})
	require.ErrorIs(t, err, broken)
}

func TestChecksGetOnlyTheirFaultsFailures(t *testing.T) {
	const log = "[WARNING Swap]: swap is enabled\n[ERROR NumCPU]: too few\n"
	assert.Equal(t, []string{"[ERROR NumCPU]: too few"}, explainer.FindEvidence("insufficient-resources", log))
	assert.Empty(t, explainer.FindEvidence("swap-enabled", log))
}
