package feature_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodemend/nodemend/scenarios/feature"
)

func buildFeatureWithStep(name, step string) string {
	return "Feature: " + name + "\n  Scenario: " + name + "\n    Given a node \"cp\"\n    And " + step +
		"\n    Then \"cp\" is Ready\n"
}

func writeWorkTreeFile(t *testing.T, name, content string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
	require.NoError(t, os.WriteFile(name, []byte(content), 0o644))
}

// createWorkTree changes to a new repository with the scenarios "plain" and "uploads".
func createWorkTree(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	writeWorkTreeFile(t, "suite/plain.feature", buildFeatureWithStep("plain", `"cp" runs kubeadm init`))
	writeWorkTreeFile(t, "suite/uploads.feature",
		buildFeatureWithStep("uploads", `"cp" has the local file "../docs/fix.sh" at "/root/fix.sh"`))
	writeWorkTreeFile(t, "docs/fix.sh", "true\n")
	writeWorkTreeFile(t, "main.go", "package main\n")
	for _, arguments := range [][]string{
		{"init"}, {"add", "."}, {"-c", "user.name=test", "-c", "user.email=test@example.test", "commit", "--message=start"},
	} {
		output, err := exec.Command("git", arguments...).CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
}

func TestSelectAffected(t *testing.T) {
	tests := map[string]struct {
		change   func(*testing.T)
		expected []string
	}{
		"nothing":       {func(*testing.T) {}, nil},
		"documentation": {func(t *testing.T) { writeWorkTreeFile(t, "README.md", "text") }, nil},
		"a unit test":   {func(t *testing.T) { writeWorkTreeFile(t, "main_test.go", "package main") }, nil},
		"a feature": {func(t *testing.T) {
			writeWorkTreeFile(t, "suite/plain.feature", buildFeatureWithStep("plain", `"cp" runs "true"`))
		}, []string{"plain"}},
		"a new feature": {func(t *testing.T) {
			writeWorkTreeFile(t, "suite/néw one.feature", buildFeatureWithStep("new", `"cp" runs "true"`))
		}, []string{"new"}},
		"a local file": {func(t *testing.T) { writeWorkTreeFile(t, "docs/fix.sh", "false\n") }, []string{"uploads"}},
		"an unknown file": {func(t *testing.T) { writeWorkTreeFile(t, "layer.Dockerfile", "RUN true") },
			[]string{"plain", "uploads"}},
		"deleted code": {func(t *testing.T) { require.NoError(t, os.Remove("main.go")) }, []string{"plain", "uploads"}},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			createWorkTree(t)
			test.change(t)
			t.Chdir("suite")
			scenarios, err := feature.Load(t.Context(), ".")
			require.NoError(t, err)
			changes, err := feature.ListChanges(t.Context(), "HEAD")
			require.NoError(t, err)
			var actual []string
			for _, scenario := range changes.SelectAffected(scenarios) {
				actual = append(actual, scenario.Name)
			}
			assert.Equal(t, test.expected, actual)
		})
	}
}

func TestListChangesRejectsUnknownRevision(t *testing.T) {
	createWorkTree(t)
	for _, revision := range []string{"no-such-branch", "--output=file"} {
		_, err := feature.ListChanges(t.Context(), revision)
		require.ErrorContains(t, err, revision)
	}
}
