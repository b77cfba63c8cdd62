package input

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodemend/nodemend/fixers/internal/config/source"
	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/node/cluster"
	"github.com/nodemend/nodemend/fixers/internal/node/network"
)

// setting is a flag, or a scalar field of a configuration file.
type setting struct {
	name, value string
	// text is the setting as its file spells it.
	text   string
	origin source.Origin
}

func (s setting) String() string { return fmt.Sprintf("%s: %s", s.origin, s.text) }

// distinctivePattern matches the values that appear in an error only if it is about them:
// paths, addresses, and words that are too long to be common.
var distinctivePattern = regexp.MustCompile(`\w[/.:]\w|^[\w-]{12,}$`)

var schemePattern = regexp.MustCompile(`^\w+://`)

// isNamedIn reports whether message has the setting's name as a flag or field, or a distinctive part of its value.
func (s setting) isNamedIn(message string) bool {
	if containsWord(message, "-"+s.name) || containsWord(message, "--"+s.name) ||
		strings.ToLower(s.name) != s.name && containsWord(message, s.name) {
		return true
	}
	for part := range strings.SplitSeq(s.value, ",") {
		part = schemePattern.ReplaceAllString(part, "")
		if distinctivePattern.MatchString(part) && containsWord(message, part) ||
			len(part) > 1 && strings.Contains(message, strconv.Quote(part)) {
			return true
		}
	}
	return false
}

// containsWord reports whether message has word other than as part of a longer name, path or address.
func containsWord(message, word string) bool {
	pattern, err := regexp.Compile(`(?:^|[^\w-])` + regexp.QuoteMeta(word) + `(?:$|[^\w/.:-]|[.:](?:$|\W))`)
	return err == nil && pattern.MatchString(message)
}

// CiteSettings returns the position and text of each setting of component that message names.
func CiteSettings(n *node.Node, component fault.Component, message string) []string {
	var citations []string
	for _, candidate := range listSettings(n.BestEffort(), component) {
		if candidate.isNamedIn(message) {
			citations = append(citations, candidate.String())
		}
	}
	return citations
}

// listenFlagPattern matches the flags that say where a control-plane component listens for its clients.
var listenFlagPattern = regexp.MustCompile(`^(?:listen-(?:client|metrics)-urls|secure-port|(?:bind|advertise)-address)$`)

// CiteListenFlags returns the flags that say where component listens.
func CiteListenFlags(n *node.Node, component fault.Component) []string {
	var citations []string
	for _, candidate := range listSettings(n.BestEffort(), component) {
		if listenFlagPattern.MatchString(candidate.name) {
			citations = append(citations, candidate.String())
		}
	}
	return citations
}

func listSettings(n *node.Node, component fault.Component) []setting {
	if m, isValid := parseManifest(n, string(component)); isValid {
		image := m.Spec.Containers[0].Image
		return append(m.listFlags(), setting{"image", image, "image: " + image,
			m.findOrigin("spec", "containers", "0", "image")})
	}
	if config, err := network.GetCNIConfig(n); component == fault.ComponentCNI && err == nil && config.Path != "" {
		return parseFields(config.Path, []byte(n.ReadTrimmedFile(config.Path))) // JSON is YAML
	}
	if component != fault.ComponentKubelet {
		return nil
	}
	var settings []setting
	if kubelet, err := node.GetKubeletConfig(n); err == nil {
		for _, name := range slices.Sorted(maps.Keys(kubelet.Flags)) {
			flag := kubelet.Flags[name]
			settings = append(settings, setting{name, flag.Value, "--" + name + "=" + flag.Value, flag.Origin})
		}
	}
	return append(settings, readKubeletFields(n)...)
}

func readKubeletFields(n *node.Node) []setting {
	file := node.KubeletConfigPath
	if kubelet, err := node.GetKubeletConfig(n); err == nil && kubelet.Path != "" {
		file = kubelet.Path
	}
	data, _ := n.Files.Read(file) // an unreadable file has no fields
	return parseFields(file, data)
}

// parseFields returns the scalars of a YAML file, with their dotted keys in text.
func parseFields(file string, data []byte) []setting {
	parsed, err := node.ParseYAMLFile(file, data)
	if err != nil {
		return nil
	}
	var fields []setting
	var visit func(key []string, value *yaml.Node)
	visit = func(key []string, value *yaml.Node) {
		if value.Kind == yaml.ScalarNode && len(key) > 0 {
			text := strings.Join(key, ".") + ": " + value.Value
			fields = append(fields, setting{key[len(key)-1], value.Value, text,
				source.Origin{Path: file, Line: value.Line}})
		}
		for index, child := range value.Content {
			if value.Kind != yaml.MappingNode {
				visit(key, child)
			} else if index%2 == 1 {
				visit(append(slices.Clone(key), value.Content[index-1].Value), child)
			}
		}
	}
	visit(nil, parsed.Root)
	return fields
}

