package feature

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/nodemend/nodemend/harness"
	"github.com/nodemend/nodemend/scenarios/steps"
)

// LintReport is the result of Lint.
type LintReport struct {
	ScenarioCount int       `json:"scenarios"`
	Problems      []Problem `json:"problems"`
}

// Lint loads paths as Load does, and returns their problems.
// The error is for a path that could not be read.
func Lint(ctx context.Context, paths ...string) (LintReport, error) {
	scenarios, err := Load(ctx, paths...)
	problems, otherErrors := splitProblems(err)
	return LintReport{len(scenarios), append([]Problem{}, problems...)}, errors.Join(otherErrors...)
}

var (
	hostName = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9.-]{0,61}[A-Za-z0-9])?$`)
	// kernelCommand matches the common commands that change the host from inside a container.
	kernelCommand = regexp.MustCompile(`(?m)(?:^|[;&|(]|\bsudo)\s*(?:/\S*/)?` +
		`(swapon\s+(?:-a|--all|/)|swapoff|modprobe|insmod|rmmod|hwclock|date\s+(?:-s|--set)|timedatectl\s+set-time\b)`)
)

// linter finds what would make a scenario fail, harm the host, or prove nothing.
type linter struct {
	// suggestions caches suggestStep, because each row of an outline repeats a step.
	suggestions map[string]string
}

func newLinter() linter { return linter{map[string]string{}} }

// lintState is what the earlier steps of a scenario have established.
type lintState struct {
	scenario  *Scenario
	nodes     map[string]bool
	hasOutput bool
	// hasUnknownStep suppresses the problems that an unknown step may have caused.
	hasUnknownStep bool
}

func (l linter) checkScenario(scenario *Scenario) []Problem {
	var problems []Problem
	state := lintState{scenario: scenario, nodes: map[string]bool{}}
	for _, step := range scenario.Steps {
		var messages []string
		if step.Definition == nil {
			messages, state.hasUnknownStep = []string{l.describeUnknownStep(step.Text)}, true
		} else {
			messages = state.checkStep(step)
		}
		for _, message := range messages {
			problems = append(problems, Problem{scenario.File, step.Line, message})
		}
	}
	if state.hasUnknownStep {
		return problems
	}
	return append(problems, checkStructure(scenario)...)
}

func (l linter) describeUnknownStep(text string) string {
	key := steps.EraseArguments(text)
	if l.suggestions[key] == "" {
		l.suggestions[key] = "unknown step; the nearest is: " + suggestStep(key)
	}
	return l.suggestions[key]
}

func (state *lintState) checkStep(step steps.Step) []string {
	var messages []string
	for _, name := range step.ListNewNodes() {
		if state.nodes[name] {
			messages = append(messages, fmt.Sprintf("there is already a node %q", name))
		}
		state.nodes[name] = true
		if !hostName.MatchString(name) {
			messages = append(messages,
				fmt.Sprintf("%q is not a host name; give the node a valid one and change it in a later step", name))
		}
	}
	nodes := step.ListNames(steps.KindNode)
	for _, name := range nodes {
		if !state.nodes[name] && !state.hasUnknownStep {
			messages = append(messages, fmt.Sprintf("no earlier step creates the node %q", name))
		}
	}
	if step.HasRole(steps.RoleWatch) && len(nodes) == 0 && !state.hasOutput && !state.hasUnknownStep {
		messages = append(messages, "no earlier step runs or tries a command whose output this could watch")
	}
	state.hasOutput = state.hasOutput || step.Definition.HasOutput

	for _, argument := range step.Arguments {
		if err := state.checkArgument(argument); err != nil {
			messages = append(messages, err.Error())
		}
	}
	for _, id := range step.ListFaults() {
		if err := ValidateFaultID(id); err != nil {
			messages = append(messages, err.Error())
		}
	}
	if step.Definition.TakesDocString() && step.DocString == nil {
		messages = append(messages, `the step needs a doc string between """ lines`)
	} else if !step.Definition.TakesDocString() && step.DocString != nil {
		messages = append(messages, "the step takes no doc string")
	}
	return messages
}

func (state *lintState) checkArgument(argument steps.Argument) error {
	value := argument.Value
	if argument.Placeholder != "" && strings.Trim(value, ", ") == "" {
		return fmt.Errorf("the argument %q is empty", argument.Placeholder)
	}
	switch argument.Kind {
	case steps.KindNode, steps.KindNewNode, steps.KindFault:
		if strings.Contains(value, ",") {
			return fmt.Errorf("the argument %q takes one name, not a list", argument.Placeholder)
		}
		if argument.Kind != steps.KindFault && value != strings.TrimSpace(value) {
			return fmt.Errorf("the node name %q starts or ends with a space", value)
		}
	case steps.KindHost:
		if !state.nodes[value] && !slices.Contains(harness.ServiceHosts, value) {
			return fmt.Errorf("the lab has no host %q; it has its nodes and %s", value,
				strings.Join(harness.ServiceHosts, ", "))
		}
	case steps.KindComponent:
		return checkChoice("component", value, steps.Components)
	case steps.KindComponentList:
		for name := range strings.SplitSeq(value, ",") {
			if err := checkChoice("component", strings.TrimSpace(name), steps.Components); err != nil {
				return err
			}
		}
	case steps.KindComponentState:
		return checkChoice("state", value, steps.ComponentStates)
	case steps.KindScript:
		if match := kernelCommand.FindStringSubmatch(value); match != nil && !state.scenario.Requirements.OwnKernel {
			return fmt.Errorf("%q would change the host's kernel from a container; tag the scenario @own-kernel", match[1])
		}
	case steps.KindPattern:
		if _, err := regexp.Compile(value); err != nil {
			return fmt.Errorf("invalid pattern: %w", err)
		}
	case steps.KindLocalFile:
		path := steps.ResolveLocalFile(state.scenario.File, value)
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			return fmt.Errorf("there is no file %s", path)
		}
	}
	return nil
}

func checkChoice[T ~string](noun, value string, choices []T) error {
	if slices.Contains(choices, T(value)) {
		return nil
	}
	return fmt.Errorf("unknown %s %q; it must be one of %v", noun, value, choices)
}

func checkStructure(s *Scenario) []Problem {
	if len(s.Steps) == 0 {
		return []Problem{{s.File, s.Line, "the scenario has no steps"}}
	}
	var problems []Problem
	if structure := s.AnalyzeStructure(); len(structure.Fault) > 0 && len(structure.Symptom) == 0 {
		problems = append(problems, Problem{s.File, s.Steps[structure.Fault[0]].Line,
			"the fault has no symptom: add a Then step before the remedy"})
	}
	if last := s.Steps[len(s.Steps)-1]; !last.IsAssertion() {
		problems = append(problems, Problem{s.File, last.Line,
			`the scenario has no final assertion: end it with a step such as: Then "cp" is Ready`})
	}
	return problems
}
