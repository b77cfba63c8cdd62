// Package kubeadm reads and edits a kubeadm configuration file of any version, and
// reads a KubeKey cluster file.
package kubeadm

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/nodemend/nodemend/fixers/internal/config/source"
	"github.com/nodemend/nodemend/fixers/internal/edit"
)

// DefaultPath is the file that is read without being named.
const DefaultPath = "/etc/kubernetes/kubeadm-config.yaml"

const (
	kubeadmGroup = "kubeadm.k8s.io/"
	kubeKeyGroup = "kubekey.kubesphere.io/"
)

// Config is the configuration in a file, in a command's flags, or in both. For an unset key, a string is empty and
// its origin is the default. A Config holds no token, key or password.
type Config struct {
	// Path is the file, or "". Source is Path, or else the command that gives the settings.
	Path, Source string
	// UnreadPath is a file that the command names, but that cannot be read again, such as a pipe.
	UnreadPath string
	KubeKey    bool
	// KubeKey4 is set, with KubeKey, for a KubeKey 4 Config or Inventory. Only the
	// version, the runtime, the etcd type and the hosts are read: other empty fields are
	// unknown, not kubeadm's defaults.
	KubeKey4 bool
	// Join is set if the file can join a node but cannot initialise one.
	Join bool
	// JoinsControlPlane is set, with Join, if the node is to become a control plane.
	JoinsControlPlane bool
	// UpgradeVersion is the argument of kubeadm upgrade apply.
	UpgradeVersion string
	Documents      []Document

	KubernetesVersion, ImageRepository, ImagePullPolicy                source.Value[string]
	DNSImageRepository, DNSImageTag, EtcdImageRepository, EtcdImageTag source.Value[string]
	PodSubnet, ServiceSubnet, DNSDomain, NetworkPlugin                 source.Value[string]
	ControlPlaneEndpoint, AdvertiseAddress, JoinEndpoint               source.Value[string]
	NodeName, CRISocket, CgroupDriver, CertificatesDir                 source.Value[string]
	EtcdDataDir, ResolvConf, PatchesDirectory                          source.Value[string]
	// FailSwapOn and FailCgroupV1 are true unless the file says otherwise.
	FailSwapOn, FailCgroupV1 source.Value[bool]
	ExternalEtcd             bool

	CertSANs, CACertHashes, IgnorePreflightErrors, SkipPhases []string
	// CertSANsOrigin names the setting that gives CertSANs.
	CertSANsOrigin string
	// KubeletArgs holds the kubelet's extra flags, by name without dashes.
	KubeletArgs map[string]source.Value[string]
	// Hosts is a KubeKey file's inventory.
	Hosts []Host
}

// NewConfig returns kubeadm's defaults.
func NewConfig() *Config {
	return &Config{
		FailSwapOn:   source.Default(true),
		FailCgroupV1: source.Default(true),
		KubeletArgs:  map[string]source.Value[string]{},
	}
}

// IsKnown reports whether a file or a command says what the node is to become.
func (c *Config) IsKnown() bool { return c.Source != "" }

// RequireAllFields returns an error if an empty field is unknown, and not kubeadm's default.
func (c *Config) RequireAllFields() error {
	if c.UnreadPath != "" {
		return fmt.Errorf("%s names the config %s, which is not a regular file now: pass a copy as --config",
			c.Source, c.UnreadPath)
	}
	if c.KubeKey4 {
		return fmt.Errorf("%s is a KubeKey 4 file, of which only the version, runtime, etcd type and hosts are read",
			c.Path)
	}
	return nil
}

// Document is one YAML document of the file. Its origin is the apiVersion line.
type Document struct {
	Index            int
	APIVersion, Kind string
	Origin           source.Origin
}

