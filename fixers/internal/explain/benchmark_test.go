package explain_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodemend/nodemend/fixers/internal/explain"
	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/faults"
	"github.com/nodemend/nodemend/fixers/internal/redact"
)

// kubeletMessages is a broken node's log: mostly routine, with noise and two
// faults. POD and HASH stand for a pod's name and a hash.
var kubeletMessages = []string{
	`reconciler_common.go:251] "operationExecutor.VerifyControllerAttachedVolume started for volume \"kube-api-access\" (UniqueName: \"kubernetes.io/projected/HASH-kube-api-access\") pod \"POD\"" pod="default/POD"`,
	`pod_startup_latency_tracker.go:104] "Observed pod startup duration" pod="default/POD" podStartSLOduration=2.41 podStartE2EDuration="2.41s" observedRunningTime="2025-03-04 10:00:01.2 +0000 UTC m=+41.5"`,
	`scope.go:117] "RemoveContainer" containerID="HASH"`,
	`kubelet_volumes.go:163] "Cleaned up orphaned pod volumes dir" podUID="HASH" path="/var/lib/kubelet/pods/HASH/volumes"`,
	`pod_workers.go:1301] "Error syncing pod, skipping" err="failed to \"StartContainer\" for \"web\" with CrashLoopBackOff: \"back-off 5m0s restarting failed container=web pod=POD_default(HASH)\"" pod="default/POD"`,
	`reflector.go:569] k8s.io/client-go/informers/factory.go:160: failed to list *v1.Service: Get "https://10.0.0.2:6443/api/v1/services?limit=500&resourceVersion=0": dial tcp 10.0.0.2:6443: connect: connection refused`,
	`eviction_manager.go:292] "Eviction manager: failed to get summary stats" err="failed to get node info: node \"worker-1\" not found"`,
	`dns.go:153] "Nameserver limits exceeded" err="Nameserver limits were exceeded, some nameservers have been omitted, the applied nameserver line is: 10.0.0.1 10.0.0.3 10.0.0.4"`,
	`kubelet.go:3002] "Container runtime network not ready" networkReady="NetworkReady=false reason:NetworkPluginNotReady message:Network plugin returns error: cni plugin not initialized"`,
	`log.go:32] "RunPodSandbox from runtime service failed" err="rpc error: code = DeadlineExceeded desc = failed to get sandbox image \"registry.k8s.io/pause:3.8\": failed to pull image \"registry.k8s.io/pause:3.8\": failed to pull and unpack image \"registry.k8s.io/pause:3.8\": failed to resolve reference \"registry.k8s.io/pause:3.8\": failed to do request: Head \"https://registry.k8s.io/v2/pause/manifests/3.8\": dial tcp 192.0.2.1:443: i/o timeout"`,
}

// Messages that the kubelet of a broken node repeats. Each contains terms of signatures.
const (
	networkNotReady = `pod_workers.go:1301] "Error syncing pod, skipping" err="network is not ready: container runtime network not ready: NetworkReady=false reason:NetworkPluginNotReady message:Network plugin returns error: cni plugin not initialized" pod="kube-system/coredns-POD" podUID="HASH"`
	crashLoop       = `pod_workers.go:1301] "Error syncing pod, skipping" err="failed to \"StartContainer\" for \"kube-scheduler\" with CrashLoopBackOff: \"back-off 5m0s restarting failed container=kube-scheduler pod=kube-scheduler-cp_kube-system(HASH)\"" pod="kube-system/kube-scheduler-cp"`
	nodeNotFound    = `kubelet.go:2448] "Error getting node" err="node \"master\" not found"`
)

// generateJournal returns 16 MiB of the messages, each as format prints it with its time.
func generateJournal(format string, messages ...string) []byte {
	random := rand.New(rand.NewPCG(1, 2))
	var journal bytes.Buffer
	for i := 0; journal.Len() < 16<<20; i++ {
		clock := fmt.Sprintf("%02d:%02d:%02d", i/3600%24, i/60%60, i%60)
		text := strings.NewReplacer(
			"POD", fmt.Sprintf("web-%x", random.Uint32()),
			"HASH", fmt.Sprintf("%016x%016x", random.Uint64(), random.Uint64()),
		).Replace(messages[random.IntN(len(messages))])
		fmt.Fprintf(&journal, format, clock, fmt.Sprintf("E0304 %s.%06d     912 %s", clock, random.IntN(1e6), text))
	}
	return journal.Bytes()
}

const (
	shortEntry = "Mar 04 %s worker-1 kubelet[912]: %s\n"
	jsonEntry  = `{"SYSLOG_TIMESTAMP":"Mar 04 %s","_HOSTNAME":"worker-1","_SYSTEMD_UNIT":"kubelet.service","_PID":"912",` +
		`"_BOOT_ID":"5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e","_EXE":"/usr/bin/kubelet","PRIORITY":"6","MESSAGE":%q}` + "\n"
)

