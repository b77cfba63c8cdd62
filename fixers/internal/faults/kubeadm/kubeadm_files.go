// Package kubeadm defines the faults of kubeadm's files, node names and joins.
package kubeadm

import (
	"cmp"
	"path"
	"slices"

	"github.com/kballard/go-shellquote"

	"github.com/nodemend/nodemend/fixers/internal/change"
	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/node/cluster"
	"github.com/nodemend/nodemend/fixers/internal/remedy"
)

// kubeadmFiles is what kubeadm and the kubelet have put on a node.
type kubeadmFiles struct {
	// manifests are kubeadm's own. A user's static pods, such as kube-vip's, are not.
	manifests []string
	// kubeconfigs are those in /etc/kubernetes.
	kubeconfigs []string
	// etcdEntries are the paths in etcdDirectory, unless an external etcd owns it.
	etcdEntries   []string
	etcdDirectory string
}

func findKubeadmFiles(n *node.Node) (*kubeadmFiles, error) {
	files := &kubeadmFiles{kubeconfigs: node.ListExisting(n, node.KubernetesDirectory,
		"admin.conf", "super-admin.conf", "controller-manager.conf", "scheduler.conf", "kubelet.conf", "bootstrap-kubelet.conf")}
	for _, component := range node.ControlPlaneComponents {
		files.manifests = append(files.manifests, node.ListExisting(n, node.ManifestDirectory, component+".yaml")...)
	}
	if _, isStacked := node.FindStaticPod(n, "etcd"); !isStacked && cluster.IsEtcdExternal(n) {
		return files, nil
	}
	var err error
	if files.etcdDirectory, err = n.Files.Follow(cluster.GetEtcdDataDirectory(n)); err != nil {
		return nil, err
	}
	files.etcdEntries, err = n.Files.List(files.etcdDirectory)
	return files, err
}

// hasEtcdData reports whether etcd's directory has more than a file system's own entry.
func (f *kubeadmFiles) hasEtcdData() bool {
	return slices.ContainsFunc(f.etcdEntries, func(entry string) bool { return path.Base(entry) != "lost+found" })
}

// areCertificatesSupplied reports whether the certificates directory may have been
// filled before an init or a control plane's join. A worker's holds only ca.crt.
func areCertificatesSupplied(n *node.Node) bool {
	join, _ := cluster.GetJoinRequest(n) // recorded by Memoize
	supplied := node.ListExisting(n, node.GetCertificatesDirectory(n), "ca.key", "apiserver.crt", "apiserver.csr")
	return (join == nil || join.ControlPlane) && len(supplied) > 0
}

// proposeSetAside proposes what kubeadm reset does, but deletes nothing and changes no
// volume, mount or etcd membership. If that needs --force, finding gets the same as commands.
func proposeSetAside(n *node.Node, finding *fault.Finding, files *kubeadmFiles, risks ...string) {
	proposal := cmp.Or(finding.Proposal, &change.Proposal{})
	finding.Proposal, proposal.Risks = proposal, append(proposal.Risks, risks...)
	commands := proposeKubeletStop(n, proposal)

	paths := slices.Concat(files.kubeconfigs,
		node.ListExisting(n, "/var/lib/kubelet", "config.yaml", "instance-config.yaml", "kubeadm-flags.env"),
		node.ListExisting(n, node.GetKubeletPath(n, "pki"), "."))
	isCAInUse := len(files.manifests)+len(files.kubeconfigs) > 0 || !areCertificatesSupplied(n)
	if directory := node.GetCertificatesDirectory(n); isCAInUse && n.PathExists(node.GetClusterCAPath(n)) {
		paths = append(paths, directory)
		if n.Files.Exists(directory + "/ca.key") {
			proposal.Risks = append(proposal.Risks, "The CA in "+directory+" is set aside, and the next kubeadm init makes another.")
		}
	}
	if files.hasEtcdData() {
		proposal.Risks = append(proposal.Risks,
			files.etcdDirectory+" holds a cluster's data. It is moved, not deleted, but that cluster will not run here again.")
	}

	addMove := func(from, to string) {
		proposal.AddAction(change.MoveAside{Path: from, Destination: to})
		commands = append(commands, shellquote.Join("mv", from, to))
	}
	// These directories stay: one may hold a user's pods, and the other be a mount point.
	for _, entries := range [][]string{files.manifests, files.etcdEntries} {
		if len(entries) > 0 {
			destination := node.ChooseSetAsidePath(n, path.Dir(entries[0]))
			commands = append(commands, shellquote.Join("mkdir", "-m", "700", destination))
			for _, entry := range entries {
				addMove(entry, path.Join(destination, path.Base(entry)))
			}
		}
	}
	for _, file := range paths {
		addMove(file, node.ChooseSetAsidePath(n, file))
	}
	moved := slices.Concat(files.manifests, files.etcdEntries, paths)
	if len(proposal.Risks) > 0 && proposal.BlockingError == nil && len(moved) > 0 {
		backup := node.ChooseSetAsidePath(n, "/var/lib/kubernetes-backup")
		finding.Commands = append([]string{
			shellquote.Join("mkdir", "-m", "700", backup) + " && " +
				shellquote.Join(slices.Concat([]string{"cp", "-a", "--parents"}, moved, []string{backup})...),
		}, commands...)
	}
	if n.IsLive() {
		proposal.Notes = append(proposal.Notes, "Nothing is deleted. Remove the *"+node.SetAsideSuffix+
			"* files yourself once you are sure: they hold the old cluster's keys and data.")
	}
}

// proposeKubeletStop proposes to stop the kubelet and its pods, and returns the equivalent commands.
func proposeKubeletStop(n *node.Node, proposal *change.Proposal) []string {
	stop := change.StopKubelet{Unit: node.KubeletUnit}
	if unit, _ := node.GetUnitState(n, node.KubeletUnit); !unit.IsStarted() { // recorded by Memoize
		stop.Previous = change.UnitStopped
	}
	proposal.AddAction(stop)
	if !n.IsLive() {
		return nil
	}
	// etcd's data must not move while it runs, and only the runtime shows whether it does.
	sandboxes, listErr := node.GetSandboxes(n)
	_, statusErr := node.GetRuntimeStatus(n)
	proposal.BlockingError = cmp.Or(proposal.BlockingError, statusErr, listErr)
	remedy.AddRecreationRisk(proposal, n, "Leaving the old cluster ends", sandboxes)
	return []string{
		"systemctl stop kubelet",
		shellquote.Join("crictl", "--runtime-endpoint", "unix://"+node.GetRuntimeSocket(n), "rmp", "--all", "--force") + " || true",
	}
}
