package scan

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/nodemend/nodemend/fixers/internal/redact"
)

// Excerpt is a part of a message, sanitized for printing: one line of bounded length, with no
// secret and no control character.
type Excerpt struct {
	Source string
	// Line is the number of the line on which the match starts.
	Line int
	Text string
}

const (
	// maxExcerptLength is the size in bytes above which an excerpt is shortened.
	maxExcerptLength = 360
	// margin is how much a truncated excerpt keeps around each end of the match.
	margin = 90
)

func (m *Matcher) buildExcerpt(p *compiledPattern, source string, msg *Message) Excerpt {
	raw := normalizeQuotes(msg.Text)
	start, _ := m.locate(p, raw)
	line := msg.numbers[bytes.Count(raw[:start], []byte("\n"))]

	// Redaction precedes truncation, because a partial secret is not recognized.
	text := redactWrapped(string(raw))
	start, end := m.locate(p, []byte(text))
	text = text[strings.LastIndexByte(text[:start], '\n')+1 : end+strings.IndexByte(text[end:]+"\n", '\n')]
	text = SanitizeLine(text)
	if len(text) > maxExcerptLength {
		start, end = m.locate(p, []byte(text))
		text = truncateAround(text, start, end)
	}
	return Excerpt{Source: source, Line: line, Text: text}
}

// Locate returns the offset in msg.Text of the match of p, which msg must match.
func (m *Matcher) Locate(p *Pattern, msg *Message) int {
	start, _ := m.locate(&m.patterns[m.indexByPattern[p]], msg.Text)
	return start
}

const (
	// maxTailLength is the size in bytes above which the result of QuoteLine is shortened.
	maxTailLength = 640
	// maxTailLines bounds the continuation lines that QuoteLine adds.
	maxTailLines = 3
)

// appendix matches where an error ends, and a stack trace, a usage text, advice, a table or a prompt starts.
var appendix = regexp.MustCompile(`,?"stacktrace"|\s(?:goroutine \d+ \[|Usage:|To see the stack trace|` +
	`This error is likely caused by|\[preflight\] If you know|NAME(?:SPACE)? +[A-Z]{4}|\[?[\w-]+@[\w.-]+[: ]\S*[$#] )`)

// QuoteLine returns the line of m that holds offset, and the continuation lines that fit.
// A long line keeps its end, where a chain of wrapped errors has its cause.
func (m *Message) QuoteLine(source string, offset int) Excerpt {
	lineIndex := bytes.Count(m.Text[:offset], []byte("\n"))
	excerpt := Excerpt{Source: source, Line: m.numbers[lineIndex]}
	text := redactWrapped(string(normalizeQuotes(m.Text)))
	if lines := strings.SplitAfterN(text, "\n", lineIndex+1); len(lines) > lineIndex {
		text = lines[lineIndex]
	} else if start := strings.Index(text, string(m.Text[offset:min(offset+8, len(m.Text))])); start > 0 {
		text = text[start:] // redactWrapped has joined the lines.
	}
	if at := appendix.FindStringIndex(text); at != nil && strings.TrimSpace(text[:at[0]]) != "" {
		text = text[:at[0]]
	}
	lines := strings.Split(text, "\n")
	excerpt.Text = SanitizeLine(lines[0])
	if size := len(excerpt.Text); size > maxTailLength {
		head, tail := excerpt.Text[:maxTailLength*3/8], excerpt.Text[size-maxTailLength*5/8:]
		excerpt.Text = strings.ToValidUTF8(head+" … "+tail, "")
	}
	for _, line := range lines[1:min(len(lines), 1+maxTailLines)] {
		joined := SanitizeLine(excerpt.Text + " " + line)
		if len(joined) > maxTailLength {
			break
		}
		excerpt.Text = joined
	}
	return excerpt
}

// redactWrapped also masks a secret that was wrapped onto a second line.
func redactWrapped(text string) string {
	asIs := redact.Text(text)
	joined := redact.Text(strings.ReplaceAll(text, "\n", ""))
	if masks := strings.Count(joined, redact.Mask); masks > 0 && masks >= strings.Count(asIs, redact.Mask) {
		return joined
	}
	return asIs
}

// locate returns the part of text that holds the pattern's expression, or else the
// first alternative of each of its terms.
func (m *Matcher) locate(p *compiledPattern, text []byte) (start, end int) {
	if p.source.Regexp != nil {
		if at := p.source.Regexp.FindIndex(text); at != nil {
			return at[0], at[1]
		}
	}
	start = len(text)
	remaining := slices.Clone(p.all)
	m.automaton.find(text, func(found phrase, at int) {
		if i := slices.Index(remaining, found.term); i >= 0 {
			remaining = slices.Delete(remaining, i, i+1)
			start, end = min(start, found.findStart(text, at)), at
		}
	})
	return min(start, end), end
}

// truncateAround keeps what is around the two ends of text[start:end].
func truncateAround(text string, start, end int) string {
	from, to := max(start-margin, 0), min(end+margin, len(text))
	short := text[from:to]
	if len(short) > maxExcerptLength {
		short = short[:maxExcerptLength/2] + " … " + short[len(short)-maxExcerptLength/2:]
	}
	if from > 0 {
		short = "…" + short
	}
	if to < len(text) {
		short += "…"
	}
	return strings.ToValidUTF8(short, "")
}

// SanitizeLine returns text on one line, without control characters.
func SanitizeLine(text string) string {
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, " "), func(r rune) bool {
		return r == ' ' || !unicode.IsPrint(r)
	}), " ")
}
