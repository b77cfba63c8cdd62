package harness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/nodemend/nodemend/harness/internal/kubeadm"
	"github.com/nodemend/nodemend/harness/internal/provider"
	"github.com/nodemend/nodemend/harness/internal/snapshot"
	"github.com/nodemend/nodemend/images"
	"github.com/nodemend/nodemend/images/build"
)

// captureFunc boots nodes of parentImage in lab, and writes the files of a snapshot to archive.
type captureFunc func(ctx context.Context, lab *Lab, parentImage string, archive io.Writer) error

// newSnapshotImage returns an image that adds to parent what capture writes, in a lab of its own.
func (h *Harness) newSnapshotImage(parent *build.Image, name, key string, capture captureFunc) *build.Image {
	builder := h.engine.Builder
	return build.AddState(parent, build.State{
		Name: name, Key: key + images.Services(h.Versions).Tag(builder.Arch),
		WriteArchive: func(ctx context.Context, archive io.Writer) error {
			parentImage, err := builder.Build(ctx, parent)
			if err != nil {
				return err
			}
			h.Progress("taking the " + name + " snapshot")
			lab, err := h.NewLab(ctx)
			if err == nil {
				err = errors.Join(capture(ctx, lab, parentImage, archive), lab.Close())
			}
			if err != nil {
				// err is not wrapped: callers take an AssertionError for the failure of a scenario.
				return fmt.Errorf("taking the %s snapshot: %s", name, err.Error())
			}
			return nil
		},
	})
}

// newBaseNodeImage returns the image of a node on which kubeadm has not run, without Options.Layer.
func (h *Harness) newBaseNodeImage() *build.Image {
	if h.Untuned {
		return images.Node(h.Versions)
	}
	capture := func(ctx context.Context, lab *Lab, parentImage string, archive io.Writer) error {
		node := lab.allocateNode("node", Container, parentImage)
		if err := node.boot(ctx); err != nil {
			return err
		}
		source := newSnapshotSource(node, provider.NewScriptCommand(snapshot.LayersScript))
		return snapshot.WriteArchive(ctx, h.engine, source, archive)
	}
	return h.newSnapshotImage(images.Node(h.Versions), "node-unpacked", snapshot.LayersScript, capture)
}

func (h *Harness) computeClusterKey(spec ClusterSpec, nodeType NodeType, now time.Time) (string, error) {
	config, err := kubeadm.RenderConfig(h.newKubeadmOptions(nodeType, h.scaleTimeout(time.Minute, h.isEmulated(nodeType))))
	return snapshot.ClusterKey{
		ControlPlanes: spec.ControlPlanes, Workers: spec.Workers, ProviderKey: h.getProvider(nodeType).GetSnapshotKey(),
		KubeadmConfig: config, CgroupVersion: h.engine.Info.CgroupVersion, Time: now,
	}.String(), err
}

// buildClusterSnapshot returns the id of an image that holds every member of a Ready cluster. The
// tag would not do: a concurrent run that takes the same snapshot moves it to a different cluster.
func (h *Harness) buildClusterSnapshot(
	ctx context.Context, spec ClusterSpec, nodeType NodeType, timeout time.Duration,
) (string, error) {
	key, err := h.computeClusterKey(spec, nodeType, time.Now())
	if err != nil {
		return "", err
	}
	capture := func(ctx context.Context, lab *Lab, parentImage string, archive io.Writer) error {
		nodes := lab.allocateNodes(spec, nodeType, parentImage)
		if err := lab.createCluster(ctx, nodes, timeout); err != nil {
			return err
		}
		if _, err := nodes[0].Run(ctx, snapshot.DeleteTokensScript); err != nil {
			return err
		}
		var members []snapshot.Source
		for _, node := range nodes {
			members = append(members, newSnapshotSource(node, node.getMachine().SaveCommand()))
		}
		return snapshot.WriteClusterArchive(ctx, h.engine, members, archive)
	}
	parent, err := h.getNodeImage(nodeType)
	if err != nil {
		return "", err
	}
	tag, err := h.engine.Builder.Build(ctx, h.newSnapshotImage(parent.recipe, "cluster", key, capture))
	if err != nil {
		return "", err
	}
	image, err := h.engine.ImageInspect(ctx, tag)
	return image.ID, err
}

func newSnapshotSource(node *Node, command []string) snapshot.Source {
	return snapshot.Source{NodeName: node.Name, Container: node.spec.Container, Command: command}
}
