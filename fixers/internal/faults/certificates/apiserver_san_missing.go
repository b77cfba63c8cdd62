package certificates

import (
	"context"
	"crypto/x509"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/nodemend/nodemend/fixers/internal/change"
	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/node/certs"
	"github.com/nodemend/nodemend/fixers/internal/node/cluster"
	"github.com/nodemend/nodemend/fixers/internal/node/network"
	"github.com/nodemend/nodemend/fixers/internal/pki"
	"github.com/nodemend/nodemend/fixers/internal/remedy"
	"github.com/nodemend/nodemend/fixers/internal/signature"
)

// APIServerSANMissing is a serving certificate without a subject alternative name that clients need.
var APIServerSANMissing = fault.Fault{
	ID:      "apiserver-san-missing",
	Summary: "The API server's certificate does not list the name or address it is reached by.",
	Remedy: "Add it to apiServer.certSANs, move apiserver.crt and apiserver.key aside, run `kubeadm init " +
		"phase certs apiserver --config FILE`, and restart the API server.",
	Confirm: "openssl x509 -noout -ext subjectAltName -in /etc/kubernetes/pki/apiserver.crt",
	Detection: "The certificate lacks the first Service address, a name in the kubeadm config's `certSANs` or " +
		"`controlPlaneEndpoint`, or a name by which a kubeconfig or a join reaches this API server.",
	Fix: "On a control plane, adds the name to the certificate, without a restart; elsewhere prints the command " +
		"for a control plane. A name from a file that an unprivileged user controls needs `--force`. A name from " +
		"a kubeadm config that is older than the certificate, and not given with `--config`, is a warning and " +
		"needs `--force` too.",
	ConsequenceOf: []fault.ID{"node-ip-changed"},
	Breaks:        fault.ComponentAPIServer,
	Check:         checkAPIServerSANMissing,
	Signatures: []*signature.Signature{
		signature.Proves("certificate is valid for", "10.96.0.1|kubernetes.default|"+signature.APIServer+"|"+signature.KubectlFailed).
			Unless(signature.OtherServer, ":10250"),
		signature.Proves("certificate apiserver is invalid"),
		signature.Proves("doesn't contain any IP SANs|certificate is not valid for any names", signature.APIServer+"|"+signature.KubectlFailed).
			Unless(signature.OtherServer, ":10250"),
		signature.Suggests("x509: certificate is valid for").Unless(signature.OtherServer, ":10250|:2379|:2380").
			Matching(`valid for\s+(?:\d+\.\d+\.\d+\.\d+|(?:[\w.-]+)*kubernetes,)|http: proxy error`),
	},
	Messages: []string{
		"Unable to connect to the server: tls: failed to verify certificate: x509: certificate is valid for 10.96.0.1, 10.0.0.2, not 203.0.113.7",
	},
}

// expectedName is a name that the API server's certificate should list.
type expectedName struct {
	name, origin string
	// risk says why origin may not express the administrator's intent, or is "".
	risk string
	// isUnused is set if nothing shows that a client uses the name, or is about to.
	isUnused bool
}

func checkAPIServerSANMissing(ctx context.Context, pass *fault.Pass) ([]fault.Finding, error) {
	n := pass.Node
	serving, err := certs.ReadServingCertificate(n)
	if err != nil {
		return nil, err
	}
	if serving.Certificate == nil {
		return checkRemoteSANs(n)
	}
	if serving.IsExpired() || serving.IsNotYetValid() {
		return nil, nil // other faults report the validity period
	}
	if node.GetComponentFlag(n, node.APIServerName, "tls-sni-cert-key") != "" {
		return nil, nil // other certificates may serve other names
	}

	// The names from other sources hold even if the kubeadm config is unreadable.
	configured, err := listConfiguredNames(n, serving)
	missing := slices.DeleteFunc(append(configured, listClientNames(ctx, n, serving)...), func(e expectedName) bool {
		return !isValidSAN(e.name) || pki.IsValidForName(serving.Certificate, strings.ToLower(e.name))
	})
	// A doubtful name must neither delay a certain one, nor be signed along with it.
	for _, isSelected := range []func(expectedName) bool{
		func(e expectedName) bool { return e.risk == "" },
		func(e expectedName) bool { return !e.isUnused },
		func(e expectedName) bool { return e.isUnused },
	} {
		selected := slices.DeleteFunc(slices.Clone(missing), func(e expectedName) bool { return !isSelected(e) })
		if len(selected) > 0 {
			return []fault.Finding{proposeSANs(n, serving, selected)}, err
		}
	}
	return nil, err
}

