package steps

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/nodemend/nodemend/harness"
	"github.com/nodemend/nodemend/harness/engine"
	"github.com/nodemend/nodemend/scenarios/result"
)

func setNodemendFlags(_ context.Context, s *Session, node *harness.Node, flags string) error {
	s.Settings.Flags[node.Name] = flags
	return nil
}

func setNodemendUser(_ context.Context, s *Session, node *harness.Node, user string) error {
	s.Settings.Users[node.Name] = user
	return nil
}

// formatNodemendCommand returns the command that runs nodemend as the node's operator.
func (s *Session) formatNodemendCommand(node *harness.Node, arguments ...string) string {
	command := "nodemend " + strings.Join(arguments, " ")
	if user := s.Settings.Users[node.Name]; user != "" {
		return shellquote.Join("runuser", "-u", user, "--") + " sudo -n " + command
	}
	return command
}

// response is the result of a nodemend command that ran with -o json.
type response[T any] struct {
	value T
	// messages is standard error, which has the plans and the progress that an operator reads.
	messages string
	// isUnhealthy reports exit status 1.
	isUnhealthy bool
}

// runForJSON runs a nodemend command and decodes its result. An exit status above 1 is an
// error, which comes with whatever could be decoded.
func runForJSON[T any](ctx context.Context, node *harness.Node, command, stdin string) (response[T], error) {
	output, err := node.RunWithStdin(ctx, strings.NewReader(stdin), formatJSONScript(command))
	decoded, decodeErr := decodeResponse[T](command, output)
	if err != nil && !errors.Is(err, engine.ExitError(1)) {
		return decoded, err
	}
	decoded.isUnhealthy = err != nil
	return decoded, decodeErr
}

// jsonSeparator is the line between the messages and the JSON in a script's output.
const jsonSeparator = "--- standard output ---\n"

// formatJSONScript returns a script that prints command's standard error as it is
// written, then jsonSeparator and its standard output, and has its exit status.
func formatJSONScript(command string) string {
	// The words after -- are kubeadm's, so -o goes before them.
	if flags, typed, hasTyped := strings.Cut(command, " -- kubeadm "); hasTyped {
		command = flags + " -o json -- kubeadm " + typed
	} else {
		command += " -o json"
	}
	return fmt.Sprintf("{ json=$(%s 2>&3) && status=0 || status=$?; } 3>&1\nprintf %%s %s \"$json\"; exit $status",
		command, shellquote.Join(jsonSeparator))
}

func decodeResponse[T any](command, output string) (response[T], error) {
	var decoded response[T]
	var document string
	decoded.messages, document, _ = strings.CutLast(output, jsonSeparator)
	if err := json.Unmarshal([]byte(document), &decoded.value); err != nil {
		return decoded, &harness.AssertionError{Expected: "JSON from " + command, Actual: harness.TailLines(result.Redact(output))}
	}
	return decoded, nil
}
