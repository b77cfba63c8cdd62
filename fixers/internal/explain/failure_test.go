package explain_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodemend/nodemend/fixers/internal/explain"
	"github.com/nodemend/nodemend/fixers/internal/fault"
)

const (
	klogInfo  = "I0304 10:00:00.000001 9 "
	klogError = "E0304 10:00:01.000001 9 "
	klogFatal = "F0304 10:00:02.000001 9 "
	journal   = "Mar 04 10:00:01 cp "
	// cniNotReady is what the kubelet of every unfinished node repeats.
	cniNotReady = klogError + "kubelet.go:3000] network not ready: no networks found in /etc/cni/net.d\n"
)

// failureSamples holds failures that no signature matches. The first quoted line must contain cause.
var failureSamples = []struct {
	name      string
	component fault.Component
	cause     string
	text      string
}{
	{"klog without a sign of its program", "", "no quota", klogFatal + "server.go:10] no quota"},
	{"journal prefix", "kubelet", "no quota", journal + "kubelet[9]: " + klogFatal + "server.go:10] no quota"},
	{"syslog prefix", "kubelet", "no quota", journal + "kubelet: " + klogFatal + "server.go:10] no quota"},
	{"journal in JSON", "etcd", "no quota", `{"MESSAGE":"panic: no quota","_SYSTEMD_UNIT":"etcd.service"}`},
	{"source file of an adjacent line", "services", "no quota", klogInfo + "proxier.go:1] Using iptables\n" + klogFatal + "server.go:10] no quota"},
	{"source file of another paste", "", "no quota", klogInfo + "proxier.go:1] Using iptables\n\n" + klogFatal + "server.go:10] no quota"},
	{"command", "kube-scheduler", "--color", "root@cp:~# kubectl -n kube-system logs kube-scheduler-cp\nError: unknown flag: --color"},
	{"title of tail", "kube-scheduler", "--color",
		"==> /var/log/pods/kube-system_kube-scheduler-cp_0a1b/kube-scheduler/3.log <==\nError: unknown flag: --color"},
	{"command that has ended", "", "no quota", "$ kubectl logs etcd-cp\n$ cat other\n" + klogFatal + "server.go:10] no quota"},
	{"unit of journalctl", "runtime", "no quota", "$ journalctl -xeu crio -o cat\n" + `time="x" level=fatal msg="no quota"`},
	{"command failed", "kube-apiserver", "no such file", klogError + `run.go:72] "command failed" err="loading audit policy file: no such file"`},
	{"zap", "etcd", "no quota", `{"level":"fatal","caller":"etcdmain/etcd.go:204","msg":"no quota","stacktrace":"main.main"}`},
	{"capnslog", "etcd", "no quota", "2020-03-04 10:00:01.000001 C | etcdmain: no quota"},
	{"Calico", "cni", "no quota", "2025-03-04 10:00:01.001 [FATAL][9] startup/startup.go 10: no quota"},
	{"panic", "etcd", "page 7", "panic: page 7 already freed\n\ngoroutine 1 [running]:\ngo.etcd.io/bbolt.(*freelist).free()"},
	{
		"own name before an error", "runtime", "invalid database",
		journal + "containerd[7]: containerd: invalid database\n" + journal + "systemd[1]: Failed to start containerd container runtime.",
	},
	{
		"systemd cannot execute", "kubelet", "Permission denied",
		journal + "systemd[1]: kubelet.service: Main process exited, code=exited, status=203/EXEC\n" +
			journal + "(kubelet)[9]: kubelet.service: Failed at step EXEC spawning /usr/bin/kubelet: Permission denied",
	},
	{
		"last error before an exit", "kubelet", "no quota",
		journal + "kubelet[9]: " + klogError + "server.go:1] no quota\n" +
			journal + "systemd[1]: kubelet.service: Main process exited, code=exited, status=1/FAILURE",
	},
	{
		"preflight", "", "not running as root",
		"error execution phase preflight: [preflight] Some fatal errors occurred:\n\t[ERROR IsPrivilegedUser]: user is not running as root",
	},
	{"kubeadm outside a phase", "", "cannot unmarshal", "json: cannot unmarshal string\nTo see the stack trace of this error execute with --v=5"},
	{
		"refused join", "", "10.0.2.15:6443",
		"error execution phase preflight: couldn't validate the identity of the API Server: dial tcp 10.0.2.15:6443: connect: connection refused",
	},
	{"sandbox", "runtime", "no quota", `Warning  FailedCreatePodSandBox  2s  kubelet  Failed to create pod sandbox: no quota`},
	{
		"a plugin's kubeconfig is not the user's", "cni", "unknown authority",
		`Warning  FailedCreatePodSandBox  2s  kubelet  Failed to create pod sandbox: failed to setup network for sandbox "0a": ` +
			`x509: certificate signed by unknown authority (while trying to verify candidate authority certificate "kubernetes")`,
	},
	{
		"container of a component", "kube-apiserver", "not a directory",
		klogError + `pod_workers.go:1] err="failed to \"StartContainer\" for \"kube-apiserver\" with RunContainerError: \"mount: not a directory\""`,
	},
	{
		"lost watch", "cni", "REMOVE",
		`time="x" level=error msg="failed to reload cni configuration after receiving fs change event(REMOVE \"/etc/cni/net.d\")" ` +
			`error="cni config load failed: no network config found in /etc/cni/net.d: cni plugin not initialized"` + "\n" + cniNotReady,
	},
	{"cniVersion", "cni", "9.9.9", cniNotReady + klogError + `cni.go:1] Error validating CNI config: plugin does not support config version "9.9.9"`},
	{"fatal line after routine noise", "kubelet", "no quota", cniNotReady + klogFatal + "kubelet.go:1] no quota"},
	{
		"cause before consequences", "etcd", "no quota",
		klogFatal + "instance.go:1] Error creating leases: context deadline exceeded\n" +
			klogError + `pod_workers.go:1] back-off 5m0s restarting failed container=kube-apiserver pod=kube-apiserver-cp_kube-system` + "\n" +
			`{"level":"fatal","caller":"etcdmain/etcd.go:204","msg":"no quota"}`,
	},
	{
		"an add-on's exit explains its missing file", "cni", "operation not supported",
		"open /run/flannel/subnet.env: no such file or directory\n" + klogError + "main.go:1] Error registering network: operation not supported",
	},
	{
		"failure after a recovery", "kubelet", "second",
		klogFatal + "kubelet.go:1] first\n" + klogInfo + "kubelet.go:2] Starting kubelet main sync loop\n" + klogFatal + "kubelet.go:1] second",
	},
	{"row of pods", "cni", "ConfigError", "calico-node-x2x7q   0/1   CreateContainerConfigError   0   9m"},
	{"row of containers", "services", "Exited", "0a1b  2c3d  20 seconds ago  Exited  kube-proxy  14  4e5f  kube-proxy-x2x7q"},
	{"description of a pod", "dns", "CrashLoopBackOff", "Name:  coredns-abc12-xyz34\nNamespace:  kube-system\n\n  Reason:  CrashLoopBackOff"},
	{
		"events of a pod", "dns", "Back-off",
		"Normal  Started  9s  kubelet  Started container coredns\nWarning  BackOff  6s  kubelet  Back-off restarting failed container",
	},
	{
		"status of a unit", "kubelet", "status=1",
		"kubelet.service - kubelet\n Active: activating (auto-restart) (Result: exit-code)\n Main PID: 9 (code=exited, status=1/FAILURE)",
	},
	{"field of kubeadm's configuration", "", "too large", `networking.serviceSubnet: Invalid value: "10.0.0.0/8": too large`},
	{"Service of any range", "services", "10.43.0.1", klogError + `main.go:1] Get "https://10.43.0.1:443/api/v1": dial tcp 10.43.0.1:443: i/o timeout`},
	{"OCI runtime", "runtime", "apparmor", "Warning  Failed  2s  kubelet  Error: OCI runtime create failed: unable to apply apparmor profile"},
	{"end of a long chain", "kubelet", "no quota", klogFatal + "kubelet.go:1] " + strings.Repeat("failed to start: ", 200) + "no quota"},
}

