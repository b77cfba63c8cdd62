package certificates

import (
	"context"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/nodemend/nodemend/fixers/internal/change"
	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/node/certs"
	"github.com/nodemend/nodemend/fixers/internal/node/cluster"
	"github.com/nodemend/nodemend/fixers/internal/pki"
	"github.com/nodemend/nodemend/fixers/internal/remedy"
	"github.com/nodemend/nodemend/fixers/internal/signature"
)

// KubeconfigStale is a user's kubeconfig for this cluster's address with an obsolete CA or certificate.
var KubeconfigStale = fault.Fault{
	ID:      "kubeconfig-stale",
	Summary: "The kubeconfig in use belongs to an earlier cluster, or holds an old certificate.",
	Remedy: "On a control plane, copy /etc/kubernetes/admin.conf over ~/.kube/config, keeping a backup, and " +
		"check that KUBECONFIG does not name an old file.",
	Confirm: "echo \"$KUBECONFIG\"; sudo cmp /etc/kubernetes/admin.conf ~/.kube/config",
	Detection: "The invoking user's current context names this cluster's API server, with an earlier CA or an " +
		"expired certificate.",
	Fix: "On a control plane, replaces the CA and the administrator's credentials in that context with those of " +
		"`admin.conf` and makes the file private, never through a link. Needs `--force` if another cluster's context " +
		"shares the user entry, or if a user other than root can read the file and it does not hold an " +
		"administrator's key and certificate from the current CA. Any other identity, or a kubeconfig on a worker, " +
		"gets a warning with advice; for a stale `admin.conf`, prints commands that back it up and regenerate it.",
	ConsequenceOf: []fault.ID{"certificates-expired", "clock-skew"},
	Check:         checkKubeconfigStale,
	Signatures: []*signature.Signature{
		signature.Proves("certificate signed by unknown authority", signature.KubectlFailed, "candidate authority certificate kubernetes"),
		signature.Suggests("certificate signed by unknown authority", signature.KubectlFailed).Or("proxy-misconfigured"),
		// A CNI plugin or a pod has its own kubeconfig, which is not the user's.
		signature.Suggests("candidate authority certificate kubernetes").
			Unless(signature.OtherServer, "not signed by CA certificate", "sandbox|projectcalico|SubnetManager|0.1:443").
			Or("stale-kubeadm-state"),
		signature.Suggests("You must be logged in to the server|server has asked for the client to provide credentials").
			UnlessSeen(signature.Message("oidc:|invalid bearer token|amazonaws.com|aws eks")).Or("certificates-expired"),
	},
	Messages: []string{
		`Unable to connect to the server: x509: certificate signed by unknown authority (possibly because of "crypto/rsa: verification error" while trying to verify candidate authority certificate "kubernetes")`,
		"error: You must be logged in to the server (Unauthorized)",
	},
}

func checkKubeconfigStale(ctx context.Context, pass *fault.Pass) ([]fault.Finding, error) {
	n := pass.Node
	if err := cluster.RequireMember(n); err != nil {
		return nil, err
	}
	authorities, err := certs.ReadCertificateChain(n, node.GetClusterCAPath(n))
	if err != nil || len(authorities) == 0 {
		return nil, err
	}
	kubeconfig, user, err := findUserKubeconfig(ctx, n)
	if err != nil || kubeconfig == nil || !namesOwnCluster(n, kubeconfig) {
		return nil, err
	}
	evidence := describeStaleness(kubeconfig, authorities)
	if evidence == "" || isClockAheadOfCluster(n) {
		return nil, nil
	}

	finding := fault.Finding{Evidence: []string{evidence}}
	admin, err := certs.ReadKubeconfig(n, node.AdminKubeconfigPath)
	if err != nil {
		return nil, err
	}
	_, isControlPlane := node.FindStaticPod(n, node.APIServerName)
	switch {
	case !isControlPlane || admin == nil:
		// Unless the server confirms the node's CA, that may be the obsolete one, and not the user's.
		if server := cluster.FindVerifiedServer(n); server == nil || !pki.VerifyChain(authorities, server.Chain) {
			return nil, nil
		}
		finding.IsWarning = true
		finding.Remedy = "Get a new kubeconfig from a control plane, where `kubeadm kubeconfig user` makes one. " +
			"Never copy admin.conf to a worker."
	case admin.Client.IsExpired():
		return nil, nil // certificates-expired reports it
	case describeStaleness(admin, authorities) != "":
		finding.Evidence = slices.Compact(append(finding.Evidence, describeStaleness(admin, authorities)))
		return adviseOnAdminKubeconfig(n, finding, admin, authorities)
	case !hasEmbeddedAdminIdentity(kubeconfig) || admin.Client.File != admin.Path:
		finding.IsWarning = true
		finding.Remedy = fmt.Sprintf("The user %q is not a copy of the one in admin.conf. "+
			"Reissue its kubeconfig, as `kubeadm kubeconfig user` does.", kubeconfig.User)
	default:
		finding.Remedy = fmt.Sprintf("Put the CA and the credentials of %s into %s. Its other contexts and settings stay.",
			admin.Path, kubeconfig.Path)
		finding.Proposal = proposeKubeconfigRefresh(n, user, kubeconfig, admin, authorities)
	}
	return []fault.Finding{finding}, nil
}

