package host

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/docker/go-units"
	"github.com/kballard/go-shellquote"
	"k8s.io/apimachinery/pkg/api/resource"

	kubeletconfig "github.com/nodemend/nodemend/fixers/internal/config/kubelet"
	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/host"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/runtime"
	"github.com/nodemend/nodemend/fixers/internal/signature"
)

// DiskPressure is a file system below an eviction threshold of the kubelet, or full.
var DiskPressure = fault.Fault{
	ID:      "disk-pressure",
	Summary: "The node is short of disk space or inodes, so the kubelet evicts pods and deletes images.",
	Remedy: "Free or add space on the file systems that hold /var/lib/kubelet and the runtime's root. The " +
		"kubelet lifts the taint about five minutes later.",
	Confirm: "df -h /var/lib/kubelet /var/lib/containerd; df -i /var/lib/kubelet",
	Detection: "Compares free space and inodes with the kubelet's eviction thresholds; where those are not known, " +
		"only a full disk counts.",
	Fix: "Deletes nothing. Names the largest files, and prints the commands that move unused temporary files " +
		"and rotated logs to another disk.",
	Breaks: fault.ComponentKubelet,
	Check:  checkDiskPressure,
	Signatures: []*signature.Signature{
		signature.Proves("The node was low on resource: ephemeral-storage|low on resource: nodefs|low on resource: " +
			"imagefs|low on resource: inodes|" +
			"node had condition: DiskPressure|low on resource: DiskPressure"),
		signature.Proves("to reclaim ephemeral-storage|to reclaim nodefs|to reclaim imagefs|to reclaim inodes"),
		signature.Proves("attempting to reclaim|to reclaim resourceName", "ephemeral-storage|inodes"),
		signature.Proves("KubeletHasDiskPressure|kubelet has disk pressure"),
		signature.Proves("NodeHasDiskPressure").Until(signature.Message("status is now: NodeHasNoDiskPressure")),
		signature.Proves("node.kubernetes.io/disk-pressure").
			Matching(`taint\(?s?\)?:?\s*\{node\.kubernetes\.io/disk-pressure|Taints:\s+node\.kubernetes\.io/disk-pressure`),
		signature.Proves("invalid Node Allocatable configuration", "Resource ephemeral-storage has"),
		signature.Proves("Failed to admit pod", "DiskPressure"),
		signature.Suggests("FreeDiskSpaceFailed|failed to garbage collect required amount|image filesystem is over the " +
			"high threshold"),
		signature.Suggests("no space left on device",
			"/var/lib/containerd|/var/lib/docker|/var/lib/containers|/var/lib/kubelet|/var/lib/etcd|/var/log/pods|"+
				"/etc/kubernetes|/run/containerd|"+signature.SandboxPull+"|"+signature.PullFailed).
			Unless("inotify|cgroup|keyring"),
		signature.Hints("0/1 Evicted|0/2 Evicted|0/3 Evicted").Or("insufficient-resources"),
	},
	Messages: []string{
		"The node was low on resource: ephemeral-storage",
		"0/1 nodes are available: 1 node(s) had untolerated taint {node.kubernetes.io/disk-pressure: }",
	},
}

// Below these a file system counts as full, whatever the kubelet's thresholds.
const (
	minFreeBytes  = 4 << 20
	minFreeInodes = 64
)

// fileSystem is a file system that Kubernetes uses, and how far it is below its thresholds.
type fileSystem struct {
	host.DiskUsage
	// directories are those of Kubernetes on it.
	directories []string
	// evidence is empty unless a threshold is crossed.
	evidence []string
	// deficitBytes is how many bytes must be freed.
	deficitBytes  int64
	isOutOfInodes bool
}

