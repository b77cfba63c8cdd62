package readiness

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodemend/nodemend/harness/internal/poll"
)

const serverPodIP = "10.244.0.9"

// fakeCluster is an API server with the nodes "w", which is checked, and "cp".
type fakeCluster struct {
	isPeerReady, isOverlayBroken bool
	// isPeerStopped makes "cp" start no pod, and become NotReady once it is given one.
	isPeerStopped bool
	existingPods  []corev1.Pod
	// isControlPlane gives "w" the label of a control plane.
	isControlPlane, isSchedulerDown, isControllerManagerDown bool

	mu           sync.Mutex
	probePods    map[string]corev1.Pod
	createdOn    []string
	requestCount int
}

func newNode(name, address string, isReady bool) corev1.Node {
	status := corev1.ConditionFalse
	if isReady {
		status = corev1.ConditionTrue
	}
	return corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: corev1.NodeStatus{
		Addresses:  []corev1.NodeAddress{{Address: address}},
		Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: status}},
	}}
}

func (f *fakeCluster) createPod(r *http.Request) (pod corev1.Pod) {
	if err := json.NewDecoder(r.Body).Decode(&pod); err != nil {
		panic(err)
	}
	if pod.Spec.NodeName == "" && !f.isSchedulerDown {
		selector := pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
		pod.Spec.NodeName = selector.NodeSelectorTerms[0].MatchFields[0].Values[0]
	}
	f.createdOn = append(f.createdOn, pod.Spec.NodeName)
	pod.Name = fmt.Sprint(pod.GenerateName, len(f.createdOn))
	switch {
	case pod.Spec.NodeName == "w":
		for _, container := range pod.Spec.Containers {
			status := corev1.ContainerStatus{Name: container.Name}
			if !f.isOverlayBroken || !strings.Contains(container.Command[2], serverPodIP) {
				status.State.Terminated = &corev1.ContainerStateTerminated{}
			}
			pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, status)
		}
	case f.isPeerStopped:
		f.isPeerReady = false
	default:
		pod.Status.PodIP = serverPodIP
	}
	f.probePods[pod.Name] = pod
	return pod
}

func (f *fakeCluster) handleRequest(r *http.Request) any {
	name, isProbePod := strings.CutPrefix(r.URL.Path, "/api/v1/namespaces/default/pods/")
	switch {
	case strings.Contains(r.URL.Path, "/replicationcontrollers"):
		controller := corev1.ReplicationController{ObjectMeta: metav1.ObjectMeta{Name: "probe"}}
		if !f.isControllerManagerDown {
			controller.Status.ObservedGeneration = 1
		}
		return controller
	case r.Method == http.MethodPost:
		return f.createPod(r)
	case r.Method == http.MethodDelete:
		delete(f.probePods, name)
	case isProbePod:
		return f.probePods[name]
	case r.URL.Path == "/api/v1/pods":
		return corev1.PodList{Items: f.existingPods}
	case r.URL.Path == "/api/v1/nodes":
		node := newNode("w", "172.30.0.3", true)
		if f.isControlPlane {
			node.Labels = map[string]string{"node-role.kubernetes.io/control-plane": ""}
		}
		return corev1.NodeList{Items: []corev1.Node{
			newNode("cp", "172.30.0.2", f.isPeerReady),
			node,
			newNode("old-name-of-w", "172.30.0.3", true),
		}}
	}
	return struct{}{}
}

// waitForReady checks "w". It times out after 40 requests.
func (f *fakeCluster) waitForReady(t *testing.T) error {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	f.probePods = map[string]corev1.Pod{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.requestCount++
		if f.requestCount == 40 {
			cancel()
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(f.handleRequest(r))
	}))
	defer server.Close()
	kubeconfig := fmt.Sprintf(`
current-context: c
contexts: [{name: c, context: {cluster: c}}]
clusters: [{name: c, cluster: {server: %q}}]`, server.URL)
	client, err := NewClient(kubeconfig, func(address string) net.Conn {
		connection, err := net.Dial("tcp", address)
		assert.NoError(t, err)
		return connection
	}, time.Minute)
	require.NoError(t, err)
	return Checker{
		Client: client, Name: "w", Address: netip.MustParseAddr("172.30.0.3"),
		RunScript: func(context.Context, string) (string, error) { return "{}", nil },
		Scale: func(duration time.Duration) time.Duration {
			if duration < time.Second {
				return 0 // a polling interval
			}
			return duration
		},
	}.Wait(ctx, time.Minute, 0)
}

