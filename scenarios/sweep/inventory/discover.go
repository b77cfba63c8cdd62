package inventory

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/nodemend/nodemend/fixers"
)

// Kubectl is the command that reaches the API server from a control plane.
const Kubectl = "kubectl --kubeconfig /etc/kubernetes/admin.conf --request-timeout 10s"

// RunFunc runs a bash script as root on a node, and returns its standard output.
type RunFunc func(ctx context.Context, script string) (string, error)

// discoverer keeps the first error. After one, each command returns "".
type discoverer struct {
	node, controlPlane RunFunc
	err                error
	files              map[string]*File
	inventory          Inventory
}

// Discover reads the node with the given name. It changes nothing.
func Discover(ctx context.Context, name string, node, controlPlane RunFunc) (*Inventory, error) {
	d := &discoverer{node: node, controlPlane: controlPlane, files: map[string]*File{}}
	// The sockets come first, because the API server connects to the kubelet for a later request.
	sockets := parseSockets(d.run(ctx, "ss -Htanp"))
	d.discoverKubelet(ctx, name)
	d.discoverRuntime(ctx)
	d.resolveIssuers(ctx)
	d.discoverNetwork(ctx, sockets)
	if d.err != nil {
		return nil, fmt.Errorf("discovering %s: %w", name, d.err)
	}
	d.inventory.Files = d.listFiles()
	return &d.inventory, nil
}

func (d *discoverer) listFiles() []*File {
	return slices.SortedFunc(maps.Values(d.files), func(a, b *File) int { return cmp.Compare(a.Path, b.Path) })
}

func (d *discoverer) runOn(ctx context.Context, run RunFunc, script string) (output string) {
	if d.err == nil {
		output, d.err = run(ctx, script)
	}
	return output
}

// run runs a script on the node. format has a %s for each argument, which is quoted.
func (d *discoverer) run(ctx context.Context, format string, arguments ...string) string {
	var quoted []any
	for _, argument := range arguments {
		quoted = append(quoted, shellquote.Join(argument))
	}
	return d.runOn(ctx, d.node, fmt.Sprintf(format, quoted...))
}

func decodeJSON[T any](d *discoverer, source, text string) (value T) {
	if d.err != nil {
		return value
	}
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		d.err = fmt.Errorf("parsing %s: %w", source, err)
	}
	return value
}

func splitLines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

// discoverUnit adds a unit, its files and its binary, and returns it with its process id.
func (d *discoverer) discoverUnit(ctx context.Context, component fixers.Component, name string) (Unit, string) {
	unit, processID := Unit{Owner: Owner{Component: component, Unit: name}}, ""
	properties := d.run(ctx, "systemctl show -p MainPID,FragmentPath,DropInPaths,EnvironmentFiles %s", name)
	for _, line := range splitLines(properties) {
		key, value, _ := strings.Cut(line, "=")
		if key == "MainPID" {
			processID = value
			continue
		}
		for word := range strings.FieldsSeq(value) {
			d.addFile(ctx, word, TypeUnit, unit.Owner)
		}
	}
	unit.Command = strings.Split(strings.TrimSuffix(d.run(ctx, "cat /proc/%s/cmdline", processID), "\x00"), "\x00")
	// The runtime's unit also has the shims' processes.
	script := `ps -eo pid=,unit= | while read -r id unit; do [[ $unit != %s ]] || readlink /proc/$id/exe || true; done`
	for _, executable := range append(splitLines(d.run(ctx, script, name+".service")), unit.Command[0]) {
		d.addFile(ctx, executable, TypeExecutable, unit.Owner)
	}
	d.inventory.Units = append(d.inventory.Units, unit)
	return unit, processID
}

