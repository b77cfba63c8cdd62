package build

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/go-archive"
	buildtypes "github.com/moby/moby/api/types/build"
	"github.com/moby/moby/client"
	"github.com/moby/moby/client/pkg/jsonmessage"
	"golang.org/x/sync/errgroup"

	"github.com/nodemend/nodemend/images/hosttools"
)

// Builder builds images in one engine. It is safe for concurrent use.
type Builder struct {
	Client *client.Client
	// Arch is the engine's architecture, as a GOARCH value.
	Arch string
	// IsRemote is whether the engine runs on another machine or in a VM, where this
	// host's loopback addresses are unreachable.
	IsRemote bool
	// CacheDir holds downloaded and compiled binaries.
	CacheDir string
	// TempDir holds incomplete work. The caller removes it.
	TempDir string
	// SharedCache, if not nil, is asked for a shared image before that is built, and gets it afterwards.
	SharedCache *SharedCache
	// Progress receives one line for each slow operation.
	Progress func(line string)

	tasks sync.Map
}

// Build returns the image's tag, and builds the image and its parents unless
// the engine has it. An image is tagged only when it is complete.
func (b *Builder) Build(ctx context.Context, image *Image) (string, error) {
	tag := image.Tag(b.Arch)
	return tag, b.runOnce(tag, func() error {
		if _, err := b.Client.ImageInspect(ctx, tag); !errdefs.IsNotFound(err) {
			return err
		}
		isShared := image.IsShared && b.SharedCache != nil
		if isShared && b.loadShared(ctx, tag) {
			return nil
		}
		err := b.createImage(ctx, image, tag)
		if isShared && err == nil {
			b.pushShared(ctx, tag)
		}
		return err
	})
}

func (b *Builder) createImage(ctx context.Context, image *Image, tag string) error {
	description := "the " + image.Name + " image"
	if image.load != nil {
		return b.runWithProgress(description, func() error { return image.load(ctx, b, tag) })
	}
	contextDir, err := os.MkdirTemp(b.TempDir, "context-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(contextDir)
	if err := b.prepareContext(ctx, image, contextDir); err != nil {
		return err
	}
	return b.runWithProgress(description, func() error { return b.runBuild(ctx, image, contextDir, tag) })
}

// prepareContext builds the image's parents and fills contextDir, concurrently.
func (b *Builder) prepareContext(ctx context.Context, image *Image, contextDir string) error {
	for name, content := range image.Files {
		// go:embed does not keep file modes.
		mode := os.FileMode(0o644)
		if bytes.HasPrefix(content, []byte("#!")) {
			mode = 0o755
		}
		if err := hosttools.WriteFile(filepath.Join(contextDir, name), bytes.NewReader(content), mode); err != nil {
			return err
		}
	}
	// The group derives no context: images share tasks, so the failure of one image
	// must not cancel the tasks of another.
	var group errgroup.Group
	for _, parent := range image.Parents {
		group.Go(func() error {
			_, err := b.Build(ctx, parent)
			return err
		})
	}
	for _, input := range image.Inputs {
		group.Go(func() error { return input.write(ctx, b, contextDir) })
	}
	return group.Wait()
}

func (b *Builder) runBuild(ctx context.Context, image *Image, contextDir, tag string) error {
	// COPY copies directory modes into the image, so they must not depend on the umask.
	err := filepath.WalkDir(contextDir, func(name string, entry os.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			return os.Chmod(name, 0o755)
		}
		return err
	})
	if err != nil {
		return err
	}
	buildContext, err := archive.TarWithOptions(contextDir, &archive.TarOptions{})
	if err != nil {
		return err
	}
	defer buildContext.Close()
	args := image.resolveArgs(b.Arch)
	b.addProxyArgs(args, string(image.Files[Dockerfile]))
	// Every engine has the classic builder. A private engine has no default bridge,
	// so builds use the host's network.
	result, err := b.Client.ImageBuild(ctx, buildContext, client.ImageBuildOptions{
		Version: buildtypes.BuilderV1, NetworkMode: "host", Remove: true, ForceRemove: true,
		Tags: []string{tag}, BuildArgs: args,
	})
	if err != nil {
		return hideRequestURL(err)
	}
	return drainProgress(result.Body)
}

// drainProgress reads the engine's progress stream to its end. An error includes the last lines.
func drainProgress(stream io.ReadCloser) error {
	defer stream.Close()
	var output strings.Builder
	if err := jsonmessage.DisplayStream(stream, &output); err != nil {
		return hosttools.NewOutputError(err, output.String())
	}
	return nil
}

// runOnce runs task for the first caller with this key. Later callers get the same result.
func (b *Builder) runOnce(key string, task func() error) error {
	shared, _ := b.tasks.LoadOrStore(key, sync.OnceValue(task))
	return shared.(func() error)()
}

func (b *Builder) runWithProgress(description string, task func() error) error {
	b.Progress("building " + description)
	start := time.Now()
	if err := task(); err != nil {
		return fmt.Errorf("building %s: %w", description, err)
	}
	b.Progress(fmt.Sprintf("built %s in %s", description, time.Since(start).Round(100*time.Millisecond)))
	return nil
}
