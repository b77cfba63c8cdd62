package explain

import (
	"cmp"
	"maps"
	"slices"

	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/scan"
	"github.com/nodemend/nodemend/fixers/internal/signature"
)

// failureKind is what the messages of one failure have in common.
type failureKind struct {
	form     *form
	severity severity
	// origin is what fails, which is not always the writer of the message.
	origin origin
}

// failure summarizes the messages of one kind in one log.
type failure struct {
	failureKind
	// signatures match the messages, but depend on the rest of the input.
	signatures                   []*signature.Signature
	count, firstIndex, lastIndex int
	// samples holds the first messages and the last, and context the errors before the
	// first. At the end of the log they become excerpts and contextExcerpts.
	samples, context          []*sample
	excerpts, contextExcerpts []scan.Excerpt
}

// failureReport holds the failures of one or more consecutive logs.
type failureReport struct {
	active, resolved []*failure
	// recoveries lists the origins that have started. originNode stands for all, when kubeadm succeeds.
	recoveries []origin
	// fatalPatterns holds the patterns that have matched a fatal line.
	fatalPatterns map[*scan.Pattern]bool
}

func (r *failureReport) recordFatalPatterns(patterns []*scan.Pattern) {
	if r.fatalPatterns == nil {
		r.fatalPatterns = map[*scan.Pattern]bool{}
	}
	for _, p := range patterns {
		r.fatalPatterns[p] = true
	}
}

// findOrAdd returns nil if the report is full of failures that are at least as severe.
func (r *failureReport) findOrAdd(kind failureKind, signatures []*signature.Signature) *failure {
	for _, f := range r.active {
		if f.failureKind == kind && slices.Equal(f.signatures, signatures) {
			return f
		}
	}
	if len(r.active) == maxFailures {
		index := slices.IndexFunc(r.active, func(f *failure) bool { return f.severity < kind.severity })
		if index < 0 {
			return nil
		}
		r.active = slices.Delete(r.active, index, index+1)
	}
	r.active = append(r.active, &failure{failureKind: kind, signatures: signatures})
	return r.active[len(r.active)-1]
}

// recordRecovery resolves the failures of started.
func (r *failureReport) recordRecovery(started origin) {
	if !started.isOfNode() {
		return
	}
	if !slices.Contains(r.recoveries, started) {
		r.recoveries = append(r.recoveries, started)
	}
	r.active = slices.DeleteFunc(r.active, func(f *failure) bool {
		isResolved := started == originNode || started == f.origin
		if isResolved && f.severity == severityFatal && len(r.resolved) < maxEvidence {
			r.resolved = append(r.resolved, f)
		}
		return isResolved
	})
}

// append adds the report of the log that follows those of r.
func (r *failureReport) append(next failureReport) {
	for _, started := range next.recoveries {
		r.recordRecovery(started)
	}
	r.merge(next)
}

// merge adds the report of a log whose time is unknown, and so resolves nothing.
func (r *failureReport) merge(other failureReport) {
	r.active, r.resolved = append(r.active, other.active...), append(r.resolved, other.resolved...)
	r.recordFatalPatterns(slices.Collect(maps.Keys(other.fatalPatterns)))
}

// selectUnrecognized returns the failures of the node that no signature explains, the
// likeliest cause first.
func selectUnrecognized(failures []*failure, tally *scan.Tally) []*failure {
	failures = slices.DeleteFunc(slices.Clone(failures), func(f *failure) bool {
		isExplained := slices.ContainsFunc(f.signatures, func(s *signature.Signature) bool {
			return s.FindHit(tally) != nil && (s.Weight > signature.WeightHint || f.severity < severityFatal)
		})
		return isExplained || f.form == goPanic && !f.origin.isOfNode()
	})
	for _, f := range failures {
		if f.form == structuredFatal && !f.origin.isOfNode() { // Any program may have written it.
			f.severity = severityDegraded
		}
	}
	getDependencyIndex := func(f *failure) uint { return uint(f.origin.getComponent().GetIndex()) } // -1 sorts last.
	slices.SortStableFunc(failures, func(a, b *failure) int {
		return cmp.Or(cmp.Compare(b.severity, a.severity), cmp.Compare(b.form.severity, a.form.severity),
			cmp.Compare(getDependencyIndex(a), getDependencyIndex(b)))
	})
	return failures
}

// maxFailureEvidence is how many lines are quoted for an unrecognized failure.
const maxFailureEvidence = 5

