package logtail

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/nodemend/nodemend/fixers/internal/redact"
)

type severity int

const (
	severityInfo severity = iota
	// severityUnmarked is that of a line in no logger's format, such as a program's last words.
	severityUnmarked
	severityError
	severityFatal
)

var (
	fatalPattern = regexp.MustCompile(`^F\d{4} |"command failed"|"level":"(?:fatal|d?panic)"|level=(?:fatal|panic)|` +
		`\[FATAL\]|^(?:panic|fatal error|[Ee]rror|containerd|exec \S+): |^unknown (?:shorthand )?flag|` +
		`^flag (?:provided but not defined|needs an argument)|^invalid (?:boolean )?(?:value|argument)|` +
		`^E\d{4} .*\] "?Failed to (?:run|start|parse|load) `)
	errorPattern = regexp.MustCompile(`^E\d{4} |^W\d{4} .*(?:Err:|[Ff]ailed|[Uu]nable)|"level":"(?:error|warn)"|` +
		`level=error|\[ERROR\]|^I\d{4} .*"(?:Failed|Unable) to `)
	infoPattern = regexp.MustCompile(`^[IW]\d{4} |"level":"|level=\w+ |\[(?:INFO|WARNING|DEBUG)\]|` +
		`^Flag --\S+ has been deprecated|^\s|^$|^Usage|^goroutine \d+|^\S+\(.*\)$|^created by `)
	// systemdPattern matches the messages of systemd that say more than the unit's state does.
	systemdPattern = regexp.MustCompile(`Failed (?:at step|to (?:locate|execute|load|run|spawn|set up|determine))|` +
		`bad unit file|Refusing|Dependency failed|timed out|OOM killer|unmet condition|condition check`)
	// routinePattern matches the errors that components log while they work.
	routinePattern = regexp.MustCompile(`Unable to write event|Failed to get status for pod|mirror pod|` +
		`Post-timeout activity|apiserver was unable to write|CrashLoopBackOff|[Ee]viction manager|` +
		`ContainerStatus from runtime service|RemoveContainer|DeleteContainer|` +
		`should not be used for production|is deprecated|could not find the requested resource|skip loading plugin|` +
		`failed to load cni during init|Running http and grpc server on single port|simple token is not cryptographically`)
	// dependencyPattern matches the errors that a program logs while something that it needs is still starting.
	dependencyPattern = regexp.MustCompile(`(?i)connection (?:refused|reset)|timed? ?out|deadline exceeded|forbidden|` +
		`unauthorized|\bEOF\b|no route to host|unreachable|unavailable|\blease|leader|not assigned|` +
		`not initialized|dial (?:tcp|unix)`)
)

func (l Line) getSeverity() severity {
	switch {
	case l.IsFromSystemd && systemdPattern.MatchString(l.Text):
		return severityFatal
	case l.IsFromSystemd:
		return severityInfo
	case fatalPattern.MatchString(l.Text):
		return severityFatal
	case routinePattern.MatchString(l.Text):
		return severityInfo
	case errorPattern.MatchString(l.Text):
		return severityError
	case infoPattern.MatchString(l.Text):
		return severityInfo
	}
	return severityUnmarked
}

// ExitReason is what a program logged about its exit.
type ExitReason struct {
	// Lines are in the log's order.
	Lines []string
	// IsOwnError is set if the program reported a fatal error that waiting cannot resolve,
	// such as an invalid flag. It is not for a failure to reach or use another component.
	IsOwnError bool
}

// FindExitReason returns the lines that say why the program that wrote lines has exited.
func FindExitReason(lines []Line) ExitReason {
	indexes := selectLast(lines, 2, func(line Line) bool { return line.getSeverity() == severityFatal })
	if len(indexes) == 0 && len(lines) > 0 && lines[len(lines)-1].getSeverity() == severityUnmarked {
		indexes = []int{len(lines) - 1}
	}
	var reason ExitReason
	reason.IsOwnError = len(indexes) > 0 &&
		!slices.ContainsFunc(indexes, func(index int) bool { return isDependencyError(lines[index].Text) })
	if !reason.IsOwnError {
		// A line such as "context deadline exceeded" follows the errors that say what was tried.
		indexes = append(indexes, selectLast(lines, 2, isError)...)
	}
	if len(indexes) == 0 {
		indexes = selectLast(lines, 2, func(line Line) bool { return line.getSeverity() == severityUnmarked })
	}
	reason.Lines = quoteLines(lines, indexes)
	return reason
}

// FindErrors returns the last count distinct errors in lines that contain a match of topic, which may be nil.
func FindErrors(lines []Line, count int, topic *regexp.Regexp) []string {
	return quoteLines(lines, selectLast(lines, count, func(line Line) bool {
		return (topic == nil || topic.MatchString(line.Text)) && line.getSeverity() >= severityError
	}))
}

// namePattern matches a flag or a path, whose words say nothing about the error.
var namePattern = regexp.MustCompile(`(?:\B--?|\B/)[\w./-]+`)

func isDependencyError(text string) bool {
	return dependencyPattern.MatchString(namePattern.ReplaceAllString(condense(text), ""))
}

func isError(line Line) bool { return line.getSeverity() == severityError }

// selectLast returns the indexes of the last count lines that isSelected accepts and that differ in more than numbers.
func selectLast(lines []Line, count int, isSelected func(Line) bool) []int {
	var indexes []int
	var seen []string
	for index, line := range slices.Backward(lines) {
		if len(indexes) == count {
			break
		}
		if !isSelected(line) {
			continue
		}
		if key := normalize(line.Text); !slices.Contains(seen, key) {
			indexes, seen = append(indexes, index), append(seen, key)
		}
	}
	return indexes
}

// normalize returns the start of a message without its numbers, as a key for its repeats.
func normalize(text string) string {
	const keyLength = 80
	letters := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) {
			return r
		}
		return -1
	}, condense(text))
	return letters[:min(len(letters), keyLength)]
}

func quoteLines(lines []Line, indexes []int) []string {
	var quotes []string
	for _, index := range slices.Sorted(slices.Values(indexes)) {
		quotes = append(quotes, Quote(lines[index].Text))
	}
	return quotes
}

var headerPattern = regexp.MustCompile(`^(?:[IWEF]\d{4} [\d:.]+ +\d+ \S+\] |time="[^"]*" level=\w+ (?:msg=)?)`)

// condense removes a logger's header, and reduces etcd's JSON to the fields that describe the error.
func condense(text string) string {
	var fields map[string]json.RawMessage
	if !strings.HasPrefix(text, "{") || json.Unmarshal([]byte(text), &fields) != nil || fields["msg"] == nil {
		return headerPattern.ReplaceAllString(text, "")
	}
	condensed := string(fields["msg"])
	for _, name := range []string{"path", "dir", "address", "target", "remote-addr", "error", "err"} {
		if value, isPresent := fields[name]; isPresent {
			condensed += " " + name + "=" + string(value)
		}
	}
	return condensed
}

// Quote returns a line of a log as evidence: without its header, its secrets and, if it is long, its middle.
// Wrapped errors end with their cause, so more of the end is kept.
func Quote(text string) string {
	const headLength, tailLength = 200, 400
	quote := []rune(redact.Text(strings.TrimSpace(condense(text))))
	if len(quote) <= headLength+tailLength {
		return string(quote)
	}
	return string(quote[:headLength]) + " ... " + string(quote[len(quote)-tailLength:])
}
