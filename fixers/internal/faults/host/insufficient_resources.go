package host

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/cpuset"

	"github.com/nodemend/nodemend/fixers/internal/change"
	kubeletconfig "github.com/nodemend/nodemend/fixers/internal/config/kubelet"
	"github.com/nodemend/nodemend/fixers/internal/config/source"
	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/host"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/node/images"
	"github.com/nodemend/nodemend/fixers/internal/remedy"
	"github.com/nodemend/nodemend/fixers/internal/runtime/cri"
	"github.com/nodemend/nodemend/fixers/internal/signature"
)

// InsufficientResources is a machine with less CPU or memory than kubeadm or the kubelet's reservations require.
var InsufficientResources = fault.Fault{
	ID:      "insufficient-resources",
	Summary: "The machine has too few CPUs or too little memory.",
	Remedy: "Give a control plane at least 2 CPUs and 1700 MB of memory, and any node more than the kubelet " +
		"reserves.",
	Confirm: "nproc; free -m",
	Detection: "Before init or join, checks a control plane's CPUs and memory; on any node, compares reservations " +
		"with capacity, and available memory with the eviction threshold.",
	Fix: "Prints the commands that free confined or offline CPUs. With `--force`, removes a reservation that " +
		"cannot be met.",
	Breaks: fault.ComponentKubelet,
	Check:  checkInsufficientResources,
	Signatures: []*signature.Signature{
		signature.Proves("ERROR NumCPU|ERROR Mem:"),
		signature.Proves("number of available CPUs|the system RAM", "is less than").Unless("WARNING NumCPU|WARNING Mem"),
		signature.Proves("invalid Node Allocatable configuration").Unless("Resource ephemeral-storage has"),
		signature.Suggests("KubeletHasInsufficientMemory|System OOM encountered|The node was low on resource: memory|" +
			"node had condition: MemoryPressure"),
		signature.Suggests("Out of memory: Kill", "kube-apiserver|etcd|kubelet|kube-controller").
			Unless("Memory cgroup out of memory"),
		signature.Suggests("RSRC_INSUFFICIENT_CORES|RSRC_INSUFFICIENT_SYS_MEMORY|RSRC_INSUFFICIENT_CONTAINER_MEMORY"),
		signature.Suggests("fatal error: runtime: out of memory|fatal error: runtime: cannot allocate memory",
			"kubelet|containerd|kube-apiserver"),
		signature.Hints("WARNING NumCPU|WARNING Mem:").Until(signature.KubeadmSucceeded),
		signature.Hints("Insufficient cpu|Insufficient memory", "coredns|kube-dns|calico-node|kube-flannel"),
	},
	Messages: []string{
		"[ERROR NumCPU]: the number of available CPUs 1 is less than the required 2",
		"[ERROR Mem]: the system RAM (961 MB) is less than the minimum 1700 MB",
	},
}

// The minimums of kubeadm's preflight for a control plane.
const (
	controlPlaneCPUs = 2
	controlPlaneMiB  = 1700
)

func checkInsufficientResources(ctx context.Context, pass *fault.Pass) ([]fault.Finding, error) {
	n := pass.Node
	if !n.IsLive() {
		return nil, host.ErrRequiresLiveHost
	}
	settings, err := node.GetNextKubeletConfig(n)
	if err != nil {
		return nil, err
	}
	online, memoryBytes := readCPUList(n, "online"), int64(node.ReadMemoryKiB(n, "MemTotal"))<<10
	var findings []fault.Finding
	if node.IsBeforePreflight(n) {
		findings = slices.Concat(checkCPUCount(n, online), checkMemorySize(n, memoryBytes))
		if len(findings) > 0 {
			if isControlPlane, roleErr := isPlannedControlPlane(n); !isControlPlane {
				findings, err = nil, roleErr
			}
		}
	}

	evictionThreshold := settings.GetEntries(kubeletconfig.EvictionHard)["memory.available"]
	evictionBytes := parseThreshold(n, evictionThreshold, memoryBytes)
	reservationFindings := slices.Concat(
		checkReservations(ctx, n, settings, "cpu", resource.NewQuantity(int64(online.Size()), resource.DecimalSI), 0),
		checkReservations(ctx, n, settings, "memory", resource.NewQuantity(memoryBytes, resource.BinarySI), evictionBytes))
	if available := int64(node.ReadMemoryKiB(n, "MemAvailable")) << 10; len(reservationFindings) == 0 &&
		settings.Exists && available > 0 && available < evictionBytes {
		findings = append(findings, fault.Finding{
			Summary: "The node is short of memory, so the kubelet evicts pods.",
			Evidence: []string{
				fmt.Sprintf("/proc/meminfo: %d MiB of %d MiB is available", available>>20, memoryBytes>>20),
				fmt.Sprintf("%s: the kubelet evicts pods while memory.available < %s", evictionThreshold.Origin,
					evictionThreshold.Value),
			},
			Remedy: "Add memory, or end what takes it; `ps -eo rss,pid,comm --sort=-rss | head` shows that.",
		})
	}
	return append(findings, reservationFindings...), err
}

