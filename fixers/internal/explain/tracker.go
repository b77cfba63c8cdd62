package explain

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"

	"github.com/nodemend/nodemend/fixers/internal/scan"
	"github.com/nodemend/nodemend/fixers/internal/signature"
)

const (
	// maxFailures bounds the kinds of failure that are kept for one log.
	maxFailures = 64
	// maxSamples bounds the messages that are kept for one kind, besides the last.
	maxSamples = 3
	// contextDistance is how many messages an earlier error may be before a fatal line, to be quoted with it.
	contextDistance = 10
	// staleDistance is how many messages without a repeat show that a lesser failure has passed.
	staleDistance = 1000
	// maxCountAtStart is how often a pod may repeat an error while a healthy node starts.
	maxCountAtStart = 200
	// maxSelectionSize is the number of messages above which an input is taken for a whole log.
	maxSelectionSize = 300
	// stackDistance is how many messages a stack trace may be after its panic.
	stackDistance = 3
)

// tracker follows the messages of one log, and collects the failures that have a [form].
type tracker struct {
	rules  *rules
	source string
	// fileOrigin comes from the name of the file, commandOrigin from the last command
	// that prints a log, and nearbyOrigin from the last marker in adjacent lines.
	fileOrigin, commandOrigin, nearbyOrigin origin
	lastProgram                             string
	lastProgramOrigin                       origin

	messageCount, lastLine int
	// recentErrors holds the last errors and warnings that are not noise, the latest first.
	recentErrors [2]*sample
	// unattributed is the last failure, while its stack trace may still name its origin.
	unattributed *failure

	report failureReport
}

// sample is a copy of a message.
type sample struct {
	scan.Message
	// offset is where the error starts, unless pattern locates it.
	offset  int
	pattern *scan.Pattern
	index   int
	level   logLevel
	origin  origin
}

// observation is what the tracker has derived from a message.
type observation struct {
	*scan.Message
	role
	// subject is what the last command or pod description was about.
	writer, subject origin
	level           logLevel
	// offset is where the line that has the form of the message starts.
	offset int
}

func (o *observation) matches(p *scan.Pattern) bool { return slices.Contains(o.Patterns, p) }

func (r *rules) newTracker(source, fileName string) *tracker {
	return &tracker{rules: r, source: source, fileOrigin: identifyFile(fileName), recentErrors: [2]*sample{{}, {}}}
}

func (t *tracker) observe(message *scan.Message) {
	t.messageCount++
	o := observation{Message: message, role: t.rules.combineRoles(message.Patterns)}
	program := o.readHeaders()
	t.attribute(&o, program)
	if o.isStart {
		t.report.recordRecovery(cmp.Or(o.startedOrigin, o.writer))
	}
	if o.matches(signature.KubeadmSucceeded) {
		t.report.recordRecovery(originNode)
	}
	if o.level == levelOther && o.matches(structuredError) {
		o.level = levelError
	}
	if o.form == nil && o.level == levelError && !o.isNoise && o.matches(persistentCause) {
		o.form = persistentError
	}
	if o.form != nil && o.form.severity == severityFatal {
		t.report.recordFatalPatterns(o.Patterns)
	}
	switch {
	case o.isExplained:
		t.recentErrors[0].index, t.recentErrors[1].index = 0, 0
	case o.form != nil && t.recordFailure(&o):
	case o.level >= levelWarning && !o.isNoise && o.writer.isOfNode():
		t.recentErrors[0], t.recentErrors[1] = t.recentErrors[1], t.recentErrors[0]
		t.copySample(t.recentErrors[0], &o)
	}
}

// preflightTag follows "[ERROR " in kubeadm's output. Other programs put a time there.
var preflightTag = regexp.MustCompile(`^\[ERROR\s+[A-Z][\w.-]*\]`)

