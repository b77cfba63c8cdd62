package inventory

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"math/big"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/nodemend/nodemend/fixers"
)

func TestParseFlags(t *testing.T) {
	assert.Equal(t, []Setting{
		{Name: "a", Value: "/x.conf", Line: 2, Prefix: "--a="},
		{Name: "b-c", Value: "k=v,l", Line: 2, Prefix: "--b-c="},
		{Name: "d", Value: "1", Line: 3, Prefix: "--d=", IsAlone: true},
	}, parseFlags("# --comment=1\nEnvironment=\"ARGS=--a=/x.conf --b-c=k=v,l\"\n    - --d=1\n"))
}

func TestParseFields(t *testing.T) {
	manifest := parseFile("/m.yaml", TypeManifest,
		"spec:\n  containers:\n  - command:\n    - etcd\n    - --name=cp\n    image: \"é:1\"\n")
	assert.Equal(t, []Setting{
		{Name: "command", Path: "spec.containers.command", Value: "etcd", Line: 4, Prefix: "    - ", IsAlone: true},
		{Name: "image", Path: "spec.containers.image", Value: "é:1", Line: 6, Prefix: `image: "`, IsQuoted: true, IsAlone: true},
	}, manifest.Fields)
	assert.Len(t, manifest.Flags, 1)

	list := parseFile("/a.conflist", "", `{"plugins": [{"type": "bridge", "mtu": 1400}]}`)
	assert.Equal(t, TypeJSON, list.Type)
	assert.Equal(t, Setting{Name: "mtu", Path: "plugins.mtu", Value: "1400", Line: 1, Prefix: `"mtu": `}, list.Fields[1])

	config := parseFile("/c.toml", "", "[table]\n  root = \"/var/lib\"\n  list = [1]\n")
	assert.Equal(t, []Setting{
		{Name: "root", Path: "root", Value: "/var/lib", Line: 2, Prefix: `root = "`, IsQuoted: true, IsAlone: true},
	}, config.Fields)
	assert.Equal(t, TypeText, parseFile("/etc/resolv.conf", "", "nameserver 10.0.0.1\n").Type)
}

func TestEverySettingIsOnItsLine(t *testing.T) {
	fragment := rapid.SampledFrom([]string{
		"\n", "\n  ", "- ", "key: ", "a-data: ", "é", "value", `"`, "'", `\n`, "{", "}", "[", "]", ",", " --flag=", "|", "#",
		"\r", "&a ", "*a", " = ", "? ",
	})
	rapid.Check(t, func(t *rapid.T) {
		content := "first: " + strings.Join(rapid.SliceOf(fragment).Draw(t, "fragments"), "")
		file := parseFile(rapid.SampledFrom([]string{"/a.yaml", "/a.toml"}).Draw(t, "name"), TypeManifest, content)
		for _, setting := range append(file.Fields, file.Flags...) {
			assert.Contains(t, strings.Split(content, "\n")[setting.Line-1], setting.Prefix+setting.Value)
		}
	})
}

func TestFilesInheritTheirReaders(t *testing.T) {
	publicKey, privateKey, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), IsCA: true, BasicConstraintsValid: true}
	der, err := x509.CreateCertificate(rand.Reader, template, template, publicKey, privateKey)
	require.NoError(t, err)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	files := map[string]string{
		"/unit":   "ExecStart=kubelet --kubeconfig=/k.conf --log=/proc/kmsg --absent=/absent",
		"/k.conf": "ca: /ca.crt\nself: /k.conf\nca-data: " + base64.StdEncoding.EncodeToString(certificate),
		"/ca.crt": string(certificate), "/ca.key": "", "/proc/kmsg": "",
	}
	d := &discoverer{files: map[string]*File{}, node: func(_ context.Context, script string) (string, error) {
		name := strings.Fields(script)[3]
		if content, isPresent := files[name]; isPresent {
			return name + "\n" + content, nil
		}
		return "", nil
	}}
	kubelet, etcd := Owner{Component: fixers.ComponentKubelet}, Owner{Component: fixers.ComponentEtcd}
	d.addFile(t.Context(), "/unit", TypeUnit, kubelet)
	d.addFile(t.Context(), "/k.conf", "", etcd)
	d.resolveIssuers(t.Context())

	require.Len(t, d.files, 3, "neither an absent file nor one of the kernel")
	assert.Equal(t, []Owner{kubelet, etcd}, d.files["/ca.crt"].Owners)
	embedded := d.files["/k.conf"].Certificates[0]
	assert.Equal(t, "/ca.key", embedded.IssuerKeyPath)
	assert.Empty(t, embedded.Field.Value, "encoded data may be a secret")
}

