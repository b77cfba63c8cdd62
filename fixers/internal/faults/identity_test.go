package faults_test

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodemend/nodemend/fixers/internal/config/kubeadm"
	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/faults/faulttest"
	kubeadmfaults "github.com/nodemend/nodemend/fixers/internal/faults/kubeadm"
	"github.com/nodemend/nodemend/fixers/internal/host/hosttest"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/node/cluster"
	"github.com/nodemend/nodemend/fixers/internal/pki"
)

func TestValidIdentitiesGetNoFinding(t *testing.T) {
	for name, arrange := range map[string]func(*hosttest.Cluster){
		"a control plane":                      func(c *hosttest.Cluster) { c.MakeControlPlane() },
		"a stopped control plane":              func(c *hosttest.Cluster) { c.MakeControlPlane().Server.Close() },
		"a worker":                             func(c *hosttest.Cluster) { c.MakeWorker() },
		"a worker whose control plane is away": func(c *hosttest.Cluster) { c.MakeWorker().ConfigureJoin().Server.Close() },
		"a worker with its spent token": func(c *hosttest.Cluster) {
			c.MakeWorker().ConfigureJoin().Replace(hosttest.KubeadmFile, "abcdef.", "ghijkl.")
		},
		"a live worker with a config for another cluster": func(c *hosttest.Cluster) { c.MakeWorker().NewCluster().ConfigureJoin() },
		"a node about to join":                            func(c *hosttest.Cluster) { c.ConfigureJoin() },
		"a hash in capitals, beside an old one": func(c *hosttest.Cluster) {
			pin := pki.ComputePublicKeyHash(c.Ca.Certificate)
			c.ConfigureJoin().Replace(hosttest.KubeadmFile, pin, "sha256:"+strings.Repeat("0", 64)+`", "`+strings.ToUpper(pin))
		},
		"a node that replaces one which is not Ready": func(c *hosttest.Cluster) {
			hosttest.SetObject(c.ConfigureJoin().Node, "/api/v1/nodes/cp", corev1.Node{})
		},
		"a join under way": func(c *hosttest.Cluster) {
			c.ConfigureJoin().Write(hosttest.PKIDirectory+"/ca.crt", c.Ca.CertPEM)
			c.RunKubeadm("join", "--config", hosttest.KubeadmFile)
		},
		"a half-finished init": func(c *hosttest.Cluster) {
			c.MakeControlPlane().Server.Close()
			c.Remove("/var/lib/kubelet/pods")
			c.Write(node.KubeletKubeconfigPath, c.IssueKubeconfig("system:node:cp", 300*hosttest.Day))
		},
		"a CA supplied for init": func(c *hosttest.Cluster) {
			c.Write(hosttest.PKIDirectory+"/ca.crt", c.Ca.CertPEM)
			c.Write(hosttest.PKIDirectory+"/ca.key", c.Ca.KeyPEM)
		},
		"an etcd that systemd runs": func(c *hosttest.Cluster) {
			c.Write("/var/lib/etcd/member/snap/db", "")
			c.Write("/etc/systemd/system/etcd.service", "[Service]\nExecStart=/usr/bin/etcd\n")
			require.NoError(c.T, os.Symlink("../etcd.service", c.CreateParent("/etc/systemd/system/multi-user.target.wants/etcd.service")))
		},
		"an etcd that runs outside any pod": func(c *hosttest.Cluster) {
			c.Write("/var/lib/etcd/member/snap/db", "")
			c.Write("/proc/78/comm", "etcd\n")
			c.Write("/proc/78/cmdline", "etcd\x00")
		},
		"a host of an external etcd": func(c *hosttest.Cluster) {
			c.Write("/var/lib/etcd/member/snap/db", "")
			c.Write(hosttest.PKIDirectory+"/etcd/server.crt", c.Serving.CertPEM)
			c.Write(node.ManifestDirectory+"/etcd.yaml", "metadata: {name: etcd}\nspec: {containers: [{command: [etcd, --cert-file="+hosttest.PKIDirectory+"/etcd/server.crt]}]}\n")
		},
		"a static pod of the user's, before init": func(c *hosttest.Cluster) {
			c.Write(node.ManifestDirectory+"/kube-vip.yaml", "metadata: {name: kube-vip}\nspec: {containers: [{name: vip}]}\n")
		},
		"an expired certificate that nothing uses": func(c *hosttest.Cluster) {
			c.MakeControlPlane().Write(hosttest.PKIDirectory+"/old.crt", c.IssueCertificate(c.Ca, "old", -hosttest.Day).CertPEM)
		},
		"an expired CA beside its successor": func(c *hosttest.Cluster) {
			c.MakeControlPlane().Write(hosttest.PKIDirectory+"/ca.crt", c.Ca.CertPEM+c.IssueCertificate(nil, "kubernetes", -hosttest.Day).CertPEM)
		},
		"a kubeconfig for another cluster": func(c *hosttest.Cluster) {
			c.MakeControlPlane().Write(hosttest.UserKubeconfigPath, c.NewCluster().IssueKubeconfig("kubernetes-admin", -hosttest.Day))
		},
		"clocks a minute apart":            func(c *hosttest.Cluster) { c.MakeWorker().SetClockOffset(time.Minute) },
		"a hardware clock that is not set": func(c *hosttest.Cluster) { c.MakeControlPlane().Write("/sys/class/rtc/rtc0/since_epoch", "0\n") },
		"an invalid host name under a valid node name": func(c *hosttest.Cluster) {
			c.Write("/proc/sys/kernel/hostname", "k8s_1\n")
			c.Write(hosttest.KubeadmFile, "apiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\nnodeRegistration: {name: k8s-1}\n")
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := hosttest.NewNode(t).NewCluster()
			arrange(c)
			report := faulttest.Diagnose(c.Node, faulttest.IdentityOptions)
			assert.Empty(t, report.Findings)
			assert.Empty(t, report.Unchecked)
		})
	}
}

