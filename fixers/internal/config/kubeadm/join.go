package kubeadm

import (
	"cmp"
	"slices"

	"github.com/nodemend/nodemend/fixers/internal/edit"
)

// Join is a request to join a cluster. Unlike a [Config] it holds secrets.
type Join struct {
	// Config is the file that holds the request, or "" for a command line.
	Config string
	// Endpoint and Token are empty where discovery is by file.
	Endpoint, Token, NodeName string
	CACertHashes              []string
	ControlPlane              bool
	// CertificateKey is set if the request has a key for the uploaded certificates.
	CertificateKey bool
	// Flags holds a command line's other flags as shell words, none of which is secret.
	Flags []string
}

// ParseJoin returns the JoinConfiguration in a file, or nil.
func ParseJoin(path string, data []byte) *Join {
	docs, _ := edit.ParseYAML(data) // Parse reports a bad file
	index := slices.IndexFunc(docs, func(d edit.YAMLDocument) bool { return d.Text("kind") == "JoinConfiguration" })
	if index < 0 {
		return nil
	}
	d := docs[index]
	return &Join{
		Config:         path,
		Endpoint:       d.Text("discovery", "bootstrapToken", "apiServerEndpoint"),
		Token:          d.Text("discovery", "bootstrapToken", "token"),
		CACertHashes:   d.Strings("discovery", "bootstrapToken", "caCertHashes"),
		NodeName:       d.Text("nodeRegistration", "name"),
		ControlPlane:   d.Get("controlPlane") != nil,
		CertificateKey: d.Text("controlPlane", "certificateKey") != "",
	}
}

// GetJoin returns the command's request, or nil unless it is a join. With --config, only
// Config, NodeName and Flags count.
func (c *Command) GetJoin() *Join {
	if c.Action != ActionJoin {
		return nil
	}
	join := &Join{
		Config:         c.GetValue(FlagConfig),
		Token:          cmp.Or(c.GetValue("discovery-token"), c.GetValue("token")),
		NodeName:       c.GetValue(FlagNodeName),
		CACertHashes:   c.ListItems("discovery-token-ca-cert-hash"),
		ControlPlane:   c.IsEnabled("control-plane"),
		CertificateKey: c.GetValue("certificate-key") != "",
		Flags: c.OmitFlags(FlagConfig, "token", "discovery-token", "tls-bootstrap-token", "certificate-key",
			"discovery-token-ca-cert-hash", "discovery-token-unsafe-skip-ca-verification").FormatFlags(),
	}
	if len(c.Arguments) > 0 {
		join.Endpoint = c.Arguments[0]
	}
	return join
}
