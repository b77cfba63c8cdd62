// Package explain names the faults that logs show.
package explain

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/logfile"
)

// Log is output to explain: anything that programs printed, as it was pasted.
type Log struct {
	// Name identifies the log in evidence. It may be empty.
	Name string
	Text io.Reader
	// Path is a file or a directory to read if Text is nil.
	Path string
}

// Explanation is the result of analyzing logs.
type Explanation struct {
	// Findings holds the likeliest root cause first.
	Findings []Cause
	// Noise holds the errors and warnings that identify no cause.
	Noise []Noise
	// Collect holds the commands whose output would help, when no cause was found.
	Collect []string
	// Skipped lists the entries of directories and archives that were not read to their end.
	Skipped []logfile.Skipped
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
	fault.Finding
	Confidence Confidence
	// Repeats counts the messages like the evidence that were omitted.
	Repeats int
	// Alternatives lists the other faults that print the same messages.
	Alternatives []fault.ID
	// ConsequenceOf lists the findings above this one that can cause it.
	ConsequenceOf []fault.ID
	// Confirm is a command that shows whether the node has the fault.
	Confirm string
}

// Noise is an error or warning that is harmless, resolved, or only a consequence.
type Noise struct {
	Evidence string
	Repeats  int
	Reason   string
}

// ErrNoText is returned for logs that hold nothing but white space.
var ErrNoText = errors.New("the input is empty")

// Explain names the faults that the logs show, taken together and in order. It
// streams them, and quotes no secret and no control character.
func (e *Explainer) Explain(logs ...Log) (Explanation, error) {
	in, err := e.getRules().readInput(logs)
	if err != nil {
		return Explanation{}, err
	}
	var report failureReport
	for _, t := range in.timelines {
		report.merge(t.failures)
	}
	matches, recovered := findMatches(e.catalog, in)
	ranked := rankCandidates(e.catalog, matches)
	causes := []Cause{}
	for _, c := range ranked {
		causes = append(causes, c.buildCause(e.catalog, causes))
	}
	failures := selectUnrecognized(report.active, &in.tally)
	explanation := Explanation{Findings: report.insertFailures(e.catalog, causes, ranked, failures), Skipped: in.skipped}
	if len(explanation.Findings) == 0 {
		if err := in.checkComplete(); err != nil {
			return Explanation{}, err
		}
	}
	explanation.Noise = findNoise(&in.tally, recovered, selectUnrecognized(report.resolved, &in.tally), explanation.Findings)
	if len(explanation.Findings) == 0 ||
		explanation.Findings[0].ID == fault.UnrecognizedFailure && failures[0].severity < severityBlocking {
		explanation.Collect = slices.Clone(collectionCommands)
	}
	return explanation, nil
}

// checkComplete returns an error if the absence of findings says nothing about the node.
func (in *input) checkComplete() error {
	for _, s := range in.skipped {
		if s.IsUnreadable {
			return fmt.Errorf("no cause was found, but %s could not be read: %s", s.Entry, s.Reason)
		}
	}
	switch {
	case in.tally.Messages > 0:
		return nil
	case len(in.skipped) > 0:
		return fmt.Errorf("the input holds no log: %s is %s", in.skipped[0].Entry, in.skipped[0].Reason)
	}
	return ErrNoText
}

var collectionCommands = []string{
	"journalctl -b --no-pager -u kubelet -u containerd -u crio -u docker -u cri-docker",
	"crictl ps -a",
	"kubectl get pods -A -o wide",
	"kubectl get events -A",
}
