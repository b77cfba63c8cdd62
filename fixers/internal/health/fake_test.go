package health_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/netip"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/health"
	"github.com/nodemend/nodemend/fixers/internal/host"
	"github.com/nodemend/nodemend/fixers/internal/host/hosttest"
	"github.com/nodemend/nodemend/fixers/internal/kubeapi"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/runtime/cri"
)

const (
	runtimeUnit  = "containerd.service"
	dnsPodPID    = 4242
	dnsPodIP     = "10.244.0.5"
	dnsServiceIP = "10.96.0.10"
	apiServiceIP = "10.96.0.1"
)

// fakeNode is a control plane on which every component has worked for a day, until a test breaks one.
type fakeNode struct {
	*hosttest.Cluster
	now time.Time

	units    map[string]node.UnitState
	journals map[string]string
	routes   string
	attempts []cri.Attempt
	statuses map[string]cri.AttemptStatus
	// criStatus is nil while the runtime is down.
	criStatus *cri.Status
	objects   map[string][]byte
	// clientErrors is keyed by the path of a kubeconfig, or by "" for all of them.
	clientErrors map[string]error
	// healthErrors is keyed by a part of a health URL.
	healthErrors map[string]error
	// findProbeError answers a TCP connection or a DNS query.
	findProbeError func(from host.NetworkNamespace, address netip.AddrPort) error
}

var healthPorts = map[string]int{"etcd": 2381, "kube-apiserver": 6443, "kube-controller-manager": 10257, "kube-scheduler": 10259}

func getManifestPath(component string) string {
	return node.ManifestDirectory + "/" + component + ".yaml"
}

func newFakeNode(t *testing.T) *fakeNode {
	f := &fakeNode{
		Cluster: hosttest.NewNode(t).NewCluster().MakeControlPlane(), now: time.Now().Truncate(time.Second),
		units: map[string]node.UnitState{}, journals: map[string]string{}, statuses: map[string]cri.AttemptStatus{},
		criStatus: &cri.Status{CNIBinDirs: []string{"/opt/cni/bin"}}, objects: map[string][]byte{},
		clientErrors: map[string]error{}, healthErrors: map[string]error{},
		findProbeError: func(host.NetworkNamespace, netip.AddrPort) error { return nil },
		routes:         "default via 192.0.2.1 dev eth0\n10.244.0.0/24 dev cni0",
	}
	f.Write(node.KubeletConfigPath, hosttest.ValidKubeletConfig+"staticPodPath: "+node.ManifestDirectory+"\nclusterDNS: ["+dnsServiceIP+"]\n")
	f.Write(node.KubernetesDirectory+"/scheduler.conf", f.IssueKubeconfig("system:kube-scheduler", 300*hosttest.Day))
	f.Write(hosttest.PKIDirectory+"/apiserver.key", f.Serving.KeyPEM)
	f.Write(hosttest.CNIFile, `{"name": "net", "plugins": [{"type": "bridge", "bridge": "cni0", "isGateway": true, "ipam": {"subnet": "10.244.0.0/24"}}]}`)
	for _, program := range []string{"/opt/cni/bin/bridge", "/usr/bin/containerd", "/usr/bin/kubelet", "/usr/bin/runc"} {
		f.Write(program, "#!/bin/sh\n")
		require.NoError(t, os.Chmod(f.CreateParent(program), 0o755))
	}
	f.writeManifest("etcd", "--data-dir=/var/lib/etcd", "--listen-client-urls=https://127.0.0.1:2379")
	f.writeManifest("kube-apiserver", "--etcd-servers=https://127.0.0.1:2379", "--tls-cert-file="+hosttest.ServingFile,
		"--tls-private-key-file="+hosttest.PKIDirectory+"/apiserver.key")
	f.writeManifest("kube-controller-manager", "--kubeconfig=/etc/kubernetes/controller-manager.conf")
	f.writeManifest("kube-scheduler", "--kubeconfig=/etc/kubernetes/scheduler.conf")
	require.NoError(t, filepath.WalkDir(string(f.Root), func(name string, _ fs.DirEntry, err error) error {
		require.NoError(t, err)
		return os.Chtimes(name, f.getTime(2*hosttest.Day), f.getTime(2*hosttest.Day))
	}))

	f.startUnit(runtimeUnit, hosttest.Day)
	f.startUnit(node.KubeletUnit, hosttest.Day)
	for _, name := range append([]string{"kube-proxy", "coredns"}, node.ControlPlaneComponents...) {
		f.startContainer(name, hosttest.Day)
	}
	f.setNode(corev1.ConditionTrue, "")
	f.renewLease(time.Second)
	f.setObject("/api/v1/namespaces/default/services", corev1.ServiceList{})
	f.setObject("/api/v1/pods", corev1.PodList{Items: []corev1.Pod{f.newPod("kube-proxy", "kube-proxy"), f.newPod("coredns", "kube-dns")}})
	f.setService("default", "kubernetes", "https", apiServiceIP+":443", hosttest.FakeAddress+":6443")
	f.setService("kube-system", "kube-dns", "dns", dnsServiceIP+":53", dnsPodIP+":53")
	return f
}