func (d *discoverer) discoverKubelet(ctx context.Context, nodeName string) {
	unit, _ := d.discoverUnit(ctx, fixers.ComponentKubelet, "kubelet")
	rootDirectory := "/var/lib/kubelet"
	for _, flag := range parseFlags(strings.Join(unit.Command, " ")) {
		switch flag.Name {
		case "root-dir":
			rootDirectory = flag.Value
		case "kubeconfig":
			// The kubelet uses these credentials only for the node's membership.
			d.addFile(ctx, flag.Value, "", unit.Owner, Owner{Component: fixers.ComponentNode, Unit: unit.Unit})
		}
	}
	// The effective configuration also has the paths that are defaults.
	request := Kubectl + " get --raw " + shellquote.Join("/api/v1/nodes/"+nodeName+"/proxy/configz")
	effective, _ := parseDocument(d.runOn(ctx, d.controlPlane, request))
	for _, field := range effective.fields {
		d.addFile(ctx, field.Value, "", unit.Owner)
		if field.Name != "staticPodPath" {
			continue
		}
		for _, manifest := range d.findFiles(ctx, field.Value) {
			d.discoverStaticPod(ctx, manifest)
		}
	}
	for _, name := range splitLines(d.run(ctx, "find %s -maxdepth 1 -type f -name '*_state'", rootDirectory)) {
		d.addFile(ctx, name, TypeState, unit.Owner)
	}
}

func (d *discoverer) findFiles(ctx context.Context, directory string) []string {
	return splitLines(d.run(ctx, "[[ ! -d %[1]s ]] || find %[1]s -type f ! -name '*.tmp' | sort", directory))
}

func (d *discoverer) discoverStaticPod(ctx context.Context, manifest string) {
	document, _ := parseDocument(d.run(ctx, "cat %s", manifest))
	index := slices.IndexFunc(document.fields, func(field Setting) bool { return field.Path == "spec.containers.name" })
	if index < 0 {
		return
	}
	container := document.fields[index].Value
	owner := Owner{Component: fixers.Component(container), Container: container}
	file := d.addFile(ctx, manifest, TypeManifest, owner)
	if file == nil {
		return
	}
	for _, flag := range file.Flags {
		if flag.Name != "data-dir" {
			continue
		}
		for _, name := range d.findFiles(ctx, flag.Value) {
			if data := d.addFile(ctx, name, TypeState, owner); data != nil {
				data.DataDirectory = flag.Value
			}
		}
	}
}

// runtimeInfo is the part of "crictl info" that names files.
type runtimeInfo struct {
	Config struct {
		Containerd struct{ DefaultRuntimeName string }
	}
	CNIConfig struct {
		PluginDirs    []string
		PluginConfDir string
	}
}

func (d *discoverer) discoverRuntime(ctx context.Context) {
	name := strings.TrimSpace(d.run(ctx, "crictl version | sed -n 's/^RuntimeName: *//p'"))
	unit, processID := d.discoverUnit(ctx, fixers.ComponentRuntime, name)
	for _, config := range d.findFiles(ctx, "/etc/"+name) {
		d.addFile(ctx, config, "", unit.Owner)
	}
	for _, database := range splitLines(d.run(ctx, `find /proc/%s/fd -lname '/var/lib/*.db' -printf '%%l\n'`, processID)) {
		d.addFile(ctx, database, TypeState, unit.Owner)
	}
	info := decodeJSON[runtimeInfo](d, "crictl info", d.run(ctx, "crictl info"))
	// An earlier match in PATH may be the lab's wrapper.
	executable := d.run(ctx, "type -ap %s | tail -n 1 | xargs -r realpath", info.Config.Containerd.DefaultRuntimeName)
	d.addFile(ctx, strings.TrimSpace(executable), TypeExecutable, unit.Owner)

	cni, plugins := Owner{Component: fixers.ComponentCNI}, []string{"loopback"}
	for _, name := range d.findFiles(ctx, info.CNIConfig.PluginConfDir) {
		config := d.addFile(ctx, name, "", cni)
		if config == nil {
			continue
		}
		for _, field := range config.Fields {
			if field.Name == "type" {
				plugins = append(plugins, field.Value)
			}
		}
	}
	for _, directory := range info.CNIConfig.PluginDirs {
		for _, plugin := range plugins {
			d.addFile(ctx, path.Join(directory, plugin), TypeExecutable, cni)
		}
	}
}
