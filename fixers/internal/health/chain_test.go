package health_test

import (
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/health"
	"github.com/nodemend/nodemend/fixers/internal/host/hosttest"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/timeout"
)

// Ages are far from the timeouts, which grow tenfold on a slow machine.
const (
	recent  = 10 * time.Second
	longAgo = 50 * time.Minute
)

func TestWorkingControlPlaneIsHealthy(t *testing.T) {
	chain, failure := newFakeNode(t).judge()
	assert.Nil(t, failure)
	require.Len(t, chain, len(fault.Components))
	for index, status := range chain {
		assert.Equal(t, health.Status{Component: fault.Components[index], State: health.StateHealthy}, status)
	}
}

func TestNodeBeforeInitNeedsOnlyItsRuntime(t *testing.T) {
	f := newFakeNode(t)
	for _, directory := range []string{node.KubernetesDirectory, "/var/lib/kubelet", "/var/lib/etcd"} {
		f.Remove(directory)
	}
	f.KubeletUp, f.attempts = false, nil
	f.crashUnit(node.KubeletUnit, recent, `E0108 10:00:00.000000 1 run.go:72] "command failed" err="open /var/lib/kubelet/config.yaml: no such file or directory"`)
	chain, failure := f.judge()
	assert.Nil(t, failure)
	assert.Equal(t, health.StateHealthy, chain[0].State)
	for _, status := range chain[1:] {
		assert.Equal(t, health.StateNotApplicable, status.State, status.Component)
	}
}

func TestWorkerHasNoControlPlaneComponents(t *testing.T) {
	f := newFakeNode(t)
	for _, name := range []string{"manifests", "admin.conf", "scheduler.conf", "controller-manager.conf", "pki/apiserver.crt"} {
		f.Remove(node.KubernetesDirectory + "/" + name)
	}
	chain, _ := f.judge()
	assert.True(t, chain.IsHealthy(), "%+v", chain)
	for _, component := range node.ControlPlaneComponents {
		assert.Equal(t, health.StateNotApplicable, chain.Get(fault.Component(component)).State)
	}
}

func TestCrashLoopOfKubeletFailsWhileItsPodsWork(t *testing.T) {
	f := newFakeNode(t)
	f.KubeletUp = false
	f.renewLease(longAgo)
	f.crashUnit(node.KubeletUnit, recent, `E0108 10:00:00.000000 1 kubelet.go:1] "Failed to start ContainerManager" err="could not restore state from checkpoint"`)
	chain, evidence := f.requireFailure(fault.ComponentKubelet)
	assert.Contains(t, evidence, "exit code 1, restart count 5")
	assert.Contains(t, evidence, `kubelet.service logged: "Failed to start ContainerManager" err="could not restore state from checkpoint"`)
	assert.Equal(t, health.StateHealthy, chain.Get(fault.ComponentAPIServer).State)
	assert.Equal(t, health.StateBlocked, chain.Get(fault.ComponentNode).State)
}

func TestKubeletThatCrashedBeforeItsConfigChangedIsStarting(t *testing.T) {
	f := newFakeNode(t)
	f.KubeletUp = false
	f.crashUnit(node.KubeletUnit, recent, `E0108 10:00:00.000000 1 run.go:72] "command failed" err="invalid configuration"`)
	f.setAge(node.KubeletConfigPath, time.Second)
	f.requireStarting(fault.ComponentKubelet)
}

func TestQueuedRuntimeIsStartingAndStoppedRuntimeFails(t *testing.T) {
	f := newFakeNode(t)
	f.criStatus = nil
	f.units[runtimeUnit] = node.UnitState{"LoadState": "loaded", "ActiveState": "inactive", "SubState": "dead", "MainPID": "0", "Job": "85"}
	f.requireStarting(fault.ComponentRuntime)

	f.units[runtimeUnit]["Job"] = ""
	_, evidence := f.requireFailure(fault.ComponentRuntime)
	assert.Contains(t, evidence, "containerd.service is inactive (dead)")
}

func TestDamagedProgramFailsRuntimeThatAnswers(t *testing.T) {
	f := newFakeNode(t)
	require.NoError(t, os.WriteFile(f.CreateParent("/usr/bin/runc"), []byte("\x7fELF\x02\x01"), 0o755))
	_, evidence := f.requireFailure(fault.ComponentRuntime)
	assert.Contains(t, evidence, "/usr/bin/runc is truncated")
}