func (f *fakeNode) getTime(age time.Duration) time.Time { return f.now.Add(-age) }

func (f *fakeNode) writeManifest(component string, flags ...string) {
	f.Write(getManifestPath(component), fmt.Sprintf(`%smetadata: {name: %s}
spec:
  hostNetwork: true
  containers:
  - name: %[2]s
    image: images.test/%[2]s:1
    livenessProbe: {httpGet: {host: 127.0.0.1, port: %d, path: /livez}}
    volumeMounts: [{name: files, mountPath: /etc/kubernetes}, {name: data, mountPath: /var/lib/etcd}]
    command:
    - %[2]s
    - %[4]s
  volumes: [{name: files, hostPath: {path: /etc/kubernetes}}, {name: data, hostPath: {path: /var/lib/etcd}}]
`, hosttest.PodHeader, component, healthPorts[component], strings.Join(flags, "\n    - ")))
}

// setAge sets the modification time of a file.
func (f *fakeNode) setAge(name string, age time.Duration) {
	require.NoError(f.T, os.Chtimes(f.CreateParent(name), f.getTime(age), f.getTime(age)))
}

func (f *fakeNode) startUnit(name string, age time.Duration) {
	timestamp := f.getTime(age).UTC().Format("Mon 2006-01-02 15:04:05 MST")
	f.units[name] = node.UnitState{
		"LoadState": "loaded", "ActiveState": "active", "SubState": "running", "MainPID": "7", "NRestarts": "0",
		"Result": "success", "ExecMainStartTimestamp": timestamp, "StateChangeTimestamp": timestamp,
	}
}

// crashUnit makes a unit wait for its next restart, after a process that logged message.
func (f *fakeNode) crashUnit(name string, age time.Duration, message string) {
	f.startUnit(name, age)
	for key, value := range map[string]string{
		"ActiveState": "activating", "SubState": "auto-restart", "MainPID": "0", "NRestarts": "5",
		"Result": "exit-code", "ExecMainCode": "1", "ExecMainStatus": "1",
	} {
		f.units[name][key] = value
	}
	f.logToJournal(name, age, message)
}

func (f *fakeNode) logToJournal(unit string, age time.Duration, message string) {
	entry, err := json.Marshal(map[string]string{"MESSAGE": message, "__REALTIME_TIMESTAMP": fmt.Sprint(f.getTime(age).UnixMicro())})
	require.NoError(f.T, err)
	f.journals[unit] += string(entry) + "\n"
}

func (f *fakeNode) removeContainer(name string) {
	f.attempts = slices.DeleteFunc(f.attempts, func(attempt cri.Attempt) bool { return attempt.Name == name })
}

// startContainer adds a running attempt to a container, in the sandbox of the attempts before it.
func (f *fakeNode) startContainer(name string, age time.Duration, log ...string) *cri.Attempt {
	_, isStatic := healthPorts[name]
	attempt := cri.Attempt{
		ID: fmt.Sprint(name, len(f.statuses)), Name: name, Created: f.getTime(age), IsRunning: true,
		Pod: cri.PodSandbox{ID: name, UID: name, Namespace: "kube-system", Name: name + "-cp", IsStatic: isStatic, Created: f.getTime(age)},
	}
	if index := slices.IndexFunc(f.attempts, func(other cri.Attempt) bool { return other.Name == name }); index >= 0 {
		attempt.Pod, attempt.RestartCount = f.attempts[index].Pod, f.attempts[index].RestartCount+1
	}
	logPath := "/var/log/pods/" + attempt.ID
	var records strings.Builder
	for _, line := range log {
		records.WriteString(f.getTime(age).Format(time.RFC3339Nano) + " stderr F " + line + "\n")
	}
	f.Write(logPath, records.String())
	f.statuses[attempt.ID] = cri.AttemptStatus{Started: attempt.Created, LogPath: logPath}
	f.attempts = slices.Insert(f.attempts, 0, attempt)
	return &f.attempts[0]
}

