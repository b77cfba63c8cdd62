package kubeadm

import (
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/pflag"
)

// ErrOtherSubcommand is wrapped by the error for a command that is not a whole init, join or upgrade.
var ErrOtherSubcommand = errors.New("expected kubeadm init, join, upgrade apply, upgrade node or upgrade plan, " +
	"and not a single phase")

// ParseCommand parses the words of a command line as people type or paste it. Words before
// kubeadm, such as sudo and its options, are ignored. A single word is split as a shell would.
// No error quotes a value, which could be a secret.
func ParseCommand(words []string) (*Command, error) {
	if len(words) == 1 {
		var err error
		if words, err = shellquote.Split(strings.ReplaceAll(words[0], "\r", "")); err != nil {
			return nil, fmt.Errorf("the kubeadm command cannot be split into words: %w", err)
		}
	}
	words = removeContinuations(words)
	index := slices.IndexFunc(words, func(word string) bool {
		return strings.HasPrefix(path.Base(word), "kubeadm") && !strings.Contains(word, "=")
	})
	if index < 0 {
		return nil, fmt.Errorf("the command does not run kubeadm: %w", ErrOtherSubcommand)
	}
	command, err := parseArguments(words[index+1:])
	if err == nil {
		err = command.Validate()
	}
	if err != nil {
		return nil, fmt.Errorf("the kubeadm command is invalid: %w", err)
	}
	return command, nil
}

// removeContinuations removes the backslashes and white space that remain around words when a
// command of several lines is pasted as one line. It also splits words at no-break spaces.
func removeContinuations(words []string) []string {
	var result []string
	for _, word := range words {
		for part := range strings.SplitSeq(word, "\u00a0") {
			part = strings.TrimFunc(part, func(r rune) bool { return r == '\\' || r == '\ufeff' || unicode.IsSpace(r) })
			if part != "" || word == "" {
				result = append(result, part)
			}
		}
	}
	return result
}

// positionalWord matches a subcommand, a join's endpoint or an upgrade's version.
var positionalWord = regexp.MustCompile(`^(?:init|join|upgrade|apply|node|plan|\S+:\d+|v\d+\.\d+\S*)$`)

// newFlagSet defines kubeadm's flags, and each unknown flag in args. An unknown flag takes the
// next word as its value, unless that is a flag or has the form of a positional argument.
func newFlagSet(args []string) *pflag.FlagSet {
	flags := pflag.NewFlagSet("kubeadm", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.ReplaceAll(name, "_", "-"))
	})
	for name, definition := range flagDefinitions {
		if definition.isBool {
			flags.BoolP(name, definition.shorthand, false, "")
		} else {
			flags.StringP(name, definition.shorthand, "", "")
		}
	}
	for index, word := range args {
		name, isFlag := strings.CutPrefix(word, "--")
		name, _, _ = strings.Cut(name, "=")
		if !isFlag || name == "" || flags.Lookup(name) != nil {
			continue
		}
		flags.String(name, "", "")
		if rest := args[index+1:]; len(rest) == 0 || strings.HasPrefix(rest[0], "-") || positionalWord.MatchString(rest[0]) {
			flags.Lookup(name).NoOptDefVal = "true"
		}
	}
	return flags
}

func parseArguments(args []string) (*Command, error) {
	for index, word := range args {
		if strings.HasPrefix(word, "\u2013") || strings.HasPrefix(word, "\u2014") {
			return nil, fmt.Errorf("argument %d starts with a typographic dash; type -- in its place", index+1)
		}
	}
	command := &Command{Source: "the command"}
	flags := newFlagSet(args)
	err := flags.ParseAll(args, func(flag *pflag.Flag, value string) error {
		if strings.HasPrefix(value, "--") {
			return fmt.Errorf("--%s has no value", flag.Name)
		}
		if flag.Value.Set(value) != nil {
			return fmt.Errorf("--%s must be true or false", flag.Name)
		}
		isBare := flag.NoOptDefVal != "" && value == flag.NoOptDefVal
		command.Flags = append(command.Flags, Flag{Name: flag.Name, Value: value, IsBare: isBare})
		return nil
	})
	// Another subcommand has other flags, so err does not count for it.
	if isOtherSubcommand(flags.Args()) {
		return nil, ErrOtherSubcommand
	}
	if missing, ok := errors.AsType[*pflag.NotExistError](err); ok {
		return nil, fmt.Errorf("there is no flag -%s; a long flag starts with two dashes", missing.GetSpecifiedName())
	}
	if err != nil {
		return nil, err
	}
	if flags.NArg() == 0 {
		return nil, ErrOtherSubcommand
	}
	command.Action, command.Arguments = Action(flags.Arg(0)), flags.Args()[1:]
	return command, nil
}

// isOtherSubcommand reports whether the first positional arguments rule out a whole init, join or upgrade.
func isOtherSubcommand(arguments []string) bool {
	switch {
	case len(arguments) == 0:
		return false
	case slices.Contains(arguments, "phase"):
		return true
	case Action(arguments[0]) == ActionUpgrade:
		return len(arguments) == 1 || !slices.Contains([]string{"apply", "node", "plan"}, arguments[1])
	}
	return !slices.Contains(forInitJoin, Action(arguments[0]))
}

// Validate returns an error for arguments or flags that kubeadm refuses.
func (c *Command) Validate() error {
	if err := c.validateArguments(); err != nil {
		return err
	}
	for _, flag := range c.Flags {
		definition := flagDefinitions[flag.Name]
		switch {
		case !definition.appliesTo(c.Action):
			return fmt.Errorf("kubeadm %s has no flag --%s", c.Action, flag.Name)
		case !c.AcceptsFlag(flag.Name):
			return fmt.Errorf("kubeadm does not accept --%s together with --config; move the setting into the file", flag.Name)
		case definition.validate != nil && flag.Value != "":
			if expected := definition.validate(flag.Value); expected != nil {
				return fmt.Errorf("--%s must be %w", flag.Name, expected)
			}
		}
	}
	return nil
}

func (c *Command) validateArguments() error {
	var first string
	if len(c.Arguments) > 0 {
		first = c.Arguments[0]
	}
	maxCount := 0
	switch {
	case c.Action == ActionInit:
	case c.Action == ActionJoin:
		maxCount = 1
		if first == "" && c.GetValue(FlagConfig) == "" && c.GetValue("discovery-file") == "" && !c.IsEnabled("help") {
			return errors.New("kubeadm join needs the API server's HOST:PORT, --discovery-file or --config")
		}
		if first != "" && !joinEndpoint.MatchString(first) {
			return errors.New("the endpoint of kubeadm join must be HOST:PORT, such as 192.0.2.10:6443")
		}
	case first == "node":
		maxCount = 1
	default:
		maxCount = 2
	}
	if len(c.Arguments) > maxCount {
		return fmt.Errorf("kubeadm %s has %d arguments besides flags, and takes at most %d", c.Action, len(c.Arguments), maxCount)
	}
	return nil
}

var joinEndpoint = regexp.MustCompile(`^(?:[\w.-]+|\[[\w:.%]+\]):\d+$`)
