package fixers

import (
	"errors"
	"runtime"

	"github.com/nodemend/nodemend/fixers/internal/diagnose"
	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/faults"
	"github.com/nodemend/nodemend/fixers/internal/host"
	"github.com/nodemend/nodemend/fixers/internal/host/image"
	"github.com/nodemend/nodemend/fixers/internal/host/local"
)

// Options say which node to look at, and what its owner intends. The zero value
// stands for the machine that the process runs on.
type Options struct {
	// Root is a directory that holds a mounted machine image. Only its files are
	// read and changed, and no command is run.
	Root string
	// Config is the kubeadm or KubeKey file that says what the node is to
	// become. The default is /etc/kubernetes/kubeadm-config.yaml, if it exists.
	Config string
	// Command holds the words of the kubeadm init, join or upgrade command that the
	// node is to run, such as {"kubeadm", "init", "--pod-network-cidr=10.244.0.0/16"}.
	// It is not run. With it, the default of Config is the command's --config, or no file.
	Command []string
	// Manifests are files that are meant for kubectl apply.
	Manifests []string
	// Mirror is an image repository to use in place of one that fails, such as
	// "registry.example.com/k8s". No other third party is ever used.
	Mirror string
	// Only restricts the checks to these faults. [Fix] applies the plan of a
	// warning only if Only names it.
	Only []ID
}

// openTarget validates the options, and returns the node that they select with its writer.
func (o Options) openTarget() (*diagnose.Target, host.Writer, error) {
	h, writer, err := openHost(o.Root)
	if err != nil {
		return nil, nil, err
	}
	target, err := diagnose.NewTarget(h, faults.All, diagnose.Options{
		Config: o.Config, Command: o.Command, Manifests: o.Manifests, Mirror: o.Mirror,
		Only: convertIDs[fault.ID](o.Only),
	})
	return target, writer, err
}

// openHost returns the machine image in the directory root, or for "" the running machine.
func openHost(root string) (host.Host, host.Writer, error) {
	if root != "" {
		directory, err := image.Open(root)
		return image.NewHost(directory), image.NewWriter(directory), err
	}
	if runtime.GOOS != "linux" {
		return host.Host{}, nil, errors.New("this machine is not a Linux node: use --ssh HOST or --root DIR")
	}
	return local.NewHost("/"), local.NewWriter("/"), nil
}
