package kubeadm

import (
	"context"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemend/nodemend/fixers/internal/change"
	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/host"
	"github.com/nodemend/nodemend/fixers/internal/kubeapi"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/node/certs"
	"github.com/nodemend/nodemend/fixers/internal/node/cluster"
	"github.com/nodemend/nodemend/fixers/internal/pki"
	"github.com/nodemend/nodemend/fixers/internal/remedy"
	"github.com/nodemend/nodemend/fixers/internal/signature"
	"github.com/nodemend/nodemend/fixers/internal/timeout"
)

// StaleKubeadmState is the fault of files that an earlier cluster left on the node.
var StaleKubeadmState = fault.Fault{
	ID:      "stale-kubeadm-state",
	Summary: "Files or processes of an earlier kubeadm run are still on the node.",
	Remedy: "If the node is a working member of a cluster, or its init stopped half-way, do not run init or " +
		"join again. Only if the old cluster is no longer needed, back up /etc/kubernetes and " +
		"/var/lib/etcd and run `kubeadm reset`.",
	Confirm: "ls /etc/kubernetes /etc/kubernetes/manifests /var/lib/etcd; ss -ltnp | grep -E " +
		"':(6443|10250|2379) '",
	Detection: "There is positive evidence of an earlier cluster: kubeadm's files, etcd's data or pods remain with " +
		"no sign of a member, a certificate or the server has another CA, the join config names another cluster " +
		"while the old one is down, or the Node was deleted.",
	Fix: "Stops the kubelet and its pods, and moves the files to names that end in `.set-aside`; volumes and etcd's " +
		"membership stay. Needs `--force` if that includes etcd's data, a CA key or a kubelet identity, or stops a " +
		"user's pods. A member with a missing or damaged file is never stale, and a control plane whose kubelet " +
		"has an earlier cluster's certificate only gets a new one.",
	ConsequenceOf: []fault.ID{"duplicate-node-name"},
	Breaks:        fault.ComponentNode,
	Check:         checkStaleKubeadmState,
	Signatures: []*signature.Signature{
		signature.Proves("ERROR FileAvailable|ERROR DirAvailable"),
		signature.Proves("/etc/kubernetes/manifests is not empty|/var/lib/etcd is not empty|/var/lib/kubelet is not empty|" +
			"/etc/kubernetes/kubelet.conf already exists|/etc/kubernetes/pki/ca.crt already exists").Unless("WARNING"),
		signature.Proves("exists already but has got the wrong CA cert|exists but does not contain a trusted CA"),
		// The kubelet goes on with the certificate that it had in the earlier cluster.
		signature.Suggests("error uploading crisocket: Unauthorized"),
		// Another distribution, such as k3s or MicroK8s, holds the same ports. What kubeadm left has files too.
		signature.Hints("ERROR Port-"),
		signature.Suggests("Port 10250 is in use|Port 6443 is in use|Port 2379 is in use").Unless("WARNING", "ERROR Port-"),
		// The directory holds a certificate from an earlier cluster.
		signature.Proves("not signed by CA certificate|is not signed by corresponding CA").Unless(signature.OutsideValidity),
	},
	Messages: []string{
		"[ERROR FileAvailable--etc-kubernetes-manifests-kube-apiserver.yaml]: /etc/kubernetes/manifests/kube-apiserver.yaml already exists",
		"[ERROR DirAvailable--var-lib-etcd]: /var/lib/etcd is not empty",
	},
}

// checkStaleKubeadmState reports what blocks init or join, and only on positive evidence
// of an earlier cluster. A member with a missing or damaged file is not stale.
func checkStaleKubeadmState(ctx context.Context, pass *fault.Pass) ([]fault.Finding, error) {
	n := pass.Node
	if err := requireKubeadmNode(n); err != nil {
		return nil, err
	}
	if _, err := node.GetStaticPods(n); err != nil {
		return nil, err
	}
	membership, err := cluster.GetMembership(n)
	if err != nil {
		return nil, err
	}
	// A damaged kubeconfig is a leftover only on a node with no sign of membership.
	kubeconfig, err := certs.GetKubeletKubeconfig(n.BestEffort())
	if err != nil && (membership.Evidence != "" || !certs.IsInvalidFile(err, node.GetKubeletKubeconfigPath(n))) {
		return nil, err
	}
	_, isControlPlane := node.FindStaticPod(n, node.APIServerName)
	if isControlPlane && kubeconfig != nil && membership.IsCertificateForeign() {
		return checkForeignKubeletCertificate(n, kubeconfig)
	}
	if cluster.IsKubeadmRunning(n) {
		return nil, nil // the files may be those that it is writing
	}
	files, err := findKubeadmFiles(n)
	if err != nil {
		return nil, err
	}

	var evidence []string
	switch {
	case kubeconfig == nil && membership.Evidence == "":
		evidence = describeLeftovers(ctx, n, files, membership)
	case kubeconfig != nil && !isControlPlane:
		evidence = describeLostMembership(ctx, n, kubeconfig)
	}
	if len(evidence) == 0 {
		if kubeconfig == nil && membership.Evidence == "" {
			return nil, nil
		}
		return nil, validateCredentials(n, kubeconfig)
	}
	if (isControlPlane || kubeconfig != nil) && isKnownToCluster(ctx, n) {
		return nil, nil
	}
	// A join that was refused for its name leaves files too. The name is fixed first.
	if conflictingNode, _ := findConflictingNode(n.BestEffort()); conflictingNode != nil {
		return nil, nil
	}

	finding := fault.Finding{
		Evidence: evidence,
		Remedy: "If the old cluster is no longer needed on this node, stop the kubelet and its pods and move these " +
			"files aside. Then run kubeadm init or join.",
	}
	if files.hasEtcdData() {
		finding.Remedy += " If it is needed, restore the missing files instead; `kubeadm init phase --help` lists the phases."
	}
	var risks []string
	if kubeconfig != nil || n.PathExists(node.GetRotatedCertificatePath(n)) || node.HasRunPods(n) {
		risks = []string{"The node gives up its identity as " + node.GetNodeName(n) + ", and must be initialised or joined again."}
	}
	proposeSetAside(n, &finding, files, risks...)
	return []fault.Finding{finding}, nil
}

