package scan

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/gabriel-vasile/mimetype"
)

// headSize is how many bytes determine the format of an input.
const headSize = 4 << 10

// Input of unknown format is binary if it exceeds both limits. Random data has
// 10% control bytes, and text in a legacy encoding has none.
const (
	maxControlPercent = 4
	maxInvalidBytes   = 32
)

// journalMagic starts a systemd journal file, which the MIME library does not know.
const journalMagic = "LPKSHHRH"

// FormatError is returned for input that is not text.
type FormatError struct {
	// Description completes the sentence "the input is".
	Description string
}

func (e *FormatError) Error() string { return "the input is " + e.Description }

// RequireText returns a reader of the text in r, or a [*FormatError]. NUL bytes
// do not make input binary: a crash or log rotation leaves runs of them in logs.
func RequireText(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReaderSize(r, headSize)
	for {
		head, err := buffered.Peek(headSize)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		content := bytes.TrimLeft(head, "\x00")
		if err == nil && len(content) < len(head) {
			_, _ = buffered.Discard(len(head) - len(content)) // Discarding buffered bytes cannot fail.
			continue
		}
		if description := describeBinaryFormat(content); description != "" {
			return nil, &FormatError{description}
		}
		if err != nil { // Reading r again would make a terminal wait for a second EOF.
			return bytes.NewReader(content), nil
		}
		return buffered, nil
	}
}

// describeBinaryFormat returns "" if head is the start of a text.
func describeBinaryFormat(head []byte) string {
	if bytes.HasPrefix(head, []byte(journalMagic)) {
		return "a binary journal: pipe it through journalctl --file"
	}
	format := mimetype.Detect(head)
	for parent := format; parent != nil; parent = parent.Parent() {
		if parent.Is("text/plain") {
			return ""
		}
	}
	controlCount, nulCount := 0, bytes.Count(head, []byte{0})
	for _, c := range head {
		if c < ' ' && !strings.ContainsRune("\x00\a\b\t\n\f\r\x1b", rune(c)) {
			controlCount++
		}
	}
	invalidCount := len(head) - len(bytes.ToValidUTF8(head, nil))
	// Any text that starts with "x " has zlib's magic number.
	isUnknown := format.Parent() == nil || format.Is("application/zlib")
	switch {
	case isUnknown && invalidCount > maxInvalidBytes && 100*controlCount > maxControlPercent*(len(head)-nulCount):
		return "binary data, not text"
	case isUnknown:
		return ""
	case controlCount+nulCount == 0 && utf8.Valid(head) && !format.Is("application/pdf"):
		return "" // text that happens to start with a short magic number, such as MZ
	}
	return fmt.Sprintf("%s data, not text", format)
}