func TestIdentityFaultsThatRequireAManualFix(t *testing.T) {
	for name, test := range map[string]struct {
		arrange      func(*hosttest.Cluster)
		expected     fault.ID
		expectedText string
	}{
		"an external CA": {func(c *hosttest.Cluster) {
			c.MakeControlPlane().ExpireAll()
			c.Remove(hosttest.PKIDirectory + "/ca.key")
		}, "certificates-expired", "generate-csr"},
		"an expired CA": {func(c *hosttest.Cluster) {
			c.Ca = c.IssueCertificate(nil, "kubernetes", -hosttest.Day)
			c.MakeControlPlane().Server.Close()
		}, "certificates-expired", "manual-rotation"},
		"a worker's kubelet":            {func(c *hosttest.Cluster) { c.MakeWorker().SetKubeletCertificate(c.Ca, -hosttest.Day) }, "kubelet-client-cert-expired", "--ttl 15m"},
		"a deleted kubelet certificate": {func(c *hosttest.Cluster) { c.MakeWorker().Remove(hosttest.RotatedFile) }, "kubelet-client-cert-expired", "is missing"},
		"an unknown token":              {func(c *hosttest.Cluster) { c.ConfigureJoin().Replace(hosttest.KubeadmFile, "abcdef.", "ghijkl.") }, "join-token-expired", "no token with the id ghijkl"},
		"a mistyped token":              {func(c *hosttest.Cluster) { c.ConfigureJoin().Replace(hosttest.KubeadmFile, ".0123", ".1023") }, "join-token-expired", "second half"},
		"a token cut short":             {func(c *hosttest.Cluster) { c.ConfigureJoin().Replace(hosttest.KubeadmFile, ".0123", ".") }, "join-token-expired", "sixteen more"},
		"a hash without its prefix":     {func(c *hosttest.Cluster) { c.ConfigureJoin().Replace(hosttest.KubeadmFile, "sha256:", "") }, "ca-hash-mismatch", "64 hexadecimal"},
		"a typed join": {func(c *hosttest.Cluster) {
			c.RunKubeadm("join", "-v", "5", c.GetEndpoint(), "--token", "ghijkl.0123456789abcdef", "--patches", "/w 1", "--control-plane", "--certificate-key=0123456789abcdef")
		}, "join-token-expired", `--certificate-key "${key:?}" --v=5 '--patches=/w 1' --control-plane`},
		"a join by a name that is not listed": {func(c *hosttest.Cluster) { c.ConfigureJoin().Replace(hosttest.KubeadmFile, "127.0.0.1", "localhost") }, "apiserver-san-missing", "10.96.0.1,localhost"},
		"a join again, while the old Node is Ready": {func(c *hosttest.Cluster) {
			hosttest.SetObject(c.ConfigureJoin().Node, "/api/v1/nodes/cp", hosttest.NewReadyNode(hosttest.OwnAddress))
		}, "duplicate-node-name", "delete node cp"},
		"a container's clock": {func(c *hosttest.Cluster) {
			c.MakeWorker().SetClockOffset(time.Hour)
			c.Remove("/proc/2")
		}, "clock-skew", "on the host"},
		"a clock before every certificate, and no other": {func(c *hosttest.Cluster) {
			c.MakeControlPlane().Write(hosttest.ServingFile, c.IssueCertificate(c.Ca, "kube-apiserver", 400*hosttest.Day).CertPEM)
		}, "clock-skew", "timedatectl set-ntp true"},
	} {
		t.Run(name, func(t *testing.T) {
			c := hosttest.NewNode(t).NewCluster()
			test.arrange(c)
			finding := faulttest.RequireOnlyFinding(c.Node, test.expected)
			assert.Nil(t, finding.Plan)
			shown := fmt.Sprint(finding.Remedy, finding.Evidence, finding.OnControlPlane, finding.Commands)
			assert.Contains(t, shown, test.expectedText)
			assert.NotContains(t, shown, "456789abcdef")
		})
	}
}

