//go:build e2e

package harness

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/nodemend/nodemend/harness/engine"
	"github.com/nodemend/nodemend/harness/internal/provider"
	"github.com/nodemend/nodemend/harness/internal/snapshot"
	"github.com/nodemend/nodemend/images/build"
)

const interruptionVariable = "NODEMEND_TEST_INTERRUPTION"

func archiveHostname(ctx context.Context, node *Node, archive io.Writer) error {
	source := newSnapshotSource(node, provider.NewScriptCommand("tar -c /etc/hostname"))
	return snapshot.WriteArchive(ctx, node.lab.harness.engine, source, archive)
}

// newInterruptedSnapshot returns a snapshot that, halfway, prints its run directory and calls interrupt.
func newInterruptedSnapshot(h *Harness, interrupt func(context.Context, *Node, io.Writer) error) *build.Image {
	capture := func(ctx context.Context, lab *Lab, image string, archive io.Writer) error {
		node := lab.allocateNode("node", Container, image)
		if err := node.boot(ctx); err != nil {
			return err
		}
		if err := archiveHostname(ctx, node, archive); err != nil {
			return err
		}
		fmt.Println("run:", h.engine.Dir)
		return interrupt(ctx, node, archive)
	}
	return h.newSnapshotImage(h.containerImage.recipe, "unfinished", "", capture)
}

// TestInterruptedChild is the process that TestLabInterruptions interrupts.
func TestInterruptedChild(t *testing.T) {
	method := os.Getenv(interruptionVariable)
	if method == "" {
		t.Skip("only a child of TestLabInterruptions")
	}
	ctx, stop := signal.NotifyContext(t.Context(), os.Interrupt)
	defer stop()
	h := prepareHarness(t, 1)
	_, err := h.engine.Builder.Build(ctx, newInterruptedSnapshot(h, func(ctx context.Context, node *Node, archive io.Writer) error {
		switch method {
		case "panic":
			go panic("on purpose")
		case "full disk":
			// /dev/full replaces the file that is being written.
			full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
			require.NoError(t, err)
			require.NoError(t, unix.Dup2(int(full.Fd()), int(archive.(*os.File).Fd())))
			return archiveHostname(ctx, node, archive)
		}
		_, err := node.Run(ctx, "sleep infinity")
		return err
	}))
	t.Fatal(err)
}

func TestLabInterruptions(t *testing.T) {
	h := prepareHarness(t, 2)
	ctx, e := t.Context(), h.engine

	// The cleanup must keep another run's lab, and a user's container with a similar name.
	lab, err := h.NewLab(ctx)
	require.NoError(t, err)
	otherNode, err := lab.AddNode(ctx, "otherNode", Container)
	require.NoError(t, err)
	const userContainer = "nodemend-of-the-user-control-plane"
	_, err = e.ContainerCreate(ctx, client.ContainerCreateOptions{
		Name:       userContainer,
		Config:     &container.Config{Image: h.containerImage.tag},
		HostConfig: &container.HostConfig{NetworkMode: "none"},
	})
	require.NoError(t, err)
	defer func() { assert.NoError(t, e.RemoveByPrefix(ctx, userContainer)) }()
	before := listResources(t, e)

	for method, c := range map[string]struct {
		interrupt      func(child *os.Process, disconnect func()) error
		expectedOutput string
		// cleansUp is whether the child itself can clean up.
		cleansUp bool
	}{
		"Ctrl-C": {
			interrupt:      func(p *os.Process, _ func()) error { return p.Signal(os.Interrupt) },
			expectedOutput: "context canceled", cleansUp: true,
		},
		"kill -9": {interrupt: func(p *os.Process, _ func()) error { return p.Kill() }},
		"engine dies": {
			interrupt:      func(_ *os.Process, disconnect func()) error { disconnect(); return nil },
			expectedOutput: "taking the unfinished",
		},
		"panic":     {expectedOutput: "panic: on purpose"},
		"full disk": {expectedOutput: syscall.ENOSPC.Error(), cleansUp: true},
	} {
		t.Run(method, func(t *testing.T) {
			host, disconnect := startEngineProxy(t, e)
			child := exec.CommandContext(ctx, os.Args[0], "-test.run=^TestInterruptedChild$")
			child.Env = append(append(os.Environ(), e.GetEnvironment()...),
				"DOCKER_HOST="+host, "NODEMEND_CACHE="+h.cacheDir, "NODEMEND_NODE_BINARY="+h.nodeBinary,
				interruptionVariable+"="+method)
			pipe, err := child.StdoutPipe()
			require.NoError(t, err)
			child.Stderr = child.Stdout
			require.NoError(t, child.Start())
			var record, output string
			for lines := bufio.NewScanner(pipe); lines.Scan(); {
				output += lines.Text() + "\n"
				if dir, found := strings.CutPrefix(lines.Text(), "run: "); found {
					if record = dir; c.interrupt != nil {
						require.NoError(t, c.interrupt(child.Process, disconnect))
					}
				}
			}
			require.Error(t, child.Wait())
			require.NotEmpty(t, record, output)
			assert.Contains(t, output, c.expectedOutput)

			if !c.cleansUp {
				require.NotEqual(t, before, listResources(t, e), "the interruption came too late to leave anything")
				next, err := Open(ctx, h.Options)
				require.NoError(t, err)
				require.NoError(t, next.Close())
			}
			assert.Equal(t, before, listResources(t, e))
			assert.NoDirExists(t, record)
			_, err = e.ImageInspect(ctx, newInterruptedSnapshot(h, nil).Tag(e.Builder.Arch))
			assert.True(t, errdefs.IsNotFound(err), "a partial snapshot is in the cache")
		})
	}
	_, err = otherNode.Run(ctx, "crictl pull apps.lab.test/probe:1")
	require.NoError(t, err)
}

// listResources names the containers, networks and volumes of this test's engine.
func listResources(t *testing.T, e *engine.Engine) map[string]bool {
	containers, containersErr := e.ContainerList(t.Context(), client.ContainerListOptions{All: true})
	networks, networksErr := e.NetworkList(t.Context(), client.NetworkListOptions{})
	volumes, volumesErr := e.VolumeList(t.Context(), client.VolumeListOptions{})
	require.NoError(t, errors.Join(containersErr, networksErr, volumesErr))
	names := map[string]bool{}
	for _, c := range containers.Items {
		names[c.Names[0]] = true
	}
	for _, n := range networks.Items {
		names[n.Name] = true
	}
	for _, v := range volumes.Items {
		names[v.Name] = true
	}
	return names
}

// startEngineProxy forwards a new socket to the engine, until disconnect is called.
func startEngineProxy(t *testing.T, e *engine.Engine) (host string, disconnect func()) {
	ctx, disconnect := context.WithTimeout(t.Context(), 5*time.Minute)
	socket := filepath.Join(t.TempDir(), "s")
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", socket)
	require.NoError(t, err)
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	forward := func(to, from net.Conn) {
		context.AfterFunc(ctx, func() { _ = from.Close() })
		_, _ = io.Copy(to, from)
		_ = to.(interface{ CloseWrite() error }).CloseWrite()
	}
	go func() {
		for {
			clientConn, err := listener.Accept()
			if err != nil {
				return
			}
			if engineConn, err := e.Dialer()(ctx); err == nil {
				go forward(clientConn, engineConn)
				go forward(engineConn, clientConn)
			}
		}
	}()
	return "unix://" + socket, disconnect
}
