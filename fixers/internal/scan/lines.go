package scan

import (
	"bufio"
	"bytes"
	"html"
	"io"
	"strconv"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// maxLine bounds memory: a longer line is read in pieces of this size.
	maxLine = 64 << 10
	// overlap is how much of one piece the next repeats, so that a message
	// which straddles the cut is seen whole.
	overlap = 4 << 10
)

// readLines calls found with each line and its number. The line is valid only
// during the call.
func readLines(r io.Reader, found func(number int, line []byte)) error {
	lines := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(make([]byte, maxLine), maxLine)
	lines.Split(splitLines)
	for number := 1; lines.Scan(); {
		line := lines.Bytes()
		found(number, line)
		if last := line[len(line)-1]; last == '\n' || last == '\r' {
			number++
		}
	}
	return lines.Err()
}

// splitLines keeps the end of each line. A carriage return ends one only where
// the buffer has no line feed, so that a progress bar is one line, as in grep -n.
func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := bytes.IndexByte(data, '\n')
	switch {
	case end >= 0:
	case len(data) == 0, len(data) < maxLine && !atEOF:
		return 0, nil, nil
	default:
		end = bytes.IndexByte(data[:len(data)-1], '\r')
	}
	switch {
	case end >= 0:
		return end + 1, data[:end+1], nil
	case atEOF:
		return len(data), data, nil
	default:
		return len(data) - overlap, data[:len(data)-1], nil
	}
}

// decodeLine appends to dst what the program wrote, without the wrapping that a
// terminal or an installer added. It may hold several lines.
func decodeLine(dst, line []byte) []byte {
	if bytes.IndexByte(line, '&') >= 0 && (bytes.Contains(line, []byte("&quot;")) || bytes.Contains(line, []byte("&#"))) {
		line = []byte(html.UnescapeString(string(line)))
	}
	if bytes.Contains(line, []byte(`_lines": [`)) { // Ansible's stdout_lines and stderr_lines
		line = bytes.ReplaceAll(line, []byte(`", "`), []byte("\n"))
	}
	done := 0
	for i := 0; i < len(line); i++ {
		for i+4 < len(line) && mayEscape[line[i]]|mayEscape[line[i+1]]|mayEscape[line[i+2]]|mayEscape[line[i+3]] == 0 {
			i += 4
		}
		if mayEscape[line[i]] == 0 {
			continue
		}
		if r, size := parseEscape(line[i:]); size > 0 {
			dst = append(dst, line[done:i]...)
			if r != noRune {
				dst = utf8.AppendRune(dst, r)
			}
			done = i + size
			i = done - 1
		}
	}
	return append(dst, line[done:]...)
}

// noRune is what a colour code decodes to.
const noRune rune = -1

var (
	mayEscape = [256]uint8{'\\': 1, '\x1b': 1, '\r': 1, '#': 1, '^': 1, '[': 1}
	// controlSequencePrefixes holds the ways in which the start of a terminal's control
	// sequence survives: raw, in Go, JSON or shell quoting, in syslog, in a pager.
	controlSequencePrefixes = []string{"\x1b[", `x1b[`, `u001b[`, `u001B[`, `033[`, `e[`, "#033[", "^[["}
)

// parseEscape returns the decoded rune and the size of the escape that text starts
// with. The size is 0 if there is none.
func parseEscape(text []byte) (rune, int) {
	switch text[0] {
	case '\r':
		if len(bytes.TrimLeft(text, "\r\n")) == 0 {
			return noRune, len(text)
		}
		return '\n', 1
	case '[': // Copying often loses the escape character and keeps the rest.
		if size := measureControlSequence(text[1:]); size > 1 && text[size] == 'm' {
			return noRune, 1 + size
		}
		return 0, 0
	}
	// Each level of quoting doubles the backslashes.
	slashes := 0
	for slashes < min(len(text), 16) && text[slashes] == '\\' {
		slashes++
	}
	rest := text[slashes:]
	if len(rest) == 0 {
		return 0, 0
	}
	if rest[0] == '"' {
		return '"', slashes + 1
	}
	if r, size := utf8.DecodeRune(rest); r == '“' || r == '”' {
		return '"', slashes + size
	}
	for _, start := range controlSequencePrefixes {
		if len(rest) > len(start) && string(rest[:len(start)]) == start {
			return noRune, slashes + len(start) + measureControlSequence(rest[len(start):])
		}
	}
	switch {
	case slashes == 0:
	case rest[0] == 'n':
		return '\n', slashes + 1
	case rest[0] == 't', rest[0] == 'r':
		return ' ', slashes + 1
	case rest[0] == 'u' && len(rest) >= 5:
		if code, err := strconv.ParseUint(string(rest[1:5]), 16, 16); err == nil {
			return rune(code), slashes + 5
		}
	}
	return 0, 0
}

// measureControlSequence returns the size of a control sequence's parameters and final
// letter, or 0 if text does not start with them.
func measureControlSequence(text []byte) int {
	for i, c := range text[:min(len(text), 40)] {
		switch {
		case c >= '0' && c <= '9', c == ';', c == '?':
		case c >= 'A' && c <= 'Z', c >= 'a' && c <= 'z':
			return i + 1
		default:
			return 0
		}
	}
	return 0
}
