package scenarios

import (
	"context"
	"fmt"

	"github.com/nodemend/nodemend/harness"
	"github.com/nodemend/nodemend/scenarios/internal/textfile"
	"github.com/nodemend/nodemend/scenarios/result"
)

// Options configure Run and Up.
type Options struct {
	LabOptions
	// Jobs is the maximum number of concurrent labs; 0 means two for each of the engine's cores.
	Jobs int
	// Repeat is how many times each scenario runs; 0 means once.
	Repeat int
	Prove  bool
	// Keep leaves the lab of a failed scenario running.
	Keep bool
	// OutputDirectory receives the reports and the artifacts.
	OutputDirectory string
	// Command and Shard are recorded in the result.
	Command, Shard string
	Observer       Observer
}

// Observer receives the events of a run. It must be safe for concurrent use. Its
// arguments are not sanitized.
type Observer interface {
	// OnMessage reports set-up work.
	OnMessage(line string)
	// OnStepStart reports a step of the scenario, or of one of its proofs.
	OnStepStart(scenario *result.Scenario, text string)
	OnScenarioEnd(scenario *result.Scenario)
}

// LabOptions select the nodes of each lab.
type LabOptions struct {
	Versions harness.Versions
	// Layer holds Dockerfile instructions to add to the node image.
	Layer string
	// Untuned uses kubeadm's defaults and no snapshot.
	Untuned bool
	// ImageCache is [harness.Options.ImageCache].
	ImageCache string
	// NodeType, unless it is empty, overrides the type that the tags select.
	NodeType harness.NodeType
}

// AutoNodeType is the value of --node that lets the tags select the type.
const AutoNodeType = "auto"

// LabFlags holds the values of the command-line flags that select LabOptions.
type LabFlags struct {
	Kubernetes, Containerd, NodeType, LayerFile, ImageCache string
	Untuned                                                 bool
}

// Resolve validates the flags, and reads LayerFile.
func (f LabFlags) Resolve() (options LabOptions, err error) {
	options.Untuned, options.ImageCache = f.Untuned, f.ImageCache
	switch nodeType := harness.NodeType(f.NodeType); nodeType {
	case harness.Container, harness.VM:
		options.NodeType = nodeType
	case AutoNodeType:
	default:
		return options, fmt.Errorf("--node is %q; it must be auto, kind or vm", f.NodeType)
	}
	if f.LayerFile != "" {
		options.Layer, err = textfile.Read(f.LayerFile)
		if err != nil {
			return options, err
		}
		if err := harness.ValidateNodeLayer(options.Layer); err != nil {
			return options, fmt.Errorf("--node-layer %s: %w", f.LayerFile, err)
		}
	}
	options.Versions, err = harness.SelectVersions(f.Kubernetes, f.Containerd)
	return options, err
}

// OpenHarness opens a harness for labs with these options.
func (o LabOptions) OpenHarness(ctx context.Context, progress func(line string)) (*harness.Harness, error) {
	return harness.Open(ctx, harness.Options{
		Versions: o.Versions, Layer: o.Layer, Untuned: o.Untuned, ImageCache: o.ImageCache, Progress: progress,
	})
}
