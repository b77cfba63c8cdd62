// Package engine finds or starts a Docker engine that can run privileged
// nodes, and removes the containers and networks of a run.
package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/moby/moby/api/types/system"
	"github.com/moby/moby/client"

	"github.com/nodemend/nodemend/images/build"
	"github.com/nodemend/nodemend/images/hosttools"
)

// Options configure Open.
type Options struct {
	// SharedCache is [build.Builder.SharedCache].
	SharedCache *build.SharedCache
	// CacheDir is the directory for downloads, run records and a private engine's data.
	CacheDir string
	// ProbeImage is the image in which the engine's limits are read. If it is nil, Open
	// only gives access to earlier runs, and starts no engine unless there are some.
	ProbeImage *build.Image
	Progress   func(line string)
}

// Engine is one run's connection to an engine.
type Engine struct {
	*client.Client
	*Run
	Builder *build.Builder
	Info    system.Info
	Limits  Limits

	// toolsDir is the directory with the docker command, if it is not on PATH.
	toolsDir string
	release  func() error
}

// Open connects to the user's engine if that can run privileged nodes, and
// otherwise to a private one. It removes what killed runs left behind.
func Open(ctx context.Context, opts Options) (*Engine, error) {
	e, err := openUserEngine(ctx, opts)
	if err == nil {
		return e, nil
	}
	if !errors.As(err, new(unusableError)) || ctx.Err() != nil {
		return nil, err
	}
	if opts.ProbeImage == nil && !hasRunRecords(opts.CacheDir) {
		return nil, ErrNoEngine
	}
	if !hosttools.CanUseApt() {
		return nil, fmt.Errorf(`%w.
Labs need one of these:
  - Docker Engine 24 or later, not rootless, and your user in the docker group (https://docs.docker.com/engine/install/)
  - Docker Desktop, running
  - root on Debian 12, Ubuntu 24.04 or later, where nodemend starts a private engine: run it with sudo`, err)
	}
	opts.Progress(fmt.Sprintf("%v; using a private engine in %s, which stops when the last run ends", err, opts.CacheDir))
	return openPrivate(ctx, opts)
}

// ErrNoEngine means that no engine is running and none was needed.
var ErrNoEngine = errors.New("no engine is running")

// unusableError is the reason why the user's engine cannot run labs.
type unusableError struct{ error }

func openUserEngine(ctx context.Context, opts Options) (*Engine, error) {
	// kind runs the docker command, so the engine is the one that it would use.
	cmd := exec.CommandContext(ctx, "docker", "context", "inspect", "--format", "{{.Endpoints.docker.Host}}")
	host, err := cmd.Output()
	if err != nil {
		return nil, unusableError{fmt.Errorf("the docker command does not work (%w)", err)}
	}
	return connectToEngine(ctx, opts, strings.TrimSpace(string(host)), client.FromEnv)
}

func connectToEngine(ctx context.Context, opts Options, host string, clientOpts ...client.Opt) (*Engine, error) {
	api, err := client.New(append(clientOpts, client.WithHost(host))...)
	if err != nil {
		return nil, unusableError{err}
	}
	infoCtx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	result, err := api.Info(infoCtx, client.InfoOptions{})
	switch {
	case errors.Is(err, os.ErrPermission):
		return nil, unusableError{fmt.Errorf("this user may not use the Docker engine at %s", host)}
	case err != nil:
		return nil, unusableError{fmt.Errorf("no Docker engine responds at %s", host)}
	case result.Info.OSType != "linux" || slices.Contains(result.Info.SecurityOptions, "name=rootless"):
		return nil, unusableError{fmt.Errorf("the Docker engine at %s is rootless or does not run Linux containers", host)}
	}

	e := &Engine{Client: api, Info: result.Info, release: func() error { return nil }}
	if e.Run, err = newRun(opts.CacheDir, e.Info.ID); err != nil {
		return nil, err
	}
	e.Builder = &build.Builder{
		Client:      api,
		IsRemote:    !strings.HasPrefix(host, "unix://") || runtime.GOOS != "linux" || e.Info.OperatingSystem == "Docker Desktop",
		Arch:        strings.NewReplacer("x86_64", "amd64", "aarch64", "arm64").Replace(e.Info.Architecture),
		CacheDir:    filepath.Join(opts.CacheDir, "programs"),
		TempDir:     e.Dir,
		Progress:    opts.Progress,
		SharedCache: opts.SharedCache,
	}
	if err = e.removeStaleRuns(ctx, false); err == nil && opts.ProbeImage != nil {
		err = e.readLimits(ctx, opts.ProbeImage)
	}
	if err != nil {
		return nil, errors.Join(err, e.Close())
	}
	return e, nil
}

// GetEnvironment returns all that the docker command needs to reach this engine. It
// holds none of the user's proxies, which kind would pass to the nodes.
func (e *Engine) GetEnvironment() []string {
	path := os.Getenv("PATH")
	env := []string{"DOCKER_HOST=" + e.DaemonHost(), "HOME=" + e.Dir}
	if e.toolsDir != "" {
		return append(env, "PATH="+e.toolsDir+string(os.PathListSeparator)+path)
	}
	return append(env, "PATH="+path,
		"DOCKER_CERT_PATH="+os.Getenv("DOCKER_CERT_PATH"), "DOCKER_TLS_VERIFY="+os.Getenv("DOCKER_TLS_VERIFY"))
}

// NewDockerCommand returns a docker command for this engine.
func (e *Engine) NewDockerCommand(args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(e.toolsDir, "docker"), args...)
	cmd.Env = e.GetEnvironment()
	return cmd
}

// Close removes the resources of the run, unless it is kept, and stops a private
// engine that no other run uses.
func (e *Engine) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	var err error
	if !e.isKept() {
		err = e.removeRun(ctx, e.Run)
	}
	return errors.Join(err, e.lock.Unlock(), e.Client.Close(), e.release())
}