// DescribeDeviations says how the edited settings of component differ from those that kubeadm writes.
// It returns nil if their file has not changed since kubeadm set the node up.
func DescribeDeviations(ctx context.Context, n *node.Node, component fault.Component) []string {
	n = n.BestEffort()
	isChanged := func(file string) bool {
		return slices.ContainsFunc(ListChanges(n, component), func(change Change) bool { return change.Path == file })
	}
	if m, isValid := parseManifest(n, string(component)); isValid && isChanged(m.Path) {
		return m.describeDeviations(n, string(component))
	}
	if component != fault.ComponentKubelet {
		return nil
	}
	if kubelet, err := node.GetKubeletConfig(n); err == nil && kubelet.Path == "" &&
		n.Files.Exists(node.KubeletConfigPath) {
		return []string{"the kubelet's command line lacks --config, so " + node.KubeletConfigPath + " has no effect"}
	}
	if !isChanged(node.KubeletConfigPath) {
		return nil
	}
	configMap, err := cluster.Fetch[corev1.ConfigMap](ctx, n, "/api/v1/namespaces/kube-system/configmaps/kubelet-config")
	if err != nil {
		return compareFields(readKubeletFields(n), parseFields("", []byte(kubeadmKubeletFields)), "kubeadm's default",
			false)
	}
	return compareFields(readKubeletFields(n), parseFields("", []byte(configMap.Data["kubelet"])),
		"the kubelet-config ConfigMap", true)
}

// kubeadmKubeletFields holds the fields on which the control plane depends, for when it is down.
const kubeadmKubeletFields = "staticPodPath: " + node.ManifestDirectory

// compareFields describes the fields of actual that expected has otherwise. Unless isComplete is
// set, expected says nothing about the fields that it lacks.
func compareFields(actual, expected []setting, reference string, isComplete bool) []string {
	getKey := func(field setting) string { return strings.TrimSuffix(field.text, field.value) }
	expectedValues, actualKeys := map[string][]string{}, map[string]bool{}
	for _, field := range expected {
		expectedValues[getKey(field)] = append(expectedValues[getKey(field)], field.value)
	}
	var differences []string
	for _, field := range actual {
		actualKeys[getKey(field)] = true
		switch values := expectedValues[getKey(field)]; {
		case slices.Contains(values, field.value):
		case len(values) > 0 && values[0] != "": // kubeadm fills in an empty one for each node
			differences = append(differences, fmt.Sprintf("%s, where %s has %s", field, reference, values[0]))
		case len(values) == 0 && isComplete:
			differences = append(differences, fmt.Sprintf("%s, which %s does not have", field, reference))
		}
	}
	for _, field := range expected {
		if len(actual) > 0 && !actualKeys[getKey(field)] {
			differences = append(differences, fmt.Sprintf("%s lacks %s, which %s has", actual[0].origin.Path, field.text,
				reference))
		}
	}
	return differences
}

var (
	positionPattern = regexp.MustCompile(`(/[^\s:]+):(\d+): `)
	keyPattern      = regexp.MustCompile(`(?:^|[{,])[\s-]*"?([A-Za-z][\w.-]{0,39})"?(?::\s| =)`)
)

// DescribeLine names the keys on the line of a file that message points at. It quotes no value, which may be a secret.
func DescribeLine(n *node.Node, message string) []string {
	position := positionPattern.FindStringSubmatch(message)
	if position == nil {
		return nil
	}
	data, _ := n.BestEffort().Files.Read(position[1]) // an unreadable file has no lines
	lines := strings.Split(string(data), "\n")
	number, _ := strconv.Atoi(position[2]) // an overflow is past the last line
	if number < 1 || number > len(lines) {
		return nil
	}
	const maxKeyCount = 8
	var keys []string
	for _, match := range keyPattern.FindAllStringSubmatch(lines[number-1], maxKeyCount) {
		keys = append(keys, match[1])
	}
	if len(keys) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("line %d of %s sets %s", number, position[1], strings.Join(keys, ", "))}
}
