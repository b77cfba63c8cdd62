package harness

import (
	"context"
	"io"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/nodemend/nodemend/harness/internal/network"
	"github.com/nodemend/nodemend/harness/internal/provider/qemu"
	"github.com/nodemend/nodemend/images"
	"github.com/nodemend/nodemend/images/build"
)

// kvmCacheName is the subdirectory of the cache with the results of qemu.DetectKVM.
const kvmCacheName = "kvm"

type builtImage struct {
	recipe *build.Image
	tag    string
}

// Prepare checks that the engine has capacityUnits free (see NodeType.CapacityUnits),
// and builds the images of container labs and, if withVMs, of VMs.
func (h *Harness) Prepare(ctx context.Context, capacityUnits int, withVMs bool) error {
	builder, services := h.engine.Builder, images.Services(h.Versions)
	_, inspectErr := h.engine.ImageInspect(ctx, services.Tag(builder.Arch))
	if err := h.engine.Limits.Check(capacityUnits, inspectErr == nil); err != nil {
		return err
	}
	if err := network.ConfigureTestcontainers(h.engine.DaemonHost()); err != nil {
		return err
	}

	var group errgroup.Group
	group.Go(func() (err error) {
		h.servicesImage, err = builder.Build(ctx, services)
		return err
	})
	group.Go(func() (err error) {
		h.nodeBinary, err = findNodeBinary(ctx, builder)
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}

	// The node image includes a snapshot, which is taken in a lab and so needs the above.
	node := h.newBaseNodeImage()
	if h.Layer != "" {
		node = build.Extend(node, h.Layer)
	}
	var err error
	if h.containerImage, err = h.buildNodeImage(ctx, node); err != nil || !withVMs {
		return err
	}
	return h.PrepareVMs(ctx)
}

// PrepareVMs builds the image of VMs after Prepare. Container labs may run meanwhile.
func (h *Harness) PrepareVMs(ctx context.Context) (err error) {
	if h.vmImage, err = h.buildNodeImage(ctx, images.VM(h.Versions, h.containerImage.recipe)); err != nil {
		return err
	}
	h.usesKVM, err = qemu.DetectKVM(ctx, h.engine, h.vmImage.tag, filepath.Join(h.cacheDir, kvmCacheName))
	if err == nil && !h.usesKVM {
		h.Progress("KVM does not work here, so VMs are emulated, one lab at a time")
	}
	return err
}

func (h *Harness) buildNodeImage(ctx context.Context, recipe *build.Image) (builtImage, error) {
	tag, err := h.engine.Builder.Build(ctx, recipe)
	if err != nil {
		return builtImage{}, err
	}
	return builtImage{recipe, tag}, nil
}

// ExportImages returns an archive for docker load, with which another engine of the
// same architecture can run container labs without building anything.
func (h *Harness) ExportImages(ctx context.Context) (io.ReadCloser, error) {
	arch := h.engine.Builder.Arch
	tags := []string{images.Base(h.Versions).Tag(arch), h.newBaseNodeImage().Tag(arch), h.servicesImage}
	return h.engine.ImageSave(ctx, tags)
}

// ListImageDigests returns each prepared image as tag@id.
func (h *Harness) ListImageDigests(ctx context.Context) ([]string, error) {
	var digests []string
	for _, tag := range []string{h.containerImage.tag, h.servicesImage, h.vmImage.tag} {
		if tag == "" {
			continue
		}
		image, err := h.engine.ImageInspect(ctx, tag)
		if err != nil {
			return nil, err
		}
		digests = append(digests, tag+"@"+image.ID)
	}
	return digests, nil
}