// proposeSANs returns the finding that adds the names in missing, which is not empty, to serving.
func proposeSANs(n *node.Node, serving certs.CertificateFile, missing []expectedName) fault.Finding {
	proposal := &change.Proposal{}
	finding := fault.Finding{Proposal: proposal, IsWarning: missing[0].isUnused}
	var names []string
	for _, expected := range missing {
		name := strings.ToLower(expected.name)
		if slices.Contains(names, name) {
			continue
		}
		names = append(names, name)
		finding.Evidence = append(finding.Evidence, expected.origin+" names "+name)
		if expected.risk != "" && !slices.Contains(proposal.Risks, expected.risk) {
			proposal.Risks = append(proposal.Risks, expected.risk)
		}
	}
	finding.Evidence = append(finding.Evidence,
		serving.File+" lists only "+strings.Join(pki.ListSANs(serving.Certificate), ", "))
	finding.Remedy = fmt.Sprintf("Reissue the certificate with %s among its names, on every control plane. "+
		"The API server loads it without a restart.", strings.Join(names, " and "))

	ca, err := certs.FindIssuer(n, serving)
	proposal.BlockingError = err
	remedy.ReissueCertificate(proposal, serving, ca, func(template *x509.Certificate) {
		for _, name := range names {
			pki.AddSAN(template, name)
		}
	})
	proposal.Notes = append(proposal.Notes, "Renewals keep the names. For control planes that join later, "+
		"list them under apiServer.certSANs in the kubeadm-config ConfigMap.")
	return finding
}

// isValidSAN reports whether kubeadm would put name, in lower case, into a certificate.
func isValidSAN(name string) bool {
	if ip := net.ParseIP(name); ip != nil {
		return !ip.IsUnspecified()
	}
	return len(validation.IsDNS1123Subdomain(strings.TrimPrefix(strings.ToLower(name), "*."))) == 0
}

// listConfiguredNames returns the names in the kubeadm config, and the first Service address.
func listConfiguredNames(n *node.Node, serving certs.CertificateFile) ([]expectedName, error) {
	var names []expectedName
	config, err := node.GetKubeadmConfig(n)
	for _, name := range config.CertSANs {
		names = append(names, expectedName{name: name, origin: config.CertSANsOrigin})
	}
	if endpoint := config.ControlPlaneEndpoint; node.IsExplicit(endpoint) && !config.KubeKey {
		names = append(names, expectedName{name: network.ExtractHost(endpoint.Value), origin: endpoint.Origin.String()})
	}
	if len(names) > 0 {
		risk := describeKubeadmConfigRisk(n, serving)
		for index := range names {
			names[index].risk, names[index].isUnused = risk, risk != ""
		}
	}

	if server, found := node.FindStaticPod(n, node.APIServerName); found {
		firstRange, _, _ := strings.Cut(server.GetFlag("service-cluster-ip-range"), ",")
		// The API server does not start with a range that fails to parse.
		if services, err := netip.ParsePrefix(firstRange); err == nil {
			address := services.Masked().Addr().Next().String()
			names = append(names, expectedName{name: address, origin: "the Service range in " + server.Path})
		}
	}
	return names, err
}

// describeKubeadmConfigRisk returns why the kubeadm config may not apply to serving, or "".
func describeKubeadmConfigRisk(n *node.Node, serving certs.CertificateFile) string {
	input := node.GetKubeadmIntent(n).File
	if input.Data != nil || n.Command != nil {
		return "" // the caller passed the settings
	}
	if input.Path == "" {
		return "The names are from a kubeadm command that nodemend was not given, and may be obsolete."
	}
	file, err := n.Files.Follow(input.Path)
	switch {
	case err != nil || !isWriteProtected(n, file):
		return "Users other than root can write " + input.Path + ", so check the names first."
	case !n.ReadModTime(input.Path).After(n.ReadModTime(serving.File)):
		return input.Path + " is older than the certificate, and may be obsolete. If it is current, pass it as --config."
	}
	return ""
}

