package wrapper

import (
	"context"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"
)

// exitStatus is how a process ended.
type exitStatus struct {
	code int
	// signal is 0 unless a signal killed the process.
	signal syscall.Signal
}

// signalExitBase plus a signal's number is the status that a shell reports for it.
const signalExitBase = 128

func newSignalStatus(number syscall.Signal) exitStatus {
	return exitStatus{code: signalExitBase + int(number), signal: number}
}

// exit ends this process in the same way, so that a calling shell sees an interrupt as one.
func (s exitStatus) exit() {
	// Go answers any other signal with a stack dump, or ignores it.
	if slices.Contains([]syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL}, s.signal) {
		signal.Reset(s.signal)
		if self, err := os.FindProcess(os.Getpid()); err == nil && self.Signal(s.signal) == nil {
			time.Sleep(time.Second) // delivery is asynchronous
		}
	}
	os.Exit(s.code)
}

// runner runs one child process at a time, with this process's streams and signals.
type runner struct {
	environment []string

	// mutex guards child and interrupt.
	mutex sync.Mutex
	child *os.Process
	// interrupt is the last signal received, or 0.
	interrupt syscall.Signal

	// outputMutex guards output, and keeps the child's output out of nodemend's paragraphs.
	outputMutex sync.Mutex
	output      []byte
}

// newRunner installs the signal handlers. A signal is forwarded to the child and cancels the context.
func newRunner(environment []string) (context.Context, *runner) {
	r := &runner{environment: environment}
	ctx, cancel := context.WithCancel(context.Background())
	forwarded := []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM}
	signals := make(chan os.Signal, len(forwarded))
	for _, number := range forwarded {
		// The child inherits an ignored signal, as under nohup, only if it has no handler here.
		if !signal.Ignored(number) {
			signal.Notify(signals, number)
		}
	}
	// A closed output must end the child at its next write, and not this process during a fix.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		for received := range signals {
			r.forwardSignal(received)
			cancel()
		}
	}()
	return ctx, r
}

func (r *runner) forwardSignal(received os.Signal) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.interrupt, _ = received.(syscall.Signal)
	if r.child != nil {
		_ = r.child.Signal(received) // the child may have exited
	}
}

// runCommand runs cmd to its end, with variables added to its environment. It calls watch
// meanwhile, with a context that ends with cmd, and waits for it to return.
func (r *runner) runCommand(ctx context.Context, cmd *exec.Cmd, variables []string,
	watch func(context.Context)) (exitStatus, error) {
	r.output = nil
	cmd.Env = slices.Concat(r.environment, variables)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, &recorder{r, os.Stdout}, &recorder{r, os.Stderr}
	if isOutputShared() {
		cmd.Stderr = cmd.Stdout // one pipe keeps the order of the two streams
	}
	interrupt, err := r.startCommand(cmd)
	if interrupt != 0 {
		return newSignalStatus(interrupt), nil
	}
	if err != nil {
		return exitStatus{code: exitNotExecutable}, err
	}
	ctx, stopWatching := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() { watch(ctx) })
	err = cmd.Wait()
	stopWatching()
	watcher.Wait()

	if cmd.ProcessState == nil {
		return exitStatus{code: exitNotExecutable}, err
	}
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return newSignalStatus(status.Signal()), nil
	}
	return exitStatus{code: cmd.ProcessState.ExitCode()}, nil
}

// startCommand starts cmd, unless a signal has been received, which it then returns.
func (r *runner) startCommand(cmd *exec.Cmd) (syscall.Signal, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.interrupt != 0 {
		return r.interrupt, nil
	}
	err := cmd.Start()
	r.child = cmd.Process
	return 0, err
}

// isOutputShared reports whether standard output and standard error are the same file.
func isOutputShared() bool {
	stdout, stdoutErr := os.Stdout.Stat()
	stderr, stderrErr := os.Stderr.Stat()
	return stdoutErr == nil && stderrErr == nil && os.SameFile(stdout, stderr)
}

// maxOutputBytes is the length of the end of the child's output that is kept at least.
const maxOutputBytes = 1 << 20

// recorder copies the child's output unchanged to destination, and to the runner's buffer.
type recorder struct {
	runner      *runner
	destination io.Writer
}

func (w *recorder) Write(data []byte) (int, error) {
	r := w.runner
	r.outputMutex.Lock()
	defer r.outputMutex.Unlock()
	if r.output = append(r.output, data...); len(r.output) > 2*maxOutputBytes {
		r.output = slices.Clone(r.output[len(r.output)-maxOutputBytes:])
	}
	return w.destination.Write(data)
}
