package node

import (
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodemend/nodemend/cmd/nodemend/internal/cli"
	"github.com/nodemend/nodemend/cmd/nodemend/internal/wrapper"
	"github.com/nodemend/nodemend/fixers"
)

// RunKubeadmIfSelected runs nodemend kubeadm and exits, if argv selects that command or the program
// is named kubeadm. The command bypasses cobra, the redaction of output and the interrupt handler,
// because kubeadm's arguments, output and signals must stay intact.
func RunKubeadmIfSelected(argv []string) {
	dependencies := wrapper.Dependencies{
		Diagnose: fixers.Diagnose, Fix: fixers.Fix, NewPrinter: newKubeadmPrinter, PollInterval: time.Second,
	}
	switch {
	case slices.Equal(argv[1:], []string{"kubeadm", "--help"}) && !wrapper.IsKubeadmInstalled():
		// cobra prints nodemend's own help.
	case len(argv) > 1 && argv[1] == "kubeadm":
		wrapper.Main(argv[2:], dependencies)
	case filepath.Base(argv[0]) == "kubeadm":
		wrapper.Main(argv[1:], dependencies)
	}
}

// newKubeadmCommand returns the entry of nodemend kubeadm in the help.
func newKubeadmCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "kubeadm [--yes] [--mirror REPO] init|join|upgrade ...",
		Short: "Run kubeadm, and name the cause as soon as it cannot succeed",
		Long: `Kubeadm checks this node, runs the real kubeadm, and diagnoses the node while kubeadm waits and
after it fails. It offers the fix, and then finishes the init. Without a terminal or --yes it changes nothing.

kubeadm's arguments, input, output, signals and exit status are unchanged. nodemend prints to standard error.
Any other subcommand, --help and --dry-run go to kubeadm without checks.`,
		Example: `  sudo nodemend kubeadm init --pod-network-cidr 10.244.0.0/16
  sudo nodemend kubeadm --yes --mirror registry.example.com/k8s init --config kubeadm.yaml`,
		DisableFlagsInUseLine: true,
		RunE: func(*cobra.Command, []string) error {
			return errors.New("kubeadm must be the first argument, as in: nodemend kubeadm --yes init")
		},
	}
	cmd.Flags().Bool("yes", false, "apply fixes and finish the init without asking")
	cmd.Flags().String("mirror", "", mirrorUsage)
	return cmd
}

// kubeadmPrinter implements [wrapper.Printer].
type kubeadmPrinter struct{ findingPrinter }

func newKubeadmPrinter(stderr *cli.Writer, options fixers.Options) wrapper.Printer {
	t := target{kubeadmCommand: formatKubeadmCommand(options.Command)}
	if options.Mirror != "" {
		t.inputArgs = []string{"--mirror", options.Mirror}
	}
	return kubeadmPrinter{newFindingPrinter(stderr, t)}
}

func (p kubeadmPrinter) PrintFinding(finding fixers.Finding) { p.printFinding(finding) }
func (p kubeadmPrinter) PrintCause(finding fixers.Finding)   { p.printCause(finding) }
func (p kubeadmPrinter) PrintChanges(plan *fixers.Plan)      { p.printRound(nil, plan) }
func (p kubeadmPrinter) FormatFixCommand() string            { return p.target.formatFixCommand() }
