package kubeadm

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/nodemend/nodemend/fixers/internal/config/source"
	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/host/filestate"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/node/cluster"
	"github.com/nodemend/nodemend/fixers/internal/signature"
)

// StaticPodManifestMissing is the fault of a control plane that lacks one of its manifests.
var StaticPodManifestMissing = fault.Fault{
	ID:      "static-pod-manifest-missing",
	Summary: "A control-plane component does not run, because its static pod manifest is missing.",
	Remedy: "Move the manifest back, or restore it from a backup. Otherwise write it again with `kubeadm init phase " +
		"control-plane COMPONENT` or `kubeadm init phase etcd local`, with the cluster's own --config; that " +
		"loses manual edits. The cluster needs no reset.",
	Confirm: "ls -l /etc/kubernetes/manifests /etc/kubernetes/*.yaml",
	Detection: "A node that has run in a cluster has a control-plane component's credentials, or a stacked etcd's " +
		"data, but no manifest for it, and kubeadm is not running.",
	Fix: "Prints the command that moves the manifest back, if exactly one valid copy that belongs to root is in or " +
		"just below /etc/kubernetes, /root or /tmp and is of the other components' release. It writes no new manifest.",
	Breaks: fault.ComponentAPIServer,
	Check:  checkStaticPodManifestMissing,
	Signatures: []*signature.Signature{
		signature.Proves("manifest files not found", "kube-apiserver|kube-controller-manager|kube-scheduler"),
		signature.Suggests("open /etc/kubernetes/manifests/", "no such file").Unless(manifestRejected).
			Matching(`manifests/(?:etcd|kube-apiserver|kube-controller-manager|kube-scheduler)\.yaml:\s*no\s*such`),
	},
	Messages: []string{
		"[ERROR StaticPodManifest]: manifest files not found: [kube-apiserver]",
		"open /etc/kubernetes/manifests/kube-apiserver.yaml: no such file or directory",
	},
}

func checkStaticPodManifestMissing(_ context.Context, pass *fault.Pass) ([]fault.Finding, error) {
	n := pass.Node
	if err := requireKubeadmNode(n); err != nil {
		return nil, err
	}
	manifests, err := node.GetManifests(n)
	if err != nil || cluster.IsKubeadmRunning(n) {
		return nil, err
	}
	var finding fault.Finding
	for _, component := range node.ControlPlaneComponents {
		isPresent := slices.ContainsFunc(manifests, func(manifest node.Manifest) bool {
			return manifest.GetComponent() == component || manifest.Name == component
		})
		if isPresent {
			continue
		}
		proof := cluster.FindComponentFile(n, component)
		if proof == "" {
			continue
		}
		finding.Component = cmp.Or(finding.Component, fault.Component(component))
		file := path.Join(node.GetManifestDirectory(n), component+".yaml")
		finding.Evidence = append(finding.Evidence, fmt.Sprintf("%s is missing, but the node has %s", file, proof))
		copies := findManifestCopies(n, component)
		for _, candidate := range copies {
			finding.Evidence = append(finding.Evidence, candidate.Path+" is a manifest of "+component)
		}
		if len(copies) == 1 && isSameRelease(copies[0], manifests) {
			finding.Commands = append(finding.Commands,
				shellquote.Join("mkdir", "-p", path.Dir(file))+" && "+shellquote.Join("mv", "-n", copies[0].Path, file))
		}
	}
	if len(finding.Evidence) == 0 {
		return nil, nil
	}
	return []fault.Finding{finding}, nil
}

// findManifestCopies returns the valid manifests of component in the directories to which one is
// usually moved. Only root's count: the kubelet would run another user's file with root's privileges.
func findManifestCopies(n *node.Node, component string) []node.Manifest {
	n = n.BestEffort() // a copy only adds evidence
	var copies []node.Manifest
	for _, directory := range []string{node.KubernetesDirectory, "/root", "/tmp"} {
		for _, pattern := range []string{"/*" + component + ".yaml*", "/*/*" + component + ".yaml*"} {
			files, _ := source.Glob(n.Files, directory+pattern)
			for _, file := range files {
				if !isWritableOnlyByRoot(n, file) || (path.Dir(file) != directory && !isWritableOnlyByRoot(n, path.Dir(file))) {
					continue
				}
				if manifest := node.ReadManifest(n, file); manifest.Name == component && validateManifest(manifest) == nil {
					copies = append(copies, manifest)
				}
			}
		}
	}
	return copies
}

func isWritableOnlyByRoot(n *node.Node, file string) bool {
	state, err := n.Files.State(file)
	isLink := state.Kind != filestate.File && state.Kind != filestate.Dir
	return err == nil && !isLink && state.UID == 0 && state.Mode&0o022 == 0
}

// isSameRelease reports whether candidate has the image tag of the other Kubernetes components.
// If not, it is a backup from before an upgrade.
func isSameRelease(candidate node.Manifest, manifests []node.Manifest) bool {
	getTag := func(manifest node.Manifest) string {
		_, _, tag := node.SplitImage(manifest.Spec.Containers[0].Image)
		return tag
	}
	return candidate.Name == "etcd" || !slices.ContainsFunc(manifests, func(other node.Manifest) bool {
		return other.Err == nil && strings.HasPrefix(other.GetComponent(), "kube-") && getTag(other) != getTag(candidate)
	})
}