// reportBlocks is a report as people paste it: tables, events, kubeadm's output and prose, dense
// with errors. POD, HASH and CLOCK vary. Most blocks need a regular expression.
var reportBlocks = []string{
	"NAMESPACE NAME READY STATUS RESTARTS AGE\nkube-system coredns-POD 0/1 Pending 0 9m\n" +
		"kube-system etcd-cp 1/1 Running 4 (2m ago) 9m\nkube-system kube-proxy-POD 1/1 Running 2 (41s ago) 9m\n" +
		"kube-system kube-scheduler-cp 0/1 CrashLoopBackOff 4 (22s ago) 9m\nkube-system calico-node-POD 0/1 Init:0/1 0 9m\n",
	"kube-system 14m Warning FailedCreatePodSandBox pod/calico-node-POD Failed to create pod sandbox: rpc error: failed to get " +
		"sandbox image “registry.k8s.io/pause:3.8”: failed to pull image: dial tcp 192.0.2.1:443: i/o timeout\n\n",
	"kube-system 16m Warning FailedCreatePodSandBox pod/coredns-POD Failed to create pod sandbox: failed to setup network for " +
		"sandbox “HASH”: stat /var/lib/calico/nodename: no such file or directory\n\n",
	"kube-system 17m Normal Started pod/kube-proxy-POD Started container kube-proxy\n",
	"error execution phase preflight: [preflight] Some fatal errors occurred:\n\t[ERROR CRI]: container runtime is not running: " +
		"output: E0304 CLOCK.000001 9 remote_runtime.go:925] unknown service runtime.v1.RuntimeService\n, error: exit status 1\n",
	"CLOCK CST success: [node1]\nnet.ipv4.ip_forward = 1\nnet.bridge.bridge-nf-call-iptables = 1\nvm.swappiness = 0\n",
	"Mar 04 CLOCK cp kubelet[9]: E0304 CLOCK.000001 9 " + nodeNotFound + "\n",
	"Mar 04 CLOCK cp kubelet[9]: E0304 CLOCK.000001 9 " + crashLoop + "\n",
	"Mar 04 CLOCK cp kubelet[9]: F0304 CLOCK.000001 9 kubelet.go:1380] Failed to start ContainerManager: no cgroup HASH\n",
	"节点一直 NotReady。The node stays NotReady after the installation, and this is its description:\n\n" +
		"Name: POD\nNamespace: default\nImage ID: HASH\nState: Waiting\n",
}

// generateReport returns 16 MiB of reportBlocks.
func generateReport() []byte {
	random := rand.New(rand.NewPCG(1, 2))
	var report bytes.Buffer
	for report.Len() < 16<<20 {
		report.WriteString(strings.NewReplacer(
			"POD", fmt.Sprintf("%x", random.Uint32()), "HASH", fmt.Sprintf("%016x%016x", random.Uint64(), random.Uint64()),
			"CLOCK", fmt.Sprintf("%02d:%02d:%02d", random.IntN(24), random.IntN(60), random.IntN(60)),
		).Replace(reportBlocks[random.IntN(len(reportBlocks))]))
	}
	return report.Bytes()
}

// BenchmarkExplain reads 64 MiB of each kind of input.
func BenchmarkExplain(b *testing.B) {
	for _, input := range []struct {
		name     string
		sample   func() []byte
		expected fault.ID
	}{
		{"journal", func() []byte { return generateJournal(shortEntry, kubeletMessages...) }, "sandbox-image-unreachable"},
		{"dense-report", generateReport, "sandbox-image-unreachable"},
		{"json", func() []byte { return generateJournal(jsonEntry, kubeletMessages...) }, "sandbox-image-unreachable"},
		{"one-line", func() []byte { return generateJournal(strings.ReplaceAll(shortEntry, "\n", " "), kubeletMessages...) }, "sandbox-image-unreachable"},
		{"network-not-ready", func() []byte { return generateJournal(shortEntry, networkNotReady) }, "cni-config-missing"},
		{"crash-loop", func() []byte { return generateJournal(shortEntry, crashLoop) }, fault.UnrecognizedFailure},
		{"node-not-found", func() []byte { return generateJournal(shortEntry, nodeNotFound) }, "none"},
	} {
		b.Run(input.name, func(b *testing.B) {
			sample := input.sample()
			copies := make([]io.Reader, 4)
			b.SetBytes(int64(len(sample) * len(copies)))
			b.ReportAllocs()
			for b.Loop() {
				for i := range copies {
					copies[i] = bytes.NewReader(sample)
				}
				e, err := explainer.Explain(explain.Log{Text: io.MultiReader(copies...)})
				require.NoError(b, err)
				require.Equal(b, input.expected, getFirstCauseID(e))
			}
		})
	}
}

func BenchmarkRedact(b *testing.B) {
	journal := string(generateJournal(shortEntry, kubeletMessages...))
	b.SetBytes(int64(len(journal)))
	for b.Loop() {
		require.Len(b, redact.Text(journal), len(journal))
	}
}

// BenchmarkGrepBaseline is the baseline for Explain: it counts the
// journal's lines that hold any of the same phrases.
func BenchmarkGrepBaseline(b *testing.B) {
	var phrases []string
	for _, fault := range faults.All {
		for _, s := range fault.Signatures {
			for phrase := range strings.SplitSeq(s.Pattern.All[0], "|") {
				phrases = append(phrases, regexp.QuoteMeta(phrase))
			}
		}
	}
	patterns := filepath.Join(b.TempDir(), "patterns")
	require.NoError(b, os.WriteFile(patterns, []byte(strings.Join(phrases, "\n")), 0o600))
	journal := bytes.Repeat(generateJournal(shortEntry, kubeletMessages...), 4)
	b.SetBytes(int64(len(journal)))
	for b.Loop() {
		grep := exec.CommandContext(b.Context(), "grep", "-c", "-i", "-E", "-f", patterns)
		grep.Env = []string{"LC_ALL=C"}
		grep.Stdin = bytes.NewReader(journal)
		count, err := grep.Output()
		require.NoError(b, err)
		require.NotEqual(b, "0\n", string(count))
	}
}