func TestDiscoverReturnsTheFirstError(t *testing.T) {
	failure := errors.New("no engine")
	run := func(context.Context, string) (string, error) { return "", failure }
	_, err := Discover(t.Context(), "cp", run, run)
	assert.ErrorIs(t, err, failure)
}

func TestEndpointsHaveTheirEnds(t *testing.T) {
	apiServer := Owner{Component: fixers.ComponentAPIServer, Container: "kube-apiserver"}
	manager := Owner{Component: fixers.ComponentControllerManager, Container: "kube-controller-manager"}
	state := networkState{
		firstEphemeralPort: 32768,
		owners:             []Owner{apiServer, manager, {Component: fixers.ComponentKubelet, Unit: "kubelet"}},
		sockets: parseSockets(`LISTEN 0 4096 127.0.0.1:10257 0.0.0.0:* users:(("kube-controller",pid=5,fd=3))
LISTEN 0      4096            *:6443        *:* users:(("kube-apiserver",pid=526,fd=3))
LISTEN 0      4096    127.0.0.1:33781 0.0.0.0:* users:(("kubelet",pid=122,fd=9))
LISTEN 0      4096    0.0.0.0:22 0.0.0.0:* users:(("sshd",pid=1,fd=9))
ESTAB 0 0 172.30.0.2:60380 172.30.0.2:6443  users:(("kubelet",pid=136,fd=25))
ESTAB 0 0 127.0.0.1:60381 127.0.0.1:10257  users:(("kubelet",pid=136,fd=26))
ESTAB 0 0 172.30.0.2:45662 172.30.0.2:6443  users:(("kube-controller",pid=536,fd=9))
ESTAB 0 0 [::ffff:172.30.0.2]:6443  [::ffff:172.30.0.2]:2025 users:(("kube-apiserver",pid=526,fd=78))`),
	}
	assert.Equal(t, []Endpoint{
		{
			Protocol: "tcp", Port: 6443, Chain: "INPUT", Listener: &apiServer, IsEssential: true,
			Ends: []fixers.Component{apiServer.Component, manager.Component, fixers.ComponentKubelet},
		},
		{Protocol: "tcp", Port: 10257, Chain: "INPUT", Listener: &manager, Ends: []fixers.Component{manager.Component}},
	}, state.listEndpoints())
}

func TestParseRoutesAndChains(t *testing.T) {
	bridge, uplink := link{Name: "cni0"}, link{Name: "eth0"}
	bridge.Info.Kind, uplink.Info.Kind = "bridge", "vxlan"
	host := []fixers.Component{fixers.ComponentKubelet}
	output := "default via 10.0.0.1 dev eth0 \n10.244.0.0/24 dev cni0 scope link linkdown \n10.244.0.7 dev veth1\n"
	routes := parseRoutes(output, selectPodLinks([]link{uplink, bridge, {Name: "lo"}}, output), host)
	require.Len(t, routes, 2)
	assert.Contains(t, routes[0].Ends, fixers.ComponentKubelet)
	assert.Equal(t, Route{"10.244.0.0/24", "10.244.0.0/24 dev cni0 scope link", true, podComponents}, routes[1])

	chains := parseChains("*filter\n-A INPUT -j KUBE-A\n-A OUTPUT -j KUBE-A\n"+
		"*nat\n-A OUTPUT -j KUBE-B\n-A KUBE-B -j KUBE-SVC-1\n", host)
	assert.Equal(t, []Chain{
		{Table: "filter", Name: "KUBE-A", Ends: []fixers.Component{fixers.ComponentServices, fixers.ComponentKubelet}},
		{Table: "nat", Name: "KUBE-B", RuleCount: 1, Ends: []fixers.Component{fixers.ComponentServices}},
	}, chains[3:])
}
