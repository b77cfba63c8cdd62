package health_test

import (
	"io/fs"
	"net"
	"net/netip"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/health"
	"github.com/nodemend/nodemend/fixers/internal/host"
	"github.com/nodemend/nodemend/fixers/internal/host/hosttest"
	"github.com/nodemend/nodemend/fixers/internal/node"
)

// dropProbes makes every probe of one of addresses time out.
func (f *fakeNode) dropProbes(addresses ...string) {
	f.findProbeError = func(_ host.NetworkNamespace, destination netip.AddrPort) error {
		for _, address := range addresses {
			if destination.Addr().String() == address {
				return hosttest.ErrDropped
			}
		}
		return nil
	}
}

func TestLeaseFromBeforeRebootIsNotHealthy(t *testing.T) {
	f := newFakeNode(t)
	f.renewLease(2 * recent)
	f.startUnit(node.KubeletUnit, recent)
	f.requireStarting(fault.ComponentNode)
}

func TestStaleLeaseFailsNodeThatIsStillReady(t *testing.T) {
	f := newFakeNode(t)
	f.renewLease(longAgo)
	f.logToJournal(node.KubeletUnit, recent, `E0108 10:00:00.000000 1 controller.go:1] "Failed to update lease" err="Unauthorized"`)
	_, evidence := f.requireFailure(fault.ComponentNode)
	assert.Contains(t, evidence, "last renewed its lease 50 min ago")
	assert.Contains(t, evidence, `"Failed to update lease" err="Unauthorized"`)
}

func TestProhibitedRouteIsNoMissingPermission(t *testing.T) {
	f := newFakeNode(t)
	f.clientErrors["/etc/kubernetes/scheduler.conf"] = &net.OpError{Op: "dial", Net: "tcp", Err: syscall.EACCES}
	f.requireFailure(fault.ComponentScheduler)

	f.clientErrors["/etc/kubernetes/scheduler.conf"] = &fs.PathError{Op: "open", Err: syscall.EACCES}
	chain, _ := f.judge()
	assert.Equal(t, health.Status{Component: fault.ComponentScheduler, State: health.StateUnknown, Reason: "it needs root"},
		chain.Get(fault.ComponentScheduler))
}

func TestUnregisteredNodeFails(t *testing.T) {
	f := newFakeNode(t)
	f.Write("/proc/sys/kernel/hostname", "renamed\n")
	_, evidence := f.requireFailure(fault.ComponentNode)
	assert.Contains(t, evidence, "no Node called renamed")
}

func TestNodeWithoutPodNetworkIsBlockedByCNI(t *testing.T) {
	f := newFakeNode(t)
	f.Remove(hosttest.CNIFile)
	f.setNode(corev1.ConditionFalse, "container runtime network not ready: NetworkReady=false")
	chain, _ := f.requireFailure(fault.ComponentCNI)
	assert.Equal(t, health.StateBlocked, chain.Get(fault.ComponentNode).State)

	f.startUnit(node.KubeletUnit, recent)
	chain, _ = f.judge()
	assert.True(t, chain.Get(fault.ComponentCNI).IsStarting)
	assert.False(t, chain.IsStarting(), "nothing starts until a person installs an add-on")
}

func TestInvalidLineIsNamedByItsKeyAlone(t *testing.T) {
	f := newFakeNode(t)
	f.Write(hosttest.CNIFile, "{\n  \"name\": \"net\",\n  \"type\": \"bridge\", \"hairpinMode\": s3cret\n}\n")
	f.setAge(hosttest.CNIFile, longAgo)
	agent := f.newPod("agent", "agent")
	agent.Spec.Volumes = []corev1.Volume{{HostPath: &corev1.HostPathVolumeSource{Path: "/etc/cni/net.d"}}}
	f.setObject("/api/v1/pods", corev1.PodList{Items: []corev1.Pod{agent}})
	f.startContainer("agent", hosttest.Day)
	_, evidence := f.requireFailure(fault.ComponentCNI)
	assert.Contains(t, evidence, "line 3 of "+hosttest.CNIFile+" sets type, hairpinMode")
	assert.NotContains(t, evidence, "s3cret")
}

func TestSandboxErrorFailsCNIUntilASandboxStarts(t *testing.T) {
	f := newFakeNode(t)
	f.logToJournal(node.KubeletUnit, time.Minute, `E0108 10:00:00.000000 1 sandbox.go:1] "Failed to create sandbox for pod" `+
		`err="failed to setup network for sandbox: no IP addresses available in range set" pod="default/web"`)
	_, evidence := f.requireFailure(fault.ComponentCNI)
	assert.Contains(t, evidence, "no IP addresses available")

	f.startContainer("web", recent)
	chain, _ := f.judge()
	assert.True(t, chain.IsHealthy(), "%+v", chain)
}

func TestSandboxErrorOfOnePodIsNoFailure(t *testing.T) {
	f := newFakeNode(t)
	f.logToJournal(node.KubeletUnit, recent, `E0108 10:00:00.000000 1 sandbox.go:1] "Failed to create sandbox for pod" `+
		`err="failed to get sandbox runtime: no runtime for \"kata\" is configured" pod="default/web"`)
	chain, _ := f.judge()
	assert.True(t, chain.IsHealthy(), "%+v", chain)
}

