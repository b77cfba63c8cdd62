package network

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/nodemend/nodemend/fixers/internal/config/source"
	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/node/certs"
	"github.com/nodemend/nodemend/fixers/internal/node/cluster"
	"github.com/nodemend/nodemend/fixers/internal/node/network"
	"github.com/nodemend/nodemend/fixers/internal/pki"
	"github.com/nodemend/nodemend/fixers/internal/remedy"
)

// addMoveRemedy says how a control plane that has lost the address old works again. A move
// changes its certificates and API objects, so a person runs the commands.
func addMoveRemedy(n *node.Node, finding *fault.Finding, old netip.Addr) {
	finding.Remedy = fmt.Sprintf("If the node can have %s back, give it that, and make it static: nothing else then has to change.", old)
	next, isCertain := findReplacementAddress(n, old)
	server, hasServer := node.FindStaticPod(n, node.APIServerName)
	if !next.IsValid() || !hasServer {
		return
	}
	etcd, isStacked := node.FindStaticPod(n, "etcd")
	switch {
	case isStacked && mayHaveEtcdPeers(n, etcd, old):
		finding.Remedy += " Otherwise, since its etcd may be one of several, remove the member and the node from the cluster, and join it again."
		return
	case !n.Files.Exists(node.GetCertificatesDirectory(n) + "/ca.key"):
		finding.Remedy += fmt.Sprintf(" Otherwise have the external CA issue certificates for %s, "+
			"and put that address in the manifests and kubeconfigs.", next)
		return
	case !isCertain:
		finding.Remedy += fmt.Sprintf(" %s is on another network, so check first that the old link is not merely down.", next)
	}
	finding.Remedy += fmt.Sprintf(" Otherwise, if this is the only control plane, the commands move it to %s. "+
		"On every other node, then put that address in kubelet.conf, and restart the kubelet and kube-proxy. "+
		"Before another control plane joins, give etcd its new peer URL with `etcdctl member update`.", next)
	move := addressMove{old, next}
	finding.Commands = slices.Concat(move.buildFileCommands(n, server, isStacked), move.buildAPICommands(n))
}

// mayHaveEtcdPeers reports whether anything shows that a stacked etcd is not the only member.
func mayHaveEtcdPeers(n *node.Node, etcd node.StaticPod, own netip.Addr) bool {
	if strings.Contains(etcd.GetFlag("initial-cluster"), ",") {
		return true
	}
	// The first member's manifest never lists the others, but they share an endpoint with it.
	connectivity, err := cluster.GetConnectivity(n)
	isElsewhere := func(address netip.Addr) bool { return address != own && !network.HasAddress(n, address) }
	if err == nil && slices.ContainsFunc(connectivity.Addresses, isElsewhere) {
		return true
	}
	const tailSize = 4 << 20
	logs, _ := source.Glob(n.Files, "/var/log/pods/kube-system_etcd-*/etcd/*.log") // recorded by Files
	return slices.ContainsFunc(logs, func(log string) bool {
		tail, _ := n.Files.ReadTail(log, tailSize) // recorded by Files
		return bytes.Contains(tail, []byte(`"remote-peer-id"`))
	})
}

// addressMove replaces one address of a control plane with another. It leaves etcd's data alone.
type addressMove struct{ old, next netip.Addr }

// buildPattern returns an extended regular expression for the old address as a whole: not
// the start or end of another address or of a name, and not a subnet. Its two groups hold
// the surrounding characters.
func (m addressMove) buildPattern() string {
	inside := `0-9A-Za-z.`
	if m.old.Is6() {
		inside += ":"
	}
	return `(^|[^` + inside + `])` + regexp.QuoteMeta(m.old.String()) + `($|[^` + inside + `/]|/$|/[^0-9])`
}

// buildSedScript returns the replacement for GNU sed. It has two passes, because two
// matches cannot share the separator between them.
func (m addressMove) buildSedScript() string {
	basic := strings.NewReplacer("(", `\(`, ")", `\)`, "|", `\|`).Replace(m.buildPattern())
	pass := `s#` + basic + `#\1` + m.next.String() + `\2#g`
	return pass + ";" + pass
}

// buildFileCommands returns the commands that back up and rewrite the node's files.
func (m addressMove) buildFileCommands(n *node.Node, server node.StaticPod, isStacked bool) []string {
	files := m.listAffectedFiles(n)
	commands := []string{
		`backup=$(mktemp -d /var/lib/kubernetes-backup-XXXXXX)`,
		`cp -a /etc/kubernetes "$backup"`,
		shellquote.Join(append([]string{"cp", "--parents", "--dereference", "--preserve"}, files...)...) + ` "$backup"`,
		`printf '%s\n' ` + shellquote.Join(m.buildKubeadmConfig(n, server)...) + ` >"$backup/move.yaml"`,
	}
	certificates := []struct{ phase, name string }{{"apiserver", "apiserver"}, {"etcd-server", "etcd/server"}, {"etcd-peer", "etcd/peer"}}
	if !isStacked {
		certificates = certificates[:1]
	}
	for _, certificate := range certificates {
		base := path.Join(node.GetCertificatesDirectory(n), certificate.name)
		commands = append(commands, shellquote.Join("mv", base+".crt", base+".key")+` "$backup"`,
			"kubeadm init phase certs "+certificate.phase+` --config "$backup/move.yaml"`)
	}
	crictl := shellquote.Join("crictl", "--runtime-endpoint", "unix://"+node.GetRuntimeSocket(n), "--timeout", "1m")
	return append(commands,
		"systemctl stop kubelet",
		shellquote.Join(append([]string{"sed", "-i", "--follow-symlinks", m.buildSedScript()}, files...)...),
		// The scheduler and the controller manager read their kubeconfigs only as they start.
		crictl+" pods --state ready --label tier=control-plane --quiet | xargs -r "+crictl+" stopp",
		"systemctl daemon-reload",
		"systemctl start kubelet")
}

