package wrapper

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodemend/nodemend/cmd/nodemend/internal/cli"
	"github.com/nodemend/nodemend/fixers"
)

// TestMain makes the test binary the wrapper if FAKE_NODE is set. The working directory is then the node.
func TestMain(m *testing.M) {
	if os.Getenv("FAKE_NODE") != "" {
		Main(os.Args[1:], Dependencies{
			Diagnose: diagnoseFakeNode, Fix: fixFakeNode, PollInterval: time.Millisecond,
			NewPrinter: func(stderr *cli.Writer, _ fixers.Options) Printer { return fakePrinter{stderr} },
		})
	}
	os.Exit(m.Run())
}

func isFilePresent(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}

// diagnoseFakeNode reports a finding for each marker file, and adds a line to the file "diagnoses".
func diagnoseFakeNode(_ context.Context, options fixers.Options) (*fixers.Report, error) {
	report := &fixers.Report{}
	if isFilePresent("fault") {
		report.Findings = append(report.Findings, fixers.Finding{ID: "fake-fault", Plan: &fixers.Plan{}})
	}
	if os.Remove("transient") == nil {
		report.Findings = append(report.Findings, fixers.Finding{ID: "transient"})
	}
	if isFilePresent("no-addon") {
		report.Findings = append(report.Findings, fixers.Finding{ID: "no-addon", Component: fixers.ComponentCNI})
	}
	if isFilePresent("wrong-flag") && !slices.Contains(options.Command, "--node-name=a") {
		report.Findings = append(report.Findings, fixers.Finding{ID: "wrong-flag", KubeadmFlags: []string{"--node-name=a"}})
	}
	if isFilePresent("incomplete") {
		report.ResumeInit = []string{`kubeadm init --token "${token:?}" --skip-phases=preflight`}
	}
	log, _ := os.ReadFile("diagnoses")
	return report, os.WriteFile("diagnoses", append(log, '\n'), 0o600)
}

func fixFakeNode(ctx context.Context, options fixers.FixOptions) (*fixers.Outcome, error) {
	outcome := &fixers.Outcome{Run: "1"}
	if options.Confirm(nil, &fixers.Plan{}) {
		outcome.Changed = os.Remove("fault") == nil
	}
	report, err := diagnoseFakeNode(ctx, options.Options)
	outcome.Report = *report
	return outcome, err
}

type fakePrinter struct{ stderr *cli.Writer }

func (p fakePrinter) PrintFinding(f fixers.Finding) { p.PrintCause(f) }
func (p fakePrinter) PrintCause(f fixers.Finding) {
	p.stderr.Print(cli.Plain, "cause: "+string(f.ID)+"\n")
}
func (p fakePrinter) PrintChanges(*fixers.Plan) { p.stderr.Print(cli.Plain, "changes\n") }
func (p fakePrinter) FormatFixCommand() string  { return "nodemend fix" }

// scriptHeader defines wait_for_diagnoses, which returns after five more diagnoses.
const scriptHeader = `#!/bin/sh
wait_for_diagnoses() { : >>diagnoses; n=$(($(wc -l <diagnoses) + 5)); until [ $(wc -l <diagnoses) -ge $n ]; do sleep 0.01; done; }
`

// newWrapperCommand returns the wrapper on a new fake node, whose kubeadm is script.
func newWrapperCommand(t *testing.T, script string, args ...string) *exec.Cmd {
	directory := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(directory, "kubeadm"), []byte(scriptHeader+script), 0o700))
	executable, err := os.Executable()
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, executable, args...)
	cmd.Dir, cmd.Env = directory, []string{"FAKE_NODE=1", "PATH=" + directory + ":/usr/bin:/bin"}
	return cmd
}

func createMarker(t *testing.T, cmd *exec.Cmd, name string) {
	require.NoError(t, os.WriteFile(filepath.Join(cmd.Dir, name), nil, 0o600))
}

func runWrapper(t *testing.T, cmd *exec.Cmd) (stdout, stderr string, exitCode int) {
	var stdoutText, stderrText strings.Builder
	cmd.Stdout, cmd.Stderr = &stdoutText, &stderrText
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		require.NoError(t, err)
	}
	return stdoutText.String(), stderrText.String(), cmd.ProcessState.ExitCode()
}

const bootstrapToken = "abcdef.0123456789abcdef"