func checkDiskPressure(ctx context.Context, pass *fault.Pass) ([]fault.Finding, error) {
	if !pass.Node.IsLive() {
		return nil, host.ErrRequiresLiveHost
	}
	// A full disk truncates config files, so it is reported together with their errors.
	n := pass.Node.BestEffort()
	settings, settingsErr := node.GetNextKubeletConfig(n)
	if errors.As(settingsErr, new(host.NotApplicableError)) {
		return nil, settingsErr
	}
	// signals maps a directory to the prefix of its eviction signals.
	signals := map[string]string{}
	directories := []string{node.GetKubeletPath(n, "")}
	runtimeRoot, runtimeErr := runtime.Get(n).GetRootDirectory()
	if runtimeErr == nil && runtimeRoot.Configured != "" {
		directories = append(directories, path.Clean(runtimeRoot.Configured))
		signals[directories[1]] = "imagefs"
	} else if errors.As(runtimeErr, new(host.NotApplicableError)) {
		runtimeErr = nil
	}
	signals[directories[0]] = "nodefs"
	fileSystems, err := measureFileSystems(pass.Node, directories)
	if err != nil {
		return nil, err
	}

	var findings []fault.Finding
	if settingsErr == nil {
		capacity := resource.NewQuantity(fileSystems[0].Bytes, resource.BinarySI)
		findings = checkReservations(ctx, pass.Node, settings, "ephemeral-storage", capacity, 0)
	}
	for _, system := range fileSystems {
		for _, directory := range system.directories {
			if settingsErr == nil && signals[directory] != "" && hasKnownThresholds(n, settings) {
				system.checkThresholds(pass.Node, settings, signals[directory])
			}
		}
		system.checkFull()
		if len(system.evidence) > 0 {
			findings = append(findings, describeDiskPressure(ctx, n, system, directories))
		}
	}
	return findings, errors.Join(settingsErr, runtimeErr)
}

// hasKnownThresholds is false for a node that may be still to join, and so gets thresholds
// that only the cluster knows.
func hasKnownThresholds(n *node.Node, settings *kubeletconfig.Config) bool {
	if settings.Exists || settings.Path == "" {
		return true
	}
	plan, err := node.GetKubeadmConfig(n)
	return err == nil && plan.IsKnown() && !plan.Join
}

// measureFileSystems returns the file systems of rootDirectories, in order, and then those of
// Kubernetes' other directories.
func measureFileSystems(n *node.Node, rootDirectories []string) ([]*fileSystem, error) {
	var fileSystems []*fileSystem
	for _, directory := range slices.Concat(rootDirectories, []string{"/var/log/pods", "/var/lib/etcd", "/etc/kubernetes"}) {
		if !slices.Contains(rootDirectories, directory) && !n.Files.Exists(directory) {
			continue
		}
		usage, err := getDiskUsage(n, directory)
		if err != nil {
			return nil, err
		}
		index := slices.IndexFunc(fileSystems, func(system *fileSystem) bool { return system.Device == usage.Device })
		if index < 0 {
			index, fileSystems = len(fileSystems), append(fileSystems, &fileSystem{DiskUsage: usage})
		}
		fileSystems[index].directories = append(fileSystems[index].directories, directory)
	}
	return fileSystems, nil
}

// checkThresholds records the crossed eviction thresholds of signal, which is nodefs or imagefs.
func (s *fileSystem) checkThresholds(n *node.Node, settings *kubeletconfig.Config, signal string) {
	for _, mapSetting := range []kubeletconfig.MapSetting{kubeletconfig.EvictionHard, kubeletconfig.EvictionSoft} {
		thresholds := settings.GetEntries(mapSetting)
		computeDeficit := func(name string, free, capacity int64) int64 {
			threshold := thresholds[name]
			deficit := parseThreshold(n, threshold, capacity) - free
			if deficit <= 0 || capacity == 0 {
				return 0
			}
			s.evidence = append(s.evidence, fmt.Sprintf("%s: %s has the kubelet evict pods while %s < %s",
				threshold.Origin, mapSetting.Key, name, threshold.Value))
			return deficit
		}
		s.deficitBytes = max(s.deficitBytes, computeDeficit(signal+".available", s.FreeBytes, s.Bytes))
		s.isOutOfInodes = computeDeficit(signal+".inodesFree", s.FreeInodes, s.Inodes) > 0 || s.isOutOfInodes
	}
}

func (s *fileSystem) checkFull() {
	hasNoBytes := s.FreeBytes < min(minFreeBytes, s.Bytes/100)
	hasNoInodes := s.FreeInodes < min(minFreeInodes, s.Inodes/100)
	if hasNoBytes {
		s.deficitBytes = max(s.deficitBytes, minFreeBytes)
	}
	s.isOutOfInodes = s.isOutOfInodes || hasNoInodes
	if hasNoBytes || hasNoInodes {
		s.evidence = append(s.evidence, "it is full, so writes fail")
	}
}

func formatBytes(byteCount int64) string { return units.BytesSize(float64(byteCount)) }

