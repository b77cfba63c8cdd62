package kubeadm

import (
	"cmp"
	"context"
	"errors"
	"path"
	"regexp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/node/cluster"
	"github.com/nodemend/nodemend/fixers/internal/signature"
)

const (
	manifestRejected = "Could not process manifest file|Can't process manifest file|Can't process config file"
	kubeadmManifests = "/etcd.yaml:|/kube-apiserver.yaml:|/kube-controller-manager.yaml:|/kube-scheduler.yaml:"
)

// StaticPodManifestInvalid is the fault of a manifest that the kubelet rejects.
var StaticPodManifestInvalid = fault.Fault{
	ID:      "static-pod-manifest-invalid",
	Summary: "A static pod manifest is not a valid Pod, so the kubelet does not run it.",
	Remedy: "Correct the file, or restore it from a backup; the kubelet reads it again within 20 seconds. " +
		"Keep backups outside the manifest directory. The cluster needs no reset.",
	Confirm: "journalctl -u kubelet | grep 'process manifest file'",
	Detection: "A control-plane manifest, or another YAML or JSON file of kind Pod in the manifest directory, is " +
		"empty, does not parse, has a value of the wrong type, or lacks a required field.",
	Fix:    "Names the file, the line and the cause. It changes nothing, because the intended content is unknown.",
	Breaks: fault.ComponentAPIServer,
	Check:  checkStaticPodManifestInvalid,
	Signatures: []*signature.Signature{
		signature.Proves(manifestRejected, "couldn't parse as pod|invalid pod", kubeadmManifests).
			Matching(`/(?:etcd|kube-apiserver|kube-controller-manager|kube-scheduler)\.yaml\\?["\s:]`),
		// The kubelet logs the same for an unrelated file in the directory.
		signature.Hints(manifestRejected, "couldn't parse as pod|invalid pod"),
	},
	Messages: []string{
		`"Could not process manifest file" err="/etc/kubernetes/manifests/kube-apiserver.yaml: couldn't parse as ` +
			`pod(yaml: line 14: found character that cannot start any token), please check config file"`,
	},
}

// podKind matches the kind of a Pod in YAML or JSON that may not parse.
var podKind = regexp.MustCompile(`(?m)(?:^kind|"kind")\s*:\s*["']?Pod\b`)

func checkStaticPodManifestInvalid(_ context.Context, pass *fault.Pass) ([]fault.Finding, error) {
	n := pass.Node
	if err := requireKubeadmNode(n); err != nil {
		return nil, err
	}
	manifests, err := node.GetManifests(n)
	if err != nil || cluster.IsKubeadmRunning(n) {
		return nil, err
	}
	var evidence []string
	var component fault.Component
	var readErr error
	for _, manifest := range manifests {
		isManifestName := slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(manifest.Path))
		if manifest.GetComponent() == "" && (!isManifestName || !podKind.Match(manifest.Data)) {
			continue
		}
		err := validateManifest(manifest)
		if _, isInvalid := errors.AsType[*node.InvalidFileError](err); isInvalid {
			evidence = append(evidence, err.Error())
			component = cmp.Or(component, fault.Component(manifest.GetComponent()))
		} else {
			readErr = cmp.Or(readErr, err)
		}
	}
	if len(evidence) == 0 {
		return nil, readErr
	}
	return []fault.Finding{{Component: component, Evidence: evidence}}, readErr
}

// validateManifest returns the manifest's own error, or else the first violation of
// those rules of the kubelet that an edit or a truncation is likely to break.
func validateManifest(manifest node.Manifest) error {
	if manifest.Err != nil {
		return manifest.Err
	}
	file, err := node.ParseYAMLFile(manifest.Path, manifest.Data)
	switch {
	case err != nil:
		return err
	case manifest.APIVersion != "v1":
		return file.NewFieldError("must be v1", "apiVersion")
	case manifest.Kind != "Pod":
		return file.NewFieldError("must be Pod", "kind")
	case manifest.Name == "":
		return file.NewFieldError("is required", "metadata", "name")
	}
	for containerIndex, container := range manifest.Spec.Containers {
		newError := func(problem string, key ...string) error {
			return file.NewFieldError(problem, append([]string{"spec", "containers", strconv.Itoa(containerIndex)}, key...)...)
		}
		if container.Image == "" {
			return newError("is required", "image")
		}
		if container.Name == "" {
			return newError("is required", "name")
		}
		for mountIndex, mount := range container.VolumeMounts {
			if !slices.ContainsFunc(manifest.Spec.Volumes, func(volume corev1.Volume) bool { return volume.Name == mount.Name }) {
				return newError("names no entry of spec.volumes", "volumeMounts", strconv.Itoa(mountIndex), "name")
			}
		}
	}
	return nil
}
