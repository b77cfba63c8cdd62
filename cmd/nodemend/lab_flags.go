package main

import (
	"github.com/spf13/cobra"

	"github.com/nodemend/nodemend/cmd/nodemend/internal/cli"
	"github.com/nodemend/nodemend/harness"
	"github.com/nodemend/nodemend/scenarios"
)

// addLabFlags adds the flags that select a lab's nodes. The result is valid once they are parsed.
func addLabFlags(cmd *cobra.Command) *scenarios.LabFlags {
	values, flags := new(scenarios.LabFlags), cmd.Flags()
	flags.StringVar(&values.Kubernetes, "kubernetes", "", "Kubernetes `version`, a minor or a patch release")
	flags.StringVar(&values.Containerd, "containerd", "", "containerd `version`")
	flags.StringVar(&values.NodeType, "node", scenarios.AutoNodeType, "`type` of node: auto, kind or vm")
	flags.StringVar(&values.LayerFile, "node-layer", "", "`file` of Dockerfile instructions, without FROM, to add to the node image")
	flags.BoolVar(&values.Untuned, "untuned", false, "keep kubeadm's defaults and use no snapshot, which is slower")
	flags.StringVar(&values.ImageCache, "image-cache", "",
		"`repository` in an OCI registry from which to pull built images, and to which to push new ones")
	cli.CompleteFlag(cmd, "node", scenarios.AutoNodeType, string(harness.Container), string(harness.VM))
	cmd.ValidArgsFunction = completeFeatures
	return values
}