// adviseOnAdminKubeconfig completes finding for an admin.conf that does not match authorities.
func adviseOnAdminKubeconfig(
	n *node.Node, finding fault.Finding, admin *certs.Kubeconfig, authorities []*x509.Certificate,
) ([]fault.Finding, error) {
	serving, err := certs.ReadServingCertificate(n)
	if err != nil {
		return nil, err
	}
	if serving.Certificate == nil || !pki.IsSignedBy(serving.Certificate, authorities...) {
		finding.Remedy = fmt.Sprintf("Neither %s nor the API server's certificate matches %s, which may itself have "+
			"been replaced. Find out which CA is the cluster's before you change anything.", admin.Path, node.GetClusterCAPath(n))
		return []fault.Finding{finding}, nil
	}
	finding.Remedy = admin.Path + " is stale itself. "
	if _, err := certs.FindIssuer(n, serving); err != nil {
		finding.Remedy += "Have the cluster's CA sign a new one: " + change.DescribeError(err) + "."
		return []fault.Finding{finding}, nil
	}
	finding.Remedy += "Have kubeadm regenerate it, then run nodemend fix for any copy."
	generate := shellquote.Join("kubeadm", "init", "phase", "kubeconfig", "admin",
		"--cert-dir", node.GetCertificatesDirectory(n), "--control-plane-endpoint", admin.Server.Host)
	// admin.conf is replaced only once the new one exists.
	finding.Commands = []string{
		buildBackupCommand(n, admin.Path),
		`(new=$(mktemp -d -p ` + node.KubernetesDirectory + `) && trap 'rm -r "$new"' EXIT && ` + generate +
			remedy.KubeadmVersionFlag + ` --kubeconfig-dir "$new" && mv "$new/admin.conf" ` + node.AdminKubeconfigPath + `)`,
	}
	return []fault.Finding{finding}, nil
}

// buildBackupCommand returns a command that copies file to an unused name beside it.
func buildBackupCommand(n *node.Node, file string) string {
	return shellquote.Join("cp", "-p", file, node.ChooseSetAsidePath(n, file))
}

// namesOwnCluster reports whether kubeconfig names the API server of this node's cluster.
func namesOwnCluster(n *node.Node, kubeconfig *certs.Kubeconfig) bool {
	// The errors of both reads are recorded as unknown.
	if kubelet, _ := certs.GetKubeletKubeconfig(n); kubelet != nil && kubelet.Server.Host == kubeconfig.Server.Host {
		return true
	}
	server, isControlPlane := node.FindStaticPod(n, node.APIServerName)
	if !isControlPlane {
		return false
	}
	admin, _ := certs.ReadKubeconfig(n, node.AdminKubeconfigPath)
	if admin != nil && admin.Server.Host == kubeconfig.Server.Host {
		return true
	}
	hostname := kubeconfig.Server.Hostname()
	isLocal := hostname == "localhost" || net.ParseIP(hostname).IsLoopback() ||
		hostname == server.GetFlag("advertise-address") || hostname == node.GetNodeName(n)
	return isLocal && kubeconfig.Server.Port() == server.GetFlag("secure-port")
}

// describeStaleness returns why kubeconfig cannot work with the cluster that has authorities, or "".
func describeStaleness(kubeconfig *certs.Kubeconfig, authorities []*x509.Certificate) string {
	// A load balancer may have a CA of its own, but not with the subject of the cluster's.
	isClusterSubject := func(name pkix.Name) bool { return name.String() == authorities[0].Subject.String() }
	trusted, client := kubeconfig.Authorities, kubeconfig.Client
	switch {
	case len(trusted) > 0 && isClusterSubject(trusted[0].Subject) && !pki.HaveCommonKey(trusted, authorities):
		return fmt.Sprintf("%s trusts a CA of %s, which is not that of the cluster now at %s",
			kubeconfig.Path, trusted[0].NotBefore.Format(time.DateOnly), kubeconfig.GetServerURL())
	case client.IsExpired():
		return client.DescribeExpiry()
	case client.Certificate != nil && isClusterSubject(client.Issuer) && !pki.IsSignedBy(client.Certificate, authorities...):
		return client.File + ": the client certificate was signed by an earlier cluster's CA"
	}
	return ""
}
