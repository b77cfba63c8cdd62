package steps

import (
	"context"
	"regexp"
	"strings"

	"github.com/nodemend/nodemend/fixers"
	"github.com/nodemend/nodemend/harness"
)

// Kind is the type of a step's argument. It selects the checks that lint applies.
type Kind int

const (
	KindText Kind = iota
	// KindNode names a node that an earlier step created.
	KindNode
	KindNewNode
	KindNewNodeList
	// KindHost names a node or one of harness.ServiceHosts.
	KindHost
	KindScript
	KindPattern
	KindFault
	KindFaultList
	// KindLocalFile is a path relative to the feature file.
	KindLocalFile
	// KindFlags holds command-line flags for nodemend, as shell text.
	KindFlags
	// KindComponent and KindComponentList name items of Components, and KindComponentState one of ComponentStates.
	KindComponent
	KindComponentList
	KindComponentState
)

// parameter converts an argument to the type that a handler takes.
type parameter[T any] struct {
	kind    Kind
	convert func(s *Session, value string) (T, error)
}

func newParameter[T any](kind Kind, convert func(string) T) parameter[T] {
	return parameter[T]{kind, func(_ *Session, value string) (T, error) { return convert(value), nil }}
}

func newStringParameter(kind Kind) parameter[string] {
	return newParameter(kind, func(value string) string { return value })
}

var (
	textParam        = newStringParameter(KindText)
	newNodeParam     = newStringParameter(KindNewNode)
	hostParam        = newStringParameter(KindHost)
	scriptParam      = newStringParameter(KindScript)
	flagsParam       = newStringParameter(KindFlags)
	newNodeListParam = newParameter(KindNewNodeList, splitList[string])
	faultListParam   = newParameter(KindFaultList, splitList[fixers.ID])
	faultParam       = newParameter(KindFault, func(value string) fixers.ID { return fixers.ID(strings.TrimSpace(value)) })

	componentParam      = newParameter(KindComponent, func(value string) fixers.Component { return fixers.Component(value) })
	componentListParam  = newParameter(KindComponentList, splitList[fixers.Component])
	componentStateParam = newParameter(KindComponentState,
		func(value string) fixers.ComponentState { return fixers.ComponentState(value) })

	nodeParam = parameter[*harness.Node]{KindNode, func(s *Session, value string) (*harness.Node, error) {
		return s.lab.Node(value)
	}}
	patternParam = parameter[*regexp.Regexp]{KindPattern, func(_ *Session, value string) (*regexp.Regexp, error) {
		return regexp.Compile("(?m)" + value) // ^ and $ match at each line
	}}
	localFileParam = parameter[string]{KindLocalFile, func(s *Session, value string) (string, error) {
		return ResolveLocalFile(s.featureFile, value), nil
	}}
)

// parse converts the argument at index, as godog passes it.
func (p parameter[T]) parse(s *Session, index int, value string) (T, error) {
	// A doc string follows the quoted arguments, and has no escapes.
	if index < len(s.step.Definition.placeholders) {
		value = unescapeQuotes(value)
	}
	return p.convert(s, value)
}

// unescapeQuotes leaves other backslashes to the shell or the regular expression.
func unescapeQuotes(value string) string { return strings.ReplaceAll(value, `\"`, `"`) }

func splitList[T ~string](list string) []T {
	var items []T
	for item := range strings.SplitSeq(list, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, T(item))
		}
	}
	return items
}

// handler is a typed step function, adapted to godog, which passes only strings.
// The handleN functions build one from N parameters and a function that takes them.
type handler struct {
	kinds []Kind
	// bind returns the function to register with godog, whose API takes it as any.
	bind func(*Session) any
}

func handle0(run func(context.Context, *Session) error) handler {
	return handler{nil, func(s *Session) any {
		return func(ctx context.Context) error { return s.runStep(ctx, run) }
	}}
}

func handle1[A any](a parameter[A], run func(context.Context, *Session, A) error) handler {
	return handler{[]Kind{a.kind}, func(s *Session) any {
		return func(ctx context.Context, textA string) error {
			valueA, errA := a.parse(s, 0, textA)
			return s.runStep(ctx, func(ctx context.Context, s *Session) error { return run(ctx, s, valueA) }, errA)
		}
	}}
}

func handle2[A, B any](a parameter[A], b parameter[B], run func(context.Context, *Session, A, B) error) handler {
	return handler{[]Kind{a.kind, b.kind}, func(s *Session) any {
		return func(ctx context.Context, textA, textB string) error {
			valueA, errA := a.parse(s, 0, textA)
			valueB, errB := b.parse(s, 1, textB)
			return s.runStep(ctx, func(ctx context.Context, s *Session) error { return run(ctx, s, valueA, valueB) },
				errA, errB)
		}
	}}
}

func handle3[A, B, C any](
	a parameter[A], b parameter[B], c parameter[C], run func(context.Context, *Session, A, B, C) error,
) handler {
	return handler{[]Kind{a.kind, b.kind, c.kind}, func(s *Session) any {
		return func(ctx context.Context, textA, textB, textC string) error {
			valueA, errA := a.parse(s, 0, textA)
			valueB, errB := b.parse(s, 1, textB)
			valueC, errC := c.parse(s, 2, textC)
			return s.runStep(ctx, func(ctx context.Context, s *Session) error {
				return run(ctx, s, valueA, valueB, valueC)
			}, errA, errB, errC)
		}
	}}
}

func handle4[A, B, C, D any](
	a parameter[A], b parameter[B], c parameter[C], d parameter[D], run func(context.Context, *Session, A, B, C, D) error,
) handler {
	return handler{[]Kind{a.kind, b.kind, c.kind, d.kind}, func(s *Session) any {
		return func(ctx context.Context, textA, textB, textC, textD string) error {
			valueA, errA := a.parse(s, 0, textA)
			valueB, errB := b.parse(s, 1, textB)
			valueC, errC := c.parse(s, 2, textC)
			valueD, errD := d.parse(s, 3, textD)
			return s.runStep(ctx, func(ctx context.Context, s *Session) error {
				return run(ctx, s, valueA, valueB, valueC, valueD)
			}, errA, errB, errC, errD)
		}
	}}
}
