package local

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/nodemend/nodemend/fixers/internal/host"
)

type commands struct{}

func (commands) Run(ctx context.Context, query host.Query) (string, error) {
	return runCommand(ctx, query.GetArgv())
}

// extraProgramDirectories are often missing from the PATH that sudo and ssh set.
var extraProgramDirectories = []string{"/usr/local/bin/", "/usr/local/sbin/", "/opt/bin/", "/usr/sbin/", "/sbin/"}

// runCommand runs argv in its own process group, which only ctx ends.
func runCommand(ctx context.Context, argv []string) (string, error) {
	program, err := exec.LookPath(argv[0])
	for _, directory := range extraProgramDirectories {
		if err != nil {
			program, err = exec.LookPath(directory + argv[0])
		}
	}
	if err != nil {
		return "", host.MissingProgramError(argv[0])
	}
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(ctx, program, argv[1:]...)
	command.Env = append(os.Environ(), "LC_ALL=C", "TZ=UTC")
	command.Stdout, command.Stderr, command.WaitDelay = &stdout, &stderr, time.Second
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	if err := command.Run(); err != nil {
		return stdout.String(), &host.CommandError{
			Argv: argv, Stderr: strings.TrimSpace(stderr.String()), ExitCode: command.ProcessState.ExitCode(), Err: err,
		}
	}
	return stdout.String(), nil
}
