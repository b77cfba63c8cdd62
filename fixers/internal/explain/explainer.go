package explain

import (
	"slices"
	"strings"
	"sync"

	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/scan"
	"github.com/nodemend/nodemend/fixers/internal/signature"
)

// Explainer matches logs against the signatures of a catalog. It is safe for concurrent use.
type Explainer struct {
	catalog  fault.Catalog
	getRules func() *rules
	// getSignatureMatcher compiles only what FindEvidence needs.
	getSignatureMatcher func() *scan.Matcher
}

// New returns an Explainer, which compiles its patterns on first use.
func New(catalog fault.Catalog) *Explainer {
	return &Explainer{
		catalog:             catalog,
		getRules:            sync.OnceValue(func() *rules { return compileRules(catalog) }),
		getSignatureMatcher: sync.OnceValue(func() *scan.Matcher { return scan.NewMatcher(listSignaturePatterns(catalog)) }),
	}
}

// FindEvidence returns the messages in log that prove or suggest the fault id.
func (e *Explainer) FindEvidence(id fault.ID, log string) (lines []string) {
	if log == "" {
		return nil
	}
	tally, _ := e.getSignatureMatcher().Read("", strings.NewReader(log), nil) // Reading a string cannot fail.
	matches, _ := findMatches(e.catalog, &input{tally: *tally, timelines: []*timeline{{tally: *tally}}})
	matches = slices.DeleteFunc(matches, func(s match) bool { return s.fault.ID != id || s.Weight == signature.WeightHint })
	quotes, _ := selectEvidence(matches)
	for _, quote := range quotes {
		lines = append(lines, quote.Text)
	}
	return lines
}
