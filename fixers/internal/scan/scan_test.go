package scan

import (
	"bytes"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func findMatches(t require.TestingT, p *Pattern, text string) *Hit {
	tally, err := NewMatcher([]*Pattern{p}).Read("", strings.NewReader(text), nil)
	require.NoError(t, err)
	return tally.Hits[p]
}

func TestAutomatonAgreesWithPlainSearch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		phrases := rapid.SliceOfN(rapid.StringMatching(`[ab]{1,4}`), 1, 6).Draw(t, "phrases")
		text := rapid.StringMatching(`[abAB c"-]{0,30}`).Draw(t, "text")
		var terms [][]string
		for _, w := range phrases {
			terms = append(terms, []string{w})
		}
		normalize := strings.NewReplacer(" ", "", `"`, "", "-", "", "A", "a", "B", "b").Replace
		found := map[int]bool{}
		newAutomaton(terms).find([]byte(text), func(p phrase, end int) {
			found[p.term] = true
			require.Equal(t, phrases[p.term], normalize(text[p.findStart([]byte(text), end):end]))
		})
		for term, w := range phrases {
			require.Equal(t, strings.Contains(normalize(text), w), found[term], w)
		}
	})
}

func TestTraceAgreesWithFind(t *testing.T) {
	a := newAutomaton([][]string{{"ab", "bba"}, {"aab"}})
	rapid.Check(t, func(t *rapid.T) {
		var text []byte
		var expected, actual []int
		for _, message := range rapid.SliceOf(rapid.StringMatching(`[ab -]{0,12}`)).Draw(t, "messages") {
			a.find([]byte(message), func(_ phrase, end int) { expected = append(expected, len(text)+end) })
			text = append(append(text, message...), separator)
		}
		states := make([]uint16, len(text))
		a.trace(text, states)
		for i, state := range states {
			if state >= outputFlag {
				actual = append(actual, i+1)
			}
		}
		require.Equal(t, slices.Compact(expected), actual)
	})
}

func matchDFA(d *dfa, text []byte, skipsLineFeeds bool) bool {
	_, isMatch := d.match(text, skipsLineFeeds)
	return isMatch
}

func TestDFAAgreesWithPackageRegexp(t *testing.T) {
	atom := rapid.SampledFrom([]string{
		"a", "b", "A", "é", "(?i:k)", ".", `\s`, `\S`, `\w`, `\b`, `\B`, "^", "$", "(?m:^)", "(?m:$)", "[^a]", "[à-ü]", `"`,
		"a*", ".*", `\s+`, "(b|é)?", "|", ".{0,3}",
	})
	letter := rapid.SampledFrom([]string{"a", "b", "A", " ", "\n", "é", "ÿ", "长", "\u212a", "k", "“", "\xff"})
	rapid.Check(t, func(t *rapid.T) {
		expression := regexp.MustCompile(strings.Join(rapid.SliceOfN(atom, 0, 6).Draw(t, "atoms"), ""))
		d := newDFA(expression)
		for _, letters := range rapid.SliceOfN(rapid.SliceOfN(letter, 0, 8), 20, 20).Draw(t, "texts") {
			text := []byte(strings.Join(letters, ""))
			require.Equal(t, expression.Match(normalizeQuotes(text)), matchDFA(d, text, false), "%q", text)
			joined := bytes.ReplaceAll(normalizeQuotes(text), []byte("\n"), nil)
			require.Equal(t, expression.Match(joined), matchDFA(d, text, true), "%q", text)
		}
	})
}

func TestDFABoundsItsStates(t *testing.T) {
	d := newDFA(regexp.MustCompile(`a[ab]{14}c`))
	random := rand.New(rand.NewPCG(1, 2))
	text := make([]byte, 20_000)
	for i := range text {
		text[i] = "ab"[random.IntN(2)]
	}
	assert.False(t, matchDFA(d, text, false))
	assert.True(t, matchDFA(d, append(text, "abbbbbbbbbbbbbbc"...), false))
	assert.LessOrEqual(t, len(d.stateByKey), maxDFAStates)
}

func TestMessagesOfManyBatchesAreObservedInOrder(t *testing.T) {
	p := &Pattern{All: []string{"pull failed"}}
	const pairCount = 40 * batchSize / 50
	log := strings.Repeat("I0304 10:00 pull\n failed\nI0304 10:00 pull done\n", pairCount)
	nextLine, mismatchCount := 1, 0
	tally, err := NewMatcher([]*Pattern{p}).Read("", strings.NewReader(log), func(m *Message) {
		first, last := m.GetLineRange()
		if first != nextLine || len(m.Patterns) != last-first {
			mismatchCount++
		}
		nextLine = last + 1
	})
	require.NoError(t, err)
	assert.Zero(t, mismatchCount)
	assert.Equal(t, pairCount, tally.Hits[p].Count)
	assert.Equal(t, 2*pairCount-1, tally.Hits[p].Last)
}

func TestTermsMustShareAMessage(t *testing.T) {
	p := &Pattern{All: []string{"pull failed", "timeout|refused"}, None: []string{"proxy"}}
	assert.NotNil(t, findMatches(t, p, "I0304 10:00 pull fai\nled: connection\n  refused\n"))
	assert.Nil(t, findMatches(t, p, "I0304 10:00 pull failed\nI0304 10:01 timeout\n"))
	assert.Nil(t, findMatches(t, p, "pull failed\n\ntimeout\n"))
	assert.Nil(t, findMatches(t, p, "pull failed: timeout at the\nproxy\n"))
}

func TestMatchAcrossChunkBoundariesOfALongLine(t *testing.T) {
	p := &Pattern{All: []string{"pull failed", "timeout"}}
	for _, cut := range []int{maxLine - overlap, maxLine, 2*maxLine - overlap} {
		for offset := cut - 25; offset <= cut; offset += 5 {
			hit := findMatches(t, p, "first\n"+strings.Repeat("x", offset)+" pull failed: timeout "+strings.Repeat("y", maxLine)+"\nlast\n")
			require.NotNil(t, hit, offset)
			assert.Equal(t, 2, hit.Excerpts[0].Line)
			assert.Contains(t, hit.Excerpts[0].Text, "x pull failed: timeout y")
		}
	}
}

func TestEscapedLinesKeepTheNumberOfTheirLine(t *testing.T) {
	hit := findMatches(t, &Pattern{All: []string{"pull failed"}}, "one\r\n"+`{"stderr": "a\n\tpull failed: \"b\u0021\"\nc"}`)
	assert.Equal(t, []Excerpt{{Line: 2, Text: `pull failed: "b!"`}}, hit.Excerpts)
}

func TestJoinedLinesAreSeparateMessages(t *testing.T) {
	p := &Pattern{All: []string{"pull failed"}, None: []string{"proxy"}}
	assert.NotNil(t, findMatches(t, p, "[WARNING One]: a proxy [ERROR Two]: pull failed [WARNING Three]: a proxy"))

	for _, stamp := range []string{"Mar 04 10:00:01", "Mar  4 10:00:01", "E0304 10:00:01.000001"} {
		entry := func(text string) string { return stamp + " " + strings.Repeat("x", maxHeader) + " " + text + " " }
		hit := findMatches(t, p, strings.Repeat(entry("a proxy")+entry("pull failed"), 30))
		require.NotNil(t, hit, stamp)
		assert.Equal(t, 30, hit.Count, stamp)
		assert.Nil(t, findMatches(t, p, entry("pull failed: it printed")+entry("a proxy")), "a short line that quotes a log")
	}
}
