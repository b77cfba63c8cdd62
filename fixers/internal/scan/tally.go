package scan

import (
	"io"
	"slices"
	"strings"
)

// Tally holds the matches in one or more inputs. The zero value is empty.
type Tally struct {
	// Messages counts the messages read.
	Messages int
	// Hits holds the patterns that were found.
	Hits map[*Pattern]*Hit
}

// Hit summarizes the messages that match one pattern.
type Hit struct {
	Count int
	// First and Last count messages from the start of the first input.
	First, Last int
	// Excerpts holds the first few messages that differ in more than their numbers.
	Excerpts []Excerpt

	normalizedMessages []string
}

const (
	maxExcerpts = 3
	// excerptWindow is how many of a pattern's messages are searched for new excerpts.
	excerptWindow = 100
)

// Read returns the tally of r, whose excerpts carry the given source. Unless observe is
// nil, it gets each message in order, which is valid only during the call. After an
// error, the tally covers what was read.
func (m *Matcher) Read(source string, r io.Reader, observe func(*Message)) (*Tally, error) {
	tally := &Tally{Hits: map[*Pattern]*Hit{}}
	err := m.classifyMessages(r, func(message *Message, matches []match) {
		tally.Messages++
		message.Patterns, message.matchEnds = message.Patterns[:0], message.matchEnds[:0]
		for _, found := range matches {
			p := &m.patterns[found.patternIndex]
			message.Patterns, message.matchEnds = append(message.Patterns, p.source), append(message.matchEnds, found.end)
			if p.isTallied {
				m.recordMatch(tally, p, source, message)
			}
		}
		if observe != nil {
			observe(message)
		}
	})
	return tally, err
}

func (m *Matcher) recordMatch(t *Tally, p *compiledPattern, source string, message *Message) {
	hit := t.Hits[p.source]
	if hit == nil {
		hit = &Hit{First: t.Messages}
		t.Hits[p.source] = hit
	}
	hit.Count++
	hit.Last = t.Messages
	if len(hit.Excerpts) == maxExcerpts || hit.Count > excerptWindow {
		return
	}
	normalized := NormalizeMessage(message.Text)
	if !slices.Contains(hit.normalizedMessages, normalized) {
		hit.normalizedMessages = append(hit.normalizedMessages, normalized)
		hit.Excerpts = append(hit.Excerpts, m.buildExcerpt(p, source, message))
	}
}

// Append adds next to t, as if its input followed that of t.
func (t *Tally) Append(next *Tally) {
	if t.Hits == nil {
		t.Hits = map[*Pattern]*Hit{}
	}
	for pattern, hit := range next.Hits {
		t.Hits[pattern] = t.Hits[pattern].Concat(hit, t.Messages)
	}
	t.Messages += next.Messages
}

// Concat returns the sum of h, which may be nil, and next, whose input starts after offset messages.
func (h *Hit) Concat(next *Hit, offset int) *Hit {
	sum := Hit{First: offset + next.First}
	if h != nil {
		sum = *h
	}
	sum.Count, sum.Last = sum.Count+next.Count, offset+next.Last
	for i, normalized := range next.normalizedMessages {
		if len(sum.Excerpts) < maxExcerpts && !slices.Contains(sum.normalizedMessages, normalized) {
			sum.normalizedMessages = append(slices.Clip(sum.normalizedMessages), normalized)
			sum.Excerpts = append(slices.Clip(sum.Excerpts), next.Excerpts[i])
		}
	}
	return &sum
}

// NormalizeMessage drops the words that hold a digit: times, process ids, hashes, pod names.
func NormalizeMessage(text []byte) string {
	return strings.Join(slices.DeleteFunc(strings.Fields(string(text)), func(word string) bool {
		return strings.ContainsAny(word, "0123456789")
	}), " ")
}
