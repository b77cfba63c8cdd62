// Package inventory discovers what the components of a working node read and listen on.
package inventory

import (
	"crypto/x509"
	"slices"

	"github.com/nodemend/nodemend/fixers"
)

// Inventory describes one node.
type Inventory struct {
	// Units holds the kubelet's unit, then the runtime's.
	Units []Unit
	// Files is sorted by path.
	Files     []*File
	Endpoints []Endpoint
	Routes    []Route
	Chains    []Chain
}

// Owner is a process that reads a file or listens on a port. At most one of Unit and
// Container is set; neither is for a CNI plugin, which runs anew for each pod.
type Owner struct {
	Component       fixers.Component
	Unit, Container string
}

// Unit is the systemd service of a component.
type Unit struct {
	Owner
	// Command is the running process's command line.
	Command []string
}

// FileType selects the operators that apply to a file.
type FileType string

// The types of a file.
const (
	// TypeManifest is a static pod's manifest.
	TypeManifest FileType = "manifest"
	TypeYAML     FileType = "yaml"
	TypeJSON     FileType = "json"
	TypeTOML     FileType = "toml"
	// TypeUnit is a unit file, a drop-in or an environment file.
	TypeUnit       FileType = "unit"
	TypeText       FileType = "text"
	TypePEM        FileType = "pem"
	TypeExecutable FileType = "executable"
	// TypeState is a file that its owner writes.
	TypeState FileType = "state"
)

// File is a regular file, or a link to one.
type File struct {
	Path string
	// RealPath is Path with its links resolved.
	RealPath string
	Type     FileType
	Owners   []Owner
	// DataDirectory is set if the file is consistent only with the rest of that directory.
	DataDirectory string
	Flags         []Setting
	Fields        []Setting
	Certificates  []Certificate
	// HasPrivateKey and HasPublicKey describe the blocks of a file of TypePEM.
	HasPrivateKey, HasPublicKey bool
}

// Setting is a flag or a field, on one line of a file.
type Setting struct {
	// Name has no dashes for a flag. For a field, Path is the dotted path that ends in it.
	Name, Path string
	// Value has no quotes. It is empty if IsEncoded.
	Value string
	// Line starts at 1. Prefix is the line's text from the name up to the value.
	Line   int
	Prefix string
	// IsEncoded marks base64 data, which may be a secret.
	IsEncoded bool
	// IsQuoted is whether quotes surround the value. IsAlone is whether the line holds nothing else.
	IsQuoted, IsAlone bool
}

// Certificate is the first certificate of a PEM file, or one that a field holds.
type Certificate struct {
	*x509.Certificate
	// Field is nil for a PEM file.
	Field *Setting
	// IssuerPath and IssuerKeyPath are empty unless the node has both files.
	IssuerPath, IssuerKeyPath string
}

// Endpoint is a port that the node's components use.
type Endpoint struct {
	Protocol string
	Port     int
	// Chain is the built-in chain of the filter table that its packets pass.
	Chain string
	// Listener is set for a socket of a process on this node.
	Listener *Owner
	// Ends holds the server's component, then those of its clients.
	Ends []fixers.Component
	// IsEssential is whether a component is connected to it, or each new pod needs it.
	IsEssential bool
}

// Route is an entry of the main routing table.
type Route struct {
	// Destination is a CIDR or "default". Specification is the route as "ip route add" takes it.
	Destination, Specification string
	IsPodRoute                 bool
	Ends                       []fixers.Component
}

// Chain is a built-in chain of the filter table, or a chain of Kubernetes to which a built-in one jumps.
type Chain struct {
	Table, Name string
	IsBuiltIn   bool
	RuleCount   int
	Ends        []fixers.Component
}

// ListComponents returns the components of owners, without duplicates.
func ListComponents(owners []Owner) []fixers.Component {
	var components []fixers.Component
	for _, owner := range owners {
		components = appendNew(components, owner.Component)
	}
	return components
}

func appendNew[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
