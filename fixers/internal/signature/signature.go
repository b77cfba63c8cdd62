// Package signature describes the log messages that show a fault.
package signature

import (
	"regexp"
	"slices"

	"github.com/nodemend/nodemend/fixers/internal/scan"
)

// FaultID names a fault. Ids are public: they appear in feature files, JSON output
// and users' scripts.
type FaultID string

// Weight is how strongly a message indicates a fault.
type Weight int

const (
	// WeightHint marks a message that healthy nodes or unrelated faults print too. Its
	// fault ranks below all others.
	WeightHint Weight = iota
	// WeightSuspect marks a failure of which the fault is the likeliest cause.
	WeightSuspect
	// WeightCertain marks a message that has no other cause.
	WeightCertain
)

// Signature is a message that shows a fault. Its terms are those of a scan.Pattern:
// phrases separated by "|", compared without case, spaces or most punctuation.
// Take phrases from the start of upstream's message, which a pager does not truncate.
type Signature struct {
	Pattern scan.Pattern
	Weight  Weight
	// Alternatives lists the other faults that print the same message.
	Alternatives []FaultID
	// Context lists messages that must be somewhere in the input too.
	Context []*scan.Pattern
	// contradictions lists messages that disable the signature wherever they occur.
	contradictions []*scan.Pattern
	// recoveries lists messages that mark the fault as resolved if they occur after it.
	recoveries []*scan.Pattern
}

// Message describes a message that has all the terms.
func Message(terms ...string) *scan.Pattern {
	return &scan.Pattern{All: terms}
}

// MessageMatching describes a message that matches the expression and has all the terms.
func MessageMatching(expression string, terms ...string) *scan.Pattern {
	return &scan.Pattern{All: terms, Regexp: regexp.MustCompile(expression)}
}

// Proves returns a signature of [WeightCertain] for a message with all the terms.
func Proves(terms ...string) *Signature {
	return &Signature{Pattern: *Message(terms...), Weight: WeightCertain}
}

// Suggests returns a signature of [WeightSuspect] for a message with all the terms.
func Suggests(terms ...string) *Signature {
	return &Signature{Pattern: *Message(terms...), Weight: WeightSuspect}
}

// Hints returns a signature of [WeightHint] for a message with all the terms.
func Hints(terms ...string) *Signature {
	return &Signature{Pattern: *Message(terms...), Weight: WeightHint}
}

// Unless excludes a message that also has one of the terms.
func (s *Signature) Unless(terms ...string) *Signature {
	s.Pattern.None = append(s.Pattern.None, terms...)
	return s
}

// Matching adds a regular expression, for case, numbers or columns. It costs another
// pass over each message that has the terms.
func (s *Signature) Matching(expression string) *Signature {
	s.Pattern.Regexp = regexp.MustCompile(expression)
	return s
}

// Or names the other causes of the message. When the input matches one of them
// with greater weight, the message is attributed to that one.
func (s *Signature) Or(ids ...FaultID) *Signature {
	s.Alternatives = ids
	return s
}

// Given requires that p also occurs somewhere in the input.
func (s *Signature) Given(p *scan.Pattern) *Signature {
	s.Context = append(s.Context, p)
	return s
}

// UnlessSeen disables the signature if p occurs anywhere in the input.
func (s *Signature) UnlessSeen(p *scan.Pattern) *Signature {
	s.contradictions = append(s.contradictions, p)
	return s
}

// Until treats the fault as resolved if p occurs after the last match.
func (s *Signature) Until(p *scan.Pattern) *Signature {
	s.recoveries = append(s.recoveries, p)
	return s
}

// IsUnconditional reports whether the signature applies, or is resolved, whatever else the input holds.
func (s *Signature) IsUnconditional() bool { return len(s.Context) == 0 && len(s.contradictions) == 0 }

// ListPatterns returns every message that the signature depends on.
func (s *Signature) ListPatterns() []*scan.Pattern {
	return slices.Concat([]*scan.Pattern{&s.Pattern}, s.Context, s.contradictions, s.recoveries)
}

// FindHit returns the signature's messages, or nil if the input does not satisfy the signature.
func (s *Signature) FindHit(t *scan.Tally) *scan.Hit {
	hit := t.Hits[&s.Pattern]
	seen := func(p *scan.Pattern) bool { return t.Hits[p] != nil }
	missing := func(p *scan.Pattern) bool { return !seen(p) }
	if hit == nil || slices.ContainsFunc(s.Context, missing) || slices.ContainsFunc(s.contradictions, seen) {
		return nil
	}
	return hit
}

// GetContextExcerpts returns an excerpt for each Context pattern of a satisfied signature.
func (s *Signature) GetContextExcerpts(t *scan.Tally) []scan.Excerpt {
	var quotes []scan.Excerpt
	for _, p := range s.Context {
		quotes = append(quotes, t.Hits[p].Excerpts[0])
	}
	return quotes
}

// IsRecovered reports whether the node recovered after the last of the signature's messages.
func (s *Signature) IsRecovered(t *scan.Tally, hit *scan.Hit) bool {
	return slices.ContainsFunc(s.recoveries, func(p *scan.Pattern) bool {
		return t.Hits[p] != nil && t.Hits[p].Last >= hit.Last
	})
}