func TestAWrongHashGetsNeitherTheTokenNorTheServersHash(t *testing.T) {
	c := hosttest.NewNode(t).NewCluster().ConfigureJoin()
	c.Replace(hosttest.KubeadmFile, pki.ComputePublicKeyHash(c.Ca.Certificate), "sha256:"+strings.Repeat("0", 64))
	c.SetClockOffset(10 * hosttest.Day)
	finding := faulttest.RequireOnlyFinding(c.Node, "ca-hash-mismatch")
	assert.NotContains(t, fmt.Sprint(finding), pki.ComputePublicKeyHash(c.Ca.Certificate)[7:])
	assert.Empty(t, c.TokensSeen)
}

func TestThePrintedCommandPutsANewTokenAndHashIntoTheConfig(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the command is for GNU sed")
	}
	for _, discovery := range []string{
		"discovery:\r\n  tlsBootstrapToken: abcdef.0123\r\n  bootstrapToken:\r\n    token: 'abcdef.0123' # old\r\n    caCertHashes:\r\n    - sha256:00\r\n",
		`discovery: {"bootstrapToken": {"token": "abcdef.0123", "caCertHashes": ["sha256:00"]}}`,
	} {
		file, old := t.TempDir()+"/it's.yaml", "kind: JoinConfiguration\n"+discovery
		require.NoError(t, os.WriteFile(file, []byte(old), 0o600))
		var f fault.Finding
		kubeadmfaults.AddRejoinCommands((&cluster.JoinRequest{Join: kubeadm.ParseJoin(file, []byte(old))}), &f)
		require.NoError(t, exec.Command("sh", "-c", "token=new.token hash=sha256:11\n"+f.Commands[0]).Run())
		now, err := os.ReadFile(file)
		require.NoError(t, err)
		assert.Equal(t, strings.NewReplacer("abcdef.0123", "new.token", "sha256:00", "sha256:11").Replace(old), string(now))
	}
}
