package docker

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/nodemend/nodemend/fixers/internal/config/source"
	"github.com/nodemend/nodemend/fixers/internal/config/systemd"
	"github.com/nodemend/nodemend/fixers/internal/edit"
	"github.com/nodemend/nodemend/fixers/internal/node"
)

// daemonConfig holds the settings with which dockerd would start now.
type daemonConfig struct {
	// path is the daemon.json that dockerd reads. It need not exist.
	path          string
	rootDirectory source.Value[string]
	// cgroupDriver is empty if nothing sets it: the default depends on the host's cgroup version.
	cgroupDriver source.Value[string]
}

const defaultConfigPath = "/etc/docker/daemon.json"

var getDaemonConfig = node.Memoize(readDaemonConfig)

func readDaemonConfig(_ context.Context, n *node.Node) (*daemonConfig, error) {
	unit, err := systemd.LoadProcess(n.Files, node.DockerUnit, nil)
	if err != nil {
		return nil, err
	}
	command, err := unit.FindDaemonCommand("dockerd")
	if err != nil {
		return nil, err
	}
	config := &daemonConfig{path: defaultConfigPath, rootDirectory: source.Default("/var/lib/docker")}
	for _, argument := range systemd.ParseFlags(command) {
		switch argument.Name {
		case "config-file":
			config.path = argument.Value.Value
		case "data-root", "graph":
			config.rootDirectory = argument.Value
		case "exec-opt":
			config.readExecOption(argument.Value.Value, argument.Value.Origin)
		}
	}
	data, err := n.Files.Read(config.path)
	if err != nil {
		return nil, err
	}
	var file struct {
		ExecOptions []string `json:"exec-opts"`
		DataRoot    string   `json:"data-root"`
	}
	if data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte(edit.BOM))); len(data) == 0 {
		return config, nil
	}
	if err := json.Unmarshal(data, &file); err != nil {
		return nil, fmt.Errorf("%s: %w", config.path, err)
	}
	origin := source.Origin{Path: config.path}
	for _, option := range file.ExecOptions {
		config.readExecOption(option, origin)
	}
	if file.DataRoot != "" {
		config.rootDirectory = source.Value[string]{Value: file.DataRoot, Origin: origin}
	}
	return config, nil
}

func (c *daemonConfig) readExecOption(option string, origin source.Origin) {
	if key, value, _ := strings.Cut(option, "="); strings.EqualFold(strings.TrimSpace(key), "native.cgroupdriver") {
		c.cgroupDriver = source.Value[string]{Value: strings.TrimSpace(value), Origin: origin}
	}
}
