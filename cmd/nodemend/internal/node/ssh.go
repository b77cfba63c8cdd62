package node

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/nodemend/nodemend/cmd/nodemend/internal/cli"
	"github.com/nodemend/nodemend/fixers/remote"
)

// addSSHFlags adds --ssh and --ssh-binary, with which cmd runs on other hosts.
func addSSHFlags(cmd *cobra.Command, dependencies Dependencies) {
	hosts := cmd.Flags().StringArray("ssh", nil, "run on `HOST` through ssh and sudo, not on this machine (repeatable)")
	binaries := cmd.Flags().StringArray("ssh-binary", nil,
		"Linux build of nodemend in `FILE`, for hosts that cannot run this one (repeatable)")

	runLocally := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case len(*hosts) == 0 && len(*binaries) > 0:
			return errors.New("--ssh-binary requires --ssh")
		case len(*hosts) == 0:
			return runLocally(cmd, args)
		case cmd.Name() == "undo" && len(args) > 0 && len(*hosts) > 1:
			return errors.New("run ids are specific to a host: name one host, or no run id")
		}
		executable, err := os.Executable()
		if err != nil {
			return err
		}
		binaryPaths := slices.Concat(*binaries, []string{executable}, dependencies.FindLinuxBinaries(executable))
		return runOnHosts(cmd, args, *hosts, binaryPaths)
	}
}

func runOnHosts(cmd *cobra.Command, args, hosts, binaryPaths []string) error {
	stderr := cli.NewWriter(cmd.ErrOrStderr())
	client := &remote.Client{Terminal: openTerminal(stderr)}
	for _, path := range binaryPaths {
		binary, err := remote.ReadBinary(path)
		if err != nil {
			return err
		}
		client.Binaries = append(client.Binaries, binary)
	}
	printer := newHostPrinter(cmd)
	request, err := buildRequest(cmd, args, printer.format)
	if err != nil {
		return err
	}
	batch := remote.Batch{
		Hosts:       hosts,
		Request:     request,
		IsMutating:  isMutating(cmd),
		NewProgress: func(host string) io.Writer { return stderr.WithLinePrefix(host + ": ") },
		BeforeHost:  printer.printHeading,
		AfterHost:   printer.printHost,
	}
	if batch.IsMutating {
		batch.NewProgress = func(string) io.Writer { return stderr }
		// The summary says which host is still finishing a change.
		cli.DelayExit(cmd.Context(), "")
	}
	results, err := client.RunBatch(cmd.Context(), batch)
	if err != nil {
		return err
	}
	if err := printer.printSummary(results); err != nil {
		return err
	}
	return checkHostResults(results)
}

func isFlagEnabled(cmd *cobra.Command, name string) bool {
	enabled, _ := cmd.Flags().GetBool(name) // false if cmd has no such flag
	return enabled
}

func isMutating(cmd *cobra.Command) bool {
	return cmd.Name() != "diagnose" && !isFlagEnabled(cmd, "list") && !isFlagEnabled(cmd, "dry-run")
}

// buildRequest forwards each flag that was set, and the files that flags name.
func buildRequest(cmd *cobra.Command, args []string, format cli.Format) (remote.Request, error) {
	request := remote.Request{Args: []string{cmd.Name()}}
	if !isFlagEnabled(cmd, "list") || format == cli.FormatJSON {
		request.Args = append(request.Args, "--output=json")
	}
	var readErr error
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		for _, value := range getFlagValues(flag) {
			switch flag.Name {
			case "ssh", "ssh-binary", "output":
			case "config", "manifest":
				file, err := remote.ReadFile(flag.Name, value)
				request.Files, readErr = append(request.Files, file), errors.Join(readErr, err)
			default:
				request.Args = append(request.Args, "--"+flag.Name+"="+value)
			}
		}
	})
	request.Args = slices.Concat(request.Args, []string{"--"}, args)
	return request, readErr
}

// checkHostResults returns the error that gives the exit status for all hosts. A
// fault takes precedence over a host that failed, as it does over a check that could not run.
func checkHostResults(results []*remote.HostResult) error {
	var err error
	for _, result := range results {
		switch {
		case result.Exit == cli.ExitUnhealthy:
			return cli.ErrUnhealthy
		case result.Skipped && err == nil:
			err = fmt.Errorf("stopped before %s", result.Host)
		case result.Exit != cli.ExitSuccess:
			err = errors.Join(err, fmt.Errorf("%s: %s", result.Host, result.Error))
		}
	}
	return err
}
