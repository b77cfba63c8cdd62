//go:build e2e

package mutation

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodemend/nodemend/harness"
	"github.com/nodemend/nodemend/scenarios/sweep/inventory"
)

func startControlPlane(t *testing.T) *harness.Node {
	versions, err := harness.SelectVersions("", "")
	require.NoError(t, err)
	labs, err := harness.Open(t.Context(), harness.Options{Versions: versions, Progress: func(line string) { t.Log(line) }})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, labs.Close()) })
	require.NoError(t, labs.Prepare(t.Context(), 1, false))
	lab, err := labs.NewLab(t.Context())
	require.NoError(t, err)
	spec := harness.ClusterSpec{ControlPlanes: []string{ControlPlane}}
	require.NoError(t, lab.AddCluster(t.Context(), spec, harness.Container, 5*time.Minute))
	return lab.Nodes()[0]
}

// formatFileCheck returns a script that prints a line unless m's commands succeed and change the file at name.
func formatFileCheck(m Mutation, name string) string {
	return formatCommand(`cp -p %[1]s /tmp/original
bash -ec %[2]s >/tmp/output 2>&1 </dev/null || echo %[3]s failed: "$(cat /tmp/output)"
if cmp -s %[1]s /tmp/original; then echo %[3]s changed nothing; fi
cat /tmp/original >%[1]s
`, name, joinLines(m.change), m.String())
}

// TestLabOperatorsChangeAndRevert runs every operator on one real node, which must be Ready at the end.
func TestLabOperatorsChangeAndRevert(t *testing.T) {
	node := startControlPlane(t)
	things, err := inventory.Discover(t.Context(), ControlPlane, node.Run, node.Run)
	require.NoError(t, err)
	isTested := map[string]bool{}
	isFirst := func(key ...any) bool {
		wasTested := isTested[fmt.Sprint(key...)]
		isTested[fmt.Sprint(key...)] = true
		return !wasTested
	}

	// Edits are checked without restarts, and so can cover every file.
	script := "systemctl stop kubelet\n"
	for _, file := range things.Files {
		for _, m := range append(listSettingMutations(file), listPKIMutations(file, things)...) {
			if file.Path == file.RealPath && isFirst(file.Path, m.Kind, m.Operator) {
				script += formatFileCheck(m, file.Path)
			}
		}
	}
	output, err := node.RunWithStdin(t.Context(), strings.NewReader(script+"systemctl start kubelet\n"), "bash -e")
	require.NoError(t, err)
	assert.Empty(t, output)

	for _, m := range List(ControlPlane, things) {
		isEdit := m.Kind == KindFlag || m.Kind == KindField || m.Kind == KindCertificate
		if isEdit || m.Kind == KindFile && !strings.HasSuffix(m.Target, "/kubelet") || !isFirst(m.Kind, m.Operator) {
			continue
		}
		t.Log(m)
		_, err := node.Run(t.Context(), m.FormatScriptWithBackup())
		require.NoError(t, err, m.String())
		_, err = node.Run(t.Context(), m.FormatRevertScript()+"\nrm -r "+BackupDirectory)
		require.NoError(t, err, m.String())
	}
	assert.NoError(t, node.WaitForReady(t.Context(), 3*time.Minute, 0))
}
