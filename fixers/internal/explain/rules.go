package explain

import (
	"cmp"
	"slices"

	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/scan"
	"github.com/nodemend/nodemend/fixers/internal/signature"
)

// rules holds the compiled patterns of a catalog, the noise, the forms and the markers.
type rules struct {
	matcher *scan.Matcher
	roles   map[*scan.Pattern]*role
}

// role is what a pattern, or all patterns of a message, mean to a [tracker].
type role struct {
	form *form
	// marker is the origin that the text shows.
	marker origin
	// formIndex and markerIndex decide between patterns: the lower wins.
	formIndex, markerIndex int
	// command is set for a command that prints a log.
	command *scan.Pattern
	// isStart marks the message of a component that works, which is startedOrigin or else the writer.
	isStart       bool
	startedOrigin origin
	isNoise       bool
	// isExplained marks the match of a signature that applies whatever else the input holds.
	isExplained bool
	// signatures lists the other signatures that match.
	signatures []*signature.Signature
}

func listSignaturePatterns(catalog fault.Catalog) (patterns []*scan.Pattern) {
	for _, definition := range catalog {
		for _, s := range definition.Signatures {
			patterns = append(patterns, s.ListPatterns()...)
		}
	}
	return patterns
}

func compileRules(catalog fault.Catalog) *rules {
	r := &rules{roles: map[*scan.Pattern]*role{}}
	observed := slices.Clone(qualifiers)
	addRole := func(p *scan.Pattern) *role {
		r.roles[p], observed = cmp.Or(r.roles[p], &role{}), append(observed, p)
		return r.roles[p]
	}
	tallied := listSignaturePatterns(catalog)
	for _, definition := range catalog {
		for _, s := range definition.Signatures {
			if s.Weight > signature.WeightHint && s.IsUnconditional() {
				addRole(&s.Pattern).isExplained = true
			} else {
				addRole(&s.Pattern).signatures = []*signature.Signature{s}
			}
		}
	}
	for _, n := range noisePatterns {
		tallied = append(tallied, n.pattern)
		addRole(n.pattern).isNoise = true
	}
	for index, f := range forms {
		role := addRole(f.pattern)
		role.form, role.formIndex = f, index
	}
	for index, m := range markers {
		role := addRole(m.pattern)
		role.marker, role.markerIndex = m.origin, index
	}
	for _, m := range startMarkers {
		role := addRole(m.pattern)
		role.isStart, role.startedOrigin = true, m.origin
	}
	for _, p := range commandPatterns {
		addRole(p).command = p
	}
	r.matcher = scan.NewMatcher(tallied, observed...)
	return r
}

func (r *rules) combineRoles(patterns []*scan.Pattern) (sum role) {
	for _, p := range patterns {
		next := r.roles[p]
		if next == nil {
			continue
		}
		if next.form != nil && (sum.form == nil || next.formIndex < sum.formIndex) {
			sum.form, sum.formIndex = next.form, next.formIndex
		}
		if next.marker != originUnknown && (sum.marker == originUnknown || next.markerIndex < sum.markerIndex) {
			sum.marker, sum.markerIndex = next.marker, next.markerIndex
		}
		sum.command, sum.startedOrigin = cmp.Or(sum.command, next.command), cmp.Or(sum.startedOrigin, next.startedOrigin)
		sum.isStart, sum.isNoise = sum.isStart || next.isStart, sum.isNoise || next.isNoise
		sum.isExplained = sum.isExplained || next.isExplained
		if sum.signatures == nil {
			sum.signatures = next.signatures
		} else {
			sum.signatures = append(slices.Clip(sum.signatures), next.signatures...)
		}
	}
	return sum
}