func TestArgumentsAndStreamsAreUnchanged(t *testing.T) {
	cmd := newWrapperCommand(t, `printf '[%s]' "$@"; cat; printf '\033[1m\377no newline' >&2`,
		"--yes", "--mirror=m.example", "-v=5", "init", "--token", bootstrapToken, "--node-name", "", "--patches", "a b")
	cmd.Stdin = strings.NewReader("input\r\n")
	stdout, stderr, exitCode := runWrapper(t, cmd)
	assert.Equal(t, "[-v=5][init][--token]["+bootstrapToken+"][--node-name][][--patches][a b]input\r\n", stdout)
	assert.Equal(t, "\x1b[1m\xffno newline", stderr)
	assert.Zero(t, exitCode)
}

func TestSharedOutputKeepsItsOrder(t *testing.T) {
	output, err := newWrapperCommand(t, `for i in $(seq 200); do echo a; echo b >&2; done`, "init").CombinedOutput()
	require.NoError(t, err)
	assert.Equal(t, strings.Repeat("a\nb\n", 200), string(output))
}

func TestOtherCommandsPassThroughWithoutADiagnosis(t *testing.T) {
	for _, line := range []string{
		"", "reset -f", "init --help", "join -h", "init --dry-run", "init phase certs all", "upgrade plan",
		"upgrade diff -c 3", "token create --print-join-command",
	} {
		cmd := newWrapperCommand(t, `echo "$*"; exit 7`, strings.Fields(line)...)
		stdout, stderr, exitCode := runWrapper(t, cmd)
		assert.Equal(t, line+"\n", stdout)
		assert.Empty(t, stderr, line)
		assert.Equal(t, 7, exitCode)
		assert.NoFileExists(t, filepath.Join(cmd.Dir, "diagnoses"), line)
	}
}

func TestPipedConfigReachesKubeadm(t *testing.T) {
	cmd := newWrapperCommand(t, `cat "$3"`, "init", "--config", "/dev/stdin")
	cmd.Stdin = strings.NewReader("kind: InitConfiguration")
	stdout, stderr, _ := runWrapper(t, cmd)
	assert.Equal(t, "kind: InitConfiguration", stdout)
	assert.Contains(t, stderr, "without checks")
	assert.NoFileExists(t, filepath.Join(cmd.Dir, "diagnoses"))
}

func TestBadInputDoesNotStartKubeadm(t *testing.T) {
	stdout, stderr, exitCode := runWrapper(t, newWrapperCommand(t, "echo started", "--mirror", "init"))
	assert.Empty(t, stdout)
	assert.Contains(t, stderr, "--mirror needs an image repository")
	assert.Equal(t, cli.ExitError, exitCode)

	cmd := newWrapperCommand(t, "", "init")
	cmd.Env = append(cmd.Env, "PATH="+t.TempDir())
	_, stderr, exitCode = runWrapper(t, cmd)
	assert.Contains(t, stderr, "not in PATH")
	assert.Equal(t, exitNotFound, exitCode)
}

func TestLinkAndScriptNamedKubeadmDoNotRecurse(t *testing.T) {
	cmd := newWrapperCommand(t, `echo "real $*"`, "init")
	linkDirectory, scriptDirectory := t.TempDir(), t.TempDir()
	require.NoError(t, os.Symlink(cmd.Path, filepath.Join(linkDirectory, "kubeadm")))
	script := "#!/bin/sh\necho script\nexec " + cmd.Path + ` "$@"`
	require.NoError(t, os.WriteFile(filepath.Join(scriptDirectory, "kubeadm"), []byte(script), 0o700))
	cmd.Env = append(cmd.Env, "PATH="+linkDirectory+":"+scriptDirectory+":"+cmd.Dir)
	stdout, _, exitCode := runWrapper(t, cmd)
	assert.Equal(t, "script\nreal init\n", stdout)
	assert.Zero(t, exitCode)
}

// signalWrapper sends number to the wrapper once script has printed a line, and waits for its exit.
func signalWrapper(t *testing.T, script string, number syscall.Signal) syscall.WaitStatus {
	cmd := newWrapperCommand(t, script, "init")
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	_, err = bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	require.NoError(t, cmd.Process.Signal(number))
	require.Error(t, cmd.Wait())
	status, isWaitStatus := cmd.ProcessState.Sys().(syscall.WaitStatus)
	require.True(t, isWaitStatus)
	return status
}