func TestDataPathFailureIsSplitByProbes(t *testing.T) {
	tests := []struct {
		name      string
		breakNode func(*fakeNode)
		component fault.Component
		evidence  string
	}{
		{"no Service answers", func(f *fakeNode) { f.dropProbes(apiServiceIP, dnsServiceIP) },
			fault.ComponentServices, "does not answer at 10.96.0.1:443"},
		{"only the DNS Service does not answer", func(f *fakeNode) { f.dropProbes(dnsServiceIP) },
			fault.ComponentServices, "does not answer at 10.96.0.10:53"},
		{"the Service range is a blackhole", func(f *fakeNode) {
			f.dropProbes(apiServiceIP, dnsServiceIP)
			f.routes = "default via 192.0.2.1 dev eth0\nblackhole 10.96.0.0/12"
		}, fault.ComponentServices, "the route to 10.96.0.1 is: blackhole 10.96.0.0/12"},
		{"the route to the pods is gone", func(f *fakeNode) {
			f.dropProbes(dnsServiceIP, dnsPodIP)
			f.routes = "default via 192.0.2.1 dev eth0"
		}, fault.ComponentCNI, "no route to the pod subnet 10.244.0.0/24"},
		{"FORWARD drops", func(f *fakeNode) {
			f.setFilterRules("DROP", "-A FORWARD -m mark --mark 0x4000/0x4000 -j ACCEPT", "-A FORWARD -o docker0 -j ACCEPT")
		}, fault.ComponentCNI, "the policy of the chain FORWARD is to drop"},
		{"FORWARD drops only DNS", func(f *fakeNode) { f.setFilterRules("ACCEPT", "-A FORWARD -p udp -m udp --dport 53 -j REJECT") },
			fault.ComponentDNS, "--dport 53 -j REJECT"},
		{"kube-proxy crashes while its rules remain", func(f *fakeNode) { f.crashContainer("kube-proxy", recent, "Error: invalid mode") },
			fault.ComponentServices, "kube-proxy logged: Error: invalid mode"},
		{"CoreDNS crashes", func(f *fakeNode) {
			f.dropProbes(dnsServiceIP, dnsPodIP)
			f.crashContainer("coredns", recent, "/etc/coredns/Corefile:4 - Error during parsing: Unknown directive 'cach'")
		}, fault.ComponentDNS, "Unknown directive 'cach'"},
		{"clusterDNS names no Service", func(f *fakeNode) {
			f.Replace(node.KubeletConfigPath, dnsServiceIP, "10.96.0.53")
			f.setAge(node.KubeletConfigPath, 2*hosttest.Day)
			f.dropProbes("10.96.0.53")
		}, fault.ComponentDNS, "sets clusterDNS to 10.96.0.53, and the DNS Service has the address 10.96.0.10"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			f := newFakeNode(t)
			test.breakNode(f)
			_, evidence := f.requireFailure(test.component)
			assert.Contains(t, evidence, test.evidence)
		})
	}
}

func TestRuleForServiceWithoutEndpointsIsNoCause(t *testing.T) {
	f := newFakeNode(t)
	f.startContainer("coredns", recent)
	f.dropProbes(dnsServiceIP, dnsPodIP)
	delete(f.objects, "/api/v1/namespaces/kube-system/endpoints/kube-dns")
	f.setFilterRules("ACCEPT", "-A INPUT -p tcp -m tcp --dport 23 -j DROP",
		`-A OUTPUT -d 10.96.0.10/32 -p udp -m comment --comment "kube-system/kube-dns:dns has no endpoints" -j REJECT`)
	f.requireStarting(fault.ComponentDNS)
}

func TestRewrittenCNIConfigIsNotBlamedForDNS(t *testing.T) {
	f := newFakeNode(t)
	f.setAge(hosttest.CNIFile, longAgo)
	f.crashContainer("coredns", recent, "plugin/kubernetes: i/o timeout")
	f.requireFailure(fault.ComponentDNS)
}

func TestNetworkPolicyIsNoFailure(t *testing.T) {
	for _, blocked := range []host.NetworkNamespace{host.NodeNamespace, dnsPodPID} {
		f := newFakeNode(t)
		f.findProbeError = func(from host.NetworkNamespace, destination netip.AddrPort) error {
			if from == blocked && destination.Addr().String() != apiServiceIP {
				return hosttest.ErrDropped
			}
			return nil
		}
		chain, _ := f.judge()
		assert.True(t, chain.IsHealthy(), "%+v", chain)
	}
}

func TestEmptyClusterIsFailureOfEtcd(t *testing.T) {
	f := newFakeNode(t)
	delete(f.objects, "/api/v1/nodes/cp")
	f.requireFailure(fault.ComponentNode)

	f.setObject("/api/v1/namespaces/kube-system", corev1.Namespace{
		ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(f.getTime(longAgo))},
	})
	_, evidence := f.requireFailure(fault.ComponentEtcd)
	assert.Contains(t, evidence, "/var/lib/etcd/member/snap/db")
}