func TestInvalidFlagFailsAtOnceAndIsCited(t *testing.T) {
	f := newFakeNode(t)
	f.Replace(getManifestPath("kube-apiserver"), "--etcd-servers", "--etcd-server")
	f.setAge(getManifestPath("kube-apiserver"), recent)
	f.stopAPIServer()
	f.crashContainer("kube-apiserver", 5*time.Second, "Error: unknown flag: --etcd-server")
	chain, evidence := f.requireFailure(fault.ComponentAPIServer)
	assert.Contains(t, evidence, "exited with code 1 4 s ago, restart count 1")
	assert.Contains(t, evidence, "kube-apiserver logged: Error: unknown flag: --etcd-server")
	assert.Contains(t, evidence, "kube-apiserver.yaml:13: --etcd-server=https://127.0.0.1:2379")
	assert.Contains(t, evidence, "kube-apiserver.yaml changed 10 s ago")
	assert.Equal(t, health.StateHealthy, chain.Get(fault.ComponentEtcd).State)
	for _, status := range chain[fault.ComponentAPIServer.GetIndex()+1:] {
		assert.Equal(t, health.StateBlocked, status.State, status.Component)
	}
}

func TestCrashLoopFailsBetweenTwoCrashes(t *testing.T) {
	f := newFakeNode(t)
	f.crashContainer("kube-scheduler", recent, "Error: invalid profile")
	f.startContainer("kube-scheduler", time.Second)
	_, evidence := f.requireFailure(fault.ComponentScheduler)
	assert.Contains(t, evidence, "invalid profile")

	f.now = f.now.Add(recent)
	chain, _ := f.judge()
	assert.True(t, chain.IsHealthy(), "it has outlived the attempt before: %+v", chain)
}

func TestExitWhileDependencyStartsIsNoFailureUntilTimeout(t *testing.T) {
	const message = `E0108 10:00:00.000000 1 run.go:72] "command failed" err="dial tcp 192.0.2.10:6443: connect: connection refused"`
	f := newFakeNode(t)
	f.startContainer("kube-apiserver", recent)
	f.crashContainer("kube-controller-manager", 5*time.Second, message)
	f.requireStarting(fault.ComponentControllerManager)

	f.now = f.now.Add(longAgo)
	f.renewLease(0)
	f.requireFailure(fault.ComponentControllerManager)
}

func TestFatalExitDoesNotRestartTheTimeout(t *testing.T) {
	for reason, isFailing := range map[string]bool{"Error": true, "Unknown": false} {
		f := newFakeNode(t)
		f.crashContainer("kube-controller-manager", recent, "F0108 10:00:00.000000 1 controllermanager.go:1] secrets is forbidden")
		status := f.statuses[f.attempts[0].ID]
		status.ExitCode, status.Reason = 255, reason
		f.statuses[f.attempts[0].ID] = status
		_, failure := f.judge()
		assert.Equal(t, isFailing, failure != nil, reason)
	}
}

func TestFailingProbeIsStartUntilTimeout(t *testing.T) {
	f := newFakeNode(t)
	f.healthErrors[":2381"] = hosttest.ErrRefused
	f.stopAPIServer()
	f.removeContainer("etcd")
	f.startContainer("etcd", recent)
	f.requireStarting(fault.ComponentEtcd)
	f.requireStarting(fault.ComponentDNS)

	f.now = f.now.Add(longAgo)
	_, evidence := f.requireFailure(fault.ComponentEtcd)
	assert.Contains(t, evidence, "its livenessProbe, http://127.0.0.1:2381/livez, fails")
}

func TestMissingContainerQuotesTheKubelet(t *testing.T) {
	f := newFakeNode(t)
	f.removeContainer("kube-scheduler")
	f.logToJournal(node.KubeletUnit, recent, `E0108 10:00:00.000000 1 pod_workers.go:1] "Error syncing pod, skipping" `+
		`err="ErrImagePull: images.test/kube-scheduler:1: not found" pod="kube-system/kube-scheduler-cp"`)
	f.logToJournal(node.KubeletUnit, recent, `E0108 10:00:00.000000 1 pod_workers.go:1] "Error syncing pod, skipping" err="other" pod="default/web"`)
	_, evidence := f.requireFailure(fault.ComponentScheduler)
	assert.Contains(t, evidence, "ErrImagePull")
	assert.Contains(t, evidence, "kube-scheduler.yaml:8: image: images.test/kube-scheduler:1")
	assert.NotContains(t, evidence, "default/web")
}

