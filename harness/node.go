package harness

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kballard/go-shellquote"
	"golang.org/x/sync/errgroup"

	"github.com/nodemend/nodemend/harness/engine"
	"github.com/nodemend/nodemend/harness/internal/network"
	"github.com/nodemend/nodemend/harness/internal/provider"
	"github.com/nodemend/nodemend/harness/internal/provider/kind"
	"github.com/nodemend/nodemend/harness/internal/provider/qemu"
	"github.com/nodemend/nodemend/harness/internal/services"
)

// NodeType selects what a node runs on.
type NodeType string

const (
	// Container is a kind node, which shares the engine's kernel.
	Container NodeType = "kind"
	// VM has its own kernel, with cgroup v2.
	VM NodeType = "vm"
)

// CapacityUnits returns the memory of a node of this type, in multiples of a container node's.
func (t NodeType) CapacityUnits() int {
	if t == VM {
		return (qemu.MemoryMiB + engine.NodeMemoryMiB - 1) / engine.NodeMemoryMiB
	}
	return 1
}

func (h *Harness) getProvider(nodeType NodeType) provider.Provider {
	if nodeType == VM {
		return qemu.Provider{UsesKVM: h.usesKVM}
	}
	return kind.Provider{}
}

func (h *Harness) getNodeImage(nodeType NodeType) (builtImage, error) {
	image := h.containerImage
	if nodeType == VM {
		image = h.vmImage
	}
	if image.tag == "" {
		return image, fmt.Errorf("no image was prepared for the node type %q", nodeType)
	}
	return image, nil
}

const bootTimeout = 2 * time.Minute

// Node is a machine in a lab.
type Node struct {
	Name    string
	Type    NodeType
	Address netip.Addr

	lab  *Lab
	spec provider.Spec

	mu       sync.Mutex
	initTime time.Time

	// needsKubeProxySettings is set if no kubeadm config gives kube-proxy what a container needs.
	needsKubeProxySettings atomic.Bool
}

// AddNode boots a healthy node on which containerd runs and kubeadm has not run.
func (l *Lab) AddNode(ctx context.Context, name string, nodeType NodeType) (*Node, error) {
	image, err := l.harness.getNodeImage(nodeType)
	if err != nil {
		return nil, err
	}
	node := l.allocateNode(name, nodeType, image.tag)
	return node, node.boot(ctx)
}

// AddUnprivilegedNode adds a container node that runs in a user namespace, as
// an unprivileged LXC container does.
func (l *Lab) AddUnprivilegedNode(ctx context.Context, name string) (*Node, error) {
	node, err := l.AddNode(ctx, name, Container)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, l.ScaleTimeout(bootTimeout))
	defer cancel()
	err = errors.Join(
		node.PatchKubeadmConfig(ctx, "{kind: KubeletConfiguration, featureGates: {KubeletInUserNamespace: true}}"),
		node.WriteFile(ctx, "/etc/lab/unprivileged", ""))
	if err != nil {
		return nil, err
	}
	node.spec.HasUserNamespace = true
	return node, node.Reboot(ctx)
}

// allocateNode assigns the next number in the lab, and with it an address, to a node that has not booted.
func (l *Lab) allocateNode(name string, nodeType NodeType, image string) *Node {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.nodeCount++
	l.hasEmulatedVM = l.hasEmulatedVM || l.harness.isEmulated(nodeType)
	container := l.harness.getProvider(nodeType).FormatContainerName(fmt.Sprintf("%s%d", l.prefix, l.nodeCount))
	return &Node{
		Name: name, Type: nodeType, Address: network.GetLANAddress(l.nodeCount + 1), lab: l,
		spec: provider.Spec{Network: l.network, Container: container, Image: image, Number: l.nodeCount, Scale: l.ScaleTimeout},
	}
}

func (n *Node) getMachine() provider.Machine {
	return n.lab.harness.getProvider(n.Type).NewMachine(n.spec)
}

func (n *Node) boot(ctx context.Context) error {
	lab := n.lab
	// The wait for the lock does not count against the timeout.
	if err := lab.acquireEmulationLock(ctx, n.Type); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, lab.ScaleTimeout(bootTimeout))
	defer cancel()
	if err := n.getMachine().Boot(ctx); err != nil {
		return fmt.Errorf("booting %s: %w", n.Name, err)
	}
	if err := lab.network.CheckIsolation(ctx, n.spec.Container); err != nil {
		return err
	}
	lab.mu.Lock()
	lab.nodes[n.Name] = n
	lab.mu.Unlock()
	return n.provision(ctx)
}

func (n *Node) provision(ctx context.Context) error {
	lab := n.lab
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return lab.services.AddDNSRecord(ctx, n.Name, n.Address) })
	group.Go(func() error { return n.Upload(ctx, lab.harness.nodeBinary, "/usr/local/bin/nodemend", 0o755) })
	group.Go(func() error { return n.provisionKubeadm(ctx) })
	group.Go(func() error {
		address := netip.PrefixFrom(n.Address, network.LANPrefixLength)
		gateway, _ := services.LookupHost(services.GatewayHost)
		script := shellquote.Join("/usr/local/lib/lab/provision", n.Name, address.String(), gateway.String())
		_, err := n.RunWithStdin(ctx, bytes.NewReader(lab.services.CACertificate), script)
		return err
	})
	// kubeadm's preflight checks read the kernel's build configuration, which most
	// distributions keep in /boot and not in /proc.
	kernelConfig := "/boot/config-" + lab.harness.engine.Info.KernelVersion
	if _, err := os.Stat(kernelConfig); err == nil && n.Type == Container {
		group.Go(func() error { return n.Upload(ctx, kernelConfig, kernelConfig, 0o644) })
	}
	return group.Wait()
}

// Reboot returns when the node has booted again.
func (n *Node) Reboot(ctx context.Context) error { return n.getMachine().Reboot(ctx) }

// BlockHost drops the node's packets to one of ServiceHosts or to another node. The
// destination drops them, so nothing on this node shows the cause.
func (n *Node) BlockHost(ctx context.Context, host string) error {
	if peer, err := n.lab.Node(host); err == nil {
		_, err := peer.Run(ctx, "iptables -I INPUT -j DROP -s "+n.Address.String())
		return err
	}
	destination, ok := services.LookupHost(host)
	if !ok {
		return fmt.Errorf("the lab has no host %q; it has its nodes and %s", host, strings.Join(ServiceHosts, ", "))
	}
	return n.lab.services.DropPackets(ctx, n.Address, destination)
}