// readHeaders sets the level and, where the start of a line shows one, the form of o.
// It returns the program in the prefix of the first line.
func (o *observation) readHeaders() (program []byte) {
	for offset := 0; offset < len(o.Text); {
		size := bytes.IndexByte(o.Text[offset:], '\n') + 1
		h := parseHeader(o.Text[offset : offset+size])
		if offset == 0 {
			program, o.level = h.program, h.klogLevel
		}
		if f := h.findForm(); f != nil && (o.form == nil || f == preflightError) {
			o.form, o.offset = f, offset
			break
		}
		offset += size
	}
	return program
}

func (h header) findForm() *form {
	if h.klogLevel == levelFatal {
		return klogFatal
	}
	rest, hasOwnName := bytes.CutPrefix(h.body, h.program)
	switch {
	case len(h.program) > 0 && hasOwnName && bytes.HasPrefix(rest, []byte(": ")):
		return exitMessage
	case bytes.HasPrefix(h.body, []byte("Error: ")), bytes.HasPrefix(h.body, []byte("error: ")),
		bytes.HasPrefix(h.body, []byte("flag provided but not defined")), bytes.HasPrefix(h.body, []byte("unknown flag: ")):
		return exitMessage
	case bytes.HasPrefix(h.body, []byte("panic: ")), bytes.HasPrefix(h.body, []byte("fatal error: ")):
		return goPanic
	case bytes.HasPrefix(h.body, []byte("[ERROR ")) && preflightTag.Match(h.body):
		return preflightError
	}
	return nil
}

// attribute sets o.writer from the most reliable sign, and updates the context for later messages.
func (t *tracker) attribute(o *observation, program []byte) {
	firstLine, lastLine := o.GetLineRange()
	isPrompt := t.commandOrigin != originUnknown && hasPrompt(o.Text)
	if isPrompt || len(program) > 0 || firstLine > t.lastLine+1 {
		t.nearbyOrigin = originUnknown
	}
	t.lastLine = lastLine
	if o.command != nil {
		t.commandOrigin, t.nearbyOrigin = identifyCommand(o.command, o.GetMatchedLines(o.command)), originUnknown
	} else if isPrompt {
		t.commandOrigin = originUnknown
	}
	if o.Program != "" {
		program = []byte(o.Program)
	}
	if f := t.unattributed; f != nil && t.messageCount-f.lastIndex > stackDistance {
		t.unattributed = nil
	} else if f != nil && o.marker != originUnknown && bytes.Contains(o.Text, []byte("goroutine ")) {
		f.origin, t.unattributed = o.marker, nil
	}
	o.writer, o.subject = originUnknown, t.commandOrigin
	candidates := [...]origin{t.identifyProgram(program), t.fileOrigin, o.marker, t.commandOrigin, t.nearbyOrigin}
	for _, candidate := range candidates {
		if o.writer == originUnknown || o.writer == originNode && candidate.isOfNode() {
			o.writer = candidate
		}
	}
	if len(program) == 0 && t.commandOrigin == originForeign {
		o.writer = originForeign
	}
	if len(program) == 0 && o.marker.getComponent() != "" {
		t.nearbyOrigin = o.marker
	}
}

// identifyProgram caches the last result, since a log has runs of one program.
func (t *tracker) identifyProgram(name []byte) origin {
	if len(name) == 0 {
		return originUnknown
	}
	if string(name) != t.lastProgram {
		t.lastProgram, t.lastProgramOrigin = string(name), identifyProgram(string(name))
	}
	return t.lastProgramOrigin
}

