package images

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/registry"
)

// MissingImage is an image that the node requires, does not have and cannot pull.
type MissingImage struct {
	RequiredImage
	registry.Result
}

var errDefaultRepositoryFails = errors.New("the node cannot pull from " + node.DefaultImageRepository +
	", and it is not known whether kubeadm will use another repository. " +
	strings.TrimSuffix(node.PassIntentAdvice, "."))

// FindMissingImages returns the missing system images whose probes have one of outcomes.
// Like [GetRequiredImages], it can return some images together with an error.
func FindMissingImages(n *node.Node, outcomes ...registry.Outcome) ([]MissingImage, error) {
	requiredImages, listError := GetRequiredImages(n)
	var missing []MissingImage
	for _, required := range requiredImages {
		if _, isPresent := FindLocalImage(n, required.Ref); isPresent || !required.isCritical() {
			continue
		}
		result, err := Probe(n, required.Ref)
		if err != nil {
			return nil, err
		}
		if result.Outcome == registry.Denied && required.mayHaveCredentials {
			continue
		}
		switch {
		case !slices.Contains(outcomes, result.Outcome):
		case required.isAssumed:
			listError = cmp.Or(listError, errDefaultRepositoryFails)
		default:
			missing = append(missing, MissingImage{required, result})
		}
	}
	return missing, listError
}

// FindFailedPulls is [FindMissingImages] plus the sandbox image, which no pod names.
func FindFailedPulls(n *node.Node, outcome registry.Outcome) ([]MissingImage, error) {
	missing, listError := FindMissingImages(n, outcome)
	sandbox, err := GetRequiredSandboxImage(n)
	if err != nil {
		return missing, listError // the scope has recorded err if it is an unknown
	}
	if _, isPresent := FindLocalImage(n, sandbox.Ref); isPresent {
		return missing, listError
	}
	result, err := Probe(n, sandbox.Ref)
	if err != nil {
		return nil, err
	}
	if result.Outcome == outcome {
		missing = append(missing, MissingImage{sandbox, result})
	}
	return missing, listError
}

// DescribeMissingImages returns one line of evidence for each image.
func DescribeMissingImages(missing []MissingImage) []string {
	var lines []string
	for _, image := range missing {
		lines = append(lines, fmt.Sprintf("%s needs %s; %s", image.RequiredBy, image.Ref, DescribeProbe(image.Result)))
	}
	return lines
}

// GetDomain returns the registry host of the image.
func (image MissingImage) GetDomain() string { return getDomain(node.QualifyImage(image.Ref)) }
