package faults_test

import (
	"fmt"
	"hash/crc32"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/cryptotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodemend/nodemend/fixers/internal/apply"
	"github.com/nodemend/nodemend/fixers/internal/change"
	"github.com/nodemend/nodemend/fixers/internal/diagnose"
	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/faults/faulttest"
	"github.com/nodemend/nodemend/fixers/internal/host"
	"github.com/nodemend/nodemend/fixers/internal/host/hosttest"
	"github.com/nodemend/nodemend/fixers/internal/host/image"
)

const (
	damageSeed = 1
	// liveSampleInterval is the share of the cases that also runs on the slower live fake: one in this many.
	liveSampleInterval = 11
)

// damage is one way in which one file is broken.
type damage struct {
	name      string
	content   string
	isDeleted bool
	readErr   error
}

// scalarValue matches the value of a key in YAML, JSON, TOML, a unit or an environment file.
var scalarValue = regexp.MustCompile(`(?m)^[ \w".-]+(?:: | ?= ?)([^\n,]+)`)

// listDamages returns the damages to a file with content. They depend only on the arguments.
func listDamages(label, content string) []damage {
	random := rand.New(rand.NewPCG(damageSeed, uint64(crc32.ChecksumIEEE([]byte(label)))))
	truncate := func(start, end int) damage {
		length := start + int(random.Float64()*float64(end-start))
		return damage{name: fmt.Sprintf("truncated to %d bytes", length), content: content[:length]}
	}
	lines := strings.SplitAfter(content, "\n")
	lineIndex := random.IntN(len(lines))
	wrongType := "[1, 2]\n"
	if values := scalarValue.FindAllStringSubmatchIndex(content, -1); len(values) > 0 {
		value := values[random.IntN(len(values))]
		wrongType = content[:value[2]] + "[1, 2]" + content[value[3]:]
	}
	errno := []syscall.Errno{syscall.EACCES, syscall.EIO}[random.IntN(2)]
	return []damage{
		{name: "deleted", isDeleted: true},
		{name: "empty"},
		truncate(1, len(content)/2+1),
		truncate(len(content)/2+1, len(content)),
		{name: "NUL-filled", content: strings.Repeat("\x00", len(content))},
		{name: "unreadable: " + errno.Error(), content: content, readErr: errno},
		{name: fmt.Sprintf("syntax error in line %d", lineIndex+1), content: strings.Join(slices.Insert(lines, lineIndex, "\t[{\"<<<\n"), "")},
		{name: "wrong type", content: wrongType},
	}
}

// unreadableFiles fails each read of the content of one file.
type unreadableFiles struct {
	host.Files
	file string
	err  error
}

func (f unreadableFiles) checkAccess(name string) error {
	if path.Ext(name) != path.Ext(f.file) {
		return nil
	}
	if resolved, _ := f.Follow(name); resolved != f.file {
		return nil
	}
	return &fs.PathError{Op: "open", Path: name, Err: f.err}
}

func (f unreadableFiles) Open(name string) (fs.File, error) {
	if err := f.checkAccess(name); err != nil {
		return nil, err
	}
	return f.Files.Open(name)
}

func (f unreadableFiles) Read(name string) ([]byte, error) {
	if err := f.checkAccess(name); err != nil {
		return nil, err
	}
	return f.Files.Read(name)
}

// readTree maps each regular file of member to its content, and each link to "-> TARGET". It omits
// nodemend's journal and the kernel's files.
func readTree(t *testing.T, member *hosttest.Cluster) map[string]string {
	tree, root := map[string]string{}, os.DirFS(string(member.Root))
	require.NoError(t, fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case slices.Contains([]string{"proc", "sys", "run", "var/lib/nodemend"}, name):
			err = fs.SkipDir
		case entry.Type() == fs.ModeSymlink:
			var target string
			target, err = fs.ReadLink(root, name)
			tree["/"+name] = "-> " + target
		case entry.Type().IsRegular():
			var data []byte
			data, err = fs.ReadFile(root, name)
			tree["/"+name] = string(data)
		}
		return err
	}))
	return tree
}

func newMemberHost(member *hosttest.Cluster, isLive bool) (host.Host, host.Writer) {
	if isLive {
		return hosttest.NewHost(member.Node), hosttest.NewWriter(member.Node)
	}
	return image.NewHost(member.Root), image.NewWriter(member.Root)
}