// describeDiskPressure says what fills a file system. It deletes nothing: if moving unused
// files to another file system is enough, it gives the commands.
func describeDiskPressure(ctx context.Context, n *node.Node, system *fileSystem, rootDirectories []string) fault.Finding {
	mountPoint := findMountPoint(n, system.directories[0], system.DiskUsage)
	free := fmt.Sprintf("%s of %s", formatBytes(system.FreeBytes), formatBytes(system.Bytes))
	if system.isOutOfInodes {
		free += fmt.Sprintf(", and %d of %d inodes,", system.FreeInodes, system.Inodes)
	}
	usage := fmt.Sprintf("%s holds %s and has %s free", mountPoint, strings.Join(system.directories, ", "), free)
	finding := fault.Finding{
		Summary:  fmt.Sprintf("The file system at %s is too full for the kubelet to run pods.", mountPoint),
		Evidence: append([]string{usage}, system.evidence...),
	}
	const taintNote = " The kubelet removes its taint about five minutes later, or when it is restarted."
	if system.isOutOfInodes {
		finding.Remedy = fmt.Sprintf("Remove or move many small files; `%s | sort -n | tail` shows where they are.",
			shellquote.Join("du", "-x", "--inodes", mountPoint)) + taintNote
		return finding
	}
	finding.Remedy = fmt.Sprintf("Free or add more than %s, or lower a threshold that is set too high; "+
		"`%s | sort -h | tail` shows what takes the space.",
		formatBytes(system.deficitBytes), shellquote.Join("du", "-xh", mountPoint)) + taintNote

	openFiles, isComplete := listOpenFiles(n)
	finding.Evidence = append(finding.Evidence, describeDeletedFiles(n, openFiles, system.DiskUsage)...)
	var movableFiles []string
	var movableBytes int64
	for index, file := range findLargeFiles(ctx, n, system.DiskUsage, system.directories) {
		isMovable := isComplete && openFiles[file.path] == "" && isDisposable(file.path, rootDirectories)
		if isMovable {
			movableFiles, movableBytes = append(movableFiles, file.path), movableBytes+file.bytes
		}
		if index < 3 || isMovable {
			finding.Evidence = append(finding.Evidence, fmt.Sprintf("%s takes %s", file.path, formatBytes(file.bytes)))
		}
	}
	destination := findDirectoryWithSpace(n, system.DiskUsage, movableBytes)
	if movableBytes <= system.deficitBytes || destination == "" {
		return finding
	}
	finding.Remedy = fmt.Sprintf("Moving the unused files to %s frees %s, and nothing is lost. "+
		"Delete them there if nobody needs them.", destination, formatBytes(movableBytes))
	finding.Commands = []string{
		shellquote.Join("install", "-d", "-m", "700", destination),
		shellquote.Join(slices.Concat([]string{"mv", "--backup=numbered"}, movableFiles, []string{destination})...),
	}
	if !node.IsBeforePreflight(n) {
		finding.Commands = append(finding.Commands, "systemctl restart "+node.KubeletUnit)
	}
	return finding
}

// describeDeletedFiles lists the deleted files among openFiles that take over 1% of a file system.
func describeDeletedFiles(n *node.Node, openFiles map[string]string, usage host.DiskUsage) []string {
	var evidence []string
	for _, name := range slices.Sorted(maps.Keys(openFiles)) {
		file, isDeleted := strings.CutSuffix(name, " (deleted)")
		if !isDeleted {
			continue
		}
		byteCount, device, err := n.Kernel.GetOpenFileUsage(openFiles[name])
		if err == nil && device == usage.Device && byteCount > usage.Bytes/100 {
			evidence = append(evidence,
				fmt.Sprintf("%s is deleted, but takes %s until %s is closed", file, formatBytes(byteCount), openFiles[name]))
		}
	}
	return evidence
}

// findDirectoryWithSpace returns a directory on another disk than full that can take byteCount
// bytes, or "". They must be under a tenth of its free space, or leave a fifth of it free.
func findDirectoryWithSpace(n *node.Node, full host.DiskUsage, byteCount int64) string {
	for _, directory := range []string{"/data", "/srv", "/mnt", "/home", "/var", "/"} {
		usage, err := n.Kernel.GetDiskUsage(directory)
		hasSpace := usage.FreeBytes > 10*byteCount || usage.FreeBytes-byteCount > usage.Bytes/5
		if err == nil && usage.Device != full.Device && !usage.Volatile && hasSpace {
			return path.Join(directory, "moved-aside")
		}
	}
	return ""
}
