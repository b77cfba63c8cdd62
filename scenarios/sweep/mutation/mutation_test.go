package mutation

import (
	"crypto/x509"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/nodemend/nodemend/fixers"
	"github.com/nodemend/nodemend/scenarios/sweep/inventory"
)

func newInventory() *inventory.Inventory {
	kubelet := inventory.Owner{Component: fixers.ComponentKubelet, Unit: "kubelet"}
	things := &inventory.Inventory{
		Units:  []inventory.Unit{{Owner: kubelet, Command: []string{"/usr/bin/kubelet"}}},
		Files:  []*inventory.File{{Path: "/usr/bin/kubelet", Type: inventory.TypeExecutable, Owners: []inventory.Owner{kubelet}}},
		Chains: []inventory.Chain{{Table: "filter", Name: "FORWARD", IsBuiltIn: true, Ends: []fixers.Component{"cni"}}},
	}
	for i, name := range []string{"etcd", "kube-apiserver", "kube-scheduler"} {
		owner, ends := inventory.Owner{Component: fixers.Component(name), Container: name}, []fixers.Component{fixers.Component(name)}
		things.Files = append(things.Files, &inventory.File{
			Path: "/manifests/" + name + ".yaml", Type: inventory.TypeManifest, Owners: []inventory.Owner{owner},
			Flags: []inventory.Setting{
				{Name: "etcd-servers", Prefix: "--etcd-servers=", Value: "https://127.0.0.1:2379", Line: 1},
				{Name: "name", Prefix: "--name=", Value: "cp", Line: 2},
				{Name: "cgroup-driver", Prefix: "--cgroup-driver=", Value: "systemd", Line: 3},
			},
			Fields: []inventory.Setting{{Name: "priority", Path: "spec.priority", Prefix: "priority: ", Value: "2", Line: 4}},
		}, &inventory.File{
			Path: "/pki/" + name + "/ca.crt", Type: inventory.TypePEM, Owners: []inventory.Owner{owner},
			Certificates: []inventory.Certificate{{Certificate: &x509.Certificate{}, IssuerPath: "/a.crt", IssuerKeyPath: "/a.key"}},
		})
		things.Endpoints = append(things.Endpoints,
			inventory.Endpoint{Protocol: "tcp", Port: 6443 + i, Chain: "INPUT", Listener: &owner, Ends: ends, IsEssential: true})
		things.Routes = append(things.Routes,
			inventory.Route{Destination: fmt.Sprintf("10.244.%d.0/24", i), IsPodRoute: true, Ends: ends})
	}
	for _, file := range things.Files {
		file.RealPath = file.Path
	}
	return things
}

func listCandidates() []Mutation {
	return slices.Concat(List(ControlPlane, newInventory()), List(Worker, newInventory()))
}

func TestDrawIsDeterministicAndHasNoDuplicates(t *testing.T) {
	candidates := listCandidates()
	rapid.Check(t, func(t *rapid.T) {
		seed, count := rapid.Uint64().Draw(t, "seed"), rapid.IntRange(1, 16).Draw(t, "count")
		drawn := Draw(seed, 16, candidates)
		reversed := slices.Clone(candidates)
		slices.Reverse(reversed)
		assert.Equal(t, drawn[:count], Draw(seed, count, reversed), "neither the count nor the order of discovery matters")
		isDrawn, kindCounts := map[string]bool{}, map[Kind]int{}
		for i, m := range drawn {
			assert.Equal(t, i+1, m.Index)
			assert.Equal(t, SelectNode(seed, m.Index), m.Node)
			isDrawn[m.Node+m.String()] = true
			kindCounts[m.Kind]++
		}
		assert.Len(t, isDrawn, 16)
		assert.Len(t, kindCounts, len(Kinds))
	})
	assert.NotEqual(t, Draw(1, 8, candidates), Draw(2, 8, candidates))
	assert.Less(t, len(Draw(1, 1000, candidates)), len(candidates)+1)
}

func TestAMinorityMutatesTheWorker(t *testing.T) {
	workerCount := 0
	for index := range 2000 {
		if SelectNode(1, index) == Worker {
			workerCount++
		}
	}
	assert.InDelta(t, 300, workerCount, 50)
}

func TestScriptsAreValidAndLeaveTheKernelAlone(t *testing.T) {
	var scripts []string
	for _, m := range List(ControlPlane, newInventory()) {
		assert.NotContains(t, m.Script, "cgroup")
		scripts = append(scripts, m.FormatScriptWithBackup(), m.FormatRevertScript())
	}
	command := exec.CommandContext(t.Context(), "bash", "-n")
	command.Stdin = strings.NewReader(strings.Join(scripts, "\n"))
	output, err := command.CombinedOutput()
	assert.NoError(t, err, string(output))
}

