// Package cli holds what all commands share: argument validation, exit
// statuses, signal handling, and the writer through which text leaves the program.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// The exit statuses.
const (
	ExitSuccess   = 0
	ExitUnhealthy = 1
	ExitError     = 2
)

// ErrUnhealthy is returned by a command that completed and has already printed
// a negative result: a scenario failed, or a fault remains.
var ErrUnhealthy = errors.New("unhealthy")

// Streams are a command's standard input, output and error.
type Streams struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Execute runs the command that args select, with its output sanitized by
// [Writer]. It returns the exit status and, for [ExitError], the cause.
func Execute(ctx context.Context, root *cobra.Command, args []string, streams Streams) (int, error) {
	if err := rejectEmptyValues(root, args); err != nil {
		return ExitError, err
	}
	stdout, stderr := NewWriter(streams.Stdout), NewWriter(streams.Stderr)
	root.SetArgs(args)
	root.SetIn(streams.Stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	_ = stderr.Flush() // there is nowhere to report this failure
	flushErr := stdout.Flush()
	switch {
	case errors.Is(err, ErrUnhealthy):
		return ExitUnhealthy, nil
	case errors.Is(err, context.Canceled):
		return ExitError, errors.New(strings.ReplaceAll(err.Error(), context.Canceled.Error(), "interrupted"))
	case err != nil || flushErr != nil:
		return ExitError, errors.Join(err, flushErr)
	}
	return ExitSuccess, nil
}

// PrintError prints err as the program's error message.
func PrintError(stderr io.Writer, err error) {
	NewWriter(stderr).Print(Plain, fmt.Sprintln("nodemend:", err))
}

// rejectEmptyValues returns an error for a blank flag value or positional argument.
// It usually comes from an unset shell variable, and must not select the default:
// --root "" would fix this machine, and --only "" would fix every fault.
//
// It parses args itself because pflag discards the empty value of a list flag.
// Other usage errors are left to cobra.
func rejectEmptyValues(root *cobra.Command, args []string) error {
	cmd, commandArgs, err := root.Find(args)
	if err != nil {
		return nil
	}
	var emptyErr error
	cmd.InitDefaultHelpFlag()
	_ = cmd.Flags().ParseAll(commandArgs, func(flag *pflag.Flag, value string) error {
		if isBlank(value) && emptyErr == nil {
			emptyErr = fmt.Errorf("the value of --%s must not be empty", flag.Name)
		}
		return nil
	})
	arguments := cmd.Flags().Args()
	// After --, only the first word must not be blank: a pasted line continuation becomes a blank word.
	if dashIndex := cmd.Flags().ArgsLenAtDash(); dashIndex >= 0 {
		arguments = arguments[:min(dashIndex+1, len(arguments))]
	}
	if index := slices.IndexFunc(arguments, isBlank); index >= 0 && emptyErr == nil {
		return fmt.Errorf("argument %d must not be empty; usage: %s", index+1, cmd.UseLine())
	}
	return emptyErr
}

func isBlank(value string) bool { return strings.TrimSpace(value) == "" }
