package kubeadm

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/nodemend/nodemend/fixers/internal/change"
	"github.com/nodemend/nodemend/fixers/internal/config/kubeadm"
	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/manifest"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/remedy"
	"github.com/nodemend/nodemend/fixers/internal/signature"
)

// RemovedAPIVersion is the fault of a manifest or kubeadm config in an API version that is no longer served.
var RemovedAPIVersion = fault.Fault{
	ID:      "removed-api-version",
	Summary: "A manifest or kubeadm configuration uses an API version that this release no longer serves.",
	Remedy: "Use the add-on's current manifest, or move each object to the version now served (apps/v1 also " +
		"needs spec.selector; PodSecurityPolicy is gone). Convert a kubeadm file with `kubeadm config " +
		"migrate`, using a release that still reads it.",
	Confirm: "kubectl api-versions; kubeadm config print init-defaults | grep apiVersion",
	Breaks:  fault.ComponentCNI,
	Check:   checkRemovedAPIVersion,
	Detection: "A `--manifest` file or the kubeadm config has an API version that the cluster's or kubeadm's release" +
		" does not read.",
	Fix: "Converts what loses nothing, and keeps comments. Otherwise it names the kubeadm releases that " +
		"migrate the file, or what to change by hand.",
	Signatures: []*signature.Signature{
		signature.Proves("no matches for kind|no matches for extensions|no matches for apps/|no kind").Matching(
			`(?:version|for)\s*"?(?:extensions/|(?:apps|batch|policy|autoscaling|(?:rbac\.authorization|networking|apiextensions|` +
				`admissionregistration|apiregistration|scheduling|storage|certificates|coordination|discovery|events|node|` +
				`authentication|authorization|flowcontrol\.apiserver|kubeadm)\.k8s\.io)/v\d(?:alpha|beta))`).
			Unless("kubeadm-config ConfigMap"),
		signature.Proves("no matches for kind PodSecurityPolicy|uses an old API spec").Unless("kubeadm-config ConfigMap"),
		signature.Proves("contains deprecated or removed kubernetes api|contains removed kubernetes api"),
		signature.Suggests("failed to list v1beta", "could not find the requested resource").
			Matching(`v1beta\d\.(?:Ingress|CronJob|PodSecurityPolicy|PodDisruptionBudget|EndpointSlice|` +
				`Deployment|DaemonSet|ReplicaSet|CustomResourceDefinition)`),
		signature.Proves("experimental API spec: kubeadm.k8s.io"),
		// The version was raised by hand, without the selector that apps/v1 needs.
		signature.Suggests("missing required field selector in io.k8s.api.apps.v1"),
	},
	Messages: []string{
		`no matches for kind "DaemonSet" in version "extensions/v1beta1"`,
		`your configuration file uses an old API spec: "kubeadm.k8s.io/v1beta2"`,
	},
}

func checkRemovedAPIVersion(_ context.Context, pass *fault.Pass) ([]fault.Finding, error) {
	n := pass.Node
	finding := fault.Finding{Proposal: &change.Proposal{}}
	remedies, err := checkKubeadmConfigVersion(n, &finding)
	for _, file := range n.Manifests {
		fileRemedies, fileErr := checkManifestVersions(n, &finding, file)
		remedies, err = append(remedies, fileRemedies...), errors.Join(err, fileErr)
	}
	if len(finding.Evidence) == 0 {
		return nil, err
	}
	finding.Remedy = strings.Join(remedies, " ")
	return []fault.Finding{finding}, err
}

// checkKubeadmConfigVersion adds to a finding the documents of the kubeadm config that
// the node's kubeadm cannot read, and returns the remedies.
func checkKubeadmConfigVersion(n *node.Node, finding *fault.Finding) ([]string, error) {
	config, err := node.GetKubeadmConfig(n)
	if err != nil || config.Path == "" || config.KubeKey {
		return nil, err
	}
	// A file left from an init long ago is read by nothing, unless it is named.
	if node.GetKubeadmIntent(n).File.Data == nil && n.Files.Exists(node.KubeletKubeconfigPath) {
		return nil, nil
	}
	release, err := node.GetVersion(n.BestEffort(), "kubeadm") // else the cluster's release decides
	if err != nil {
		if release, err = node.GetClusterVersion(n); err != nil {
			return nil, err
		}
	}
	var steps []kubeadm.Migration
	unsupported := config.ListUnsupportedDocuments(int(release.Minor()))
	for _, document := range unsupported {
		finding.Evidence = append(finding.Evidence, fmt.Sprintf("%s: %s", document.Origin, document.Reason))
		if len(document.Steps) > len(steps) {
			steps = document.Steps
		}
	}
	switch {
	case len(unsupported) == 0:
		return nil, nil
	case len(steps) == 0:
		return []string{"Use a kubeadm that reads " + config.Path +
			", or write the file again from `kubeadm config print init-defaults`."}, nil
	}
	var releases []string
	for _, step := range steps {
		releases = append(releases, fmt.Sprintf("kubeadm 1.%d (to %s)", step.Minor, step.To))
	}
	migrate := fmt.Sprintf("Run `kubeadm config migrate` on %s with %s", config.Path, strings.Join(releases, ", then "))
	convert := func(data []byte) ([]byte, error) { return convertKubeadmConfig(data, unsupported) }
	data, err := node.GetKubeadmIntent(n).File.Read(n.Files)
	if err != nil {
		return nil, err
	}
	if _, convertErr := convert(data); convertErr != nil {
		return []string{fmt.Sprintf("%s: %v.", migrate, convertErr)}, nil
	}
	remedy.RewriteInput(finding.Proposal, node.GetKubeadmIntent(n).File, convert)
	return []string{fmt.Sprintf("Convert %s to %s.", config.Path, steps[len(steps)-1].To)}, nil
}

// checkManifestVersions adds to a finding the objects of a manifest that the
// cluster does not serve, with their conversion, and returns the remedies.
func checkManifestVersions(n *node.Node, finding *fault.Finding, file node.InputFile) ([]string, error) {
	release, err := node.GetClusterVersion(n)
	if err != nil {
		return nil, err
	}
	data, err := file.Read(n.Files)
	if err != nil {
		return nil, err
	}
	minor := int(release.Minor())
	result, err := manifest.Check(file.Path, data, minor)
	if err != nil {
		return nil, err
	}
	var remedies []string
	for _, object := range result.Removed {
		finding.Evidence = append(finding.Evidence, fmt.Sprintf("%s: %s %s is in %s, which Kubernetes 1.%d removed; this cluster is 1.%d",
			object.Origin, object.Kind, object.Name, object.APIVersion, object.RemovedIn, minor))
		switch {
		case object.Replacement == "":
			remedies = append(remedies, fmt.Sprintf("The kind %s is gone: remove %s, or get a newer manifest.",
				object.Kind, object.Name))
		case object.Obstacle != "":
			remedies = append(remedies, fmt.Sprintf("Convert %s %s to %s by hand: %s.",
				object.Kind, object.Name, object.Replacement, strings.TrimSuffix(object.Obstacle, ".")))
		default:
			remedies = append(remedies, fmt.Sprintf("Convert %s %s to %s.", object.Kind, object.Name, object.Replacement))
		}
	}
	if result.Edit != nil {
		remedy.RewriteInput(finding.Proposal, file, func(data []byte) ([]byte, error) {
			result, err := manifest.Check(file.Path, data, minor)
			if err != nil || result.Edit == nil {
				return data, err
			}
			return result.Edit.New, nil
		})
	}
	return remedies, nil
}
