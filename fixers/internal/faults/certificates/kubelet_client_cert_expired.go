package certificates

import (
	"context"
	"crypto/tls"
	"fmt"

	"github.com/kballard/go-shellquote"

	"github.com/nodemend/nodemend/fixers/internal/change"
	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/host"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/node/certs"
	"github.com/nodemend/nodemend/fixers/internal/remedy"
	"github.com/nodemend/nodemend/fixers/internal/signature"
)

// KubeletClientCertExpired is a kubelet whose client certificate is expired, missing or damaged.
var KubeletClientCertExpired = fault.Fault{
	ID:      "kubelet-client-cert-expired",
	Summary: "The kubelet's client certificate expired before it was rotated.",
	Remedy: "On a control plane, run `kubeadm kubeconfig user --org system:nodes --client-name " +
		"system:node:NODE`, and install the result as the node's /etc/kubernetes/kubelet.conf. Move " +
		"/var/lib/kubelet/pki/kubelet-client* aside and restart the kubelet.",
	Confirm: "openssl x509 -noout -enddate -in /var/lib/kubelet/pki/kubelet-client-current.pem",
	Detection: "The certificate in the kubelet's kubeconfig has expired, or its file is missing or damaged on a " +
		"node that has run pods and is not bootstrapping.",
	Fix: "Renews an expired certificate where the CA's key is, and restarts the kubelet; that needs `--force` if " +
		"the clock is not synchronised and the certificate is valid by the hardware clock. Otherwise, on a running " +
		"node, prints commands that back up the kubeconfig, move a damaged file aside, and give the kubelet a " +
		"15-minute bootstrap token with which it requests a new certificate.",
	ConsequenceOf: []fault.ID{"clock-skew"},
	Breaks:        fault.ComponentNode,
	Check:         checkKubeletClientCertExpired,
	Signatures: []*signature.Signature{
		signature.Proves("part of the existing bootstrap client cert"),
		signature.Proves("Current certificate is expired|current client certificate has expired|Current client certificate is expired"),
		signature.Proves("currently active client certificate has expired"),
		signature.Suggests("No valid client certificate is found and the server is responsive").Or("join-token-expired"),
		signature.Hints("User system:anonymous cannot", "Unable to register node|kube-node-lease|resource nodes").
			Until(signature.Message("Successfully registered node")),
	},
	Messages: []string{
		"part of the existing bootstrap client certificate in /etc/kubernetes/kubelet.conf is expired",
	},
}

func checkKubeletClientCertExpired(ctx context.Context, pass *fault.Pass) ([]fault.Finding, error) {
	n := pass.Node
	kubeconfig, err := certs.GetKubeletKubeconfig(n)
	if err != nil {
		return nil, err
	}
	if kubeconfig == nil || kubeconfig.Client.File == "" {
		return nil, host.NotApplicableError("the kubelet has no client certificate")
	}
	client := kubeconfig.Client
	isDamaged := isCertificateFileDamaged(n, client)
	var finding fault.Finding
	switch {
	case isDamaged || client.Certificate == nil:
		// A kubelet that has yet to bootstrap has no certificate.
		if !node.HasRunPods(n) || (!isDamaged && n.Files.Exists(node.BootstrapKubeconfigPath)) {
			return nil, nil
		}
		state := "missing"
		if isDamaged {
			state = "damaged"
		}
		finding.Summary = "The kubelet's client certificate is " + state + "."
		finding.Evidence = []string{fmt.Sprintf("%s needs the certificate %s, which is %s", kubeconfig.Path, client.File, state)}
	case client.IsExpired() && !isClockAheadOfCluster(n):
		finding.Evidence = []string{client.DescribeExpiry()}
		if finding.Proposal = proposeKubeletRenewal(ctx, n, kubeconfig); finding.Proposal != nil {
			finding.Remedy = "Renew it with the cluster's CA, which is on this node, and restart the kubelet."
			return []fault.Finding{finding}, nil
		}
	default:
		return nil, nil
	}
	err = addBootstrapCommands(&finding, n, kubeconfig, isDamaged)
	return []fault.Finding{finding}, err
}

