package cri

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"
)

// Attempt is one run of a pod's container, running or not. The kubelet keeps the
// newest attempt and at most one before it.
type Attempt struct {
	ID, Name string
	// RestartCount counts the attempts before this one.
	RestartCount int
	Created      time.Time
	IsRunning    bool
	HasExited    bool
	Pod          PodSandbox
}

// PodSandbox identifies the sandbox of an attempt.
type PodSandbox struct {
	ID, UID, Namespace, Name string
	IsStatic                 bool
	Created                  time.Time
}

// AttemptStatus holds what the runtime reports only for a single attempt.
type AttemptStatus struct {
	// Started is the zero time for a container that could not start.
	Started, Finished time.Time
	ExitCode          int
	// Reason is a word such as OOMKilled or StartError, which Message may explain.
	Reason, Message string
	LogPath         string
}

// ListAttempts lists the containers of all sandboxes, newest first.
func (client *Client) ListAttempts(ctx context.Context) ([]Attempt, error) {
	// Containers are listed first, so that each one's sandbox is in the second list.
	containers, err := sendRequest(ctx, client.pods.ListContainers, &runtimeapi.ListContainersRequest{})
	if err != nil {
		return nil, err
	}
	sandboxes, err := sendRequest(ctx, client.pods.ListPodSandbox, &runtimeapi.ListPodSandboxRequest{})
	if err != nil {
		return nil, err
	}
	pods := map[string]PodSandbox{}
	for _, pod := range sandboxes.Items {
		pods[pod.Id] = PodSandbox{
			ID: pod.Id, UID: pod.Metadata.GetUid(), Namespace: pod.Metadata.GetNamespace(), Name: pod.Metadata.GetName(),
			IsStatic: isStatic(pod), Created: convertTime(pod.CreatedAt),
		}
	}
	var attempts []Attempt
	for _, container := range containers.Containers {
		attempts = append(attempts, Attempt{
			ID: container.Id, Name: container.Metadata.GetName(), RestartCount: int(container.Metadata.GetAttempt()),
			Created: convertTime(container.CreatedAt), Pod: pods[container.PodSandboxId],
			IsRunning: container.State == runtimeapi.ContainerState_CONTAINER_RUNNING,
			HasExited: container.State == runtimeapi.ContainerState_CONTAINER_EXITED,
		})
	}
	slices.SortFunc(attempts, func(a, b Attempt) int { return b.Created.Compare(a.Created) })
	return attempts, nil
}

// GetAttemptStatus returns the status of the container with the given id.
func (client *Client) GetAttemptStatus(ctx context.Context, id string) (AttemptStatus, error) {
	response, err := sendRequest(ctx, client.pods.ContainerStatus, &runtimeapi.ContainerStatusRequest{ContainerId: id})
	status := response.GetStatus()
	return AttemptStatus{
		Started: convertTime(status.GetStartedAt()), Finished: convertTime(status.GetFinishedAt()),
		ExitCode: int(status.GetExitCode()), Reason: status.GetReason(), Message: status.GetMessage(),
		LogPath: status.GetLogPath(),
	}, err
}

// GetSandboxPID returns the process that holds the namespaces of the sandbox with the
// given id, or 0 if the runtime does not report one.
func (client *Client) GetSandboxPID(ctx context.Context, id string) (int, error) {
	response, err := sendRequest(ctx, client.pods.PodSandboxStatus,
		&runtimeapi.PodSandboxStatusRequest{PodSandboxId: id, Verbose: true})
	if err != nil || response.Info["info"] == "" {
		return 0, err
	}
	var info struct{ PID int }
	err = json.Unmarshal([]byte(response.Info["info"]), &info)
	return info.PID, err
}

func isStatic(pod *runtimeapi.PodSandbox) bool {
	return pod.Annotations["kubernetes.io/config.source"] == "file"
}

// convertTime returns the zero time for a timestamp that is not set.
func convertTime(unixNanoseconds int64) time.Time {
	if unixNanoseconds <= 0 {
		return time.Time{}
	}
	return time.Unix(0, unixNanoseconds)
}
