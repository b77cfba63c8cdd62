package wrapper

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// callersVariable lists the programs named kubeadm that outer nodemend processes have started.
// One that starts nodemend again is a script or a copy of nodemend, and is skipped.
const callersVariable = "NODEMEND_KUBEADM_CALLERS"

// The exit statuses of a shell for a command that it cannot start.
const (
	exitNotExecutable = 126
	exitNotFound      = 127
)

// program is the kubeadm to run.
type program struct {
	path        string
	environment []string
	// isNested is set if an outer nodemend kubeadm has already decided whether to check the node.
	isNested bool
}

// findKubeadm returns the first kubeadm in PATH that is neither nodemend nor one of its callers.
func findKubeadm() (program, error) {
	executable, err := os.Executable()
	if err != nil {
		return program{}, err
	}
	callers := filepath.SplitList(os.Getenv(callersVariable))
	for _, directory := range filepath.SplitList(os.Getenv("PATH")) {
		if !filepath.IsAbs(directory) {
			continue
		}
		path, err := exec.LookPath(filepath.Join(directory, "kubeadm"))
		isCandidate := func(other string) bool { return isSameFile(path, other) }
		if err != nil || isCandidate(executable) || slices.ContainsFunc(callers, isCandidate) {
			continue
		}
		environment := slices.DeleteFunc(os.Environ(), func(entry string) bool {
			return strings.HasPrefix(entry, callersVariable+"=")
		})
		environment = append(environment, callersVariable+"="+strings.Join(append(callers, path), string(filepath.ListSeparator)))
		return program{path: path, environment: environment, isNested: len(callers) > 0}, nil
	}
	return program{}, errors.New("kubeadm is not in PATH, apart from links to nodemend")
}

// IsKubeadmInstalled reports whether [Main] has a kubeadm to run.
func IsKubeadmInstalled() bool {
	_, err := findKubeadm()
	return err == nil
}

func isSameFile(path, otherPath string) bool {
	info, err := os.Stat(path)
	otherInfo, otherErr := os.Stat(otherPath)
	return err == nil && otherErr == nil && os.SameFile(info, otherInfo)
}

// replaceProcess makes this process kubeadm. It returns only on failure.
func (p program) replaceProcess(args []string) error {
	err := syscall.Exec(p.path, append([]string{p.path}, args...), p.environment)
	return fmt.Errorf("execute %s: %w", p.path, err)
}