// listClientNames returns the names by which kubeconfigs on the node reach its API server, and
// which serving lacks.
func listClientNames(ctx context.Context, n *node.Node, serving certs.CertificateFile) []expectedName {
	server, found := node.FindStaticPod(n, node.APIServerName)
	if !found {
		return nil
	}
	var names []expectedName
	addName := func(kubeconfig *certs.Kubeconfig, risk string) {
		if kubeconfig != nil && lacksServerName(n, kubeconfig, serving, server.GetFlag("advertise-address")) {
			names = append(names, expectedName{name: kubeconfig.ServerName, origin: kubeconfig.Path, risk: risk})
		}
	}
	// Each kubeconfig only adds a name, and other checks report one that is damaged.
	optional := n.BestEffort()
	for _, file := range []string{
		node.AdminKubeconfigPath, node.GetKubeletKubeconfigPath(optional),
		node.KubernetesDirectory + "/controller-manager.conf", node.KubernetesDirectory + "/scheduler.conf",
	} {
		kubeconfig, _ := certs.ReadKubeconfig(optional, file)
		addName(kubeconfig, "")
	}
	if !n.IsLive() {
		return names
	}
	if kubeconfig, user, _ := findUserKubeconfig(ctx, optional); kubeconfig != nil {
		risk := ""
		if !isPrivileged(n, user.UID) || !isWriteProtected(optional, kubeconfig.Path) {
			risk = "The name comes from " + kubeconfig.Path + ", which a user other than root may have written."
		}
		addName(kubeconfig, risk)
	}
	return names
}

// lacksServerName reports whether kubeconfig reaches the API server that presents serving, by a
// name that serving lacks. Any other name may be another control plane's, or mistyped.
func lacksServerName(n *node.Node, kubeconfig *certs.Kubeconfig, serving certs.CertificateFile, address string) bool {
	if kubeconfig.ServerName == "" || pki.IsValidForName(serving.Certificate, kubeconfig.ServerName) ||
		!pki.IsSignedBy(serving.Certificate, kubeconfig.Authorities...) {
		return false
	}
	if kubeconfig.Server.Hostname() == address {
		return true
	}
	response, err := cluster.GetDiscoveryResponse(n, kubeconfig.GetServerURL())
	return err == nil && len(response.Chain) > 0 &&
		pki.ComputePublicKeyHash(response.Chain[0]) == pki.ComputePublicKeyHash(serving.Certificate)
}

// checkRemoteSANs checks the certificate of the cluster's API server from a node that has none.
func checkRemoteSANs(n *node.Node) ([]fault.Finding, error) {
	server := cluster.FindVerifiedServer(n)
	if server == nil || !isValidSAN(server.Name) || pki.IsValidForName(server.Chain[0], server.Name) {
		return nil, nil
	}
	listed := pki.ListSANs(server.Chain[0])
	expected := append(slices.Clone(listed), strings.ToLower(server.Name))
	finding := fault.Finding{
		Evidence: []string{
			server.Origin + " names " + server.Name,
			"the certificate of " + server.Server + " lists only " + strings.Join(listed, ", "),
		},
		Remedy: "Use one of the listed names, or have every control plane add this one. " +
			"The API server loads its new certificate without a restart.",
		// The old pair is replaced only once the new one exists, and is kept as a numbered backup.
		OnControlPlane: `(cd /etc/kubernetes/pki && new=$(mktemp -d -p .) && trap 'rm -r "$new"' EXIT && ` +
			`ln ca.crt ca.key "$new" && kubeadm init phase certs apiserver --cert-dir "$PWD/$new" ` +
			shellquote.Join("--apiserver-cert-extra-sans", strings.Join(expected, ",")) + remedy.KubeadmVersionFlag +
			` >&2 && mv --backup=numbered "$new"/apiserver.* .)`,
	}
	// A join that is still running retries by itself.
	join, err := cluster.GetJoinRequest(n)
	if join != nil && server.Origin == join.DescribeOrigin() && !join.IsRunning {
		finding.Commands = []string{shellquote.Join("kubeadm", "join", "--config", join.Config)}
		if command := node.GetKubeadmIntent(n).Command; command != nil {
			finding.Commands = []string{command.String()}
		}
	}
	return []fault.Finding{finding}, err
}