func TestUnrecognizedFailureIsQuotedAndAttributed(t *testing.T) {
	for _, sample := range failureSamples {
		t.Run(sample.name, func(t *testing.T) {
			e := explainText(t, sample.text+"\n")
			require.Equal(t, fault.UnrecognizedFailure, getFirstCauseID(e))
			assert.Equal(t, sample.component, e.Findings[0].Component)
			assert.Contains(t, e.Findings[0].Evidence[0], sample.cause)
			assert.Less(t, len(e.Findings[0].Evidence[0]), 700)
			for _, noise := range e.Noise {
				assert.NotContains(t, noise.Evidence, sample.cause)
			}
		})
	}
}

func TestFileNameGivesTheComponent(t *testing.T) {
	for name, expected := range map[string]fault.Component{
		"var/log/pods/kube-system_etcd-cp_0a1b/etcd/3.log.20250304-100001.gz":     "etcd",
		"containers/kube-proxy-x2x7q_kube-system_kube-proxy-0123456789abcdef.log": "services",
		"dump/kube-flannel/kube-flannel-ds-x2x7q/logs.txt":                        "cni",
		"cp/kubelet.log.2": "kubelet", "journal_containerd.txt": "runtime", "etcd-is-down.txt": "", "kubelet/syslog": "",
	} {
		e, err := explainer.Explain(explain.Log{Name: name, Text: strings.NewReader(klogFatal + "server.go:10] no quota\n")})
		require.NoError(t, err)
		require.Len(t, e.Findings, 1, name)
		assert.Equal(t, expected, e.Findings[0].Component, name)
	}
	e, err := explainer.Explain(explain.Log{
		Name: "pods/shop_etcd-0_0a1b/etcd/0.log", Text: strings.NewReader(klogFatal + "server.go:10] no quota\n"),
	})
	require.NoError(t, err)
	assert.Empty(t, e.Findings, "an application's etcd")
	assert.Empty(t, explainText(t, "$ kubectl logs web-5d4f8-x2x7q\n"+klogFatal+"main.go:20] no database\n").Findings)
}