// crashContainer adds an attempt that exits with code 1 after a second.
func (f *fakeNode) crashContainer(name string, age time.Duration, log ...string) {
	attempt := f.startContainer(name, age, log...)
	attempt.IsRunning, attempt.HasExited = false, true
	status := f.statuses[attempt.ID]
	status.Finished, status.ExitCode, status.Reason = status.Started.Add(time.Second), 1, "Error"
	f.statuses[attempt.ID] = status
}

func (f *fakeNode) stopAPIServer() {
	f.clientErrors[""], f.healthErrors[":6443"] = hosttest.ErrRefused, hosttest.ErrRefused
}

func (f *fakeNode) setObject[T any](path string, object T) {
	data, err := json.Marshal(object)
	require.NoError(f.T, err)
	f.objects[path] = data
}

func (f *fakeNode) setNode(ready corev1.ConditionStatus, message string) {
	f.setObject("/api/v1/nodes/cp", corev1.Node{
		Spec:   corev1.NodeSpec{PodCIDR: "10.244.0.0/24"},
		Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready, Message: message}}},
	})
}

func (f *fakeNode) renewLease(age time.Duration) {
	f.setObject("/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/cp", coordinationv1.Lease{
		Spec: coordinationv1.LeaseSpec{RenewTime: new(metav1.NewMicroTime(f.getTime(age))), LeaseDurationSeconds: new(int32(40))},
	})
}

func (f *fakeNode) newPod(name, application string) corev1.Pod {
	return corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: name, UID: types.UID(name), Labels: map[string]string{"k8s-app": application}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: name}}, HostNetwork: name == "kube-proxy"},
		Status:     corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: name, Ready: true}}},
	}
}

func (f *fakeNode) setService(namespace, name, portName, address, endpoint string) {
	front, back := netip.MustParseAddrPort(address), netip.MustParseAddrPort(endpoint)
	f.setObject(path.Join("/api/v1/namespaces", namespace, "services", name), corev1.Service{Spec: corev1.ServiceSpec{
		ClusterIP: front.Addr().String(), Ports: []corev1.ServicePort{{Name: portName, Port: int32(front.Port())}},
	}})
	f.setObject(path.Join("/api/v1/namespaces", namespace, "endpoints", name), corev1.Endpoints{Subsets: []corev1.EndpointSubset{{
		Addresses: []corev1.EndpointAddress{{IP: back.Addr().String()}}, Ports: []corev1.EndpointPort{{Name: portName, Port: int32(back.Port())}},
	}}})
}

func (f *fakeNode) setFilterRules(forwardPolicy string, rules ...string) {
	saved := "*filter\n:INPUT ACCEPT [0:0]\n:FORWARD " + forwardPolicy + " [0:0]\n:OUTPUT ACCEPT [0:0]\n"
	for _, rule := range rules {
		saved += "[5:300] " + rule + "\n"
	}
	f.Firewall = map[string]string{strings.Join(host.SaveIPTables(false).GetArgv(), " "): saved}
}

func (f *fakeNode) newHost() host.Host {
	h := hosttest.NewHost(f.Node)
	backend := fakeBackend{node: f, Commands: h.Commands}
	h.Commands, h.Probes, h.Runtimes, h.API, h.Clock = backend, backend, backend, backend, backend
	return h
}

func (f *fakeNode) judge() (health.Chain, *health.Failure) {
	snapshot := node.NewSnapshot(f.T.Context(), f.newHost(), node.Inputs{})
	defer snapshot.Close()
	return health.Judge(f.T.Context(), snapshot)
}