// requireKubeadmNode returns a [host.NotApplicableError] for a node that kubeadm does not manage.
func requireKubeadmNode(n *node.Node) error {
	if runtime := node.GetRuntimeIdentity(n); runtime.IsEmbedded {
		return host.NotApplicableError(runtime.Name + " is not set up by kubeadm")
	}
	if !node.IsInstalled(n, "kubeadm") && !n.Files.Exists(node.KubernetesDirectory) {
		return host.NotApplicableError("kubeadm is not installed")
	}
	return nil
}

// describeLeftovers describes what blocks kubeadm on a node with no sign of membership.
func describeLeftovers(ctx context.Context, n *node.Node, files *kubeadmFiles, membership cluster.Membership) []string {
	if cluster.IsEtcdHost(n) {
		return nil
	}
	caPath := node.GetClusterCAPath(n)
	hasKubeletConfig := n.Files.Exists(node.KubeletConfigPath)
	// A kubelet that was set up by hand is about to use its bootstrap kubeconfig.
	isBootstrapping := hasKubeletConfig && n.Files.Exists(node.BootstrapKubeconfigPath)
	leftovers := slices.Concat(files.manifests, node.ListExisting(n, node.KubernetesDirectory, "kubelet.conf"))
	if !isBootstrapping {
		leftovers = append(leftovers, node.ListExisting(n, node.KubernetesDirectory, "bootstrap-kubelet.conf")...)
		if n.Files.Exists(caPath) && !areCertificatesSupplied(n) {
			leftovers = append(leftovers, caPath)
		}
	}
	var evidence []string
	if len(leftovers) > 0 {
		evidence = append(evidence, "the node is no member of a cluster, but kubeadm will find "+strings.Join(leftovers, ", "))
	}
	if entries := files.etcdEntries; len(entries) > 0 {
		evidence = append(evidence, files.etcdDirectory+" is not empty: it holds "+path.Base(entries[len(entries)-1]))
	}
	for _, file := range node.ListExisting(n, node.KubernetesDirectory, "controller-manager.conf", "scheduler.conf") {
		kubeconfig, _ := certs.ReadKubeconfig(n.BestEffort(), file) // a damaged one is no evidence
		if kubeconfig != nil && !pki.HaveCommonKey(kubeconfig.Authorities, membership.Authorities) {
			evidence = append(evidence, file+" belongs to a CA that is not in "+caPath)
		}
	}
	if isBootstrapping || (hasKubeletConfig && isKubeletStandalone(n)) {
		return evidence
	}

	if membership.Certificate != nil && n.Now().Before(membership.Certificate.NotAfter) {
		evidence = append(evidence, node.GetRotatedCertificatePath(n)+" was signed by no CA on this node, and the kubelet would go on using it")
	}
	if n.IsLive() && !isKubeletStandalone(n) && node.IsKubeletHealthy(ctx, n) {
		evidence = append(evidence, "the kubelet of an earlier run still holds port 10250")
	}
	sandboxes, _ := node.GetSandboxes(n.BestEffort()) // they only add evidence
	for _, sandbox := range sandboxes {
		if cluster.RunsComponent(sandbox, node.ControlPlaneComponents...) {
			return append(evidence, "the pod "+sandbox.Name+" of an earlier run still holds its port")
		}
	}
	return evidence
}

