package scan

import (
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	"strings"
	"unicode/utf8"
)

// record is what a program wrote, without the envelope of the log that stored it.
type record struct {
	text []byte
	// program names the writer, if the envelope does.
	program string
	// isPartial marks text that the next record continues on the same line.
	isPartial bool
}

// unwrapRecord reads a line of a CRI container log, of Docker's json-file log or of
// a journal in JSON. It returns any other line as it is.
func unwrapRecord(line []byte) record {
	if len(line) > 0 && isDigit(line[0]) {
		return unwrapCRIRecord(line)
	}
	start := line
	for len(start) > 0 && (start[0] == ' ' || start[0] == '\t' || start[0] == '\x1e') {
		start = start[1:]
	}
	if len(start) == 0 || start[0] != '{' && start[0] != '"' {
		return record{text: line}
	}
	if bytes.HasPrefix(start, []byte(`{"log":`)) {
		if text, isValid := decodeField(start, `"log"`); isValid {
			return record{text: text}
		}
	}
	text, isValid := decodeField(line, `"MESSAGE"`)
	if !isValid {
		return record{text: line}
	}
	program, isValid := decodeField(line, `"SYSLOG_IDENTIFIER"`)
	if !isValid {
		program, _ = decodeField(line, `"_SYSTEMD_UNIT"`)
	}
	return record{text: text, program: strings.TrimSuffix(string(program), ".service")}
}

// unwrapCRIRecord removes the prefix "TIMESTAMP STREAM TAG ". The tag is F or P, for full or partial.
func unwrapCRIRecord(line []byte) record {
	const minTimestampSize = len("2006-01-02T15:04:05Z")
	if len(line) < minTimestampSize || line[4] != '-' || line[10] != 'T' {
		return record{text: line}
	}
	_, rest, _ := bytes.Cut(line, []byte(" "))
	if !bytes.HasPrefix(rest, []byte("stdout ")) && !bytes.HasPrefix(rest, []byte("stderr ")) {
		return record{text: line}
	}
	rest = rest[len("stdout "):]
	if len(rest) == 0 || rest[0] != 'F' && rest[0] != 'P' || len(rest) > 1 && rest[1] > ' ' {
		return record{text: line}
	}
	return record{text: bytes.TrimPrefix(rest[1:], []byte(" ")), isPartial: rest[0] == 'P'}
}

// decodeField returns the value of the only field with the quoted key in a line of JSON.
func decodeField(line []byte, key string) (text []byte, isValid bool) {
	_, value, isPresent := bytes.Cut(line, []byte(key))
	if !isPresent || bytes.Contains(value, []byte(key)) {
		return nil, false
	}
	value = bytes.TrimLeft(value, ": ")
	if bytes.HasPrefix(value, []byte("[")) { // The journal prints a value with control characters as a list of bytes.
		err := json.NewDecoder(bytes.NewReader(value)).Decode(&text)
		return text, err == nil
	}
	end := 1
	for end < len(value) && value[end] != '"' {
		if value[end] == '\\' {
			end++
		}
		end++
	}
	if end >= len(value) {
		return nil, false
	}
	text, err := jsontext.AppendUnquote(nil, value[:end+1])
	return text, err == nil || !utf8.Valid(value[:end]) && value[0] == '"' // Invalid bytes were replaced.
}
