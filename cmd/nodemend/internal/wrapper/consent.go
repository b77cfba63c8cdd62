package wrapper

import (
	"bufio"
	"context"
	"os"
	"strings"

	"github.com/nodemend/nodemend/cmd/nodemend/internal/cli"
)

// consent decides whether a change may be made: by --yes, or by asking on the terminal.
type consent struct {
	isConfirmed bool
	// input is nil without a terminal.
	input  *bufio.Reader
	stderr *cli.Writer
	// pendingAnswer belongs to a read that outlived its question. A read cannot be interrupted.
	pendingAnswer chan string
}

func newConsent(isConfirmed bool, stderr *cli.Writer) *consent {
	c := &consent{isConfirmed: isConfirmed, stderr: stderr}
	// With standard error redirected, nobody would see the question.
	if cli.IsTerminal(os.Stdin) && cli.IsTerminal(os.Stderr) {
		c.input = bufio.NewReader(os.Stdin)
	}
	return c
}

// isPossible reports whether ask can return true.
func (c *consent) isPossible() bool { return c.isConfirmed || c.input != nil }

// ask reports whether the user agrees. It returns false once ctx has ended.
func (c *consent) ask(ctx context.Context, question string) bool {
	if ctx.Err() != nil || !c.isPossible() {
		return false
	}
	if c.isConfirmed {
		return true
	}
	// A line that was entered before this question does not answer it.
	if c.pendingAnswer == nil || len(c.pendingAnswer) > 0 {
		answers := make(chan string, 1)
		c.pendingAnswer = answers
		go func() {
			line, _ := c.input.ReadString('\n') // the end of input is a refusal
			answers <- strings.ToLower(strings.TrimSpace(line))
		}()
	}
	c.stderr.Print(cli.Plain, question+" [y/N] ")
	select {
	case answer := <-c.pendingAnswer:
		c.pendingAnswer = nil
		return answer == "y" || answer == "yes"
	case <-ctx.Done():
		c.stderr.Print(cli.Plain, "\n")
		return false
	}
}
