package scan

import (
	"bytes"
	"fmt"
	"math/bits"
)

// alphabet holds the characters that a phrase is compared by. Everything else
// is what pasting changes: spaces, line breaks, quotes, escapes and dashes.
const alphabet = "abcdefghijklmnopqrstuvwxyz0123456789:/="

// symbolByByte maps a byte to its index in the alphabet counted from 1, or to 0.
var symbolByByte = func() (table [256]uint8) {
	for i, c := range []byte(alphabet) {
		table[c] = uint8(i + 1)
		if c >= 'a' && c <= 'z' {
			table[c-'a'+'A'] = uint8(i + 1)
		}
	}
	return table
}()

// transitions holds the state that follows each letter. Its size is a power of two, so
// that a masked index needs no bounds check.
type transitions [64]uint16

// outputFlag is added to a state in a finished transitions if phrases end there.
const outputFlag = 1 << 15

// automaton finds all phrases in one pass (Aho-Corasick), at a cost that does
// not grow with their number. Unlike a library's, it steps over bytes outside
// the alphabet, so the text need not be copied and offsets are preserved.
type automaton struct {
	// next has a fixed size for the same reason. Pages of unused states are never touched.
	next *[outputFlag]transitions
	// ends lists the phrases that end at each state.
	ends [][]phrase
}

// phrase is one alternative of a term.
type phrase struct {
	term   int
	length int
}

// newAutomaton takes the phrases of each term.
func newAutomaton(terms [][]string) *automaton {
	a := &automaton{next: new([outputFlag]transitions), ends: make([][]phrase, 1)}
	for term, phrases := range terms {
		for _, text := range phrases {
			a.insert(term, text)
		}
	}
	failureLinks := make([]uint16, len(a.ends))
	for queue := []uint16{0}; len(queue) > 0; queue = queue[1:] {
		state := queue[0]
		for letter, child := range a.next[state][:len(alphabet)+1] {
			var shorter uint16
			if state != 0 {
				shorter = a.next[failureLinks[state]][letter]
			}
			if child == 0 {
				a.next[state][letter] = shorter
				continue
			}
			failureLinks[child] = shorter
			a.ends[child] = append(a.ends[child], a.ends[shorter]...)
			queue = append(queue, child)
		}
	}
	for state := range a.ends {
		for letter, target := range a.next[state][:len(alphabet)+1] {
			if len(a.ends[target]) > 0 {
				a.next[state][letter] |= outputFlag
			}
		}
		// A self-loop on other bytes is cheaper than a branch that cannot be predicted.
		a.next[state][0] = uint16(state)
	}
	return a
}

func (a *automaton) insert(term int, text string) {
	var state uint16
	length := 0
	for _, c := range []byte(text) {
		letter := symbolByByte[c]
		if letter == 0 {
			continue
		}
		if a.next[state][letter] == 0 {
			if len(a.ends) == outputFlag {
				panic("scan: too many phrases")
			}
			a.next[state][letter] = uint16(len(a.ends))
			a.ends = append(a.ends, nil)
		}
		state = a.next[state][letter]
		length++
	}
	if length == 0 {
		panic(fmt.Sprintf("scan: the phrase %q has no byte in the alphabet", text))
	}
	a.ends[state] = append(a.ends[state], phrase{term, length})
}

// find calls found with each phrase in text and the offset of its end.
func (a *automaton) find(text []byte, found func(p phrase, end int)) {
	var state uint16
	next := a.next
	for i, c := range text {
		state = next[state][symbolByByte[c]&63]
		if state >= outputFlag {
			state -= outputFlag
			for _, p := range a.ends[state] {
				found(p, i+1)
			}
		}
	}
}

// separator ends each message in the text of [automaton.trace]. It is not valid in UTF-8.
const separator = 0xff

// traceSymbolByByte maps separator to a symbol that leads from each state to the first.
var traceSymbolByByte = func() [256]uint8 {
	table := symbolByByte
	table[separator] = uint8(len(transitions{}) - 1)
	return table
}()

// trace sets states[i] to the state after text[i]. Each lookup waits for the one before,
// so it runs on four parts of text at once, which start after a separator.
func (a *automaton) trace(text []byte, states []uint16) {
	var starts [5]int
	length := len(text)
	for lane := 1; lane < len(starts); lane++ {
		from := max(lane*len(text)/4, starts[lane-1])
		starts[lane] = len(text)
		if skip := bytes.IndexByte(text[from:], separator); skip >= 0 {
			starts[lane] = from + skip + 1
		}
		length = min(length, starts[lane]-starts[lane-1])
	}
	next, symbols := a.next, &traceSymbolByByte
	step := func(state uint16, c byte) uint16 { return next[state%outputFlag][symbols[c]&63] }
	var s0, s1, s2, s3 uint16
	// Slices of equal length need no bounds checks.
	in0, in1, in2, in3 := text[:length], text[starts[1]:][:length], text[starts[2]:][:length], text[starts[3]:][:length]
	out0, out1, out2, out3 := states[:length], states[starts[1]:][:length], states[starts[2]:][:length], states[starts[3]:][:length]
	for i := range in0 {
		s0 = step(s0, in0[i])
		out0[i] = s0
		s1 = step(s1, in1[i])
		out1[i] = s1
		s2 = step(s2, in2[i])
		out2[i] = s2
		s3 = step(s3, in3[i])
		out3[i] = s3
	}
	for lane, state := range [...]uint16{s0, s1, s2, s3} {
		for i := starts[lane] + length; i < starts[lane+1]; i++ {
			state = step(state, text[i])
			states[i] = state
		}
	}
}

// findOutput returns the index of the first of states at which phrases end, or len(states).
func findOutput(states []uint16) int {
	const flags = outputFlag * 0x0001_0001_0001_0001
	i := 0
	for ; i+4 <= len(states); i += 4 {
		s := (*[4]uint16)(states[i:])
		if found := (uint64(s[0]) | uint64(s[1])<<16 | uint64(s[2])<<32 | uint64(s[3])<<48) & flags; found != 0 {
			return i + bits.TrailingZeros64(found)/16
		}
	}
	for i < len(states) && states[i] < outputFlag {
		i++
	}
	return i
}

// findStart returns the offset of the phrase that ends at end.
func (p phrase) findStart(text []byte, end int) int {
	for left := p.length; left > 0; {
		end--
		if symbolByByte[text[end]] != 0 {
			left--
		}
	}
	return end
}
