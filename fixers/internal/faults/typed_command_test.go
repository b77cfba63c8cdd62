package faults_test

import (
	"encoding/json"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodemend/nodemend/fixers/internal/diagnose"
	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/faults"
	"github.com/nodemend/nodemend/fixers/internal/faults/faulttest"
	"github.com/nodemend/nodemend/fixers/internal/host/hosttest"
)

func newNodeWithoutConfig(t *testing.T) *hosttest.Node {
	fake := hosttest.NewNode(t)
	fake.Remove(hosttest.KubeadmFile)
	fake.Write("/usr/bin/kubeadm", "")
	return fake
}

func diagnoseCommand(fake *hosttest.Node, id fault.ID, command string) *diagnose.Report {
	return faulttest.Diagnose(fake, diagnose.Options{Only: []fault.ID{id}, Command: strings.Fields(command)})
}

func startKubeadm(fake *hosttest.Node, status, command string) {
	fake.Write("/proc/70/comm", "kubeadm\n")
	fake.Write("/proc/70/status", status)
	fake.Write("/proc/70/cmdline", strings.ReplaceAll(command, " ", "\x00"))
}

const (
	rootStatus          = "Uid:\t0\t0\t0\t0\nNSpid:\t70\n"
	registryUnreachable = "image-registry-unreachable"
)

func TestEachSourceOfIntentGivesTheImageRepository(t *testing.T) {
	const command = "kubeadm init --image-repository bad.example"
	for origin, prepare := range map[string]func(*hosttest.Node) (typed string){
		"the command's --image-repository": func(*hosttest.Node) string { return command },
		"the running kubeadm init's --image-repository": func(fake *hosttest.Node) string {
			startKubeadm(fake, rootStatus, command)
			return ""
		},
		"the last sudo command's --image-repository": func(fake *hosttest.Node) string {
			fake.Log = "ada : PWD=/ ; USER=root ; COMMAND=/usr/bin/" + command
			return ""
		},
		"the last pull in the journal of containerd.service": func(fake *hosttest.Node) string {
			fake.Log = `level=error msg="PullImage \"bad.example/kube-apiserver:v1.32.3\" failed"`
			return ""
		},
	} {
		t.Run(origin, func(t *testing.T) {
			fake := newNodeWithoutConfig(t)
			typed := prepare(fake)
			fake.BlockedHosts = []string{"registry.k8s.io"}
			assert.True(t, diagnoseCommand(fake, registryUnreachable, typed).IsHealthy())
			fake.BlockedHosts = []string{"bad.example"}
			findings := diagnoseCommand(fake, registryUnreachable, typed).Findings
			require.Len(t, findings, 1)
			assert.Equal(t, "the image repository is bad.example, from "+origin, findings[0].Evidence[0])
		})
	}
}

func TestKubeadmOfAnotherUserOrInAContainerIsIgnored(t *testing.T) {
	for _, status := range []string{"Uid:\t1000\t1000\t1000\t1000\nNSpid:\t70\n", "Uid:\t0\t0\t0\t0\nNSpid:\t70\t1\n"} {
		fake := newNodeWithoutConfig(t)
		fake.BlockedHosts = []string{"bad.example"}
		startKubeadm(fake, status, "kubeadm init --image-repository bad.example")
		assert.True(t, diagnoseCommand(fake, registryUnreachable, "").IsHealthy())
	}
}

func TestDefaultRegistryIsUncheckedWithoutIntent(t *testing.T) {
	fake := newNodeWithoutConfig(t)
	report := diagnoseCommand(fake, registryUnreachable, "")
	assert.True(t, report.IsHealthy())
	require.Len(t, report.Assumptions, 1)
	assert.Contains(t, report.Assumptions[0], "-- kubeadm init FLAGS")

	fake.BlockedHosts = []string{"registry.k8s.io"}
	report = diagnoseCommand(fake, registryUnreachable, "")
	assert.Empty(t, report.Findings)
	assert.Len(t, report.Unchecked, 1)
	assert.Len(t, diagnoseCommand(fake, registryUnreachable, "kubeadm init").Findings, 1)
}

func TestCommandReplacesTheDefaultFile(t *testing.T) {
	fake := hosttest.NewNode(t)
	fake.Write(hosttest.KubeadmFile, hosttest.ValidKubeadmConfig+"imageRepository: bad.example\n")
	fake.BlockedHosts = []string{"bad.example"}
	assert.Empty(t, diagnoseCommand(fake, registryUnreachable, "kubeadm init").Findings)
	assert.Len(t, diagnoseCommand(fake, registryUnreachable, "kubeadm init --config "+hosttest.KubeadmFile).Findings, 1)

	_, err := diagnose.NewTarget(hosttest.NewHost(fake), faults.All,
		diagnose.Options{Config: hosttest.KubeadmFile, Command: []string{"kubeadm init --config /a"}})
	require.ErrorContains(t, err, "both to nodemend and in the kubeadm command")
}

