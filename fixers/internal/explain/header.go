package explain

import "bytes"

// logLevel is the level that a program gave a line.
type logLevel int

const (
	levelOther logLevel = iota
	levelWarning
	levelError
	levelFatal
)

// maxHeaderSize is how far into a line its prefixes and klog's header reach.
const maxHeaderSize = 140

// header is what the start of a line says about it.
type header struct {
	// program is the name in the prefix of syslog or the journal.
	program []byte
	// body is the rest of the line.
	body []byte
	// klogLevel is the level in klog's header.
	klogLevel logLevel
}

func parseHeader(line []byte) header {
	for len(line) > 0 && isIndentation(line[0]) {
		line = line[1:]
	}
	h := header{body: line}
	head := line[:min(len(line), maxHeaderSize)]
	// timeEnd is the offset of the last colon between digits.
	timeEnd := -1
	for at := 0; at < len(head); at++ {
		skip := bytes.IndexByte(head[at:], ':')
		if skip < 0 || at+skip+1 == len(head) {
			break
		}
		at += skip
		if level, isKlog := parseKlogLevel(head[:at]); isKlog {
			h.klogLevel = level
			break
		}
		switch {
		case isDigit(head[at+1]):
			timeEnd = at
		case head[at+1] == ' ' && h.program == nil:
			if h.program = parseProgram(head[:at], timeEnd); h.program == nil {
				timeEnd = -1
				continue
			}
			h.body = line[at+2:]
		}
	}
	return h
}

func isIndentation(c byte) bool { return c == ' ' || c == '\t' || c == '>' || c == '`' || c == '|' }

func isDigit(c byte) bool { return c-'0' <= 9 }

// parseKlogLevel reports whether prefix ends as "E0102 15" does.
func parseKlogLevel(prefix []byte) (level logLevel, isKlog bool) {
	if len(prefix) < 8 {
		return levelOther, false
	}
	p := prefix[len(prefix)-8:]
	if p[5] != ' ' || !isDigit(p[1]) || !isDigit(p[2]) || !isDigit(p[3]) || !isDigit(p[4]) || !isDigit(p[7]) {
		return levelOther, false
	}
	switch p[0] {
	case 'F':
		return levelFatal, true
	case 'E':
		return levelError, true
	case 'W':
		return levelWarning, true
	}
	return levelOther, p[0] == 'I'
}

// parseProgram returns the name in a prefix that ends as "kubelet[7]" or "15:04:05 host kubelet" does, or nil.
func parseProgram(prefix []byte, timeEnd int) []byte {
	word := prefix[bytes.LastIndexByte(prefix, ' ')+1:]
	if open := bytes.LastIndexByte(word, '['); open > 0 && word[len(word)-1] == ']' && isDigit(word[open+1]) {
		return word[:open]
	}
	isSyslog := timeEnd > 0 && len(word) > 0 && bytes.Count(prefix[timeEnd:], []byte(" ")) == 2 &&
		bytes.Count(prefix[:timeEnd], []byte(" ")) <= 3 && !bytes.ContainsAny(prefix, `"[=|`) &&
		!bytes.Contains(prefix, []byte("ST ")) && !bytes.Contains(prefix, []byte("UTC "))
	if isSyslog {
		return word
	}
	return nil
}
