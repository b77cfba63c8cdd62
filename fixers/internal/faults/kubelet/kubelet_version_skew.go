package kubelet

import (
	"context"
	"fmt"
	"regexp"

	"github.com/kballard/go-shellquote"
	"k8s.io/apimachinery/pkg/util/version"

	kubeadmconfig "github.com/nodemend/nodemend/fixers/internal/config/kubeadm"
	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/node/cluster"
	"github.com/nodemend/nodemend/fixers/internal/signature"
)

// KubeletVersionSkew is a kubelet, kubeadm or control plane outside Kubernetes' version skew policy.
var KubeletVersionSkew = fault.Fault{
	ID:      "kubelet-version-skew",
	Summary: "The versions of the kubelet, kubeadm and the control plane are too far apart.",
	Remedy: "Install a kubelet and a kubeadm of the control plane's minor version, and hold the packages. A " +
		"kubelet may never be newer than the API server.",
	Confirm:   "kubelet --version; kubeadm version -o short; kubectl version",
	Detection: "Applies kubeadm's rules before init or join; afterwards compares the kubelet with the API server.",
	Fix: "Prints the command that corrects `kubernetesVersion`, or the commands that install the kubelet. It " +
		"installs nothing.",
	Breaks: fault.ComponentKubelet,
	Check:  checkKubeletVersionSkew,
	Signatures: []*signature.Signature{
		signature.Proves("kubelet version is higher than the control plane|is lower than kubeadm can support|is lower " +
			"than kubadm can support"),
		signature.Proves("kubelets in this cluster that are too old|kubeadm only supports deploying clusters with the " +
			"control plane version"),
		signature.Proves("kubeadm can upgrade only|is higher than the kubeadm version|higher than the kubeadm minor release|" +
			"kubeadm can downgrade only|can only be used to upgrade to Kubernetes version"),
		// The ConfigMap carried the minor version in its name until 1.24.
		signature.Suggests("configmaps kubelet-config", "is forbidden|not found").
			Matching(`configmaps\s+"?kubelet-config(?:-1\.\d+)?"?\s+(?:is forbidden|not found)`),
		signature.Suggests("Failed to initialize CSINode", "could not find the requested resource"),
		// The cluster's own configuration is in a version that this kubeadm cannot read.
		signature.Proves("kubeadm-config ConfigMap", "is registered for version|uses an old API spec"),
		// kubeadm 1.18 and later need a role that earlier clusters lack.
		signature.Suggests("cannot get Node", "User system:bootstrap:", "is forbidden"),
		signature.Hints("Kubernetes version is greater than kubeadm version").Until(signature.KubeadmSucceeded),
	},
	Messages: []string{
		"[ERROR KubeletVersion]: the kubelet version is higher than the control plane version. This is not a supported " +
			"version skew",
	},
}

func checkKubeletVersionSkew(ctx context.Context, pass *fault.Pass) ([]fault.Finding, error) {
	n := pass.Node
	if _, _, err := node.GetPlannedKubelet(n); err != nil {
		return nil, err
	}
	kubelet, err := node.GetKubeletVersion(n)
	if err != nil {
		return nil, node.SkipIfVersionUnavailable(err)
	}
	if node.IsBeforePreflight(n) {
		return checkPreflightSkew(n, kubelet)
	}
	server, versionSource, err := getServerVersion(ctx, n)
	if err != nil {
		return nil, err
	}
	finding := fault.Finding{Evidence: []string{"the kubelet is " + kubelet.String(), versionSource + " " + server.String()}}
	switch minorDifference := countMinorsBehind(kubelet, server); {
	case minorDifference < 0:
		finding.Summary = "The kubelet is newer than the API server, which Kubernetes does not support."
	// Three are allowed once the kubelet is 1.25.
	case minorDifference > 3 || (minorDifference == 3 && !node.IsAtLeastMinor(kubelet, 25)):
		finding.Summary = fmt.Sprintf("The kubelet is %d minor releases older than the API server, which Kubernetes does "+
			"not support.", minorDifference)
	default:
		return nil, nil
	}
	adviseKubeletInstall(n, &finding, server)
	finding.Remedy += " Drain the node first."
	if len(finding.Commands) > 0 && n.IsLive() {
		finding.Commands = append(finding.Commands, "systemctl restart "+node.KubeletUnit)
	}
	return []fault.Finding{finding}, nil
}

func countMinorsBehind(release, other *version.Version) int {
	return int(other.Minor()) - int(release.Minor())
}