func TestConfigOfARunningKubeadmIsUnknownIfItIsAPipe(t *testing.T) {
	fake := newNodeWithoutConfig(t)
	startKubeadm(fake, rootStatus, "kubeadm init --config /dev/fd/63")
	report := diagnoseCommand(fake, registryUnreachable, "")
	require.Len(t, report.Unchecked, 1)
	assert.Contains(t, report.Unchecked[0].Reason, "/dev/fd/63")
}

func TestFixOfAFlagIsTheCorrectedCommand(t *testing.T) {
	for _, test := range []struct {
		id                 fault.ID
		flags, correctFlag string
	}{
		{registryUnreachable, "", "--image-repository=mirror.example"},
		{"invalid-node-name", "--node-name my_node", "--node-name=my-node"},
	} {
		fake := newNodeWithoutConfig(t)
		fake.BlockedHosts = []string{"registry.k8s.io"}
		report := faulttest.Diagnose(fake, diagnose.Options{
			Only: []fault.ID{test.id}, Mirror: "mirror.example",
			Command: []string{"kubeadm init --token abcdef.0123456789abcdef " + test.flags + " --upload-certs"},
		})
		require.Len(t, report.Findings, 1, test.id)
		finding := report.Findings[0]
		assert.Nil(t, finding.Plan)
		assert.Equal(t, []string{test.correctFlag}, finding.KubeadmFlags)
		assert.Equal(t, []string{`kubeadm init --token "${token:?}" --upload-certs ` + test.correctFlag}, finding.Commands)
	}
}

func TestUpgradeNeedsTheImagesOfItsRelease(t *testing.T) {
	fake := hosttest.NewNode(t)
	fake.InitControlPlane()
	fake.BlockedHosts = []string{"registry.k8s.io"}
	fake.Replace("/etc/kubernetes/manifests/kube-apiserver.yaml", "v1.32.3", "v1.31.0")
	delete(fake.Images, "registry.k8s.io/kube-apiserver:v1.32.3")
	fake.LoadImage("registry.k8s.io/kube-apiserver:v1.31.0", runtime.GOARCH)
	assert.Empty(t, diagnoseCommand(fake, registryUnreachable, "").Findings)
	findings := diagnoseCommand(fake, registryUnreachable, "kubeadm upgrade apply v1.32.3").Findings
	require.Len(t, findings, 1)
	assert.Contains(t, strings.Join(findings[0].Evidence, "\n"), "kubeadm upgrade needs registry.k8s.io/kube-apiserver:v1.32.3")
}

func TestSwapNeedsForceUnlessTheIntentRejectsIt(t *testing.T) {
	for command, needsForce := range map[string]bool{
		"": true, "kubeadm init": false, "kubeadm init --ignore-preflight-errors=NumCPU,swap": true, "kubeadm join a:1": true,
	} {
		fake := newNodeWithoutConfig(t)
		fake.Write("/proc/swaps", "Filename Type Size Used Priority\n/swap.img file 1048576 0 -2\n")
		findings := diagnoseCommand(fake, "swap-enabled", command).Findings
		require.Len(t, findings, 1, command)
		assert.Equal(t, needsForce, len(findings[0].Plan.NeedsForce) > 0, command)
	}
}

func TestResumeCommandKeepsTypedFlagsWithoutSecrets(t *testing.T) {
	fake := newUnfinalizedControlPlane(t)
	key := strings.Repeat("5a", 32)
	report := diagnoseCommand(fake, "swap-enabled",
		"kubeadm init --upload-certs --certificate-key "+key+" --skip-phases addon/kube-proxy --pod-network-cdir x")
	require.Len(t, report.ResumeInit, 1)
	assert.Contains(t, report.ResumeInit[0], `--upload-certs --certificate-key "${key:?}"`)
	assert.Regexp(t, `--skip-phases=preflight,\S+,addon/kube-proxy$`, report.ResumeInit[0])
	assert.Contains(t, strings.Join(report.Assumptions, "\n"), "--pod-network-cdir")
	encoded, err := json.Marshal(report)
	require.NoError(t, err)
	assert.NotContains(t, string(encoded), key)
}

func TestTokenThatIsNotYetSignedIsUnchecked(t *testing.T) {
	cluster := hosttest.NewNode(t).NewCluster().ConfigureJoin()
	cluster.Replace(hosttest.KubeadmFile, "abcdef.", "ghijkl.")
	hosttest.SetObject(cluster.Node, "/apis", struct{}{})
	report := diagnoseCommand(cluster.Node, "join-token-expired", "")
	assert.Empty(t, report.Findings)
	require.Len(t, report.Unchecked, 1)
	assert.Contains(t, report.Unchecked[0].Reason, "has not signed cluster-info")

	cluster.TokensSeen = nil
	command := "kubeadm join " + cluster.GetEndpoint() + " --token ghijkl.0123456789abcdef"
	assert.Len(t, diagnoseCommand(cluster.Node, "join-token-expired", command).Findings, 1)
	assert.Empty(t, cluster.TokensSeen, "the command pins no CA")
}
