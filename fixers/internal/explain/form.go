package explain

import (
	"regexp"
	"strings"

	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/scan"
	"github.com/nodemend/nodemend/fixers/internal/signature"
)

// severity says how closely an error is tied to the cause of a node's failure.
type severity int

const (
	// severityDegraded is an error that a working node may log for a while.
	severityDegraded severity = iota
	// severityConsequence shows that something failed, but not why: a timeout, an exit status.
	severityConsequence
	// severityUnreachable names a server of the cluster that does not answer.
	severityUnreachable
	// severityBlocking gives the cause for which a running component cannot do its job.
	severityBlocking
	// severityFatal gives the cause for which a program exits.
	severityFatal
)

// form is a general way in which a node's programs report a failure, whatever its cause.
type form struct {
	// pattern is nil for a form that the header of a line shows.
	pattern  *scan.Pattern
	severity severity
	// component fails. If it is empty, that is the writer of the line, or else the one that subject names.
	component fault.Component
	// subject captures the name of the failing program in its first group that matches.
	subject *regexp.Regexp
	// scope limits the writers for which the form counts.
	scope scope
	// minCount is how many messages it takes for the form to count.
	minCount int
	// isCommonAtStart marks what a healthy node logs while it starts, and is busy.
	isCommonAtStart bool
	// note is added to the finding's summary.
	note string
}

type scope int

const (
	// The zero value is for wording that only the node's programs use. An installer may relay it.
	_ scope = iota
	// scopeKubeadm is the same, but nearby lines do not say which component fails.
	scopeKubeadm
	// scopeNotForeign excludes a writer that is known to be no part of the node.
	scopeNotForeign
	// scopeNode requires a writer that is known to be a part of the node.
	scopeNode
	// scopeDescribed requires the description or the events of a component's pod, and reports that component.
	scopeDescribed
)

func buildPattern(term string, excluded ...string) *scan.Pattern {
	return &scan.Pattern{All: []string{term}, None: excluded}
}

// prefixPhrases returns term with prefix before each of its phrases.
func prefixPhrases(prefix, term string) string {
	return prefix + strings.ReplaceAll(term, "|", "|"+prefix)
}

// buildStatusForm returns the form of a table's row, whose first group is the name of a pod or container.
func buildStatusForm(row string, terms ...string) *form {
	pattern := signature.MessageMatching(row, terms...)
	return &form{severity: severityConsequence, subject: pattern.Regexp, pattern: pattern}
}