// requireFailure requires component to be the first that fails, and returns its reason and evidence.
func (f *fakeNode) requireFailure(component fault.Component) (health.Chain, string) {
	chain, failure := f.judge()
	require.NotNil(f.T, failure, "%+v", chain)
	require.Equal(f.T, component, failure.Component, "%+v", chain)
	require.False(f.T, chain.IsHealthy())
	return chain, strings.Join(append([]string{failure.Reason}, failure.Evidence...), "\n")
}

func (f *fakeNode) requireStarting(component fault.Component) {
	chain, failure := f.judge()
	require.Nil(f.T, failure, "%+v", failure)
	require.True(f.T, chain.Get(component).IsStarting, "%+v", chain)
	require.Equal(f.T, health.StateUnknown, chain.Get(component).State)
	require.False(f.T, chain.IsHealthy())
}

// fakeBackend answers the reads that the chain makes of a fakeNode. Any other one panics on a nil interface.
type fakeBackend struct {
	node *fakeNode
	host.Commands
	host.API
	cri.Reader
}

func (b fakeBackend) Now() time.Time { return b.node.now }

func (b fakeBackend) Run(ctx context.Context, query host.Query) (string, error) {
	argv := query.GetArgv()
	last := argv[len(argv)-1]
	switch argv[0] {
	case "systemctl":
		var output strings.Builder
		for key, value := range b.node.units[last] {
			output.WriteString(key + "=" + value + "\n")
		}
		return output.String(), nil
	case "journalctl":
		return b.node.journals[strings.TrimPrefix(last, "--unit=")], nil
	case "ip":
		return b.node.routes, nil
	}
	return b.Commands.Run(ctx, query)
}

func (b fakeBackend) RequestHealth(_ context.Context, healthURL string) (host.HealthResponse, error) {
	for part, err := range b.node.healthErrors {
		if strings.Contains(healthURL, part) {
			return host.HealthResponse{}, err
		}
	}
	return host.HealthResponse{StatusCode: 200}, nil
}

func (b fakeBackend) ConnectTCP(_ context.Context, from host.NetworkNamespace, address netip.AddrPort) error {
	return b.node.findProbeError(from, address)
}

func (b fakeBackend) QueryDNS(_ context.Context, from host.NetworkNamespace, server netip.AddrPort, _, _ string) error {
	return b.node.findProbeError(from, server)
}

func (b fakeBackend) Connect(context.Context, string) (cri.Reader, error) {
	if b.node.criStatus == nil {
		return nil, hosttest.ErrRefused
	}
	return b, nil
}

func (fakeBackend) GetPID() int { return 0 }

func (fakeBackend) GetDaemon(context.Context) (*cri.Daemon, error) {
	return &cri.Daemon{Version: "v1.7.24"}, nil
}

func (b fakeBackend) GetStatus(context.Context) (*cri.Status, error) { return b.node.criStatus, nil }

func (b fakeBackend) ListAttempts(context.Context) ([]cri.Attempt, error) {
	return b.node.attempts, nil
}

func (b fakeBackend) GetAttemptStatus(_ context.Context, id string) (cri.AttemptStatus, error) {
	return b.node.statuses[id], nil
}

func (fakeBackend) GetSandboxPID(context.Context, string) (int, error) { return dnsPodPID, nil }

func (b fakeBackend) ListSandboxes(context.Context) ([]cri.Sandbox, error) {
	var sandboxes []cri.Sandbox
	for _, attempt := range b.node.attempts {
		sandboxes = append(sandboxes, cri.Sandbox{ID: attempt.Pod.ID, UID: attempt.Pod.UID, Name: attempt.Pod.Name, Static: attempt.Pod.IsStatic})
	}
	return sandboxes, nil
}

func (b fakeBackend) OpenKubeconfig(path string, _ *url.URL) (kubeapi.Reader, error) {
	return fakeClient{b.node, path}, nil
}

type fakeClient struct {
	node       *fakeNode
	kubeconfig string
}

func (fakeClient) GetServer() string { return "https://api.test" }

func (c fakeClient) GetRaw(_ context.Context, path string) ([]byte, error) {
	for _, key := range []string{"", c.kubeconfig} {
		if err := c.node.clientErrors[key]; err != nil {
			return nil, err
		}
	}
	path, _, _ = strings.Cut(path, "?")
	if data, isPresent := c.node.objects[path]; isPresent {
		return data, nil
	}
	return nil, kubeapi.ErrNotFound
}
