package node

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nodemend/nodemend/cmd/nodemend/internal/cli"
	"github.com/nodemend/nodemend/fixers"
)

// explanation is a fixers.Explanation with the scenarios of each finding.
type explanation struct {
	Findings []explainedCause      `json:"findings"`
	Noise    []fixers.Noise        `json:"noise,omitempty"`
	Collect  []string              `json:"collect,omitempty"`
	Skipped  []fixers.SkippedEntry `json:"skipped,omitempty"`
}

type explainedCause struct {
	fixers.Cause
	// Scenarios lists the feature files that reproduce the fault.
	Scenarios []string `json:"scenarios,omitempty"`
}

func newExplainCommand(dependencies Dependencies) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain [FILE...]",
		Short: "Identify the root cause in pasted output or logs",
		Long: `Explain reads the output of kubeadm, installers, journalctl or kubectl, and prints
the most likely cause first. It reads the files as one log, in the order given,
or standard input if there is none or the name is "-". It works offline.

A FILE may be a directory, a tar or zip archive, or compressed with gzip, bzip2,
xz or zstd. Rotated logs are read oldest first. A fatal line of a node component
that matches no known fault is reported as unrecognized-failure.

It exits with 1 if it found a fault, 0 if it found none, and 2 if it could not
read the input.`,
		Example: `  journalctl -b -u kubelet -u containerd | nodemend explain
  nodemend explain kubeadm-init.log events.txt -o json
  sudo nodemend explain /var/log/pods
  nodemend explain node-logs.tar.gz`,
	}
	format := cli.AddFormatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, files []string) error {
		result, err := explainFiles(cmd, files, dependencies)
		if err != nil {
			return err
		}
		if *format == cli.FormatJSON {
			err = cli.PrintJSON(cmd.OutOrStdout(), result)
		} else {
			err = result.printText(cmd.OutOrStdout())
		}
		if err == nil && len(result.Findings) > 0 {
			return cli.ErrUnhealthy
		}
		return err
	}
	return cmd
}

func explainFiles(cmd *cobra.Command, files []string, dependencies Dependencies) (explanation, error) {
	if len(files) == 0 {
		files = []string{"-"}
	}
	logs := make([]fixers.Log, len(files))
	for i, name := range files {
		if len(files) > 1 {
			logs[i].Name = name
		}
		if name == "-" {
			if cli.IsTerminal(cmd.InOrStdin()) {
				fmt.Fprintln(cmd.ErrOrStderr(), "Paste the output, then press Enter and Ctrl-D.")
			}
			logs[i].Text = cmd.InOrStdin()
			continue
		}
		logs[i].Path = name
	}
	found, err := fixers.Explain(logs...)
	if errors.Is(err, fixers.ErrNoText) {
		return explanation{}, fmt.Errorf("%w (errors go to standard error: pipe them with 2>&1)", err)
	}
	if err != nil {
		return explanation{}, err
	}
	features, err := dependencies.ListFeaturesByFault()
	if err != nil {
		return explanation{}, err
	}
	result := explanation{Findings: []explainedCause{}, Noise: found.Noise, Collect: found.Collect, Skipped: found.Skipped}
	for _, cause := range found.Findings {
		result.Findings = append(result.Findings, explainedCause{cause, features[cause.ID]})
	}
	return result, nil
}

func (e explanation) printText(out io.Writer) error {
	w := new(strings.Builder)
	for i, cause := range e.Findings {
		if i > 0 {
			fmt.Fprintln(w)
		}
		cause.printText(w, i == 0)
	}
	if len(e.Findings) == 0 {
		fmt.Fprintln(w, "No known cause was found in this output.")
		fmt.Fprintln(w, "If the node is broken, run `sudo nodemend diagnose` on it, or explain the output of:")
	} else if len(e.Collect) > 0 {
		fmt.Fprintln(w, "\nTo find the cause, run `sudo nodemend diagnose` on the node, or explain the output of:")
	}
	for _, command := range e.Collect {
		fmt.Fprintln(w, " ", command)
	}
	if len(e.Noise) > 0 {
		fmt.Fprintln(w, "\nNoise:")
	}
	for _, noise := range e.Noise {
		fmt.Fprintln(w, " ", noise.Evidence)
		if noise.Repeats > 0 {
			fmt.Fprintf(w, "    (and %d more like it)\n", noise.Repeats)
		}
		fmt.Fprintln(w, "   ", noise.Reason)
	}
	printSkipped(w, e.Skipped)
	_, err := io.WriteString(out, w.String())
	return err
}

// printSkipped names the entries that are unreadable, and counts those that are not logs.
func printSkipped(w io.Writer, skipped []fixers.SkippedEntry) {
	if len(skipped) > 0 {
		fmt.Fprintln(w, "\nSkipped:")
	}
	nonLogCount := 0
	for _, entry := range skipped {
		if entry.IsUnreadable {
			fmt.Fprintf(w, "  %s: %s\n", entry.Entry, entry.Reason)
		} else {
			nonLogCount++
		}
	}
	if nonLogCount > 0 {
		fmt.Fprintf(w, "  Entries that are not logs: %d (-o json lists them)\n", nonLogCount)
	}
}

func (c explainedCause) printText(w io.Writer, isFirst bool) {
	heading := "Also"
	switch {
	case isFirst && c.Confidence == fixers.Certain:
		heading = "Cause"
	case isFirst:
		heading = "Likeliest cause"
	}
	fmt.Fprintf(w, "%s: %s (%s)\n  %s\n\n", heading, c.ID, c.Confidence, c.Summary)
	for _, line := range c.Evidence {
		fmt.Fprintln(w, " ", line)
	}
	if c.Repeats > 0 {
		fmt.Fprintf(w, "  (and %d more like it)\n", c.Repeats)
	}
	fmt.Fprintln(w)
	printField := func(label, value string) {
		if value != "" {
			fmt.Fprintf(w, "  %-11s %s\n", label+":", value)
		}
	}
	printField("Component", string(c.Component))
	printField("Or else", joinIDs(c.Alternatives))
	printField("May follow", joinIDs(c.ConsequenceOf))
	printField("Confirm", c.Confirm)
	printField("Remedy", c.Remedy)
	if len(c.Scenarios) > 0 {
		printField("Reproduce", "nodemend run "+c.Scenarios[0])
	}
}
