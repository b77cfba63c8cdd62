package build

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/moby/moby/client"

	"github.com/nodemend/nodemend/images/hosttools"
)

// SharedCache is a repository in an OCI registry through which machines share built images.
// This host talks to it, with Docker's credentials, so the engine needs no access.
type SharedCache struct{ repository name.Repository }

// ParseSharedCache returns the cache in a repository such as registry.example.com/team/nodemend.
func ParseSharedCache(repository string) (*SharedCache, error) {
	// Strict validation keeps a name without a host from meaning a public registry.
	parsed, err := name.NewRepository(strings.TrimSuffix(strings.TrimPrefix(repository, "https://"), "/"),
		name.StrictValidation)
	if err != nil {
		// The value is not quoted: an invalid one may hold credentials.
		return nil, errors.New("the image cache is not a repository such as registry.example.com/team/nodemend, with no tag")
	}
	return &SharedCache{parsed}, nil
}

// getReference returns the name in the cache of the image with a local tag: its name and hash, as one tag.
func (c *SharedCache) getReference(tag string) name.Tag {
	return c.repository.Tag(strings.ReplaceAll(strings.TrimPrefix(tag, Repository), ":", "-"))
}

func buildRemoteOptions(ctx context.Context) []remote.Option {
	return []remote.Option{remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)}
}

// loadShared reports whether it has loaded the image with this tag from the shared cache. The
// cache only saves time, so a failure is reported as progress, and the image is then built.
func (b *Builder) loadShared(ctx context.Context, tag string) bool {
	reference := b.SharedCache.getReference(tag)
	err := b.copyToEngine(ctx, reference, tag)
	if failure, ok := errors.AsType[*transport.Error](err); err != nil &&
		(!ok || failure.StatusCode != http.StatusNotFound) {
		b.Progress(fmt.Sprintf("cannot pull %s: %v", reference, err))
	}
	return err == nil
}

func (b *Builder) copyToEngine(ctx context.Context, reference name.Tag, tag string) error {
	image, err := remote.Image(reference, buildRemoteOptions(ctx)...)
	if err != nil {
		return err
	}
	localTag, err := name.NewTag(tag)
	if err != nil {
		return err
	}
	b.Progress("pulling " + reference.String())
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() { writer.CloseWithError(tarball.Write(localTag, image, writer)) }()
	progress, err := b.Client.ImageLoad(ctx, reader, client.ImageLoadWithQuiet(true))
	if err != nil {
		return err
	}
	return drainProgress(progress)
}

// pushShared copies the image with this tag to the shared cache. A machine may be allowed
// only to pull, so a failure is reported as progress too.
func (b *Builder) pushShared(ctx context.Context, tag string) {
	reference := b.SharedCache.getReference(tag)
	if err := b.copyToRegistry(ctx, tag, reference); err != nil {
		b.Progress(fmt.Sprintf("cannot push %s: %v", reference, err))
	}
}

func (b *Builder) copyToRegistry(ctx context.Context, tag string, reference name.Tag) error {
	// This fails early, before an image of a gigabyte is saved and compressed.
	if err := remote.CheckPushPermission(reference, authn.DefaultKeychain, remote.DefaultTransport); err != nil {
		return err
	}
	b.Progress("pushing " + reference.String())
	file := filepath.Join(b.TempDir, reference.TagStr()+".tar")
	defer os.Remove(file)
	if err := b.saveImage(ctx, tag, file); err != nil {
		return err
	}
	image, err := tarball.ImageFromPath(file, nil)
	if err != nil {
		return err
	}
	return remote.Write(reference, image, buildRemoteOptions(ctx)...)
}

// saveImage writes the image with this tag to file, as docker save does.
func (b *Builder) saveImage(ctx context.Context, tag, file string) error {
	saved, err := b.Client.ImageSave(ctx, []string{tag})
	if err != nil {
		return err
	}
	defer saved.Close()
	return hosttools.WriteFile(file, saved, 0o600)
}