// isCertificateFileDamaged reports whether the file of client exists, but the kubelet cannot load it.
func isCertificateFileDamaged(n *node.Node, client certs.CertificateFile) bool {
	if !n.Files.Exists(client.File) {
		return false
	}
	if client.Certificate == nil || client.File != node.GetRotatedCertificatePath(n) {
		return client.Certificate == nil
	}
	// The kubelet's certificate store keeps the key in the same file.
	data, _ := n.Files.Read(client.File) // recorded by Files
	_, err := tls.X509KeyPair(data, data)
	return err != nil
}

// proposeKubeletRenewal returns nil if no CA on the node can sign the certificate of kubeconfig.
func proposeKubeletRenewal(ctx context.Context, n *node.Node, kubeconfig *certs.Kubeconfig) *change.Proposal {
	proposal := &change.Proposal{}
	expired := []certs.CertificateFile{kubeconfig.Client}
	if failures := remedy.RenewCertificates(proposal, n, expired); len(failures) > 0 {
		return nil
	}
	remedy.RestartKubelet(proposal, n)
	addClockAheadRisk(ctx, proposal, n, expired)
	if kubeconfig.Client.File == kubeconfig.Path {
		proposal.Notes = append(proposal.Notes, fmt.Sprintf("%s embeds the certificate, so rotation does not replace it. "+
			"Point its client-certificate and client-key at %s, or it expires again in a year.",
			kubeconfig.Path, node.GetRotatedCertificatePath(n)))
	}
	return proposal
}

// addBootstrapCommands adds the commands with which the kubelet requests a certificate as it did
// when it joined. No key leaves the machine, and the node keeps its name and its pods.
func addBootstrapCommands(finding *fault.Finding, n *node.Node, kubeconfig *certs.Kubeconfig, isDamaged bool) error {
	if !n.IsLive() {
		finding.Remedy = "Boot the machine and run nodemend diagnose on it: the kubelet needs the cluster to get a new certificate."
		return nil
	}
	kubelet, err := node.GetKubeletConfig(n)
	if err != nil {
		return err
	}
	bootstrapPath := kubelet.Flags["bootstrap-kubeconfig"].Value
	if bootstrapPath == "" {
		return nil
	}
	finding.Remedy = "Give the kubelet a short-lived bootstrap token, with which it asks the cluster for a new certificate."
	finding.OnControlPlane = `echo "token=$(kubeadm token create --ttl 15m)"`

	// The kubelet rewrites its kubeconfig when it bootstraps.
	commands := []string{buildBackupCommand(n, kubeconfig.Path)}
	if n.Files.Exists(bootstrapPath) {
		commands = append(commands, buildBackupCommand(n, bootstrapPath))
	}
	commands = append(commands, fmt.Sprintf(
		`(umask 077; sed -e '/client-key/d' -e "s/client-certificate.*/token: ${token:?}/" %s >%s)`,
		shellquote.Join(kubeconfig.Path), shellquote.Join(bootstrapPath)))
	// The kubelet does not start while its certificate store holds a file that it cannot load.
	if file := kubeconfig.Client.File; isDamaged {
		commands = append(commands, shellquote.Join("mv", file, node.ChooseSetAsidePath(n, file)))
	}
	isValid := shellquote.Join("openssl", "x509", "-noout", "-checkend", "0", "-in", node.GetRotatedCertificatePath(n))
	wait := shellquote.Join("timeout", "120", "sh", "-c", "until "+isValid+" >/dev/null 2>&1; do sleep 1; done")
	commands = append(commands, "systemctl restart kubelet", wait+" && "+shellquote.Join("rm", bootstrapPath))
	finding.Commands = commands
	return nil
}