// isKubeletStandalone reports whether the kubelet is set to run without a cluster.
func isKubeletStandalone(n *node.Node) bool {
	kubelet, err := node.GetKubeletConfig(n) // recorded by Memoize
	return err != nil || kubelet.Kubeconfig.Value == ""
}

// describeLostMembership describes why the kubelet's kubeconfig no longer leads to its
// cluster. A server that is only down is no such reason.
func describeLostMembership(ctx context.Context, n *node.Node, kubeconfig *certs.Kubeconfig) []string {
	file, server := kubeconfig.Path, kubeconfig.GetServerURL()
	hasKubeletState := node.HasRunPods(n) || n.PathExists(node.KubeletConfigPath) || n.PathExists(node.BootstrapKubeconfigPath)
	if client := kubeconfig.Client.File; client != "" && !n.PathExists(client) && !hasKubeletState {
		return []string{fmt.Sprintf("%s remains, but its certificate %s and the kubelet's other state are gone", file, client)}
	}
	if len(kubeconfig.Authorities) == 0 || !n.IsLive() {
		return nil
	}

	response, err := cluster.GetDiscoveryResponse(n, server)
	if err != nil {
		target, err := cluster.DiscoverCluster(n)
		if err != nil || pki.HaveCommonKey(kubeconfig.Authorities, target.ClusterInfo.ListAuthorities()) {
			return nil
		}
		return []string{fmt.Sprintf("%s is for a cluster at %s that does not answer, and %s names another", file, server, target.DescribeOrigin())}
	}
	if !pki.VerifyChain(kubeconfig.Authorities, response.Chain) && pki.VerifyChain(response.ClusterInfo.ListAuthorities(), response.Chain) {
		return []string{fmt.Sprintf("%s is for an earlier cluster: the one at %s has another CA", file, server)}
	}
	if isNodeDeleted(ctx, n, kubeconfig) {
		return []string{"the node " + node.GetNodeName(n) + " was deleted from its cluster, but not reset; " +
			"to register it again instead, restart the kubelet"}
	}
	return nil
}

const registrationTimeout = 15 * time.Second

// isNodeDeleted reports whether the cluster lacks the Node of a kubelet that has had time
// to register. A kubelet registers once, when it has started and has its certificate.
func isNodeDeleted(ctx context.Context, n *node.Node, kubeconfig *certs.Kubeconfig) bool {
	isRecent := func(file string) bool { return n.Since(n.ReadModTime(file)) <= timeout.Scale(registrationTimeout) }
	name := kubeconfig.GetRegisteredName()
	if name != node.GetNodeName(n) || isRecent(kubeconfig.Client.File) {
		return false
	}
	_, err := cluster.Fetch[corev1.Node](ctx, n, "/api/v1/nodes/"+name)
	return errors.Is(err, kubeapi.ErrNotFound) && node.IsKubeletHealthy(ctx, n) &&
		!isRecent(node.GetKubeletPath(n, "device-plugins/kubelet.sock"))
}

// isKnownToCluster reports whether a cluster accepts the node's credentials and has its
// Node, which overrules any evidence of stale state.
func isKnownToCluster(ctx context.Context, n *node.Node) bool {
	_, err := cluster.Fetch[corev1.Node](ctx, n.BestEffort(), "/api/v1/nodes/"+node.GetNodeName(n))
	return err == nil
}

// checkForeignKubeletCertificate reports a control plane whose kubelet kept its
// certificate through a new init. Only that certificate is replaced.
func checkForeignKubeletCertificate(n *node.Node, kubeconfig *certs.Kubeconfig) ([]fault.Finding, error) {
	certificate, err := certs.ReadCertificate(n, node.GetRotatedCertificatePath(n))
	if err != nil || certificate.Certificate == nil || certificate.IsExpired() {
		return nil, err
	}
	authorities, err := certs.ReadAuthorities(n)
	if err != nil || len(authorities) == 0 {
		return nil, err
	}
	ca := authorities[0]
	if !pki.HaveCommonKey(kubeconfig.Authorities, []*x509.Certificate{ca.Certificate}) {
		return nil, fmt.Errorf("%s and %s hold different CAs", kubeconfig.Path, ca.File)
	}
	finding := fault.Finding{
		Summary:  "The kubelet still uses its certificate from an earlier cluster.",
		Evidence: []string{certificate.File + " was not signed by " + ca.File},
		Remedy:   "Sign the kubelet's certificate with this cluster's CA, and restart the kubelet. The cluster needs no reset.",
		Proposal: &change.Proposal{},
	}
	remedy.ReissueCertificate(finding.Proposal, certificate, ca, func(template *x509.Certificate) {
		remedy.ExtendValidity(template, n.Now())
		template.RawSubject = nil
		template.Subject = pkix.Name{CommonName: "system:node:" + node.GetNodeName(n), Organization: []string{"system:nodes"}}
	})
	remedy.RestartKubelet(finding.Proposal, n)
	return []fault.Finding{finding}, nil
}