func TestCertainFaultRanksAboveUnrecognizedFailures(t *testing.T) {
	e := explainText(t, klogFatal+"proxier.go:1] no quota\n"+klogFatal+"controllermanager.go:1] no budget\n"+klogError+swapMessage+"\n")
	var actual []string
	for _, cause := range e.Findings {
		actual = append(actual, fmt.Sprint(cause.ID, " ", cause.Component))
	}
	assert.Equal(t, []string{"swap-enabled ", "unrecognized-failure kube-controller-manager", "unrecognized-failure services"}, actual)
}

func TestFatalLineIsQuotedWithEarlierErrorsAndCounted(t *testing.T) {
	e := explainText(t, strings.Repeat(klogError+"kubelet.go:1] cannot parse stats\n"+klogFatal+"kubelet.go:2] no root\n", 50))
	assert.Equal(t, []string{
		"line 2: " + klogFatal + "kubelet.go:2] no root", "line 1: " + klogError + "kubelet.go:1] cannot parse stats",
	}, e.Findings[0].Evidence)
	assert.Equal(t, 49, e.Findings[0].Repeats)
}

func TestLesserFailureCountsOnlyWhileItRepeats(t *testing.T) {
	const waiting = "[INFO] plugin/ready: Still waiting on: \"kubernetes\"\n"
	assert.Empty(t, explainText(t, strings.Repeat(waiting, 3)).Findings)
	assert.Len(t, explainText(t, strings.Repeat(waiting, 30)).Findings, 1)
	assert.Empty(t, explainText(t, strings.Repeat(waiting, 30)+strings.Repeat("[INFO] query\n", 2000)).Findings)
}

func TestFatalLineHoldsNoSecret(t *testing.T) {
	line := "join --token k3x9ab.q1w2e3r4t5y6u7i8 via http://ann:hunter2hunter2@proxy.test"
	for cut := range line {
		e := explainText(t, klogFatal+"kubelet.go:1] \x1b]0;title\a "+line[:cut]+"\n"+line[cut:])
		require.Len(t, e.Findings, 1)
		assert.NotRegexp(t, `q1w2|u7i8|hunter|ter2|\x1b`, e.Findings[0].Evidence[0])
	}
}

func TestMissingCNIConfigIsCertainOnlyForAnEmptyDirectory(t *testing.T) {
	assert.Equal(t, explain.Suspect, explainText(t, "cni plugin not initialized").Findings[0].Confidence)
	cause := explainText(t, "coredns-abc12-xyz34 1/1 Running 0 9m\n\n"+cniNotReady+
		"Warning  FailedScheduling  2s  untolerated taint {node.kubernetes.io/not-ready: }\n").Findings[0]
	assert.Equal(t, explain.Certain, cause.Confidence)
	assert.Equal(t, []string{"line 3: " + strings.TrimSpace(cniNotReady)}, cause.Evidence)
}
