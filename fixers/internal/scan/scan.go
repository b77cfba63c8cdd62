// Package scan finds known messages in program output as people paste it:
// wrapped, coloured, quoted again by other programs, or among prose. It reads
// its input once, in bounded memory.
package scan

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Pattern describes a message by the terms in it. A term is a list of phrases
// separated by "|", of which one must occur. Phrases are compared by their
// letters in either case, their digits, ":", "/" and "=" alone.
type Pattern struct {
	// All holds the terms that the message has, in any order. The first is the
	// rarest: the others are checked only if it occurs.
	All []string
	// None holds the terms that the message does not have.
	None []string
	// Regexp, if set, must match too. It is sensitive to case, punctuation and line
	// breaks, and plain double quotes in place of escaped or curly ones.
	Regexp *regexp.Regexp
}

// Matcher looks for a fixed set of patterns. It is safe for concurrent use.
type Matcher struct {
	automaton *automaton
	patterns  []compiledPattern
	// byFirstTerm lists, for each term, the patterns that start with it.
	byFirstTerm    [][]int
	indexByPattern map[*Pattern]int
	// classifiers holds *classifier values, whose DFAs are worth reusing.
	classifiers sync.Pool
}

type compiledPattern struct {
	source    *Pattern
	all, none []int
	isTallied bool
}

// NewMatcher returns a matcher whose tallies have a [Hit] for each pattern in tallied
// that occurs. The patterns in observed appear only in [Message.Patterns]. It panics on
// a pattern without a term, or a phrase without a letter.
func NewMatcher(tallied []*Pattern, observed ...*Pattern) *Matcher {
	var phrases [][]string
	known := map[string]int{}
	indexTerms := func(terms []string) (numbers []int) {
		for _, term := range terms {
			if _, ok := known[term]; !ok {
				known[term] = len(phrases)
				phrases = append(phrases, strings.Split(term, "|"))
			}
			numbers = append(numbers, known[term])
		}
		return numbers
	}
	m := &Matcher{indexByPattern: map[*Pattern]int{}}
	for i, p := range slices.Concat(tallied, observed) {
		if _, isDuplicate := m.indexByPattern[p]; !isDuplicate {
			m.indexByPattern[p] = len(m.patterns)
			m.patterns = append(m.patterns, compiledPattern{p, indexTerms(p.All), indexTerms(p.None), i < len(tallied)})
		}
	}
	m.automaton = newAutomaton(phrases)
	m.byFirstTerm = make([][]int, len(phrases))
	for i, p := range m.patterns {
		m.byFirstTerm[p.all[0]] = append(m.byFirstTerm[p.all[0]], i)
	}
	m.classifiers.New = func() any { return m.newClassifier() }
	return m
}

// match is a pattern that a message matches, and about where its expression ends.
type match struct{ patternIndex, end int }

// classifier finds the patterns of one message at a time.
type classifier struct {
	matcher *Matcher
	// messageCount numbers the current message.
	messageCount int
	// lastMessageByTerm holds, for each term, the last message that had it.
	lastMessageByTerm []int
	// terms lists the terms of the current message.
	terms []int
	// dfas is indexed by pattern, and filled on first use.
	dfas []*dfa
	// states is the buffer for [automaton.trace].
	states []uint16
}

func (m *Matcher) newClassifier() *classifier {
	return &classifier{
		matcher: m, lastMessageByTerm: make([]int, len(m.byFirstTerm)), dfas: make([]*dfa, len(m.patterns)),
	}
}

// appendMatches appends each pattern that text, which ends with a line feed,
// matches. states is its result of [automaton.trace].
func (c *classifier) appendMatches(matches []match, text []byte, states []uint16) []match {
	c.messageCount++
	c.terms = c.terms[:0]
	for i := findOutput(states); i < len(states); i += 1 + findOutput(states[i+1:]) {
		for _, p := range c.matcher.automaton.ends[states[i]-outputFlag] {
			c.recordPhrase(p)
		}
	}
	for _, term := range c.terms {
		for _, i := range c.matcher.byFirstTerm[term] {
			if end, isMatch := c.matchPattern(i, text); isMatch {
				matches = append(matches, match{i, end})
			}
		}
	}
	return matches
}

func (c *classifier) recordPhrase(p phrase) {
	if !c.hasTerm(p.term) {
		c.lastMessageByTerm[p.term] = c.messageCount
		c.terms = append(c.terms, p.term)
	}
}

func (c *classifier) hasTerm(term int) bool {
	return c.lastMessageByTerm[term] == c.messageCount
}

func (c *classifier) matchPattern(i int, text []byte) (end int, isMatch bool) {
	p := &c.matcher.patterns[i]
	for _, term := range p.all {
		if !c.hasTerm(term) {
			return 0, false
		}
	}
	if slices.ContainsFunc(p.none, c.hasTerm) {
		return 0, false
	}
	if p.source.Regexp == nil {
		return 0, true
	}
	if c.dfas[i] == nil {
		c.dfas[i] = newDFA(p.source.Regexp)
	}
	// A terminal wraps in the middle of words.
	text = text[:len(text)-1]
	if end, isMatch = c.dfas[i].match(text, false); isMatch || bytes.IndexByte(text, '\n') < 0 {
		return end, isMatch
	}
	return c.dfas[i].match(text, true)
}
