package node

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/nodemend/nodemend/fixers/internal/config/kubeadm"
	"github.com/nodemend/nodemend/fixers/internal/host"
)

// InputFile is a file that the user named.
type InputFile struct {
	Path string
	// IsOnNode is set for a file of the node, which a fix may edit. A pipe, or a
	// file outside an image, is only read, and only once.
	IsOnNode bool
	Data     []byte
}

// Read returns the file's current content, or nil if it does not exist.
func (in InputFile) Read(files Files) ([]byte, error) {
	if in.IsOnNode {
		return files.Read(in.Path)
	}
	return in.Data, nil
}

// PassIntentAdvice tells the user how to say what the node is to become.
const PassIntentAdvice = "Give nodemend your command after --, as in `-- kubeadm init FLAGS`, or pass --config."

// KubeadmIntent is what the node is to become: a kubeadm command, a config file, both or neither.
type KubeadmIntent struct {
	// Command is nil if no command is known.
	Command *kubeadm.Command
	// File has no Path if there is no file to read.
	File InputFile
}

// GetKubeadmIntent returns the first of these that exists: the user's inputs, a running kubeadm
// init or join, the file at the default path, and the last init or join that sudo logged.
func GetKubeadmIntent(n *Node) KubeadmIntent {
	intent, _ := getKubeadmIntent(n) // it has no error
	return intent
}

var getKubeadmIntent = Memoize(func(ctx context.Context, n *Node) (KubeadmIntent, error) {
	if n.Command != nil || n.ConfigFile.Path != "" {
		return KubeadmIntent{Command: n.Command, File: n.ConfigFile}, nil
	}
	command := FindRunningCommand(n)
	if _, err := n.BestEffort().Files.Lstat(kubeadm.DefaultPath); command == nil && !IsAbsent(err) {
		return KubeadmIntent{File: InputFile{Path: kubeadm.DefaultPath, IsOnNode: true}}, nil
	}
	if command == nil {
		command = findLoggedCommand(ctx, n)
	}
	if command == nil {
		return KubeadmIntent{}, nil
	}
	return KubeadmIntent{Command: command, File: FindCommandConfig(n, command)}, nil
})

// FindCommandConfig returns the --config file of another process's command. The result is the
// zero value unless that is a regular file, and the same one for every process.
func FindCommandConfig(n *Node, command *kubeadm.Command) InputFile {
	name := command.GetValue(kubeadm.FlagConfig)
	if !strings.HasPrefix(name, "/") || strings.HasPrefix(name, "/dev/") || strings.HasPrefix(name, "/proc/") {
		return InputFile{}
	}
	if info, err := n.Files.Stat(name); err != nil || !info.Mode().IsRegular() {
		return InputFile{}
	}
	return InputFile{Path: name, IsOnNode: true}
}

// foreignProcess matches /proc/PID/status for a process of another user than root, or in a container.
var foreignProcess = regexp.MustCompile(`(?m)^(?:Uid:\s+\d+\s+[1-9]|NSpid:\s+\d+[ \t]+\d)`)

// FindRunningCommand returns the kubeadm init or join that root runs on the node, or nil.
func FindRunningCommand(n *Node) *kubeadm.Command {
	n = n.BestEffort() // a process can exit between two reads
	for _, pid := range FindProcesses(n, "kubeadm") {
		directory := fmt.Sprintf("/proc/%d/", pid)
		isForeign := foreignProcess.MatchString(n.ReadTrimmedFile(directory + "status"))
		command, err := kubeadm.ParseCommand(ReadProcessList(n, pid, "cmdline"))
		if isForeign || err != nil || command.Action == kubeadm.ActionUpgrade || !command.ChangesNode() {
			continue
		}
		command.Source = "the running kubeadm " + string(command.Action)
		if workingDirectory, err := n.Files.ReadLink(directory + "cwd"); err == nil {
			command.ResolvePaths(workingDirectory)
		}
		return command
	}
	return nil
}

// findLoggedCommand returns the last init or join that sudo logged in this boot, or nil. Once
// that command has finished, the node's files have its settings, and the log is not read.
func findLoggedCommand(ctx context.Context, n *Node) *kubeadm.Command {
	n = n.BestEffort() // without the log, the report says what it assumes
	// The last phases of kubeadm init replace the embedded certificate with a path.
	kubeconfig := n.ReadTrimmedFile(KubeletKubeconfigPath)
	if !n.IsLive() || kubeconfig != "" && !strings.Contains(kubeconfig, "client-certificate-data") {
		return nil
	}
	log, _ := n.Query(ctx, host.ReadSudoJournal())
	return kubeadm.FindLastCommand(log)
}
