// Package build builds images from recipes. An image's tag is the hash of its
// inputs, so an image that exists is up to date.
package build

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/nodemend/nodemend/images/hosttools"
)

const (
	// Repository is the prefix of every image name. The host cannot exist, so a
	// missing image is never pulled.
	Repository = "nodemend.invalid/"
	// Label marks every image and intermediate layer that this package builds.
	Label = "dev.nodemend.image"
	// Dockerfile is the key of the Dockerfile in Image.Files.
	Dockerfile = "Dockerfile"
)

// Image is the recipe of an image.
type Image struct {
	Name string
	// Files is the static part of the build context, by relative path.
	Files   map[string][]byte
	Parents Parents
	// Args holds the other build arguments.
	Args   map[string]string
	Inputs []Input
	// IsShared marks an image that goes through [Builder.SharedCache]. A snapshot must not: it holds a cluster's keys.
	IsShared bool
	// load, if set, creates the image without a Dockerfile.
	load func(ctx context.Context, b *Builder, tag string) error
}

// Parents holds the images that a Dockerfile uses, by the build argument that receives the tag.
type Parents map[string]*Image

// Input is a generated part of a build context.
type Input struct {
	// key identifies the content of the files, not their origin: a release is the
	// same input from any source.
	key string
	// write creates the files below the directory of the build context.
	write func(ctx context.Context, b *Builder, contextDir string) error
}

// NewScriptInput adds an executable file at a relative path of the build context.
func NewScriptInput(path string, content []byte) Input {
	return Input{key: string(content), write: func(_ context.Context, _ *Builder, contextDir string) error {
		return hosttools.WriteFile(filepath.Join(contextDir, path), bytes.NewReader(content), 0o755)
	}}
}

// ArchSelector returns a target architecture, given that of the engine.
type ArchSelector func(engineArch string) string

// NativeArch selects the engine's architecture.
func NativeArch(engineArch string) string { return engineArch }

// ForeignArch selects an architecture that is not the engine's.
func ForeignArch(engineArch string) string {
	if engineArch == "arm64" {
		return "amd64"
	}
	return "arm64"
}

// Tag returns the image's name in an engine of the given architecture.
func (i *Image) Tag(arch string) string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q\n", i.Name, arch)
	args := i.resolveArgs(arch)
	for _, name := range slices.Sorted(maps.Keys(args)) {
		fmt.Fprintf(hash, "%q %q\n", name, *args[name])
	}
	for _, input := range i.Inputs {
		fmt.Fprintf(hash, "%q\n", input.key)
	}
	for _, name := range slices.Sorted(maps.Keys(i.Files)) {
		fmt.Fprintf(hash, "%q %x\n", name, sha256.Sum256(i.Files[name]))
	}
	return fmt.Sprintf("%s%s:%x", Repository, i.Name, hash.Sum(nil)[:8])
}

// resolveArgs returns Args and the tags of Parents as build arguments.
func (i *Image) resolveArgs(arch string) map[string]*string {
	args := map[string]*string{}
	for name, value := range i.Args {
		args[name] = &value
	}
	for name, parent := range i.Parents {
		args[name] = new(parent.Tag(arch))
	}
	return args
}
