package harness

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/nodemend/nodemend/harness/engine"
	"github.com/nodemend/nodemend/harness/internal/kubeadm"
)

// KubeadmConfigPath is the config with which kubeadm runs on each node.
const KubeadmConfigPath = kubeadm.ConfigPath

func (h *Harness) newKubeadmOptions(nodeType NodeType, scaledMinute time.Duration) kubeadm.Options {
	return kubeadm.Options{
		Versions: h.Versions, IsContainer: nodeType == Container, IsUntuned: h.Untuned,
		EngineHasCgroupV2: h.HasCgroupV2(), ScaledMinute: scaledMinute,
	}
}

// provisionKubeadm installs what kubeadm needs on a new node.
func (n *Node) provisionKubeadm(ctx context.Context) error {
	opts := n.lab.harness.newKubeadmOptions(n.Type, n.lab.ScaleTimeout(time.Minute))
	if opts.NeedsCgroupV1Wrapper() {
		const script = "cat >/usr/local/sbin/kubeadm && chmod 755 /usr/local/sbin/kubeadm"
		if _, err := n.RunWithStdin(ctx, strings.NewReader(kubeadm.CgroupV1Wrapper), script); err != nil {
			return err
		}
	}
	if n.spec.IsRestored {
		return nil
	}
	if opts.IsUntuned {
		if _, err := n.Run(ctx, "rm /etc/kubernetes/patches/corednsdeployment.yaml"); err != nil {
			return err
		}
	}
	config, err := kubeadm.RenderConfig(opts)
	if err != nil {
		return err
	}
	return n.WriteFile(ctx, KubeadmConfigPath, config)
}

// PatchKubeadmConfig merges YAML documents into those of the same kind in the node's
// kubeadm config. A null removes a setting, and a document of a new kind is added.
// Settings use v1beta4, also if kubeadm is too old to read that.
func (n *Node) PatchKubeadmConfig(ctx context.Context, settings string) error {
	return n.editKubeadmConfig(ctx, func(config string) (string, error) {
		return kubeadm.PatchConfig(n.lab.harness.Versions, config, settings)
	})
}

func (n *Node) editKubeadmConfig(ctx context.Context, edit func(config string) (string, error)) error {
	config, err := n.Run(ctx, "cat "+KubeadmConfigPath)
	if err != nil {
		return err
	}
	if config, err = edit(config); err != nil {
		return err
	}
	return n.WriteFile(ctx, KubeadmConfigPath, config)
}

// StartInit starts kubeadm init, with its preflight checks. On success, the process
// continues with CompleteInit.
func (n *Node) StartInit() *Process { return n.StartInitWithFlags("--config " + KubeadmConfigPath) }

// StartInitWithFlags is StartInit with flags, which are shell words, in place of --config.
func (n *Node) StartInitWithFlags(flags string) *Process {
	return n.startProcess(n.lab.ctx, "kubeadm init "+flags, n.CompleteInit)
}

// RemoveKubeadmConfig deletes the node's kubeadm config. The settings that a container needs become
// flags in /etc/default/kubelet, and CompleteInit then sets kube-proxy's.
func (n *Node) RemoveKubeadmConfig(ctx context.Context) error {
	if _, err := n.Run(ctx, "rm "+KubeadmConfigPath+"\n"+kubeadm.WriteTuningPatchesScript); err != nil || n.Type != Container {
		return err
	}
	n.needsKubeProxySettings.Store(true)
	return n.WriteFile(ctx, "/etc/default/kubelet", kubeadm.RenderKubeletFlags(n.lab.harness.newKubeadmOptions(n.Type, 0)))
}

// CompleteInit runs the follow-up steps that kubeadm init prints: it gives root a
// kubeconfig and installs the pod network add-on.
func (n *Node) CompleteInit(ctx context.Context) error {
	n.recordInitTime()
	if _, err := n.Run(ctx, "install -D -m 600 "+kubeadm.AdminKubeconfigPath+" /root/.kube/config"); err != nil {
		return err
	}

	if n.needsKubeProxySettings.Load() {
		if _, err := n.Run(ctx, kubeadm.ConfigureKubeProxyScript); err != nil {
			return err
		}
	}

	n.lab.mu.Lock()
	isDisabled := n.lab.isPodNetworkDisabled
	n.lab.mu.Unlock()
	if isDisabled {
		return nil
	}
	// A fault may make the API server unavailable again right after init.
	return n.lab.PollUntil(ctx, func(ctx context.Context) error {
		_, err := n.Run(ctx, "kubectl apply --validate=false -f /etc/lab/podnet.yaml")
		if errors.As(err, new(engine.ExitError)) {
			return &AssertionError{Expected: "the pod network to be applied", Actual: err.Error()}
		}
		return err
	})
}

func (n *Node) recordInitTime() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.initTime = time.Now()
}

// InitTime returns when kubeadm init last succeeded on the node, or the zero time.
func (n *Node) InitTime() time.Time {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.initTime
}

// StartJoin starts kubeadm join with a new token. The node's config becomes a
// JoinConfiguration, which a second join uses unchanged.
func (n *Node) StartJoin(ctx context.Context, controlPlane *Node) (*Process, error) {
	joinCommand, err := controlPlane.Run(ctx, kubeadm.PrintJoinCommand)
	if err != nil {
		return nil, err
	}
	err = n.editKubeadmConfig(ctx, func(config string) (string, error) { return kubeadm.NewJoinConfig(config, joinCommand) })
	if err != nil {
		return nil, err
	}
	return n.Start("kubeadm join --config " + KubeadmConfigPath), nil
}
