package fixers

import (
	"io"
	"slices"

	"github.com/nodemend/nodemend/fixers/internal/explain"
	"github.com/nodemend/nodemend/fixers/internal/faults"
	"github.com/nodemend/nodemend/fixers/internal/logfile"
)

// Log is output to explain: anything that programs printed, as it was pasted.
type Log struct {
	// Name tells the log's lines from those of other logs. It may be empty.
	Name string
	// Text is plain text, a tar or zip archive, or one of them compressed with gzip, bzip2, xz or zstd.
	Text io.Reader
	// Path is read if Text is nil. It is a file in one of those formats, or a directory.
	Path string
}

// Explanation is what some logs say about a node.
type Explanation struct {
	// Findings holds the likeliest root cause first.
	Findings []Cause `json:"findings"`
	// Noise holds the alarming lines that name no cause.
	Noise []Noise `json:"noise,omitempty"`
	// Collect holds the commands whose output would help, when no line gives a cause.
	Collect []string `json:"collect,omitempty"`
	// Skipped lists the entries of directories and archives that were not read to their end.
	Skipped []SkippedEntry `json:"skipped,omitempty"`
}

// SkippedEntry is an entry of a directory or an archive that is not a log, or is unreadable.
type SkippedEntry struct {
	Entry  string `json:"entry"`
	Reason string `json:"reason"`
	// IsUnreadable marks an entry that may be a log, but could not be opened or decoded.
	IsUnreadable bool `json:"unreadable,omitempty"`
}

// Confidence says how well logs establish a fault.
type Confidence string

const (
	// Certain means that a message has no other cause.
	Certain Confidence = "certain"
	// Suspect means that the fault is only the likeliest cause of a message.
	Suspect Confidence = "suspect"
)

// Cause is a fault that logs show. Each piece of evidence starts with the
// number of its line.
type Cause struct {
	Finding
	Confidence Confidence `json:"confidence"`
	// Repeats counts the messages like the evidence that were left out.
	Repeats int `json:"repeats,omitempty"`
	// Alternatives lists the other faults that print the same messages.
	Alternatives []ID `json:"alternatives,omitempty"`
	// ConsequenceOf lists the findings above this one that can bring it about.
	ConsequenceOf []ID `json:"consequenceOf,omitempty"`
	// Confirm is a command that shows whether the node has the fault.
	Confirm string `json:"confirm"`
}

// Noise is a message that draws the eye but is harmless, or a mere consequence.
type Noise struct {
	Evidence string `json:"evidence"`
	Repeats  int    `json:"repeats,omitempty"`
	Reason   string `json:"reason"`
}

// Names reports whether id is the first cause, or another cause of its messages.
func (e Explanation) Names(id ID) bool {
	return len(e.Findings) > 0 && (e.Findings[0].ID == id || slices.Contains(e.Findings[0].Alternatives, id))
}

// ErrNoText is returned for logs that hold nothing but white space.
var ErrNoText = explain.ErrNoText

var explainer = explain.New(faults.All)

// Explain names the faults that the logs show, taken together and in order. A fatal
// line of a component that no fault explains is an [UnrecognizedFailure]. Explain streams
// the logs, and quotes no secret and no control character.
func Explain(logs ...Log) (Explanation, error) {
	explanation, err := explainer.Explain(convertAll(logs, func(log Log) explain.Log { return explain.Log(log) })...)
	if err != nil {
		return Explanation{}, err
	}
	return Explanation{
		Findings: append([]Cause{}, convertAll(explanation.Findings, convertCause)...),
		Noise:    convertAll(explanation.Noise, func(noise explain.Noise) Noise { return Noise(noise) }),
		Collect:  explanation.Collect,
		Skipped:  convertAll(explanation.Skipped, func(entry logfile.Skipped) SkippedEntry { return SkippedEntry(entry) }),
	}, nil
}
