package build

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/nodemend/nodemend/images/hosttools"
)

// NewRegistryInput adds an image to registry/ of a build context, as built/NAME:latest
// in the layout of the registry's filesystem storage driver.
func NewRegistryInput(image *Image, selectArch ArchSelector) Input {
	return Input{
		key: image.Tag(""),
		write: func(ctx context.Context, b *Builder, contextDir string) error {
			tag, err := b.Build(ctx, image)
			if err != nil {
				return err
			}
			file := filepath.Join(contextDir, image.Name+".tar")
			defer os.Remove(file)
			if err := b.saveImage(ctx, tag, file); err != nil {
				return err
			}
			target := repository{root: filepath.Join(contextDir, "registry"), name: image.Name}
			return target.addImage(file, selectArch(b.Arch))
		},
	}
}

type repository struct{ root, name string }

// addImage stores an archive from docker save. Layers stay uncompressed, because on
// the lab's network the transfer costs less than decompression.
func (r repository) addImage(archivePath, arch string) error {
	image, err := tarball.ImageFromPath(archivePath, nil)
	if err != nil {
		return err
	}
	layers, layersErr := image.Layers()
	config, configErr := image.ConfigFile()
	if err := errors.Join(layersErr, configErr); err != nil {
		return err
	}
	manifest := oci.Manifest{Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: oci.MediaTypeImageManifest}
	for _, layer := range layers {
		content, err := layer.Uncompressed()
		if err != nil {
			return err
		}
		descriptor, err := r.writeBlob(oci.MediaTypeImageLayer, content)
		if err := errors.Join(err, content.Close()); err != nil {
			return err
		}
		manifest.Layers = append(manifest.Layers, descriptor)
	}

	config.Architecture = arch
	configJSON, err := json.Marshal(config)
	if err != nil {
		return err
	}
	if manifest.Config, err = r.writeBlob(oci.MediaTypeImageConfig, bytes.NewReader(configJSON)); err != nil {
		return err
	}
	manifestJSON, err := json.Marshal(manifest)
	if err != nil {
		return err
	}
	descriptor, err := r.writeBlob(manifest.MediaType, bytes.NewReader(manifestJSON))
	if err != nil {
		return err
	}
	return errors.Join(
		r.writeLink("_manifests/revisions/sha256/"+descriptor.Digest.Encoded(), descriptor.Digest),
		r.writeLink("_manifests/tags/latest/current", descriptor.Digest),
	)
}

func (r repository) writeBlob(mediaType string, content io.Reader) (oci.Descriptor, error) {
	upload := filepath.Join(r.root, r.name+".upload")
	digester := digest.SHA256.Digester()
	if err := hosttools.WriteFile(upload, io.TeeReader(content, digester.Hash()), 0o644); err != nil {
		return oci.Descriptor{}, err
	}
	info, err := os.Stat(upload)
	if err != nil {
		return oci.Descriptor{}, err
	}
	sum := digester.Digest()
	dir := filepath.Join(r.root, "blobs", "sha256", sum.Encoded()[:2], sum.Encoded())
	return oci.Descriptor{MediaType: mediaType, Digest: sum, Size: info.Size()}, errors.Join(
		os.MkdirAll(dir, 0o755),
		os.Rename(upload, filepath.Join(dir, "data")),
		r.writeLink("_layers/sha256/"+sum.Encoded(), sum),
	)
}

func (r repository) writeLink(dir string, target digest.Digest) error {
	path := filepath.Join(r.root, "repositories", "built", r.name, dir, "link")
	return hosttools.WriteFile(path, strings.NewReader(target.String()), 0o644)
}