// recordFailure reports whether the form of o applies to its writer.
func (t *tracker) recordFailure(o *observation) bool {
	kind, isApplicable := o.classify()
	if !isApplicable {
		return false
	}
	if last := t.recentErrors[0]; o.form == unitExited && last.level == levelError && last.origin == kind.origin &&
		last.index > 0 && last.index == t.messageCount-1 {
		lastError := observation{Message: &last.Message, role: t.rules.combineRoles(last.Patterns), writer: last.origin}
		lastError.form, last.index = errorBeforeExit, 0
		t.recordFailure(&lastError)
	}
	f := t.report.findOrAdd(kind, o.signatures)
	if f == nil {
		return true
	}
	if f.count == 0 {
		f.firstIndex = t.messageCount
		for _, earlier := range t.recentErrors {
			if kind.form.severity == severityFatal && earlier.index > 0 && earlier.origin == o.writer &&
				t.messageCount-earlier.index <= contextDistance {
				f.context = append(f.context, earlier.clone())
			}
		}
	}
	f.count++
	f.lastIndex = t.messageCount
	if len(f.samples) <= maxSamples {
		f.samples = append(f.samples, &sample{})
	}
	t.copySample(f.samples[len(f.samples)-1], o)
	if kind.origin.getComponent() == "" {
		t.unattributed = f
	}
	return true
}

// classify returns the kind of failure that o shows.
func (o *observation) classify() (kind failureKind, isApplicable bool) {
	kind = failureKind{form: o.form, severity: o.form.severity, origin: o.writer}
	switch o.form.scope {
	case scopeNode:
		isApplicable = o.writer.isOfNode()
	case scopeNotForeign:
		isApplicable = o.writer != originForeign && (o.writer.isOfNode() || !o.matches(clientError))
	case scopeDescribed:
		kind.origin, isApplicable = o.subject, o.subject.getComponent() != ""
	case scopeKubeadm:
		kind.origin, isApplicable = originNode, true
	default:
		isApplicable = true
	}
	switch {
	case o.form.component != "":
		kind.origin = origin(o.form.component)
	case o.form.subject != nil:
		kind.origin = cmp.Or(o.findSubject(), originNode)
	}
	switch {
	case o.matches(unreachableServer):
		kind.severity = min(kind.severity, severityUnreachable)
	case o.matches(statesNoCause) || o.form != preflightError && o.matches(noPhaseError):
		kind.severity = min(kind.severity, severityConsequence)
	}
	return kind, isApplicable
}

func (o *observation) findSubject() origin {
	text := o.Text
	if o.form.subject == o.form.pattern.Regexp {
		text = o.GetMatchedLines(o.form.pattern)
	}
	for i, name := range o.form.subject.FindSubmatch(text) {
		if i > 0 && len(name) > 0 {
			if named := identifyProgram(string(name)); named.getComponent() != "" {
				return named
			}
		}
	}
	return originUnknown
}

func (t *tracker) copySample(s *sample, o *observation) {
	s.CopyFrom(o.Message)
	s.offset, s.pattern, s.index, s.level, s.origin = o.offset, nil, t.messageCount, o.level, o.writer
	if o.form != nil {
		s.pattern = o.form.pattern
	}
}

func (s *sample) clone() *sample {
	clone := *s
	clone.Message = scan.Message{}
	clone.CopyFrom(&s.Message)
	return &clone
}

// finish replaces the samples with excerpts, and returns the report. A whole log includes
// the start of its program, unlike the lines that a person has selected.
func (t *tracker) finish(isEntry bool) failureReport {
	isWholeLog := isEntry || t.messageCount > maxSelectionSize
	t.report.active = slices.DeleteFunc(t.report.active, func(f *failure) bool {
		isStale := f.form.severity <= severityConsequence && f.form.scope != scopeKubeadm && f.form != unitExited &&
			t.messageCount-f.lastIndex > staleDistance
		return isStale || f.count < f.form.minCount || isWholeLog && f.form.isCommonAtStart && f.count <= maxCountAtStart
	})
	for _, f := range slices.Concat(t.report.active, t.report.resolved) {
		f.excerpts, f.contextExcerpts = t.quote(f.samples), t.quote(f.context)
		f.samples, f.context = nil, nil
	}
	return t.report
}

func (t *tracker) quote(samples []*sample) (excerpts []scan.Excerpt) {
	for _, s := range samples {
		if s.pattern != nil {
			s.offset = t.rules.matcher.Locate(s.pattern, &s.Message)
		}
		excerpts = appendDistinct(excerpts, s.QuoteLine(t.source, s.offset))
	}
	return excerpts
}