// checkDamage applies fileDamage to file, runs a confirmed fix, and checks the properties. It
// restores the file, and returns the faults that remain and those that had a plan.
func checkDamage(
	t *testing.T, member *hosttest.Cluster, isLive bool, tree map[string]string, file string, fileDamage damage,
) (remaining, planned []fault.ID) {
	label := file + ", " + fileDamage.name
	nodeHost, writer := newMemberHost(member, isLive)
	switch {
	case fileDamage.isDeleted:
		member.Remove(file)
	case fileDamage.readErr != nil:
		nodeHost.Files = unreadableFiles{nodeHost.Files, file, fileDamage.readErr}
	default:
		member.Write(file, fileDamage.content)
	}
	defer member.Write(file, tree[file])

	target, err := diagnose.NewTarget(nodeHost, faulttest.ListCheckedFaults(), diagnose.Options{})
	require.NoError(t, err, label)
	confirm := func(findings []fault.Finding, _ *change.Plan) bool {
		planned = append(planned, faulttest.ListIDs(findings)...)
		return true
	}
	outcome, err := apply.Fix(t.Context(), target, writer, apply.FixOptions{Confirm: confirm})
	require.NotNil(t, outcome, "%s: %v", label, err)
	remaining = faulttest.ListIDs(outcome.Findings)
	assert.NotContains(t, slices.Concat(remaining, planned), fault.ID("stale-kubeadm-state"), label)
	assert.NotContains(t, fmt.Sprint(outcome.Unchecked), "panicked", label)
	if fileDamage.content == "" && isVital(file) {
		assert.False(t, outcome.IsHealthy(), "%s: the node is called healthy", label)
	}

	after := readTree(t, member)
	var changed []string
	for _, name := range slices.Concat(slices.Collect(maps.Keys(tree)), slices.Collect(maps.Keys(after))) {
		_, existed := tree[name]
		_, exists := after[name]
		if name != file && (existed != exists || tree[name] != after[name]) && !slices.Contains(changed, name) {
			changed = append(changed, name)
		}
	}
	assert.Empty(t, changed, "%s: the fix for %v changed other files", label, planned)
	return remaining, planned
}

// isVital reports whether a member stops working without file.
func isVital(file string) bool {
	isUnused := slices.ContainsFunc([]string{"admin.conf", "kubeadm-config.yaml", "-ca.key", "etcd/ca.key", "healthcheck"},
		func(part string) bool { return strings.Contains(file, part) })
	return file == kubeletCertificate || (strings.HasPrefix(file, "/etc/kubernetes/") && !isUnused)
}

func TestOneDamagedFileIsNeverStaleAndNoFixChangesAnother(t *testing.T) {
	cryptotest.SetGlobalRandom(t, damageSeed)
	distinctCases, findingCounts, planCounts := map[string]bool{}, map[fault.ID]int{}, map[fault.ID]int{}
	for _, isLive := range []bool{false, true} {
		for _, role := range []nodeRole{roleWorker, roleStackedEtcd, roleExternalEtcd} {
			t.Run(fmt.Sprintf("%s live=%t", role, isLive), func(t *testing.T) {
				member := buildMember(t, role, isLive)
				nodeHost, _ := newMemberHost(member, isLive)
				target, err := diagnose.NewTarget(nodeHost, faulttest.ListCheckedFaults(), diagnose.Options{})
				require.NoError(t, err)
				report := faulttest.Target{Target: target}.Diagnose(t.Context())
				require.True(t, report.IsHealthy(), "%+v %+v", report.Findings, report.Unchecked)

				tree, caseIndex := readTree(t, member), 0
				for _, file := range slices.Sorted(maps.Keys(tree)) {
					if tree[file] == "" || strings.HasPrefix(tree[file], "-> ") || path.Base(path.Dir(file)) == "bin" {
						continue
					}
					for index := range listDamages(file, tree[file]) {
						if caseIndex++; isLive && caseIndex%liveSampleInterval != 0 {
							continue
						}
						fileDamage := listDamages(string(role)+file, tree[file])[index]
						distinctCases[fmt.Sprint(role, isLive, file, fileDamage.isDeleted, fileDamage.readErr, fileDamage.content)] = true
						remaining, planned := checkDamage(t, member, isLive, tree, file, fileDamage)
						for _, id := range remaining {
							findingCounts[id]++
						}
						for _, id := range planned {
							planCounts[id]++
						}
						if len(planned) > 0 {
							member = buildMember(t, role, isLive)
							tree = readTree(t, member)
						}
					}
				}
			})
		}
	}
	t.Logf("%d distinct cases; findings %v; plans %v", len(distinctCases), findingCounts, planCounts)
	assert.Subset(t, slices.Collect(maps.Keys(findingCounts)), []fault.ID{
		"static-pod-manifest-invalid", "static-pod-manifest-missing", "kubelet-kubeconfig-missing",
		"kubelet-config-missing", "kubelet-config-invalid",
	})
	assert.GreaterOrEqual(t, len(distinctCases), 1000)
}