func TestSignalsReachKubeadmAndItsEndIsRepeated(t *testing.T) {
	assert.Equal(t, syscall.SIGTERM, signalWrapper(t, "echo ready; exec sleep 600", syscall.SIGTERM).Signal())
	const trapScript = `trap 'exit 42' TERM QUIT; echo ready; while :; do sleep 0.01; done`
	for _, number := range []syscall.Signal{syscall.SIGTERM, syscall.SIGQUIT} {
		assert.Equal(t, 42, signalWrapper(t, trapScript, number).ExitStatus(), number)
	}
}

func TestTransientAndLaterFindingsAreNotPrinted(t *testing.T) {
	_, stderr, _ := runWrapper(t, newWrapperCommand(t, "touch transient no-addon; wait_for_diagnoses", "init"))
	assert.Empty(t, stderr)
}

func TestWithoutConsentTheCauseIsNamedOnceAndNothingChanges(t *testing.T) {
	cmd := newWrapperCommand(t, "touch fault incomplete; wait_for_diagnoses; echo timeout >&2; exit 3", "init")
	cmd.Stdin = strings.NewReader("y\ny\n")
	_, stderr, exitCode := runWrapper(t, cmd)
	assert.Equal(t, 3, exitCode)
	assert.Regexp(t, `(?s)cause: fake-fault.*no terminal.*timeout.*See fake-fault above.*--skip-phases`, stderr)
	assert.Equal(t, 1, strings.Count(stderr, "cause: "))
	assert.FileExists(t, filepath.Join(cmd.Dir, "fault"))
}

func TestFailureIsExplainedFromTheOutput(t *testing.T) {
	_, stderr, exitCode := runWrapper(t, newWrapperCommand(t,
		`echo '[ERROR Swap]: running with swap on is not supported. Please disable swap' >&2; exit 1`, "--yes", "init"))
	assert.Contains(t, stderr, "cause: swap-enabled")
	assert.Equal(t, 1, exitCode)
}

func TestWithConsentKubeadmIsBroughtToItsEnd(t *testing.T) {
	const failOnce = `echo "$*"; [ -e ran ] && exit 0; touch ran fault; `
	const first = "init --token " + bootstrapToken
	for name, test := range map[string]struct {
		marker, script, expected string
		exitCode                 int
	}{
		"a fault before the start": {marker: "fault", script: "[ ! -e fault ] && echo ok", expected: "ok\n"},
		"a wrong flag":             {marker: "wrong-flag", script: `echo "$*"`, expected: first + " --node-name=a\n"},
		"a waiting kubeadm":        {script: "touch fault; while [ -e fault ]; do sleep 0.01; done; echo ok", expected: "ok\n"},
		"a failed preflight": {
			script: failOnce + "echo error execution phase preflight >&2; exit 1", expected: first + "\n" + first + "\n",
		},
		"an incomplete init": {
			script: failOnce + "touch incomplete; exit 1", expected: first + "\n" + first + " --skip-phases=preflight\n",
		},
		"a later phase is not repeated": {
			script: failOnce + "echo error execution phase certs/ca >&2; exit 5", expected: first + "\n", exitCode: 5,
		},
		"a fault that returns": {script: "echo run; touch fault; exit 5", expected: "run\nrun\nrun\n", exitCode: 5},
	} {
		t.Run(name, func(t *testing.T) {
			cmd := newWrapperCommand(t, test.script, "--yes", "init", "--token", bootstrapToken)
			if test.marker != "" {
				createMarker(t, cmd, test.marker)
			}
			stdout, stderr, exitCode := runWrapper(t, cmd)
			assert.Equal(t, test.expected, stdout)
			assert.Equal(t, test.exitCode, exitCode)
			assert.NotContains(t, stderr, bootstrapToken)
		})
	}
}

func TestNothingIsFixedDuringAnUpgrade(t *testing.T) {
	cmd := newWrapperCommand(t, "touch fault; wait_for_diagnoses", "--yes", "upgrade", "apply", "v1.34.3")
	_, stderr, _ := runWrapper(t, cmd)
	assert.Contains(t, stderr, "cause: fake-fault")
	assert.FileExists(t, filepath.Join(cmd.Dir, "fault"))
}

func TestConsentNeedsYesAfterTheQuestion(t *testing.T) {
	c := &consent{input: bufio.NewReader(strings.NewReader("YES\r\n\nno\n")), stderr: cli.NewWriter(io.Discard)}
	for _, expected := range []bool{true, false, false, false} {
		assert.Equal(t, expected, c.ask(t.Context(), "Fix?"))
	}
	c.pendingAnswer = make(chan string, 1)
	c.pendingAnswer <- "y"
	assert.False(t, c.ask(t.Context(), "Fix?"))
}