func TestReadyCrossesNodes(t *testing.T) {
	for name, test := range map[string]struct {
		cluster           *fakeCluster
		expectedCreatedOn []string
		expectedError     string
	}{
		"healthy": {&fakeCluster{isPeerReady: true}, []string{"cp", "w"}, ""},
		"broken overlay": {
			&fakeCluster{isPeerReady: true, isOverlayBroken: true}, []string{"cp", "w"}, "a new pod on w to reach a pod on cp",
		},
		"no other Ready node":   {&fakeCluster{isOverlayBroken: true}, []string{"w"}, ""},
		"peer becomes NotReady": {&fakeCluster{isPeerReady: true, isPeerStopped: true}, []string{"cp", "w"}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			err := test.cluster.waitForReady(t)
			if test.expectedError == "" {
				require.NoError(t, err)
			} else {
				require.ErrorAs(t, err, new(*poll.AssertionError))
				require.ErrorContains(t, err, test.expectedError)
			}
			assert.Equal(t, test.expectedCreatedOn, test.cluster.createdOn)
			assert.Empty(t, test.cluster.probePods, "every probe pod is deleted")
		})
	}
}

func TestReadyControlPlaneNeedsSchedulerAndControllerManager(t *testing.T) {
	require.NoError(t, (&fakeCluster{isControlPlane: true}).waitForReady(t))
	require.ErrorContains(t, (&fakeCluster{isControlPlane: true, isSchedulerDown: true}).waitForReady(t),
		"the scheduler to bind")
	require.ErrorContains(t, (&fakeCluster{isControlPlane: true, isControllerManagerDown: true}).waitForReady(t),
		"the controller manager to reconcile")
	require.NoError(t, (&fakeCluster{isSchedulerDown: true, isControllerManagerDown: true}).waitForReady(t),
		"a worker does not depend on them")
}

func TestReadyRequiresAddOnsInAnyNamespace(t *testing.T) {
	newHostPathSpec := func(path string) corev1.PodSpec {
		source := corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: path}}
		return corev1.PodSpec{Volumes: []corev1.Volume{{VolumeSource: source}}}
	}
	for name, test := range map[string]struct {
		namespace, ownerKind string
		spec                 corev1.PodSpec
		isRequired           bool
	}{
		"kube-* namespace":       {namespace: "kube-flannel", isRequired: true},
		"critical priority":      {spec: corev1.PodSpec{PriorityClassName: "system-node-critical"}, isRequired: true},
		"host network DaemonSet": {ownerKind: "DaemonSet", spec: corev1.PodSpec{HostNetwork: true}, isRequired: true},
		"CNI config":             {spec: newHostPathSpec("/etc/cni/net.d"), isRequired: true},
		"CNI directory":          {spec: newHostPathSpec("/opt/cni"), isRequired: true},
		"workload":               {ownerKind: "ReplicaSet", spec: newHostPathSpec("/srv/picnic")},
		"workload DaemonSet":     {ownerKind: "DaemonSet"},
	} {
		t.Run(name, func(t *testing.T) {
			pod := corev1.Pod{Spec: test.spec, Status: corev1.PodStatus{Phase: corev1.PodRunning}}
			pod.Name, pod.Namespace = "agent", cmp.Or(test.namespace, "networking")
			pod.OwnerReferences = []metav1.OwnerReference{{Kind: test.ownerKind, Controller: new(true)}}
			pod.Spec.Containers = []corev1.Container{{Name: "main"}}
			err := (&fakeCluster{existingPods: []corev1.Pod{pod}}).waitForReady(t)
			if test.isRequired {
				assert.ErrorContains(t, err, "/agent is not running")
			} else {
				assert.NoError(t, err)
			}
		})
	}
}

func TestRestartedContainerIsNotReady(t *testing.T) {
	etcd, app := containerKey{"kube-system", "etcd-cp", "etcd"}, containerKey{"default", "app", "app"}
	before := baseline{required: []containerKey{etcd}, running: containerIDs{etcd: "1", app: "2"}}

	require.NoError(t, before.checkContainers(containerIDs{etcd: "1"}), "a user's container may exit")
	require.ErrorContains(t, before.checkContainers(containerIDs{app: "2"}), "etcd-cp is not running")
	require.ErrorContains(t, before.checkContainers(containerIDs{etcd: "3", app: "2"}), "etcd-cp restarted")
	require.ErrorContains(t, before.checkContainers(containerIDs{etcd: "1", app: "3"}), "default/app restarted")
}