func TestDamagedInputsAreNamed(t *testing.T) {
	const key = hosttest.PKIDirectory + "/apiserver.key"
	for expected, damage := range map[string]func(*fakeNode){
		key + " does not exist (named by --tls-private-key-file in": func(f *fakeNode) { f.Remove(key) },
		key + " is empty":                    func(f *fakeNode) { f.Write(key, "") },
		key + " holds no complete PEM block": func(f *fakeNode) { f.Write(key, f.Serving.KeyPEM[:60]) },
		key + " are not a pair":              func(f *fakeNode) { f.Write(key, f.Ca.KeyPEM) },
		"kube-apiserver.yaml:5: spec.hostNetwrk is not a known field": func(f *fakeNode) {
			f.Replace(getManifestPath("kube-apiserver"), "hostNetwork", "hostNetwrk")
		},
		"no hostPath volume is mounted at or above the path of --tls-cert-file": func(f *fakeNode) {
			f.Replace(getManifestPath("kube-apiserver"), "mountPath: /etc/kubernetes", "mountPath: /etc/k8s")
		},
	} {
		t.Run(expected, func(t *testing.T) {
			f := newFakeNode(t)
			damage(f)
			f.now = f.now.Add(time.Minute)
			f.stopAPIServer()
			f.crashContainer("kube-apiserver", recent, `E0108 10:00:00.000000 1 run.go:72] "command failed" err="tls: failed to load"`)
			_, evidence := f.requireFailure(fault.ComponentAPIServer)
			assert.Contains(t, evidence, expected)
		})
	}
}

func TestControllerWithRejectedCredentialsFailsDespiteItsProbe(t *testing.T) {
	f := newFakeNode(t)
	f.clientErrors["/etc/kubernetes/scheduler.conf"] = errors.New("Unauthorized")
	chain, evidence := f.requireFailure(fault.ComponentScheduler)
	assert.Contains(t, evidence, "/etc/kubernetes/scheduler.conf")
	assert.Equal(t, health.StateHealthy, chain.Get(fault.ComponentDNS).State)

	f.setAge("/etc/kubernetes/scheduler.conf", recent)
	chain, _ = f.judge()
	assert.True(t, chain.IsHealthy(), "the running scheduler has not loaded the changed file: %+v", chain)
}

func TestControllerThatDistrustsTheServerFailsAtOnce(t *testing.T) {
	f := newFakeNode(t)
	f.removeContainer("kube-scheduler")
	f.startContainer("kube-scheduler", recent)
	f.healthErrors[":10259"] = hosttest.ErrRefused
	f.clientErrors["/etc/kubernetes/scheduler.conf"] = errors.New("x509: certificate signed by unknown authority")
	_, evidence := f.requireFailure(fault.ComponentScheduler)
	assert.Contains(t, evidence, "a request with /etc/kubernetes/scheduler.conf")
}

func TestProcessThatWaitsForCPUGetsLongerToStart(t *testing.T) {
	f := newFakeNode(t)
	f.removeContainer("kube-scheduler")
	f.startContainer("kube-scheduler", timeout.Scale(2*time.Minute))
	f.healthErrors[":10259"] = hosttest.ErrRefused
	f.Write("/proc/77/comm", "kube-scheduler\n")
	f.Write("/proc/77/task/77/schedstat", fmt.Sprintf("%d %d 5\n", time.Second, timeout.Scale(110*time.Second)))
	f.requireStarting(fault.ComponentScheduler)

	f.Write("/proc/77/task/77/schedstat", fmt.Sprintf("%d %d 5\n", time.Second, time.Second))
	f.requireFailure(fault.ComponentScheduler)
}

func TestAPIServerThatNoClientCanUseFails(t *testing.T) {
	f := newFakeNode(t)
	f.startContainer("kube-apiserver", recent)
	f.clientErrors[""] = errors.New("x509: certificate signed by unknown authority")
	_, evidence := f.requireFailure(fault.ComponentAPIServer)
	assert.Contains(t, evidence, "unknown authority")
}