// Parse reads a file's content; path is used in origins and errors only.
func Parse(path string, data []byte) (*Config, error) {
	documents, err := edit.ParseYAML(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	c := NewConfig()
	c.Path, c.Source, c.CertSANsOrigin = path, path, "apiServer.certSANs in "+path
	var known []document
	for _, d := range documents {
		doc := document{d, path}
		version := doc.getString("apiVersion")
		c.Documents = append(c.Documents, Document{d.Index, version.Value, d.Text("kind"), version.Origin})
		for _, group := range []string{kubeadmGroup, kubeKeyGroup, "kubelet.config.k8s.io/", "kubeproxy.config.k8s.io/"} {
			if strings.HasPrefix(version.Value, group) {
				known = append(known, doc)
			}
		}
	}
	if len(known) == 0 {
		return nil, fmt.Errorf("%s is not a kubeadm or KubeKey configuration: no document has an apiVersion in %s or %s",
			path, strings.TrimSuffix(kubeadmGroup, "/"), strings.TrimSuffix(kubeKeyGroup, "/"))
	}

	hasKind := func(kinds ...string) bool {
		return slices.ContainsFunc(known, func(d document) bool { return slices.Contains(kinds, d.Text("kind")) })
	}
	// A file with both is written for init; its join part is for other nodes.
	c.Join = hasKind("JoinConfiguration", "NodeConfiguration") && !hasKind("InitConfiguration", "MasterConfiguration")
	for _, d := range known {
		if key := findComplexKey(d.Root); key != nil && !strings.HasPrefix(d.Text("apiVersion"), kubeKeyGroup) {
			return nil, fmt.Errorf("%s:%d: a mapping key is not a scalar, as in an unrendered {{ template }}", path, key.Line)
		}
		switch kind := d.Text("kind"); {
		case strings.HasPrefix(d.Text("apiVersion"), kubeKeyGroup):
			switch kind {
			case "Cluster":
				err = c.readKubeKey(d)
			case "Config":
				c.readKubeKey4Config(d)
			case "Inventory":
				c.readKubeKey4Inventory(d)
			}
		case kind == "":
			err = fmt.Errorf("%s: the document has no kind", d.getString("apiVersion").Origin)
		case kind == "ClusterConfiguration":
			c.readCluster(d)
		case kind == "InitConfiguration", kind == "MasterConfiguration":
			c.readCluster(d) // until v1alpha3 the two were one document
			c.readNode(d)
			err = c.readKubelet(d, "kubeletConfiguration", "baseConfig")
		case c.Join && (kind == "JoinConfiguration" || kind == "NodeConfiguration"):
			c.readNode(d)
			c.JoinsControlPlane = d.Get("controlPlane") != nil
		case kind == "KubeletConfiguration":
			err = c.readKubelet(d)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := c.applyKubeletArgs(); err != nil {
		return nil, err
	}
	if !c.KubeKey && !hasKind(nodeKinds...) && !hasKind("UpgradeConfiguration", "ResetConfiguration") {
		return nil, fmt.Errorf("%s is not a kubeadm or KubeKey configuration: %w", path, errNoKubeadmDocument)
	}
	return c, nil
}

// findComplexKey returns the first mapping key below node that is a collection, or nil.
// kubeadm rejects such a document.
func findComplexKey(node *yaml.Node) *yaml.Node {
	for index, child := range node.Content {
		isCollection := child.Kind == yaml.MappingNode || child.Kind == yaml.SequenceNode
		if isCollection && node.Kind == yaml.MappingNode && index%2 == 0 {
			return child
		}
		if key := findComplexKey(child); key != nil {
			return key
		}
	}
	return nil
}

func (c *Config) readCluster(d document) {
	d.readString(&c.KubernetesVersion, "kubernetesVersion")
	d.readString(&c.ImageRepository, "imageRepository")
	d.readString(&c.DNSImageRepository, "dns", "imageRepository")
	d.readString(&c.DNSImageTag, "dns", "imageTag")
	d.readString(&c.EtcdImageRepository, "etcd", "local", "imageRepository")
	d.readString(&c.EtcdImageTag, "etcd", "local", "imageTag")
	d.readString(&c.EtcdDataDir, "etcd", "local", "dataDir")
	d.readString(&c.PodSubnet, "networking", "podSubnet")
	d.readString(&c.ServiceSubnet, "networking", "serviceSubnet")
	d.readString(&c.DNSDomain, "networking", "dnsDomain")
	d.readString(&c.ControlPlaneEndpoint, "api", "controlPlaneEndpoint")
	d.readString(&c.ControlPlaneEndpoint, "controlPlaneEndpoint")
	d.readString(&c.CertificatesDir, "certificatesDir")
	c.ExternalEtcd = c.ExternalEtcd || d.Get("etcd", "external") != nil || len(d.Keys("etcd", "endpoints")) > 0
	c.CertSANs = slices.Concat(c.CertSANs, d.Strings("apiServer", "certSANs"), d.Strings("apiServerCertSANs"))
}

func (c *Config) readNode(d document) {
	d.readString(&c.NodeName, "nodeName")
	d.readString(&c.NodeName, "nodeRegistration", "name")
	d.readString(&c.PatchesDirectory, "patches", "directory")
	d.readString(&c.CRISocket, "criSocket")
	d.readString(&c.CRISocket, "nodeRegistration", "criSocket")
	d.readString(&c.ImagePullPolicy, "nodeRegistration", "imagePullPolicy")
	d.readString(&c.AdvertiseAddress, "api", "advertiseAddress")
	d.readString(&c.AdvertiseAddress, "apiEndpoint", "advertiseAddress")
	d.readString(&c.AdvertiseAddress, "localAPIEndpoint", "advertiseAddress")
	d.readString(&c.AdvertiseAddress, "controlPlane", "localAPIEndpoint", "advertiseAddress")
	d.readString(&c.JoinEndpoint, "discoveryTokenAPIServers", "0")
	d.readString(&c.JoinEndpoint, "discovery", "bootstrapToken", "apiServerEndpoint")
	c.CACertHashes = slices.Concat(d.Strings("discovery", "bootstrapToken", "caCertHashes"), d.Strings("discoveryTokenCACertHashes"))
	c.IgnorePreflightErrors = d.Strings("nodeRegistration", "ignorePreflightErrors")
	c.SkipPhases = d.Strings("skipPhases")

	// A map until v1beta3, then a list of names and values.
	args := []string{"nodeRegistration", "kubeletExtraArgs"}
	for _, key := range d.Keys(args...) {
		if name := d.Text(append(args, key, "name")...); name != "" {
			c.KubeletArgs[name] = d.getString(append(args, key, "value")...)
		} else {
			c.KubeletArgs[key] = d.getString(append(args, key)...)
		}
	}
}

func (c *Config) readKubelet(d document, prefix ...string) error {
	d.readString(&c.CgroupDriver, append(prefix, "cgroupDriver")...)
	d.readString(&c.ResolvConf, append(prefix, "resolvConf")...)
	if err := readBool(&c.FailSwapOn, "failSwapOn", d.getString(append(prefix, "failSwapOn")...)); err != nil {
		return err
	}
	return readBool(&c.FailCgroupV1, "failCgroupV1", d.getString(append(prefix, "failCgroupV1")...))
}

// applyKubeletArgs lets flags override the kubelet's document, as they will on the node.
func (c *Config) applyKubeletArgs() error {
	if v := c.KubeletArgs["cgroup-driver"]; v.Value != "" {
		c.CgroupDriver = v
	}
	if d := c.CgroupDriver; d.Value != "" && d.Value != "systemd" && d.Value != "cgroupfs" {
		return fmt.Errorf("%s: the cgroup driver must be systemd or cgroupfs, not %q", d.Origin, d.Value)
	}
	if err := readBool(&c.FailSwapOn, "fail-swap-on", c.KubeletArgs["fail-swap-on"]); err != nil {
		return err
	}
	return readBool(&c.FailCgroupV1, "fail-cgroupv1", c.KubeletArgs["fail-cgroupv1"])
}

func readBool(destination *source.Value[bool], name string, v source.Value[string]) (err error) {
	if v.Value != "" {
		*destination, err = source.ParseBool(name, v)
	}
	return err
}

type document struct {
	edit.YAMLDocument
	path string
}

func (d document) getString(key ...string) source.Value[string] {
	if n := d.Get(key...); n != nil && n.Value != "" {
		return source.Value[string]{Value: n.Value, Origin: source.Origin{Path: d.path, Line: n.Line}}
	}
	return source.Value[string]{}
}

// readString leaves into unchanged if key is unset.
func (d document) readString(destination *source.Value[string], key ...string) {
	if v := d.getString(key...); v.Value != "" {
		*destination = v
	}
}