func TestEtcdIsRestartedWithTheAPIServer(t *testing.T) {
	candidates := List(ControlPlane, newInventory())
	index := slices.IndexFunc(candidates, func(m Mutation) bool { return m.String() == "delete file: /pki/etcd/ca.crt" })
	assert.Equal(t, `systemctl stop kubelet
crictl ps --quiet --name '^kube-apiserver$' | xargs -r crictl stop --timeout 2
crictl ps --quiet --name '^etcd$' | xargs -r crictl stop --timeout 2
rm /pki/etcd/ca.crt
systemctl start kubelet || true`, candidates[index].Script)
	assert.Equal(t, []fixers.Component{fixers.ComponentEtcd}, candidates[index].Components)
}

func TestIdentifiersAreStrict(t *testing.T) {
	candidates := List(ControlPlane, newInventory())
	for _, test := range []struct{ mutation, naming, generic string }{
		{"delete file: /pki/etcd/ca.crt", "open /pki/etcd/ca.crt: no such file", "open /pki/kube-apiserver/ca.crt"},
		{"delete file: /usr/bin/kubelet", "Unable to locate /usr/bin/kubelet", `the unit "kubelet" failed`},
		{"empty file: /manifests/etcd.yaml", "etcd.yaml is empty", "not-etcd.yaml, etcd fails"},
		{"remove flag: --name in /manifests/etcd.yaml", "--name is required", "the name in /manifests/etcd.yaml, --name-x"},
		{"change-port flag: --etcd-servers in /manifests/etcd.yaml", "dial 127.0.0.1:3379: refused", "https://127.0.0.1:2379 33790"},
		{"ill-type field: spec.priority in /manifests/etcd.yaml:4", "field PodSpec.spec.priority of", "high priority"},
		{"stop unit: kubelet.service", "kubelet.service is inactive", "kubelet.service failed\netcd is not running"},
		{"occupy port: tcp/6443", "listen :6443: address already in use", "dial :6443: refused"},
		{"drop firewall: tcp/6443 in INPUT", "-p tcp --dport 6443 -j DROP", "dial :6443: timeout\nmaybe a rule drops it"},
		{"delete route: 10.244.0.0/24", "no route for 10.244.0.0/24", "the pod CIDR is 10.244.0.0/24"},
	} {
		index := slices.IndexFunc(candidates, func(m Mutation) bool { return m.String() == test.mutation })
		require.GreaterOrEqual(t, index, 0, test.mutation)
		assert.True(t, candidates[index].Names(test.naming), test.naming)
		assert.False(t, candidates[index].Names(test.generic), test.generic)
	}
}

func TestSubstitutionQuotesAnyPathAndText(t *testing.T) {
	if exec.CommandContext(t.Context(), "sed", "--version").Run() != nil {
		t.Skip("scripts run on nodes, which have GNU sed")
	}
	directory := t.TempDir()
	text := rapid.StringOfN(rapid.RuneFrom([]rune("a1 '\"\\$`|&*.[]^#;(){}+?%~!é")), 1, 8, -1)
	rapid.Check(t, func(t *rapid.T) {
		name := filepath.Join(directory, "f"+text.Draw(t, "name"))
		oldText, newText := text.Draw(t, "oldText"), text.Draw(t, "newText")
		require.NoError(t, os.WriteFile(name, []byte(oldText+"\nx"+oldText+"x\n"), 0o600))
		output, err := exec.CommandContext(t.Context(), "bash", "-ec", formatSubstitution(name, 2, oldText, newText)).CombinedOutput()
		require.NoError(t, err, string(output))
		content, err := os.ReadFile(name)
		require.NoError(t, err)
		assert.Equal(t, oldText+"\nx"+newText+"x\n", string(content))
	})
}

func TestReplacementsDifferFromTheValue(t *testing.T) {
	for _, value := range []string{
		"true", "10", "5s", "10.96.0.0/12", "127.0.0.1", "cp=https://172.30.0.2:2380", "/etc/a/ca.crt", "Node,RBAC",
	} {
		replacements := listReplacements("port", value)
		assert.NotEmpty(t, replacements, value)
		for _, r := range replacements {
			assert.NotEqual(t, value, r.value, r.operator)
		}
	}
}
