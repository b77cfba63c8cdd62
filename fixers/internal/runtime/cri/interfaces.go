package cri

import (
	"context"
)

// Reader is a connection to a runtime that cannot change it.
type Reader interface {
	// GetPID returns the process behind the socket, or 0 if it is not visible.
	GetPID() int
	GetDaemon(ctx context.Context) (*Daemon, error)
	GetStatus(ctx context.Context) (*Status, error)
	ListSandboxes(ctx context.Context) ([]Sandbox, error)
	ListAttempts(ctx context.Context) ([]Attempt, error)
	GetAttemptStatus(ctx context.Context, id string) (AttemptStatus, error)
	GetSandboxPID(ctx context.Context, id string) (int, error)
	ListPIDs(ctx context.Context) (map[string]int, error)
	GetCgroupDrivers(ctx context.Context, sandbox Sandbox) (kubelet, runc string, err error)
	HasFailed(ctx context.Context, container Container) (bool, error)
	ListImages(ctx context.Context) ([]Image, error)
	GetBuild(ctx context.Context, image Image) (*Build, error)
}

// Writer is a connection to a runtime that changes it.
type Writer interface {
	StopSandbox(ctx context.Context, sandbox Sandbox) error
	PullImage(ctx context.Context, reference string) error
	TagImage(ctx context.Context, source, name string) error
	UntagImage(ctx context.Context, name string) error
	PinImage(ctx context.Context, name string, pinned bool) error
}
