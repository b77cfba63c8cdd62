package cri

import (
	"context"
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/containerd/containerd/api/services/tasks/v1"
	"golang.org/x/sync/errgroup"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"
)

// Sandbox is a pod whose sandbox is running.
type Sandbox struct {
	ID, UID, Namespace, Name string
	// Static is set for a pod that comes from a file on the node.
	Static bool
	// Handler is the pod's runtime class. It is empty for the default runtime.
	Handler    string
	Containers []Container
}

// Container is the latest attempt at one of a pod's containers.
type Container struct {
	ID, Name string
	Attempt  uint32
	Created  time.Time
	Running  bool
	// GracePeriod is the terminationGracePeriodSeconds of the pod.
	GracePeriod time.Duration
}

// defaultGracePeriod is Kubernetes' default terminationGracePeriodSeconds.
const defaultGracePeriod = 30 * time.Second

func readGracePeriod(container *runtimeapi.Container) time.Duration {
	seconds, err := strconv.Atoi(container.Annotations["io.kubernetes.pod.terminationGracePeriod"])
	if err != nil || seconds < 0 {
		return defaultGracePeriod
	}
	return time.Duration(seconds) * time.Second
}

// ListSandboxes lists the running sandboxes.
func (client *Client) ListSandboxes(ctx context.Context) ([]Sandbox, error) {
	ready := &runtimeapi.PodSandboxFilter{State: &runtimeapi.PodSandboxStateValue{State: runtimeapi.PodSandboxState_SANDBOX_READY}}
	pods, err := sendRequest(ctx, client.pods.ListPodSandbox, &runtimeapi.ListPodSandboxRequest{Filter: ready})
	if err != nil {
		return nil, err
	}
	containers, err := sendRequest(ctx, client.pods.ListContainers, &runtimeapi.ListContainersRequest{})
	if err != nil {
		return nil, err
	}
	latest := map[string]map[string]Container{}
	for _, c := range containers.Containers {
		if latest[c.PodSandboxId] == nil {
			latest[c.PodSandboxId] = map[string]Container{}
		}
		name, attempt := c.Metadata.GetName(), c.Metadata.GetAttempt()
		if attempt >= latest[c.PodSandboxId][name].Attempt {
			running := c.State == runtimeapi.ContainerState_CONTAINER_RUNNING
			latest[c.PodSandboxId][name] = Container{c.Id, name, attempt, time.Unix(0, c.CreatedAt), running,
				readGracePeriod(c)}
		}
	}
	sandboxes := make([]Sandbox, len(pods.Items))
	for i, pod := range pods.Items {
		sandboxes[i] = Sandbox{
			ID: pod.Id, UID: pod.Metadata.GetUid(), Namespace: pod.Metadata.GetNamespace(), Name: pod.Metadata.GetName(),
			Static: isStatic(pod), Handler: pod.RuntimeHandler,
		}
		for _, c := range latest[pod.Id] {
			sandboxes[i].Containers = append(sandboxes[i].Containers, c)
		}
	}
	return sandboxes, nil
}

// ListPIDs returns the main process of each of containerd's running sandboxes and
// containers, by id. It works while CRI is down.
func (client *Client) ListPIDs(ctx context.Context) (map[string]int, error) {
	response, err := sendRequest(withKubernetesNamespace(ctx), client.native.TaskService().List, &tasks.ListTasksRequest{})
	pids := map[string]int{}
	for _, task := range response.GetTasks() {
		pids[task.ID] = int(task.Pid)
	}
	return pids, err
}

// GetCgroupDrivers returns the cgroup drivers that the kubelet and runc had when a
// containerd sandbox was made. Neither changes afterwards.
func (client *Client) GetCgroupDrivers(ctx context.Context, s Sandbox) (kubelet, runc string, err error) {
	response, err := sendRequest(ctx, client.pods.PodSandboxStatus,
		&runtimeapi.PodSandboxStatusRequest{PodSandboxId: s.ID, Verbose: true})
	if err != nil {
		return "", "", err
	}
	var info struct {
		RuntimeOptions struct {
			SystemdCgroup bool `json:"systemd_cgroup"`
		}
		Config struct {
			Linux struct {
				CgroupParent string `json:"cgroup_parent"`
			}
		}
	}
	err = json.Unmarshal([]byte(response.Info["info"]), &info)
	return GetDriverName(strings.HasSuffix(info.Config.Linux.CgroupParent, ".slice")),
		GetDriverName(info.RuntimeOptions.SystemdCgroup), err
}

// StopSandbox ends a sandbox, after giving its containers their grace period to exit. The kubelet
// then makes a new one; volumes and logs stay.
func (client *Client) StopSandbox(ctx context.Context, s Sandbox) error {
	var stops errgroup.Group
	for _, c := range s.Containers {
		stops.Go(func() error {
			_, err := client.pods.StopContainer(ctx, &runtimeapi.StopContainerRequest{ContainerId: c.ID,
				Timeout: int64(c.GracePeriod.Seconds())})
			return err
		})
	}
	_ = stops.Wait() // stopping the sandbox kills whatever is left
	_, err := client.pods.StopPodSandbox(ctx, &runtimeapi.StopPodSandboxRequest{PodSandboxId: s.ID})
	return err
}

// HasFailed reports whether a container has ended with an error. One that the
// kubelet has already removed has not.
func (client *Client) HasFailed(ctx context.Context, c Container) (bool, error) {
	status, err := client.GetAttemptStatus(ctx, c.ID)
	if IsNotFound(err) {
		return false, nil
	}
	return status.ExitCode != 0, err
}