// insertFailures adds a finding for each failing component to causes, which holds the ranked faults.
func (r *failureReport) insertFailures(
	catalog fault.Catalog, causes []Cause, ranked []candidate, failures []*failure,
) []Cause {
	if len(failures) == 0 {
		return causes
	}
	top := failures[0]
	index := len(ranked)
	for index > 0 && top.outranks(ranked[index-1], r.fatalPatterns) {
		index--
	}
	if index > 0 && top.severity < severityFatal {
		return causes
	}
	// A lesser failure of another component is likely a consequence of the first.
	var first []*failure
	var others []Cause
	for _, f := range failures {
		component := f.origin.getComponent()
		isReported := slices.ContainsFunc(others, func(c Cause) bool { return c.Component == component })
		switch {
		case f.origin == top.origin, f.severity < severityFatal && top.severity < severityBlocking, component == "":
			first = append(first, f)
		case f.severity == severityFatal && !isReported:
			related := slices.DeleteFunc(slices.Clone(failures), func(other *failure) bool { return other.origin != f.origin })
			others = append(others, buildFailureCause(catalog, related))
		}
	}
	for i := index; i < len(ranked); i++ {
		if definition := ranked[i][0].fault; definition.IsSymptom && top.canBreak(definition.Breaks) {
			causes[i].ConsequenceOf = append(causes[i].ConsequenceOf, fault.UnrecognizedFailure)
		}
	}
	return append(slices.Insert(causes, index, buildFailureCause(catalog, first)), others...)
}

// canBreak reports whether f can keep the pod that implements component from running.
func (f *failure) canBreak(component fault.Component) bool {
	own := f.origin.getComponent()
	return own == component || own == fault.ComponentRuntime || own == fault.ComponentKubelet
}

// outranks reports whether f is a likelier cause than the fault of c.
func (f *failure) outranks(c candidate, fatalPatterns map[*scan.Pattern]bool) bool {
	definition := c[0].fault
	switch {
	case definition.IsLowPriority:
		return f.severity >= severityConsequence
	case c[0].Weight == signature.WeightHint:
		return f.severity >= severityUnreachable
	case definition.IsSymptom:
		return f.form.severity == severityFatal && f.severity >= severityUnreachable && f.canBreak(definition.Breaks)
	case c[0].Weight == signature.WeightCertain:
		return false
	case len(c[0].Context) > 0:
		return f.severity >= severityBlocking
	}
	// A suspect that has its own fatal line yields only to the runtime, which needs no other component.
	hasFatalLine := slices.ContainsFunc(c, func(m match) bool { return fatalPatterns[&m.Pattern] })
	return f.severity == severityFatal && (!hasFatalLine || f.origin.getComponent() == fault.ComponentRuntime)
}

// buildFailureCause returns the finding for failures, of which the first is the likeliest cause.
func buildFailureCause(catalog fault.Catalog, failures []*failure) Cause {
	top := failures[0]
	cause := Cause{Confidence: Suspect}
	cause.ID, cause.Component = fault.UnrecognizedFailure, top.origin.getComponent()
	if definition, isKnown := catalog.Lookup(fault.UnrecognizedFailure); isKnown {
		cause.Summary, cause.Remedy, cause.Confirm = definition.Summary, definition.Remedy, definition.Confirm
	}
	switch {
	case top.form.note != "":
		cause.Summary += " " + top.form.note
	case top.severity == severityUnreachable:
		cause.Summary += " A server does not answer: it is down, or its address is wrong or blocked."
	case top.severity == severityConsequence:
		cause.Summary += " These lines show only that it fails, and not why."
	case top.severity == severityDegraded:
		cause.Summary += " A working node may log these lines for a while."
	}
	// The first excerpt of each failure comes before the second of any.
	excerpts := slices.Clone(top.excerpts[:1])
	for round := range maxSamples + 1 {
		for _, f := range failures {
			excerpts = appendDistinct(excerpts, f.excerpts[min(round, len(f.excerpts)-1)])
		}
		if round == 0 {
			excerpts = appendDistinct(excerpts[:min(len(excerpts), maxFailureEvidence-2)], top.excerpts...)
			excerpts = appendDistinct(excerpts, top.contextExcerpts...)
		}
	}
	cause.Repeats = top.count
	for _, excerpt := range excerpts[:min(len(excerpts), maxFailureEvidence)] {
		cause.Evidence = append(cause.Evidence, formatEvidence(excerpt))
		if slices.Contains(top.excerpts, excerpt) {
			cause.Repeats--
		}
	}
	return cause
}

// appendDistinct appends the additions that differ from each of excerpts in more than their numbers.
func appendDistinct(excerpts []scan.Excerpt, additions ...scan.Excerpt) []scan.Excerpt {
	for _, addition := range additions {
		normalized := scan.NormalizeMessage([]byte(addition.Text))
		isRepeat := func(e scan.Excerpt) bool { return scan.NormalizeMessage([]byte(e.Text)) == normalized }
		if len(excerpts) < maxFailureEvidence && !slices.ContainsFunc(excerpts, isRepeat) {
			excerpts = append(excerpts, addition)
		}
	}
	return excerpts
}
