package node

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/nodemend/nodemend/fixers"
)

// target holds the flags that make a suggested command act on the same node as
// the running command. Without them it would act on this machine.
type target struct {
	// host is empty for this machine.
	host string
	// nodeArgs select the node: --root, --ssh and --ssh-binary.
	nodeArgs []string
	// inputArgs are the inputs of a diagnosis: --config, --manifest and --mirror.
	inputArgs []string
	// kubeadmCommand is the command after --, for a shell and without secrets, or "".
	kubeadmCommand string
	// isVerbose is the value of --verbose.
	isVerbose bool
}

func newTarget(cmd *cobra.Command, host string) target {
	t := target{host: host, nodeArgs: formatFlagArgs(cmd, "root")}
	if host != "" {
		t.nodeArgs = slices.Concat(t.nodeArgs, []string{"--ssh", host}, formatFlagArgs(cmd, "ssh-binary"))
	} else if len(t.nodeArgs) > 0 {
		// The suggested command may run in another working directory.
		if root, err := filepath.Abs(t.nodeArgs[1]); err == nil {
			t.nodeArgs[1] = root
		}
	}
	t.isVerbose = isFlagEnabled(cmd, "verbose")
	t.inputArgs = formatFlagArgs(cmd, "config", "manifest", "mirror")
	t.kubeadmCommand = formatKubeadmCommand(cmd.Flags().Args())
	return t
}

// formatKubeadmCommand returns words for a shell and without secrets, or "" if they are no kubeadm command.
func formatKubeadmCommand(words []string) string {
	command, _ := fixers.ParseKubeadmCommand(words)
	return command.Text
}

// formatFlagArgs returns the arguments that repeat those of the named flags that were set.
func formatFlagArgs(cmd *cobra.Command, names ...string) (args []string) {
	for _, name := range names {
		if !cmd.Flags().Changed(name) {
			continue
		}
		for _, value := range getFlagValues(cmd.Flag(name)) {
			args = append(args, "--"+name, value)
		}
	}
	return args
}

func getFlagValues(flag *pflag.Flag) []string {
	if list, isList := flag.Value.(pflag.SliceValue); isList {
		return list.GetSlice()
	}
	return []string{flag.Value.String()}
}

func (t target) formatFixCommand(args ...string) string {
	command := shellquote.Join(slices.Concat([]string{"nodemend", "fix"}, args, t.nodeArgs, t.inputArgs)...)
	if t.kubeadmCommand != "" {
		command += " -- " + t.kubeadmCommand
	}
	return command
}

func (t target) formatUndoCommand(args ...string) string {
	return shellquote.Join(slices.Concat([]string{"nodemend", "undo"}, args, t.nodeArgs)...)
}

// embeddedCommand matches a fix or undo command and a --root flag directly after it, or
// "undo --list" without the program name. "nodemend fix or undo" does not suggest a command.
var embeddedCommand = regexp.MustCompile(`\bnodemend (?:fix|undo)\b(?: or undo| --root\b)?|\bundo --list\b`)

// quotedFixCommand matches a fix command in backquotes.
var quotedFixCommand = regexp.MustCompile("`nodemend fix\\b[^`]*`")

// qualifyCommands adds nodeArgs to each fix and undo command in a message from package fixers,
// and kubeadmCommand to each fix command in backquotes.
func (t target) qualifyCommands(message string) string {
	if t.kubeadmCommand != "" {
		message = quotedFixCommand.ReplaceAllStringFunc(message, func(command string) string {
			return strings.TrimSuffix(command, "`") + " -- " + t.kubeadmCommand + "`"
		})
	}
	if len(t.nodeArgs) == 0 {
		return message
	}
	return embeddedCommand.ReplaceAllStringFunc(message, func(command string) string {
		if strings.HasSuffix(command, " or undo") {
			return command
		}
		if command == "undo --list" {
			return t.formatUndoCommand() + " --list"
		}
		bareCommand, hasRoot := strings.CutSuffix(command, " --root")
		if !hasRoot {
			return command + " " + shellquote.Join(t.nodeArgs...)
		}
		if t.host == "" {
			return command
		}
		return bareCommand + " " + shellquote.Join(t.nodeArgs[slices.Index(t.nodeArgs, "--ssh"):]...) + " --root"
	})
}

// qualifyError applies qualifyCommands to the message of err, which may be nil.
func (t target) qualifyError(err error) error {
	if err == nil {
		return nil
	}
	return qualifiedError{cause: err, message: t.qualifyCommands(err.Error())}
}

type qualifiedError struct {
	cause   error
	message string
}

func (e qualifiedError) Error() string { return e.message }
func (e qualifiedError) Unwrap() error { return e.cause }
