// Package logtail finds, at the end of one program's log, the lines that say why it fails.
package logtail

import (
	"encoding/json"
	"strings"
	"time"
)

// Line is one message of a log.
type Line struct {
	// Time is the zero time if the log does not say.
	Time time.Time
	Text string
	// IsFromSystemd marks a message about a unit, which its program did not write.
	IsFromSystemd bool
}

// ParseContainerLog parses a file in the format of CRI or of Docker's json-file driver. It
// skips whatever is in neither, such as the rest of a line at the start of a tail.
func ParseContainerLog(data string) []Line {
	var lines []Line
	var pending strings.Builder
	for record := range strings.Lines(data) {
		line, isPartial, isValid := parseContainerRecord(strings.TrimRight(record, "\r\n"))
		if !isValid {
			continue
		}
		pending.WriteString(line.Text)
		if !isPartial {
			lines = append(lines, Line{Time: line.Time, Text: pending.String()})
			pending.Reset()
		}
	}
	if pending.Len() > 0 {
		lines = append(lines, Line{Text: pending.String()})
	}
	return lines
}

func parseContainerRecord(record string) (line Line, isPartial, isValid bool) {
	if strings.HasPrefix(record, "{") {
		var entry struct {
			Log  string
			Time time.Time
		}
		err := json.Unmarshal([]byte(record), &entry)
		text, isComplete := strings.CutSuffix(entry.Log, "\n")
		return Line{Time: entry.Time, Text: text}, !isComplete, err == nil
	}
	fields := strings.SplitN(record+" ", " ", 4) // time, stream, tag and text
	timestamp, err := time.Parse(time.RFC3339Nano, fields[0])
	if err != nil || len(fields) < 4 {
		return Line{}, false, false
	}
	return Line{Time: timestamp, Text: strings.TrimSuffix(fields[3], " ")}, fields[2] == "P", true
}

// ParseJournal parses what journalctl --output=json prints.
func ParseJournal(output string) ([]Line, error) {
	var lines []Line
	for record := range strings.Lines(output) {
		var entry struct {
			Microseconds int64          `json:"__REALTIME_TIMESTAMP,string"`
			Message      journalMessage `json:"MESSAGE"`
			Unit         journalMessage `json:"UNIT"`
		}
		if err := json.Unmarshal([]byte(record), &entry); err != nil {
			return nil, err
		}
		lines = append(lines, Line{time.UnixMicro(entry.Microseconds), string(entry.Message), entry.Unit != ""})
	}
	return lines, nil
}

// journalMessage is a field that journalctl prints as a string or, if it has control characters, as a list of bytes.
type journalMessage string

// UnmarshalJSON implements [json.Unmarshaler].
func (m *journalMessage) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(m))
	}
	var content []byte
	err := json.Unmarshal(data, &content)
	*m = journalMessage(content)
	return err
}

// FilterSince returns the lines that are not older than start.
func FilterSince(lines []Line, start time.Time) []Line {
	for index, line := range lines {
		if !line.Time.Before(start) {
			return lines[index:]
		}
	}
	return nil
}
