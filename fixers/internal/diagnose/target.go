// Package diagnose runs a catalog's checks on a node.
package diagnose

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/distribution/reference"

	"github.com/nodemend/nodemend/fixers/internal/explain"
	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/host"
	"github.com/nodemend/nodemend/fixers/internal/node"
)

// Options hold the user's intent. The public fixers.Options documents the fields.
type Options struct {
	Config    string
	Command   []string
	Manifests []string
	Mirror    string
	Only      []fault.ID
}

// Target is a host with validated options. It can be diagnosed any number of times.
type Target struct {
	Host    host.Host
	Catalog fault.Catalog
	// Only restricts the checks to these faults, unless it is empty.
	Only []fault.ID

	inputs    node.Inputs
	explainer *explain.Explainer
}

// NewTarget validates options, and reads the files that they name.
func NewTarget(h host.Host, catalog fault.Catalog, options Options) (*Target, error) {
	if err := catalog.CheckIDs(options.Only); err != nil {
		return nil, err
	}
	inputs, err := readInputs(h, options)
	if err != nil {
		return nil, fault.RedactError(err)
	}
	return &Target{Host: h, Catalog: catalog, Only: options.Only, inputs: inputs, explainer: explain.New(catalog)}, nil
}

// NewSnapshot returns a new snapshot of the target. The caller closes it.
func (t *Target) NewSnapshot(ctx context.Context) *node.Node {
	return node.NewSnapshot(ctx, t.Host, t.inputs)
}

func readInputs(h host.Host, options Options) (node.Inputs, error) {
	inputs := node.Inputs{
		Mirror: strings.TrimRight(strings.TrimPrefix(strings.TrimSpace(options.Mirror), "https://"), "/"),
	}
	// The value is not quoted: an invalid one may hold credentials.
	if _, err := reference.ParseNormalizedNamed(inputs.Mirror + "/pause"); options.Mirror != "" && err != nil {
		return inputs, errors.New("the mirror is not an image repository such as registry.example.com/k8s")
	}
	if err := readIntent(h, options, &inputs); err != nil {
		return inputs, err
	}
	for _, name := range options.Manifests {
		file, err := openInput(h, name)
		if err != nil {
			return inputs, err
		}
		if !slices.ContainsFunc(inputs.Manifests, func(other node.InputFile) bool { return other.Path == file.Path }) {
			inputs.Manifests = append(inputs.Manifests, file)
		}
	}
	return inputs, nil
}
