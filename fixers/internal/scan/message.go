package scan

import (
	"bytes"
	"cmp"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// maxMessageLines bounds how far apart the phrases of one pattern may be in
// text without message prefixes, such as prose and tables.
const maxMessageLines = 64

// Message is one log record: a line and its continuation lines.
type Message struct {
	// Text holds the lines, each ended by a line feed. It is not redacted.
	Text []byte
	// Program is the SYSLOG_IDENTIFIER or unit of a journal entry in JSON, or "".
	Program string
	// Patterns lists the patterns that the message matches.
	Patterns []*Pattern
	// matchEnds holds, for each of Patterns, about where its expression ends, or 0 if it has none.
	matchEnds []int
	// numbers holds the number of each line in the input.
	numbers []int
}

// messageStart matches the ways in which programs start a line of output. A
// line that starts in none of them continues the one before.
var messageStart = regexp.MustCompile(`^(?:` + strings.Join([]string{
	`\S{2,8} +\d\d? \d\d:\d\d:`, // syslog, in any language
	`[IWEF]\d{4} `,              // klog
	`\d{4}[-/]\d\d[-/]\d\d[T ][\d:.,+Z-]+\s+(?:[^i\s]|i[^s])`, // a date, but not x509's "DATE is after"
	`\d\d:\d\d:\d\d [A-Z]`, // KubeKey
	`\[(?:[a-z][a-z/-]+\] |ERROR|WARN|INFO|FATAL|\d{4}-|[\w-]+@)`, // kubeadm, CoreDNS, a prompt
	`\S+:\s+\[(?:[a-z][a-z/-]+\] |ERROR |WARNING )`,               // kubeadm behind a host's name
	`\[(?: *\d+\.\d+\]|\w{3} \w{3} )`,                             // dmesg
	`\{ ?"|time=|level=|(?:FATA|ERRO|WARN|INFO|DEBU) ?\[`,         // JSON and logrus
	`[\w.-]+\[\d+\]: `,                                             // a journal without its dates
	`(?:\S+\s+){0,2}(?:Warning|Normal)\s+[A-Z]`,                    // events
	`[\w-]+@[\w.-]+:[~/]|\$ `,                                      // a prompt
	`error execution phase|Error from server`,                      // kubeadm and kubectl
	`Unable to connect to the server|The connection to the server`, // kubectl
}, "|") + `)`)

// isMarkup holds the bytes with which people indent or quote a line.
var isMarkup = [256]bool{' ': true, '\t': true, '>': true, '*': true, '|': true, '`': true, '"': true}

// messageStarts holds DFAs of messageStart.
var messageStarts = sync.Pool{New: func() any { return newDFA(messageStart) }}

// readMessages calls found with each message, which is valid only during the call.
func readMessages(r io.Reader, found func(*Message)) error {
	starts := messageStarts.Get().(*dfa)
	defer messageStarts.Put(starts)
	var m Message
	flush := func() {
		if len(m.Text) > 0 {
			found(&m)
			m.Text, m.numbers = m.Text[:0], m.numbers[:0]
		}
	}
	var decoded []byte
	addRecord := func(number int, record record) {
		decoded = decodeLine(decoded[:0], record.text)
		for line := range bytes.Lines(decoded) {
			line = bytes.TrimSuffix(line, []byte("\n"))
			start := line
			for len(start) > 0 && isMarkup[start[0]] {
				start = start[1:]
			}
			if len(start) == 0 {
				flush()
				continue
			}
			if record.program != m.Program || !m.continuesWith(start, starts) {
				flush()
			}
			m.Program = record.program
			for long := len(line) > longLine; ; flush() {
				size := findMessageEnd(line, long)
				m.add(number, line[:size])
				if line = line[size:]; len(line) == 0 {
					break
				}
			}
		}
	}
	// partial holds the start of a line that the runtime split, and partialNumber its line number.
	var partial []byte
	var partialNumber int
	err := readLines(r, func(number int, raw []byte) {
		record := unwrapRecord(raw)
		if record.isPartial && len(partial) < maxLine {
			partial = append(partial, bytes.TrimRight(record.text, "\r\n")...)
			partialNumber = cmp.Or(partialNumber, number)
			return
		}
		if partialNumber > 0 {
			record.text, number = append(partial, record.text...), partialNumber
			partial, partialNumber = record.text[:0], 0
		}
		addRecord(number, record)
	})
	if partialNumber > 0 {
		addRecord(partialNumber, record{text: partial})
	}
	flush()
	return err
}

// GetLineRange returns the numbers of the first and the last line of m in its input.
func (m *Message) GetLineRange() (first, last int) { return m.numbers[0], m.numbers[len(m.numbers)-1] }

// matchMargin is how much of the text before the end of a match [Message.GetMatchedLines] includes.
const matchMargin = 100

// GetMatchedLines returns the lines around the end of the match of p's expression, or else
// all of Text. Package regexp finds submatches there much faster than in a long message.
func (m *Message) GetMatchedLines(p *Pattern) []byte {
	index := slices.Index(m.Patterns, p)
	if index < 0 || m.matchEnds[index] == 0 {
		return m.Text
	}
	end := m.matchEnds[index]
	start := bytes.LastIndexByte(m.Text[:max(end-matchMargin, 0)], '\n') + 1
	return m.Text[start : end+bytes.IndexByte(m.Text[end:], '\n')]
}

// CopyFrom makes m a copy of other, and reuses the buffers of m.
func (m *Message) CopyFrom(other *Message) {
	m.Text, m.numbers = append(m.Text[:0], other.Text...), append(m.numbers[:0], other.numbers...)
	m.Program, m.Patterns = other.Program, append(m.Patterns[:0], other.Patterns...)
	m.matchEnds = append(m.matchEnds[:0], other.matchEnds...)
}

func (m *Message) add(number int, line []byte) {
	m.Text = append(append(m.Text, line...), '\n')
	m.numbers = append(m.numbers, number)
}

func (m *Message) continuesWith(line []byte, starts *dfa) bool {
	if len(m.numbers) == maxMessageLines || len(m.Text)+len(line) > maxLine {
		return false
	}
	// kubeadm quotes crictl's log line after "output:".
	if bytes.HasSuffix(bytes.TrimRight(m.Text, " \n"), []byte("output:")) {
		return true
	}
	// logrus was wrapped between its time and its level.
	if bytes.HasPrefix(line, []byte("level=")) &&
		bytes.Contains(m.Text, []byte(`time="`)) && !bytes.Contains(m.Text, []byte("level=")) {
		return true
	}
	head := line[:min(len(line), 48)]
	_, isStart := starts.match(head, false)
	// Binary data was not wrapped.
	return !isStart && !slices.ContainsFunc(head, func(c byte) bool { return c < ' ' && c != '\t' })
}
