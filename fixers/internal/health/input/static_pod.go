package input

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemend/nodemend/fixers/internal/config/source"
	"github.com/nodemend/nodemend/fixers/internal/node"
)

// manifest is a valid static pod manifest with the positions of its fields.
type manifest struct {
	node.Manifest
	file *node.YAMLFile
}

// FindManifest returns the manifest of a control-plane component, valid or not. If the
// node has none, the result has only the Path that kubeadm would write.
func FindManifest(n *node.Node, component string) (result node.Manifest, isPresent bool) {
	manifests, _ := node.GetManifests(n) // recorded by Memoize
	result.Path = path.Join(node.GetManifestDirectory(n), component+".yaml")
	for _, candidate := range manifests {
		if candidate.GetComponent() == component || candidate.Name == component && !isPresent {
			result, isPresent = candidate, true
		}
	}
	return result, isPresent
}

func parseManifest(n *node.Node, component string) (manifest, bool) {
	found, isPresent := FindManifest(n, component)
	if !isPresent || found.Err != nil {
		return manifest{}, false
	}
	file, err := node.ParseYAMLFile(found.Path, found.Data)
	return manifest{found, file}, err == nil
}

// findOrigin returns the position of the field at key.
func (m manifest) findOrigin(key ...string) source.Origin {
	origin := source.Origin{Path: m.Path}
	if field := m.file.Get(key...); field != nil {
		origin.Line = field.Line
	}
	return origin
}

// listFlags returns the flags of the manifest's first container.
func (m manifest) listFlags() []setting {
	var flags []setting
	for _, field := range []string{"command", "args"} {
		for index, argument := range m.file.Strings("spec", "containers", "0", field) {
			if name, value, _ := strings.Cut(argument, "="); strings.HasPrefix(name, "-") {
				origin := m.findOrigin("spec", "containers", "0", field, strconv.Itoa(index))
				flags = append(flags, setting{name: strings.TrimLeft(name, "-"), value: value, text: argument,
					origin: origin})
			}
		}
	}
	return flags
}

// findHostPath returns the path on the node of a path in the container. It returns "" if no hostPath volume holds it.
func (m manifest) findHostPath(containerPath string) string {
	var best corev1.VolumeMount
	for _, mount := range m.Spec.Containers[0].VolumeMounts {
		mount.MountPath = path.Clean(mount.MountPath)
		if strings.HasPrefix(containerPath+"/", mount.MountPath+"/") && len(mount.MountPath) > len(best.MountPath) {
			best = mount
		}
	}
	for _, volume := range m.Spec.Volumes {
		if volume.Name == best.Name && volume.HostPath != nil {
			return path.Join(volume.HostPath.Path, best.SubPath, strings.TrimPrefix(containerPath, best.MountPath))
		}
	}
	return ""
}

var (
	// inputFlagPattern matches the names of the flags whose value is a file that must exist.
	inputFlagPattern = regexp.MustCompile(`(?:file|config|certificate|key)$`)
	pemPattern       = regexp.MustCompile(`\.(?:crt|key|pub|pem)$`)
)

func (flag setting) isInputFile() bool {
	return inputFlagPattern.MatchString(flag.name) && flag.name != "log-file" && path.IsAbs(flag.value)
}

// keyFlags maps the flag of each certificate to that of its private key.
var keyFlags = map[string]string{
	"cert-file": "key-file", "peer-cert-file": "peer-key-file", "tls-cert-file": "tls-private-key-file",
	"etcd-certfile": "etcd-keyfile", "kubelet-client-certificate": "kubelet-client-key",
	"proxy-client-cert-file": "proxy-client-key-file", "cluster-signing-cert-file": "cluster-signing-key-file",
}

func listStaticPodFiles(n *node.Node, component string) []File {
	found, _ := FindManifest(n, component)
	files := []File{{Path: found.Path}}
	m, isValid := parseManifest(n, component)
	if !isValid {
		return files
	}
	for _, flag := range m.listFlags() {
		file := File{Path: m.findHostPath(flag.value), kind: kindRequired,
			namedBy: fmt.Sprintf("--%s in %s", flag.name, flag.origin)}
		switch {
		case file.Path == "" || !flag.isInputFile():
		case strings.HasSuffix(flag.name, "kubeconfig"):
			files = append(files, listKubeconfigFiles(n, file)...)
		default:
			if pemPattern.MatchString(file.Path) {
				file.kind, file.keyPath = kindPEM, m.findHostPath(cmp.Or(m.GetFlag(keyFlags[flag.name]), "none"))
			}
			files = append(files, file)
		}
	}
	return files
}

// describeUnmountedFiles reports the first flag whose file the container cannot see.
func (m manifest) describeUnmountedFiles() []string {
	for _, flag := range m.listFlags() {
		if (flag.isInputFile() || flag.name == "data-dir") && m.findHostPath(flag.value) == "" {
			return []string{fmt.Sprintf("%s: no hostPath volume is mounted at or above the path of %s", flag.origin,
				flag.text)}
		}
	}
	return nil
}