func TestDependencyThatChangedIsAtFault(t *testing.T) {
	build := func(changeAge time.Duration) *fakeNode {
		f := newFakeNode(t)
		f.Replace(getManifestPath("etcd"), "127.0.0.1:2379", "127.0.0.1:2397")
		f.setAge(getManifestPath("etcd"), changeAge)
		f.startContainer("etcd", changeAge-time.Second)
		f.stopAPIServer()
		f.crashContainer("kube-apiserver", recent, "F0108 10:00:00.000000 1 instance.go:1] dial tcp 127.0.0.1:2379: connect: connection refused")
		return f
	}
	chain, evidence := build(longAgo).requireFailure(fault.ComponentEtcd)
	assert.Contains(t, evidence, "--listen-client-urls=https://127.0.0.1:2397")
	assert.Equal(t, health.StateBlocked, chain.Get(fault.ComponentAPIServer).State)

	build(5 * time.Hour).requireFailure(fault.ComponentAPIServer)
}

func TestFirewallRuleConfirmsFailureAtOnce(t *testing.T) {
	f := newFakeNode(t)
	f.stopAPIServer()
	f.removeContainer("kube-apiserver")
	f.startContainer("kube-apiserver", recent,
		`W0108 10:00:00.000000 1 logging.go:1] grpc: failed to connect to {Addr: "127.0.0.1:2379"}. Err: dial tcp 127.0.0.1:2379: i/o timeout`)
	f.requireStarting(fault.ComponentAPIServer)

	f.setFilterRules("ACCEPT", "-A INPUT -p tcp -m tcp --dport 2379 -j DROP")
	_, evidence := f.requireFailure(fault.ComponentAPIServer)
	assert.Contains(t, evidence, "iptables stops TCP to 127.0.0.1:2379: -A INPUT -p tcp -m tcp --dport 2379 -j DROP")
}

func TestAPIServerThatNamesNoRunningEtcdFailsAtOnce(t *testing.T) {
	f := newFakeNode(t)
	f.Replace(getManifestPath("kube-apiserver"), "127.0.0.1:2379", "192.0.2.99:2379")
	f.setAge(getManifestPath("kube-apiserver"), recent)
	f.stopAPIServer()
	f.removeContainer("kube-apiserver")
	f.startContainer("kube-apiserver", 5*time.Second)
	f.requireStarting(fault.ComponentAPIServer)

	f.DialErrors = map[string]error{"192.0.2.99": hosttest.ErrRefused}
	_, evidence := f.requireFailure(fault.ComponentAPIServer)
	assert.Contains(t, evidence, "no server of --etcd-servers=https://192.0.2.99:2379 accepts a connection")

	f.startContainer("etcd", recent)
	f.healthErrors[":2381"] = hosttest.ErrRefused
	f.requireStarting(fault.ComponentAPIServer)
}

func TestListenerOnPortIsNamed(t *testing.T) {
	f := newFakeNode(t)
	f.Write("/proc/net/tcp", "0: 0100007F:2813 00000000:0000 0A 0:0 0:0 0 0 0 991 1\n")
	f.Write("/proc/77/comm", "exporter\n")
	f.Write("/proc/77/cgroup", "0::/system.slice/exporter.service\n")
	f.CreateLink("/proc/77/fd/3", "socket:[991]")
	f.crashContainer("kube-scheduler", recent, "Error: listen tcp 127.0.0.1:10259: bind: address already in use")
	_, evidence := f.requireFailure(fault.ComponentScheduler)
	assert.Contains(t, evidence, "port 10259 is in use by exporter (process 77 of exporter.service)")
}

func TestListenerOnPortFailsPodThatHasNotStarted(t *testing.T) {
	f := newFakeNode(t)
	f.removeContainer("kube-scheduler")
	f.startUnit(node.KubeletUnit, recent)
	f.Write("/proc/77/comm", "haproxy\n")
	f.CreateLink("/proc/77/fd/3", "socket:[991]")
	f.Write("/proc/net/tcp", "0: 0200007F:2813 00000000:0000 0A 0:0 0:0 0 0 0 991 1\n")
	f.requireStarting(fault.ComponentScheduler)

	f.Replace("/proc/net/tcp", "0200007F", "00000000")
	_, evidence := f.requireFailure(fault.ComponentScheduler)
	assert.Contains(t, evidence, "port 10259 is in use by haproxy")
}

func TestKubeletThatIgnoresTheManifestsFails(t *testing.T) {
	f := newFakeNode(t)
	f.Replace(node.KubeletConfigPath, node.ManifestDirectory, "/etc/kubelet.d")
	f.setAge(node.KubeletConfigPath, longAgo)
	f.startUnit(node.KubeletUnit, longAgo)
	f.stopAPIServer()
	_, evidence := f.requireFailure(fault.ComponentKubelet)
	assert.Contains(t, evidence, "config.yaml:4: staticPodPath: /etc/kubelet.d")
}