// getServerVersion returns the API server's release, and the start of a sentence
// that says how it is known.
func getServerVersion(ctx context.Context, n *node.Node) (*version.Version, string, error) {
	if server, found := node.FindStaticPod(n, "kube-apiserver"); found {
		_, _, tag := node.SplitImage(server.Spec.Containers[0].Image)
		if release, err := version.ParseGeneric(tag); err == nil {
			return release, server.Path + " runs the API server", nil
		}
	}
	if err := cluster.RequireMember(n); err != nil {
		return nil, "", err
	}
	info, err := cluster.Fetch[struct{ GitVersion string }](ctx, n, "/version")
	if err != nil {
		return nil, "", err
	}
	release, err := version.ParseGeneric(info.GitVersion)
	return release, "the API server says that it is", err
}

// checkPreflightSkew applies the rules by which kubeadm refuses to begin.
func checkPreflightSkew(n *node.Node, kubelet *version.Version) ([]fault.Finding, error) {
	kubeadm, err := node.GetVersion(n, "kubeadm")
	if err != nil {
		return nil, node.SkipIfVersionUnavailable(err)
	}
	plan, err := node.GetKubeadmConfig(n)
	if err != nil || plan.KubeKey { // KubeKey installs the programs itself
		return nil, err
	}
	finding := fault.Finding{Evidence: []string{fmt.Sprintf("the kubelet is %s and kubeadm is %s", kubelet, kubeadm)}}
	// Without a version of its own, a new cluster gets kubeadm's.
	expected, configured := kubeadm, plan.KubernetesVersion
	number := versionNumber.FindString(configured.Value)
	if release, err := version.ParseGeneric(number); err == nil && !plan.Join {
		expected = release
		finding.Evidence = append(finding.Evidence,
			fmt.Sprintf("%s: kubernetesVersion is %s", configured.Origin, configured.Value))
	}
	maxSkew, isChecked := 1, !node.IsPreflightCheckIgnored(n, "KubeletVersion")
	if node.IsAtLeastMinor(kubeadm, 29) {
		maxSkew = 3
	}
	switch {
	case countMinorsBehind(expected, kubeadm) > 1:
		finding.Summary = fmt.Sprintf("kubeadm %s cannot set up a control plane as old as %s.", kubeadm, expected)
	case isChecked && !plan.Join && countMinorsBehind(expected, kubelet) > 0:
		finding.Summary = "The kubelet is newer than the control plane is to be."
	case isChecked && countMinorsBehind(kubelet, kubeadm) > maxSkew:
		finding.Summary = "The kubelet is older than kubeadm supports."
	default:
		return nil, nil
	}

	if kubelet.Minor() != kubeadm.Minor() {
		adviseKubeletInstall(n, &finding, expected)
		return []fault.Finding{finding}, nil
	}
	finding.Remedy = fmt.Sprintf("Set kubernetesVersion to v%s, which is installed. For a cluster of %d.%d, install "+
		"that kubelet and kubeadm instead.",
		kubeadm, expected.Major(), expected.Minor())
	if node.IsInitByFlags(plan) {
		finding.CorrectCommand(n, kubeadmconfig.FlagKubernetesVersion, "v"+kubeadm.String())
	} else if node.GetKubeadmIntent(n).File.IsOnNode && literalValue.MatchString(configured.Value) {
		finding.Commands = []string{fmt.Sprintf("sed -i --follow-symlinks '%ds|%s|v%s|' %s", configured.Origin.Line,
			configured.Value, kubeadm, shellquote.Join(plan.Path))}
	}
	return []fault.Finding{finding}, nil
}

var (
	versionNumber = regexp.MustCompile(`\d+\.\d+(\.\d+)?`)
	// literalValue matches a value that needs no escaping in a sed script.
	literalValue = regexp.MustCompile(`^[\w./+-]+$`)
)

// adviseKubeletInstall adds to finding how to install the kubelet of a minor release.
func adviseKubeletInstall(n *node.Node, finding *fault.Finding, release *version.Version) {
	const name = "kubelet"
	minor := fmt.Sprintf("%d.%d", release.Major(), release.Minor())
	finding.Remedy = fmt.Sprintf("Install %s %s, and hold the package. Each minor release has a repository of its own "+
		"at pkgs.k8s.io, "+
		"so the node's must be the one for v%[2]s.", name, minor)
	if n.Files.Exists("/var/lib/dpkg/info/" + name + ".list") {
		finding.Commands = []string{"apt-get update", shellquote.Join("apt-get", "install", "--yes",
			"--allow-downgrades", "--allow-change-held-packages", name+"="+minor+".*"), "apt-mark hold " + name}
	} else if node.FindProgram(n, "dnf") != "" && n.Files.Exists("/etc/sysconfig/"+name) {
		finding.Commands = []string{shellquote.Join("dnf", "install", "-y", "--setopt=disable_excludes=*", name+"-"+minor+".*")}
	}
}