// isPlannedControlPlane reports whether a node that kubeadm has not set up is meant
// to be a control plane. A worker has no minimum size.
func isPlannedControlPlane(n *node.Node) (bool, error) {
	plan, err := node.GetKubeadmConfig(n)
	if err == nil && plan.IsKnown() && !plan.KubeKey {
		return !plan.Join || plan.JoinsControlPlane, nil
	}
	localImages, err := images.GetLocalImages(n)
	n.MarkUnknown(err)
	if slices.ContainsFunc(localImages, func(image cri.Image) bool {
		return strings.Contains(image.Name,
			"/kube-apiserver:")
	}) {
		return true, nil
	}
	return false, host.NotApplicableError("the node is too small for a control plane, but without a kubeadm config it " +
		"is not known to be one")
}

// readCPUList returns one of the kernel's lists of CPUs, which is empty if it is absent, or unknown and recorded as such.
func readCPUList(n *node.Node, list string) cpuset.CPUSet {
	file := "/sys/devices/system/cpu/" + list
	set, err := cpuset.Parse(n.ReadTrimmedFile(file))
	if err != nil {
		n.MarkUnknown(fmt.Errorf("%s: %w", file, err))
	}
	return set
}

var (
	allowedCPUs = regexp.MustCompile(`Cpus_allowed_list:\s*(\S+)`)
	cpuAffinity = regexp.MustCompile(`(?m)^[ \t]*CPUAffinity[ \t]*=[ \t]*\S`)
)

func checkCPUCount(n *node.Node, online cpuset.CPUSet) []fault.Finding {
	if online.IsEmpty() || node.IsPreflightCheckIgnored(n, "NumCPU") {
		return nil
	}
	finding := fault.Finding{
		Summary: fmt.Sprintf("kubeadm needs %d CPUs for a control plane, and gets one.", controlPlaneCPUs),
		Remedy:  "Give the machine another CPU.",
	}
	if online.Size() < controlPlaneCPUs {
		finding.Evidence = []string{"only CPU " + online.String() + " is online"}
		if limits := node.FindKernelArguments(n, "maxcpus=", "nr_cpus=", "nosmp"); len(limits) > 0 {
			finding.Remedy = "Take " + strings.Join(limits, " ") + " off the kernel's command line, and reboot."
		} else if offline := readCPUList(n, "present").Difference(online); !offline.IsEmpty() && !node.IsInContainer(n) {
			finding.Remedy, finding.Commands = "Bring the other CPUs online.", []string{"chcpu --enable " + offline.String()}
		}
		return []fault.Finding{finding}
	}

	// kubeadm counts the CPUs that it may run on. It inherits them from the shell
	// that also started nodemend, or from systemd if a service starts it.
	for _, process := range []string{"1", "self"} {
		if match := allowedCPUs.FindStringSubmatch(n.ReadTrimmedFile("/proc/" + process + "/status")); match != nil {
			allowed, err := cpuset.Parse(match[1])
			n.MarkUnknown(err)
			if allowed.Intersection(online).Size() == 1 {
				finding.Evidence = append(finding.Evidence, fmt.Sprintf("/proc/%s/status: of CPUs %s, only %s is allowed",
					process, online, allowed.Intersection(online)))
			}
		}
	}
	if len(finding.Evidence) == 0 {
		return nil
	}
	finding.Remedy = "Widen the set of CPUs that the node's container, or this shell, is confined to."
	for _, file := range append([]string{"/etc/systemd/system.conf"}, node.ListDropIns(n, "systemd/system.conf.d")...) {
		if cpuAffinity.MatchString(n.ReadTrimmedFile(file)) {
			finding.Evidence = append(finding.Evidence, file+" confines systemd, and all that it starts, with CPUAffinity")
			finding.Commands = append(finding.Commands, "sed -i 's/^[[:blank:]]*CPUAffinity/#&/' "+shellquote.Join(file))
		}
	}
	if len(finding.Commands) > 0 {
		finding.Remedy = "If those CPUs need not be kept free, lift the confinement. What runs already keeps it, so log " +
			"in again afterwards."
		// systemd does not give up an affinity when the setting goes.
		finding.Commands = append(finding.Commands, "taskset --all-tasks --cpu-list --pid "+online.String()+" 1")
	}
	return []fault.Finding{finding}
}

