// Package images holds the faults of container images and registries.
package images

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/nodemend/nodemend/fixers/internal/change"
	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/node/images"
)

// importCommand loads an image archive into the store that CRI reads.
const importCommand = "`ctr -n k8s.io images import`"

// localCopyRule is the part of each fault's Fix that says when a local image needs --force.
const localCopyRule = "A copy on the node needs --force if a user's pod uses it, or unless it has the required digest " +
	"or comes from --mirror, the cluster's image repository, registry.k8s.io or k8s.gcr.io."

// imageSource is an image that can replace another.
type imageSource struct {
	ref     string
	isLocal bool
	// doubt is a clause that says why the image needs --force, or "".
	doubt string
}

// newImageSource returns ref as a source. isTrusted says whether its name proves its origin.
func newImageSource(n *node.Node, ref string, isLocal, isTrusted bool) imageSource {
	candidate := imageSource{ref: ref, isLocal: isLocal}
	if isLocal {
		candidate.doubt = images.DescribeUserPodUse(n, ref)
	}
	if !isTrusted && candidate.doubt == "" {
		candidate.doubt = "it is not from --mirror, the cluster's image repository or Kubernetes' registries"
	}
	return candidate
}

// addRisk makes proposal require --force if the source is in doubt as a replacement for target.
func (s imageSource) addRisk(proposal *change.Proposal, target string) {
	if s.doubt != "" {
		proposal.Risks = append(proposal.Risks,
			fmt.Sprintf("%s would run as %s, but %s. Check who built it.", s.ref, target, s.doubt))
	}
}

// findImageSource returns the best replacement for ref: a trusted local copy, then an image
// that can be pulled, then a local copy that needs --force.
func findImageSource(ctx context.Context, n *node.Node, ref string) (imageSource, bool) {
	_, name, tag := node.SplitImage(ref)
	_, digest, hasDigest := strings.Cut(ref, "@")
	alternatives := images.ListAlternativeSources(n, ref)
	localImages, _ := images.GetLocalImages(n) // recorded by Memoize
	var doubtful []imageSource
	for _, image := range localImages {
		_, localName, localTag := node.SplitImage(image.Name)
		isSameDigest := hasDigest && strings.HasSuffix(image.Name, "@"+digest)
		isSameTag := tag != "" && localName == name && localTag == tag
		if !isSameDigest && !isSameTag || !images.IsNative(ctx, n, image) {
			continue
		}
		isTrusted := isSameDigest || slices.Contains(alternatives, image.Name) || images.IsTrustedSource(n, image.Name)
		candidate := newImageSource(n, image.Name, true, isTrusted)
		if candidate.doubt == "" {
			return candidate, true
		}
		doubtful = append(doubtful, candidate)
	}
	images.StartProbes(n, alternatives...)
	for _, alternative := range alternatives {
		// A pull would overwrite a local image of that name, which undo could not restore.
		_, isPresent := images.FindLocalImage(n, alternative)
		if !isPresent && images.IsPullable(n.BestEffort(), alternative) {
			return imageSource{ref: alternative}, true
		}
	}
	if len(doubtful) == 0 {
		return imageSource{}, false
	}
	return doubtful[0], true
}

// provideImage proposes to make replacement available as ref. backupTag, if not "", keeps the
// image that ref names now.
func provideImage(proposal *change.Proposal, replacement imageSource, ref, backupTag string) {
	if !replacement.isLocal {
		proposal.AddAction(change.PullImage{Reference: replacement.ref})
	}
	proposal.AddAction(change.TagImage{Reference: ref, Source: replacement.ref, BackupTag: backupTag})
	replacement.addRisk(proposal, ref)
}

// buildMissingImagesFinding returns a finding whose proposal provides each missing image that has a source.
func buildMissingImagesFinding(ctx context.Context, n *node.Node, missing []images.MissingImage) fault.Finding {
	finding := fault.Finding{Evidence: describeMissingImages(n, missing), Proposal: &change.Proposal{}}
	var unavailable []string
	for _, image := range missing {
		if replacement, found := findImageSource(ctx, n, image.Ref); found {
			provideImage(finding.Proposal, replacement, image.Ref, "")
		} else {
			unavailable = append(unavailable, image.Ref)
		}
	}
	switch {
	case len(unavailable) == 0:
		finding.Remedy = "Put the images on the node under the names that it requires."
		finding.Proposal.Notes = []string{"This provides the images only on this node, and only in these versions."}
	case n.Mirror == "" && isRequiredByInit(missing) && !images.IsUpstream(unavailable[0]):
		finding.Remedy = fmt.Sprintf("Check the spelling of the image repository. If it is correct, name one that has "+
			"the images with --mirror, or load them with %s: %s.", importCommand, strings.Join(unavailable, ", "))
	case n.Mirror == "":
		finding.Remedy = fmt.Sprintf("Name a repository that has the images with --mirror, or load them with %s: %s.",
			importCommand, strings.Join(unavailable, ", "))
	default:
		finding.Remedy = fmt.Sprintf("%s does not provide these either. Push them there, or load them with %s: %s.",
			n.Mirror, importCommand, strings.Join(unavailable, ", "))
	}
	return finding
}

func isRequiredByInit(missing []images.MissingImage) bool {
	return slices.ContainsFunc(missing, func(image images.MissingImage) bool {
		return image.RequiredBy == images.RequiredByKubeadm
	})
}

// describeMissingImages returns the evidence for missing, after the origin of kubeadm's repository.
func describeMissingImages(n *node.Node, missing []images.MissingImage) []string {
	var evidence []string
	if source := images.InferSource(n.BestEffort()); isRequiredByInit(missing) && source.Origin != "" {
		evidence = []string{fmt.Sprintf("the image repository is %s, from %s", source.Repository, source.Origin)}
	}
	return append(evidence, images.DescribeMissingImages(missing)...)
}
