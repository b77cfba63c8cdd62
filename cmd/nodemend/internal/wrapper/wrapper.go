// Package wrapper implements nodemend kubeadm, which runs the real kubeadm and
// diagnoses the node before, during and after that.
package wrapper

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/nodemend/nodemend/cmd/nodemend/internal/cli"
	"github.com/nodemend/nodemend/fixers"
)

// Dependencies are the functions through which the wrapper reaches the node and prints findings.
type Dependencies struct {
	Diagnose func(context.Context, fixers.Options) (*fixers.Report, error)
	Fix      func(context.Context, fixers.FixOptions) (*fixers.Outcome, error)
	// NewPrinter returns a printer whose suggested commands repeat options.
	NewPrinter func(stderr *cli.Writer, options fixers.Options) Printer
	// PollInterval is the time between two diagnoses while kubeadm runs. After a slow one it is up to twice that.
	PollInterval time.Duration
}

// Printer prints findings.
type Printer interface {
	// PrintFinding prints the cause and the remedy, and PrintCause only the cause.
	PrintFinding(finding fixers.Finding)
	PrintCause(finding fixers.Finding)
	PrintChanges(plan *fixers.Plan)
	FormatFixCommand() string
}

// Main runs nodemend kubeadm with the arguments that follow those two words. It does not
// return: the process exits as kubeadm did.
func Main(args []string, dependencies Dependencies) {
	status, err := run(args, dependencies)
	if err != nil {
		cli.PrintError(os.Stderr, err)
	}
	status.exit()
}

func run(args []string, dependencies Dependencies) (exitStatus, error) {
	own, args, err := parseOwnFlags(args)
	if err != nil {
		return exitStatus{code: cli.ExitError}, err
	}
	kubeadm, err := findKubeadm()
	if err != nil {
		return exitStatus{code: exitNotFound}, err
	}
	command, err := fixers.ParseKubeadmCommand(append([]string{"kubeadm"}, args...))
	if err == nil && command.ChangesNode {
		err = checkRereadable(command.Config)
	}
	if err != nil && !kubeadm.isNested && !errors.Is(err, fixers.ErrOtherKubeadmCommand) {
		cli.PrintError(os.Stderr, fmt.Errorf("running kubeadm without checks: %w", err))
	}
	if err != nil || !command.ChangesNode || kubeadm.isNested {
		return exitStatus{code: exitNotExecutable}, kubeadm.replaceProcess(args)
	}

	// Started through a link named kubeadm, this process would count as a running kubeadm.
	_ = os.WriteFile("/proc/self/comm", []byte("nodemend"), 0) // only Linux has the file
	ctx, runner := newRunner(kubeadm.environment)
	stderr := cli.NewWriter(os.Stderr)
	s := &session{
		dependencies: dependencies, runner: runner, stderr: stderr, kubeadmPath: kubeadm.path, command: command,
		consent: newConsent(own.isConfirmed, stderr),
		options: fixers.Options{Mirror: own.mirror, Command: append([]string{"kubeadm"}, args...)},
	}
	return s.run(ctx)
}

// ownFlags are nodemend's flags, which precede kubeadm's arguments.
type ownFlags struct {
	isConfirmed bool
	mirror      string
}

// parseOwnFlags stops at the first argument that is not --yes or --mirror, and returns the rest.
// Unlike a flag library, it leaves kubeadm's global flags in place.
func parseOwnFlags(args []string) (flags ownFlags, rest []string, err error) {
	for ; len(args) > 0; args = args[1:] {
		name, value, hasValue := strings.Cut(args[0], "=")
		switch {
		case args[0] == "--yes":
			flags.isConfirmed = true
			continue
		case name != "--mirror":
			return flags, args, nil
		case !hasValue && len(args) > 1:
			value, args = args[1], args[1:]
		}
		isMissing := strings.HasPrefix(value, "-") || slices.Contains([]string{"", "init", "join", "upgrade"}, strings.TrimSpace(value))
		if isMissing {
			return flags, nil, errors.New("--mirror needs an image repository, such as registry.example.com/k8s")
		}
		flags.mirror = value
	}
	return flags, args, nil
}

// checkRereadable returns an error if reading the config would take its content from kubeadm.
func checkRereadable(configPath string) error {
	if info, err := os.Stat(configPath); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("--config %s is not a regular file, so only kubeadm can read it", configPath)
	}
	return nil
}