func checkMemorySize(n *node.Node, memoryBytes int64) []fault.Finding {
	if memoryBytes == 0 || memoryBytes>>20 >= controlPlaneMiB || node.IsPreflightCheckIgnored(n, "Mem") {
		return nil
	}
	return []fault.Finding{{
		Summary:  fmt.Sprintf("kubeadm needs %d MiB of memory for a control plane.", controlPlaneMiB),
		Evidence: []string{"/proc/meminfo: the machine has " + strconv.FormatInt(memoryBytes>>20, 10) + " MiB"},
		Remedy:   "Give the machine 2 GiB or more.",
	}}
}

// checkReservations finds a kubelet that does not start, because it is to reserve more
// of a resource than the machine has.
func checkReservations(ctx context.Context, n *node.Node, settings *kubeletconfig.Config, name string,
	capacity *resource.Quantity, evictionBytes int64) []fault.Finding {
	if _, hasReservedCPUs := settings.Flags["reserved-cpus"]; capacity.IsZero() || (hasReservedCPUs && name == "cpu") {
		return nil
	}
	finding := fault.Finding{
		Summary: fmt.Sprintf("The kubelet is to reserve more %s than the machine has, and does not start.", name),
		Remedy:  "Lower the reservation, or enlarge the machine.",
		Proposal: &change.Proposal{Risks: []string{"The fix removes the reservation, so pods may starve the system until " +
			"you set one that fits."}},
	}
	total := resource.NewQuantity(evictionBytes, capacity.Format)
	var origins []source.Origin
	for _, mapSetting := range []kubeletconfig.MapSetting{kubeletconfig.KubeReserved, kubeletconfig.SystemReserved} {
		entry := settings.GetEntries(mapSetting)[name]
		if amount, err := resource.ParseQuantity(entry.Value); err == nil {
			total.Add(amount)
			origins = append(origins, entry.Origin)
			finding.Evidence = append(finding.Evidence,
				fmt.Sprintf("%s: %s.%s is %s", entry.Origin, mapSetting.Key, name, entry.Value))
			remedy.RemoveKubeletEntry(finding.Proposal, n, mapSetting, name)
		} else if entry.Value != "" {
			n.MarkUnknown(fmt.Errorf("%s: %s.%s: %w", entry.Origin, mapSetting.Key, name, err))
		}
	}
	if total.Cmp(*capacity) <= 0 {
		return nil
	}
	if evictionBytes > 0 {
		finding.Evidence = append(finding.Evidence, fmt.Sprintf("evictionHard keeps %d MiB free", evictionBytes>>20))
	}
	finding.Evidence = append(finding.Evidence, "the machine has "+capacity.String())
	if evictionBytes > capacity.Value() {
		finding.Proposal = nil
	} else {
		remedy.RestartKubeletIfUnhealthy(ctx, finding.Proposal, n, origins...)
	}
	return []fault.Finding{finding}
}