// buildAPICommands returns the commands that rewrite the cluster's ConfigMaps. An
// incomplete init has created none of them.
func (m addressMove) buildAPICommands(n *node.Node) []string {
	if cluster.RequireMember(n) != nil {
		return nil
	}
	script := m.buildSedScript()
	commands := []string{
		shellquote.Join("timeout", "300", "sh", "-c", "until "+remedy.BuildKubectlCommand("get", "--raw=/readyz")+"; do sleep 1; done"),
		remedy.BuildConfigMapEditCommand("kube-system", "kubeadm-config", script),
		remedy.BuildConfigMapEditCommand("kube-public", "cluster-info", script),
	}
	if containers, _ := source.Glob(n.Files, "/var/lib/kubelet/pods/*/containers/kube-proxy"); len(containers) > 0 {
		commands = append(commands, remedy.BuildConfigMapEditCommand("kube-system", "kube-proxy", script), remedy.BuildKubectlCommand(
			"-n", "kube-system", "delete", "pods", "-l", "k8s-app=kube-proxy", "--field-selector", "spec.nodeName="+node.GetNodeName(n)))
	}
	return commands
}

// listAffectedFiles returns the files of Kubernetes, and /etc/hosts, that hold the old address.
func (m addressMove) listAffectedFiles(n *node.Node) []string {
	var files []string
	for _, pattern := range []string{node.ManifestDirectory + "/*.yaml", node.KubernetesDirectory + "/*.conf", network.HostsFile} {
		matches, _ := source.Glob(n.Files, pattern) // recorded by Files
		files = append(files, matches...)
	}
	if kubelet, err := node.GetKubeletConfig(n); err == nil {
		files = append(files, kubelet.Files...)
	}
	if node.GetKubeadmIntent(n).File.IsOnNode {
		files = append(files, node.GetKubeadmIntent(n).File.Path)
	}
	// A user controls the links in their home directory, so root does not edit through them.
	for _, pattern := range []string{"/root/.kube/config", "/home/*/.kube/config"} {
		matches, _ := source.Glob(n.BestEffort().Files, pattern)
		files = append(files, slices.DeleteFunc(matches, func(file string) bool {
			resolved, err := n.BestEffort().Files.Follow(file)
			return err != nil || resolved != file
		})...)
	}
	pattern := regexp.MustCompile("(?m)" + m.buildPattern())
	return slices.DeleteFunc(files, func(file string) bool { return !pattern.MatchString(n.ReadTrimmedFile(file)) })
}

// buildKubeadmConfig returns the lines of a kubeadm config from which the certificates get
// the names that they have now, except for the old address.
func (m addressMove) buildKubeadmConfig(n *node.Node, server node.StaticPod) []string {
	names := []string{}
	serving, err := certs.ReadServingCertificate(n)
	n.MarkUnknown(err)
	if serving.Certificate != nil {
		names = slices.DeleteFunc(pki.ListSANs(serving.Certificate), func(name string) bool { return name == m.old.String() })
	}
	apiVersion := "apiVersion: kubeadm.k8s.io/v1beta4"
	if release, err := node.GetVersion(n, "kubeadm"); err == nil && !node.IsAtLeastMinor(release, 31) {
		apiVersion = "apiVersion: kubeadm.k8s.io/v1beta3"
	}
	_, _, release := node.SplitImage(server.Spec.Containers[0].Image)
	encodedNames, _ := json.Marshal(names) // strings always encode
	return []string{
		apiVersion, "kind: InitConfiguration",
		fmt.Sprintf("localAPIEndpoint: {advertiseAddress: %q}", m.next),
		fmt.Sprintf("nodeRegistration: {name: %q, criSocket: %q}", node.GetNodeName(n), "unix://"+node.GetRuntimeSocket(n)),
		"---",
		apiVersion, "kind: ClusterConfiguration",
		"kubernetesVersion: " + release,
		fmt.Sprintf("certificatesDir: %q", node.GetCertificatesDirectory(n)),
		fmt.Sprintf("networking: {serviceSubnet: %q}", server.GetFlag("service-cluster-ip-range")),
		fmt.Sprintf("apiServer: {certSANs: %s}", encodedNames),
	}
}
