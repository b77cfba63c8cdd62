package kubeadm

import (
	"context"
	"fmt"

	"github.com/kballard/go-shellquote"

	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/node/certs"
	"github.com/nodemend/nodemend/fixers/internal/node/cluster"
	"github.com/nodemend/nodemend/fixers/internal/pki"
	"github.com/nodemend/nodemend/fixers/internal/remedy"
	"github.com/nodemend/nodemend/fixers/internal/signature"
)

// KubeletKubeconfigMissing is the fault of a member whose kubelet.conf is deleted, empty or damaged.
var KubeletKubeconfigMissing = fault.Fault{
	ID:      "kubelet-kubeconfig-missing",
	Summary: "The node is a member of a cluster, but the kubelet's kubeconfig is missing or damaged.",
	Remedy: "Restore /etc/kubernetes/kubelet.conf from a backup, or install the output of `kubeadm kubeconfig user " +
		"--org system:nodes --client-name system:node:NODE` from a control plane, and restart the kubelet. " +
		"Never copy admin.conf there. The node needs no reset.",
	Confirm: "ls -l /etc/kubernetes/kubelet.conf /var/lib/kubelet/pki",
	Detection: "The kubelet's kubeconfig is absent, empty or invalid on a node that has run in a cluster and " +
		"still has its files, and kubeadm is not running.",
	Fix: "Prints commands that write the file again from the kubelet's own certificate, if that is valid and " +
		"the node's CA signed it. A damaged file is moved aside first.",
	Breaks: fault.ComponentKubelet,
	Check:  checkKubeletKubeconfigMissing,
	Signatures: []*signature.Signature{
		signature.Proves("unable to read existing bootstrap client config", "no configuration has been provided|error loading config file"),
		signature.Proves("invalid kubeconfig", "kubelet.conf", "no such file|error loading config file").Unless("bootstrap-kubelet.conf"),
		// The kubelet falls back to its bootstrap file, as it does for an expired certificate.
		signature.Suggests("Kubelet: unable to load bootstra|unable to load bootstrap kubeconfig: stat").
			Unless("invalid configuration|error loading config").
			Until(signature.KubeletStarted).Or("kubelet-client-cert-expired", "certificates-expired"),
	},
	Messages: []string{
		"failed to run Kubelet: unable to load bootstrap kubeconfig: stat " +
			"/etc/kubernetes/bootstrap-kubelet.conf: no such file or directory",
		"unable to read existing bootstrap client config from /etc/kubernetes/kubelet.conf: invalid configuration: " +
			"no configuration has been provided",
		"invalid kubeconfig: stat /etc/kubernetes/kubelet.conf: no such file or directory",
	},
}

func checkKubeletKubeconfigMissing(_ context.Context, pass *fault.Pass) ([]fault.Finding, error) {
	n := pass.Node
	if err := requireKubeadmNode(n); err != nil {
		return nil, err
	}
	file := node.GetKubeletKubeconfigPath(n)
	kubeconfig, readErr := certs.GetKubeletKubeconfig(n.BestEffort()) // the failure is the finding
	if kubeconfig != nil || (readErr != nil && !certs.IsInvalidFile(readErr, file)) {
		return nil, readErr
	}
	membership, err := cluster.GetMembership(n)
	if err != nil || membership.Evidence == "" || isKubeletStandalone(n) || cluster.IsKubeadmRunning(n) {
		return nil, err
	}

	finding := fault.Finding{Evidence: []string{file + " is missing", membership.Evidence}}
	if readErr != nil {
		finding.Evidence[0] = readErr.Error()
	}
	if membership.IsCertificateTrusted() && n.Now().Before(membership.Certificate.NotAfter) {
		addKubeconfigCommands(n, &finding, file, membership)
	}
	return []fault.Finding{finding}, nil
}

// addKubeconfigCommands adds the commands that write file with the kubelet's own certificate.
func addKubeconfigCommands(n *node.Node, finding *fault.Finding, file string, membership cluster.Membership) {
	finding.Remedy = "Write " + file + " again with the kubelet's own certificate, and restart the kubelet. " +
		"Never copy admin.conf there. The node needs no reset."
	server := `"${server:?}"`
	optional := n.BestEffort() // without these, a control plane states the server
	admin, _ := certs.ReadKubeconfig(optional, node.AdminKubeconfigPath)
	if admin != nil && pki.HaveCommonKey(admin.Authorities, membership.Authorities) {
		server = shellquote.Join(admin.GetServerURL())
	} else {
		finding.OnControlPlane = remedy.BuildKubectlCommand("-n", "kube-public", "get", "configmap", "cluster-info",
			"-o", "jsonpath={.data.kubeconfig}") + ` | awk '$1 == "server:" {print "server=" $2}'`
		if !n.IsLive() {
			finding.Remedy += " Export the variable server, so that the command in the image sees it."
		}
	}
	if n.PathExists(file) {
		finding.Commands = []string{shellquote.Join("mv", file, node.ChooseSetAsidePath(n, file))}
	}
	certificate := node.GetRotatedCertificatePath(n)
	lines := shellquote.Join("apiVersion: v1", "kind: Config", "current-context: default",
		"contexts: [{name: default, context: {cluster: default, user: default}}]",
		"users:", "- name: default", "  user:", "    client-certificate: "+certificate, "    client-key: "+certificate,
		"clusters:", "- name: default", "  cluster:", "    certificate-authority: "+node.GetClusterCAPath(optional))
	finding.Commands = append(finding.Commands,
		fmt.Sprintf(`(umask 077; printf '%%s\n' %s '    server: '%s >%s)`, lines, server, shellquote.Join(file)))
	if n.IsLive() {
		finding.Commands = append(finding.Commands, "systemctl restart kubelet")
	}
}
