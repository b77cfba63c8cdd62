package scan

import (
	"bytes"
	"encoding/binary"
	"regexp"
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// dfa reports whether a regular expression matches, at one table lookup for each byte.
// Package regexp simulates the NFA, which is 10 to 50 times slower. States are built
// on first use, so a dfa is not safe for concurrent use.
type dfa struct {
	program *syntax.Prog
	// isAnchored is set if a match can start only at the start of the text.
	isAnchored bool
	// boundaries lists the runes outside ASCII at which an instruction's result may change, sorted.
	boundaries []rune
	stateByKey map[string]*dfaState
	// start is the state before the first rune.
	start *dfaState
}

// dfaState is a set of the NFA's instructions, before their empty-width transitions.
type dfaState struct {
	instructions []uint32
	// previous stands for the last rune in empty-width assertions: -1, a line feed, a letter or a space.
	previous rune
	// isFinal marks dfaMatched and dfaFailed.
	isFinal bool
	// matchesAtEnd is the result if the text ends in this state.
	matchesAtEnd bool
	nextByASCII  [utf8.RuneSelf]*dfaState
	// nextByClass is indexed by the number of boundaries up to a rune.
	nextByClass []*dfaState
}

var (
	dfaMatched = &dfaState{isFinal: true, matchesAtEnd: true}
	dfaFailed  = &dfaState{isFinal: true}
)

// maxDFAStates bounds memory, at about 1 KiB for each. Above it, the states are built again.
const maxDFAStates = 1024

func newDFA(expression *regexp.Regexp) *dfa {
	parsed, _ := syntax.Parse(expression.String(), syntax.Perl) // Package regexp has accepted it.
	program, _ := syntax.Compile(parsed.Simplify())
	d := &dfa{program: program, isAnchored: program.StartCond()&syntax.EmptyBeginText != 0}
	for _, instruction := range program.Inst {
		for _, r := range instruction.Rune {
			for folded := unicode.SimpleFold(r); ; folded = unicode.SimpleFold(folded) {
				if folded >= utf8.RuneSelf {
					d.boundaries = append(d.boundaries, folded, folded+1)
				}
				if folded == r {
					break
				}
			}
		}
	}
	slices.Sort(d.boundaries)
	d.boundaries = slices.Compact(d.boundaries)
	d.reset()
	return d
}

func (d *dfa) reset() {
	d.stateByKey = map[string]*dfaState{}
	d.start = d.getState([]uint32{uint32(d.program.Start)}, -1)
}

// match reports whether text matches after [normalizeQuotes]. With skipsLineFeeds, it
// matches the text as if it had none. end is at most one rune after the earliest end of a match.
func (d *dfa) match(text []byte, skipsLineFeeds bool) (end int, isMatch bool) {
	state, i := d.start, 0
	for ; i < len(text) && !state.isFinal; i++ {
		c := text[i]
		if c == '\n' && skipsLineFeeds {
			continue
		}
		if c >= utf8.RuneSelf {
			r, size := utf8.DecodeRune(text[i:])
			i += size - 1
			if r = normalizeQuote(r); r >= utf8.RuneSelf {
				state = d.stepOutsideASCII(state, r)
				continue
			}
			c = byte(r)
		}
		next := state.nextByASCII[c%utf8.RuneSelf]
		if next == nil {
			next = d.computeNext(state, rune(c))
			state.nextByASCII[c] = next
		}
		state = next
	}
	return i, state.matchesAtEnd
}

func (d *dfa) stepOutsideASCII(state *dfaState, r rune) *dfaState {
	// Runes between the same two boundaries have the same transitions.
	class, _ := slices.BinarySearch(d.boundaries, r+1)
	if state.nextByClass == nil {
		state.nextByClass = make([]*dfaState, len(d.boundaries)+1)
	}
	if state.nextByClass[class] == nil {
		state.nextByClass[class] = d.computeNext(state, r)
	}
	return state.nextByClass[class]
}

func (d *dfa) computeNext(state *dfaState, r rune) *dfaState {
	reachable, isMatch := d.followEmpty(state, r)
	if isMatch {
		return dfaMatched
	}
	var instructions []uint32
	for _, instruction := range reachable {
		if instruction.MatchRune(r) {
			instructions = append(instructions, instruction.Out)
		}
	}
	if !d.isAnchored {
		instructions = append(instructions, uint32(d.program.Start))
	}
	if len(instructions) == 0 {
		return dfaFailed
	}
	slices.Sort(instructions)
	if len(d.stateByKey) >= maxDFAStates {
		d.reset()
	}
	previous := ' '
	if r == '\n' {
		previous = r
	} else if syntax.IsWordChar(r) {
		previous = 'a'
	}
	return d.getState(slices.Compact(instructions), previous)
}

// followEmpty returns the instructions that can consume next, which is -1 at the end of
// the text, and whether a match ends before it.
func (d *dfa) followEmpty(state *dfaState, next rune) (reachable []*syntax.Inst, isMatch bool) {
	visited := make([]bool, len(d.program.Inst))
	for pending := slices.Clone(state.instructions); len(pending) > 0; {
		index := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if visited[index] {
			continue
		}
		visited[index] = true
		switch instruction := &d.program.Inst[index]; instruction.Op {
		case syntax.InstMatch:
			return nil, true
		case syntax.InstFail:
		case syntax.InstAlt, syntax.InstAltMatch:
			pending = append(pending, instruction.Out, instruction.Arg)
		case syntax.InstCapture, syntax.InstNop:
			pending = append(pending, instruction.Out)
		case syntax.InstEmptyWidth:
			if instruction.MatchEmptyWidth(state.previous, next) {
				pending = append(pending, instruction.Out)
			}
		default:
			reachable = append(reachable, instruction)
		}
	}
	return reachable, false
}

func (d *dfa) getState(instructions []uint32, previous rune) *dfaState {
	key := []byte{byte(previous)}
	for _, index := range instructions {
		key = binary.LittleEndian.AppendUint32(key, index)
	}
	state := d.stateByKey[string(key)]
	if state == nil {
		state = &dfaState{instructions: instructions, previous: previous}
		_, state.matchesAtEnd = d.followEmpty(state, -1)
		d.stateByKey[string(key)] = state
	}
	return state
}

// normalizeQuote returns the ASCII character that a word processor has replaced with r, or r.
func normalizeQuote(r rune) rune {
	switch r {
	case '“', '”', '„':
		return '"'
	case '‘', '’':
		return '\''
	case '\u00a0':
		return ' '
	}
	return r
}

func normalizeQuotes(text []byte) []byte { return bytes.Map(normalizeQuote, text) }
