// Package input finds the files and settings that a component reads, and says which of
// them are damaged, have changed, or are named by the component's errors.
package input

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/nodemend/nodemend/fixers/internal/config/source"
	"github.com/nodemend/nodemend/fixers/internal/config/systemd"
	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/node/certs"
	"github.com/nodemend/nodemend/fixers/internal/node/network"
	"github.com/nodemend/nodemend/fixers/internal/runtime"
)

// kind selects how a file is validated.
type kind int

const (
	// kindOptional is a file that may be absent or empty.
	kindOptional kind = iota
	kindRequired
	kindProgram
	// kindPEM holds certificates or keys.
	kindPEM
	kindKubeconfig
	// kindCheckpoint is a JSON file in which the kubelet keeps state.
	kindCheckpoint
)

// File is something on the node that a component reads.
type File struct {
	Path string
	kind kind
	// namedBy says which setting names the file, or is "".
	namedBy string
	// keyPath is the private key that belongs to a certificate, or "".
	keyPath string
	// isGenerated marks a file that a component rewrites in normal operation.
	isGenerated bool
	// isShadowed marks a program that one earlier in the search path hides. That may be a wrapper which runs it.
	isShadowed bool
}

// List returns the files that component reads. A file that cannot be determined is left out.
func List(n *node.Node, component fault.Component) []File {
	files, _ := getFiles(n, string(component)) // readFiles returns no error
	return files
}

var getFiles = node.MemoizeByName(readFiles)

func readFiles(_ context.Context, n *node.Node, name string) ([]File, error) {
	n = n.BestEffort() // a damaged file is what this package looks for
	var files []File
	switch fault.Component(name) {
	case fault.ComponentRuntime:
		files = listRuntimeFiles(n)
	case fault.ComponentKubelet:
		files = listKubeletFiles(n)
	case fault.ComponentNode:
		files = append(listKubeconfigFiles(n, File{Path: node.GetKubeletKubeconfigPath(n)}),
			File{Path: "/etc/hostname", isGenerated: true})
	case fault.ComponentCNI:
		files = listCNIFiles(n)
	case fault.ComponentServices, fault.ComponentDNS:
	default:
		files = listStaticPodFiles(n, name)
	}
	seen := map[string]bool{"": true}
	return slices.DeleteFunc(files, func(file File) bool {
		isRepeat := seen[file.Path] && file.keyPath == ""
		seen[file.Path] = true
		return isRepeat
	}), nil
}

// listUnitFiles returns the files of a systemd unit, and the program that it starts.
func listUnitFiles(n *node.Node, name string) []File {
	var files []File
	for _, dropIn := range node.ListDropIns(n, "systemd/system/"+name+".d") {
		files = append(files, File{Path: dropIn})
	}
	unit, err := systemd.Load(n.Files, name)
	if err != nil {
		state, _ := node.GetUnitState(n, name) // without it, the drop-ins are all that is known
		return append(files, File{Path: cmp.Or(state["FragmentPath"], path.Join(node.SystemUnitDirectory, name))})
	}
	for _, file := range unit.Files {
		files = append(files, File{Path: file})
	}
	if len(unit.Command) > 0 && path.IsAbs(unit.Command[0].Value) {
		files = append(files, File{Path: unit.Command[0].Value, kind: kindProgram,
			namedBy: unit.Command[0].Origin.String()})
	}
	return files
}

func listRuntimeFiles(n *node.Node) []File {
	containerRuntime := runtime.Get(n)
	var files []File
	for _, unit := range containerRuntime.ListUnits() {
		files = append(files, listUnitFiles(n, unit)...)
	}
	for _, file := range containerRuntime.ListConfigFiles() {
		files = append(files, File{Path: file})
	}
	programs, _ := containerRuntime.ListRequiredPrograms() // only containerd's are known
	for _, program := range programs {
		files = append(files, findPrograms(n, program.Name, program.Directories)...)
	}
	return files
}

// findPrograms returns the files called name in directories, executable or not.
func findPrograms(n *node.Node, name string, directories []string) []File {
	effective := node.FindProgramIn(n, directories, name)
	files := []File{{Path: effective, kind: kindProgram}}
	resolved, _ := n.Files.Follow(effective) // directories such as /sbin are links
	seen := []string{resolved}
	for _, directory := range directories {
		candidate := path.Join(directory, name)
		if target, err := n.Files.Follow(candidate); err == nil && n.Files.Exists(candidate) &&
			!slices.Contains(seen, target) {
			files, seen = append(files, File{Path: candidate, kind: kindProgram,
				isShadowed: effective != ""}), append(seen, target)
		}
	}
	return files
}

func listKubeletFiles(n *node.Node) []File {
	files := append(listUnitFiles(n, node.KubeletUnit), File{Path: node.KubeletConfigPath},
		File{Path: node.KubeletFlagsPath})
	if kubelet, err := node.GetKubeletConfig(n); err == nil {
		for _, file := range kubelet.Files {
			files = append(files, File{Path: file})
		}
	}
	if !n.Files.Exists(node.BootstrapKubeconfigPath) && node.HasKubeletJoined(n) {
		files = append(files, File{Path: node.GetClusterCAPath(n), kind: kindPEM})
		files = append(files, listKubeconfigFiles(n, File{Path: node.GetKubeletKubeconfigPath(n)})...)
	}
	checkpoints, _ := source.Glob(n.Files, node.GetKubeletPath(n, "*_state")) // an unreadable directory has none
	for _, checkpoint := range checkpoints {
		files = append(files, File{Path: checkpoint, kind: kindCheckpoint, isGenerated: true})
	}
	serving := node.GetKubeletPath(n, "pki") + "/kubelet"
	if n.Files.Exists(serving+".crt") && n.Files.Exists(serving+".key") {
		files = append(files, File{Path: serving + ".crt", kind: kindPEM, keyPath: serving + ".key"},
			File{Path: serving + ".key", kind: kindPEM})
	}
	return files
}

// listKubeconfigFiles returns a kubeconfig, and the certificate file that it names.
func listKubeconfigFiles(n *node.Node, file File) []File {
	file.kind = kindKubeconfig
	config, _ := certs.ReadKubeconfig(n, file.Path) // inspect reports the error
	if config == nil || config.Client.File == file.Path {
		return []File{file}
	}
	client := File{Path: config.Client.File, kind: kindPEM, namedBy: file.Path}
	if client.Path == node.GetRotatedCertificatePath(n) {
		client.keyPath, client.isGenerated = client.Path, true
	}
	return []File{file, client}
}

func listCNIFiles(n *node.Node) []File {
	paths, _ := n.Files.List(network.GetCNIDirectory(n)) // the cni component reports an unreadable directory
	var files []File
	for _, file := range paths {
		if strings.Contains(path.Ext(file), "conf") || path.Ext(file) == ".json" {
			files = append(files, File{Path: file})
		}
	}
	config, configErr := network.GetCNIConfig(n)
	directories, err := runtime.Get(n).GetCNIBinaryDirectories()
	if configErr != nil || err != nil {
		return files
	}
	for _, plugin := range append(config.ListBinaries(), "loopback") {
		files = append(files, findPrograms(n, plugin, directories.GetEffective())...)
	}
	return files
}
