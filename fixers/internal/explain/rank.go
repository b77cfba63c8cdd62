package explain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/scan"
	"github.com/nodemend/nodemend/fixers/internal/signature"
)

// maxEvidence is how many lines are quoted for one finding.
const maxEvidence = 3

// match is a signature that occurs in the input.
type match struct {
	*signature.Signature
	*scan.Hit
	fault *fault.Fault
	// contextExcerpts holds the other messages that the signature requires.
	contextExcerpts []scan.Excerpt
}

// findMatches returns the active matches, and those that the node recovered from.
// Both are sorted by descending weight, then by first occurrence.
func findMatches(catalog fault.Catalog, in *input) (active, recovered []match) {
	for _, fault := range catalog {
		for _, s := range fault.Signatures {
			hit := s.FindHit(&in.tally)
			if hit == nil {
				continue
			}
			if activeHit := in.findActiveHit(s, fault.IsLowPriority); activeHit != nil {
				active = append(active, match{s, activeHit, fault, s.GetContextExcerpts(&in.tally)})
			} else {
				recovered = append(recovered, match{s, hit, fault, nil})
			}
		}
	}
	byWeight := func(a, b match) int {
		return cmp.Or(cmp.Compare(b.Weight, a.Weight), cmp.Compare(a.First, b.First))
	}
	slices.SortStableFunc(active, byWeight)
	slices.SortStableFunc(recovered, byWeight)
	return active, recovered
}

// findActiveHit returns the messages of s in the timelines that show no later recovery, or nil.
// Every node has a low-priority fault at first, and another program logs the recovery.
// So that counts from any log in the same directory, unless the log has its own.
func (in *input) findActiveHit(s *signature.Signature, isLowPriority bool) (sum *scan.Hit) {
	hasRecovery := func(t *timeline) bool { return s.IsRecovered(&t.tally, &scan.Hit{}) }
	recoveredDirectories := map[string]bool{}
	for _, t := range in.timelines {
		if isLowPriority && hasRecovery(t) {
			recoveredDirectories[t.directory] = true
		}
	}
	for _, t := range in.timelines {
		hit := t.tally.Hits[&s.Pattern]
		if hit != nil && !s.IsRecovered(&t.tally, hit) && (!recoveredDirectories[t.directory] || hasRecovery(t)) {
			sum = sum.Concat(hit, t.offset)
		}
	}
	return sum
}

// candidate is the matches of one fault, by descending weight.
type candidate []match

func (s candidate) getID() fault.ID { return s[0].fault.ID }

// findFirstError returns the index of the first message that is not a hint, or else of the first hint.
func (s candidate) findFirstError() int {
	first := s[0].First
	for _, m := range s {
		if m.Weight > signature.WeightHint {
			first = min(first, m.First)
		}
	}
	return first
}

// rankCandidates sorts faults by first occurrence, since later errors tend to follow
// from earlier ones, and then moves known causes above their consequences.
// Faults that only hints match come last.
func rankCandidates(catalog fault.Catalog, matches []match) []candidate {
	var likely, hinted []candidate
	for _, s := range groupByFault(matches) {
		if s[0].Weight == signature.WeightHint {
			hinted = append(hinted, s)
		} else {
			likely = append(likely, s)
		}
	}
	slices.SortStableFunc(likely, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.getTier(), b.getTier()), cmp.Compare(a.findFirstError(), b.findFirstError()))
	})
	return slices.Concat(catalog.Rank(likely, candidate.getID), catalog.Rank(hinted, candidate.getID))
}

// getTier returns 0 for a fault with its own error, 1 for one inferred from
// several messages, and 2 for a low-priority fault.
func (s candidate) getTier() int {
	switch {
	case s[0].fault.IsLowPriority:
		return 2
	case s[0].Weight < signature.WeightCertain && len(s[0].Context) > 0:
		return 1
	default:
		return 0
	}
}

// groupByFault groups matches by fault. An ambiguous message is attributed to the
// alternative that has a match of greater weight.
func groupByFault(matches []match) []candidate {
	var all []candidate
	for _, s := range matches {
		i := slices.IndexFunc(all, func(other candidate) bool { return other.getID() == s.fault.ID })
		if i < 0 {
			i = slices.IndexFunc(all, func(other candidate) bool {
				return other[0].Weight > s.Weight && slices.Contains(s.Alternatives, other.getID())
			})
		}
		if i < 0 {
			all = append(all, candidate{s})
		} else {
			all[i] = append(all[i], s)
		}
	}
	return all
}

// dropHints returns the matches that are errors, if there are any. A hint's line, such
// as a row of pods, is no evidence beside them.
func (s candidate) dropHints() candidate {
	if end := slices.IndexFunc(s, func(m match) bool { return m.Weight == signature.WeightHint }); end > 0 {
		return s[:end]
	}
	return s
}

func (s candidate) buildCause(catalog fault.Catalog, above []Cause) Cause {
	definition := s[0].fault
	c := Cause{
		Finding:    fault.Finding{ID: definition.ID, Summary: definition.Summary, Remedy: definition.Remedy},
		Confidence: Certain,
		Confirm:    definition.Confirm,
	}
	if s[0].Weight < signature.WeightCertain {
		c.Confidence = Suspect
		c.Alternatives = slices.Clone(s[0].Alternatives)
	}
	var quotes []scan.Excerpt
	quotes, c.Repeats = selectEvidence(s.dropHints())
	for _, q := range quotes {
		c.Evidence = append(c.Evidence, formatEvidence(q))
	}
	causes := catalog.FindCauses(definition.ID)
	for _, other := range above {
		if causes[other.ID] {
			c.ConsequenceOf = append(c.ConsequenceOf, other.ID)
		}
	}
	return c
}

// selectEvidence picks excerpts round-robin from matches, and counts the omitted
// messages. Signatures overlap, so the count is that of the most frequent one.
func selectEvidence(matches []match) (quotes []scan.Excerpt, repeats int) {
	for round := range maxEvidence {
		for _, s := range matches {
			repeats = max(repeats, s.Count)
			candidates := slices.Concat(s.Excerpts[:1], s.contextExcerpts, s.Excerpts[1:])
			if round >= len(candidates) || len(quotes) == maxEvidence {
				continue
			}
			q := candidates[round]
			if !slices.ContainsFunc(quotes, func(o scan.Excerpt) bool { return o.Source == q.Source && o.Line == q.Line }) {
				quotes = append(quotes, q)
			}
		}
	}
	slices.SortStableFunc(quotes, func(a, b scan.Excerpt) int {
		return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.Line, b.Line))
	})
	return quotes, max(repeats-len(quotes), 0)
}

func formatEvidence(q scan.Excerpt) string {
	if q.Source == "" {
		return fmt.Sprintf("line %d: %s", q.Line, q.Text)
	}
	return fmt.Sprintf("%s:%d: %s", q.Source, q.Line, q.Text)
}
