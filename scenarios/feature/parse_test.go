package feature

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/nodemend/nodemend/scenarios/steps"
)

const outline = `@core
Feature: f
  Background:
    Given a node "cp"
  Scenario Outline: with <driver>
    * "cp" has the file "/f":
      """
      driver = <driver>
      """
    Then "cp" is Ready
    Examples:
      | driver   |
      | systemd  |
      | cgroupfs |
`

func TestEncodingsAndLineEndings(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(outline)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"plain": outline, "windows": "\ufeff" + strings.ReplaceAll(outline, "\n", "\r\n"), "utf-16": utf16, "no final newline": strings.TrimSpace(outline),
	} {
		file := filepath.Join(t.TempDir(), "a.feature")
		require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
		scenarios, err := Load(t.Context(), file+":14", filepath.Dir(file))
		require.NoError(t, err, name)
		require.Len(t, scenarios, 2, name)
		assert.Equal(t, "with cgroupfs", scenarios[0].Name, name)
		assert.Equal(t, "driver = cgroupfs", *scenarios[0].Steps[1].DocString, name)
		assert.Equal(t, []string{"@core"}, scenarios[0].Tags, name)
	}
}

func TestLint(t *testing.T) {
	const node, ready = "Given a node \"cp\"\n", "\nThen \"cp\" is Ready"
	for text, expected := range map[string]string{
		node + `Then "cp" is ready`:                                          `4: unknown step; the nearest is: "N" is Ready`,
		node + `Then “cp” is Ready`:                                          "4: unknown step; the nearest is: a step with straight quotes",
		node + `Then "w" is Ready`:                                           `4: no earlier step creates the node "w"`,
		node + `And a node "cp"` + ready:                                     `4: there is already a node "cp"`,
		node + `And a node "../x"` + ready:                                   `4: "../x" is not a host name`,
		node + `Then "cp, cp" is Ready`:                                      `4: the argument "N" takes one name`,
		node + `Then the root cause on "cp" is "swap-enable"`:                `4: unknown fault "swap-enable"; the nearest is "swap-enabled"`,
		node + `Then the root cause on "cp" is ""`:                           `4: the argument "ID" is empty`,
		node + `Then the "kubelet" log of "cp" matches "("`:                  "4: invalid pattern",
		node + `Then the "api" component of "cp" is "failing"`:               `4: unknown component "api"; it must be one of [runtime`,
		node + `Then the "dns" component of "cp" is "down"`:                  `4: unknown state "down"; it must be one of [healthy`,
		node + `Then the first failing component of "cp" is one of "dns, x"`: `4: unknown component "x"`,
		node + `Then the output matches "x"`:                                 "4: no earlier step runs or tries a command",
		node + `Then "cp " is Ready`:                                         `4: the node name "cp " starts or ends with a space`,
		node + "And \"cp\" runs:\n\"\"\"\nmodprobe x\n\"\"\"" + ready:        "tag the scenario @own-kernel",
		node + `Then "cp" is Ready within soon`:                              `4: "soon" is not a duration`,
		node + `And "cp" has the file "/f":` + ready:                         "4: the step needs a doc string",
		node + `And "cp" cannot reach "docker.io"` + ready:                   `4: the lab has no host "docker.io"`,
		node + `And "cp" runs "true && swapoff -a"` + ready:                  "tag the scenario @own-kernel",
		node + "* the fault begins\nWhen \"cp\" is fixed" + ready:            "4: the fault has no symptom",
		node + `When "cp" runs kubeadm init`:                                 "4: the scenario has no final assertion",
		node + "nonsense" + ready:                                            "4: not valid Gherkin here",
		node + ready + "\n@cgroupv2\nScenario: t\n" + node + ready:           "6: unknown tag @cgroupv2",
	} {
		_, err := Parse("t.feature", "Feature: f\nScenario: s\n"+text)
		problems, otherErrors := splitProblems(err)
		require.NoError(t, errors.Join(otherErrors...))
		require.Len(t, problems, 1, text)
		assert.ErrorContains(t, problems[0], expected)
	}
}

func TestBuiltInFeatures(t *testing.T) {
	scenarios, err := Load(t.Context())
	require.NoError(t, err)
	explained := map[string]bool{}
	for _, s := range scenarios {
		assert.Contains(t, s.Description, "Source: https://", s.Location())
		for _, step := range s.Steps {
			if step.HasRole(steps.RoleSelfCheck) && len(step.ListFaults()) > 0 {
				explained[s.Location()] = true
			}
		}
		if len(s.AnalyzeStructure().Fault) > 0 && !strings.Contains(s.File, "operator") {
			assert.True(t, explained[s.Location()], "%s does not test explain on its symptom", s.Location())
		}
	}
	byName, err := Load(t.Context(), "healthy", "features/healthy")
	require.NoError(t, err)
	assert.True(t, slices.ContainsFunc(byName, func(s *Scenario) bool { return s.File == "features/healthy/healthy.feature" }))
}

func TestMistakesThatGherkinAcceptsAreReported(t *testing.T) {
	const firstStep = `* "cp" has the file "/f":`
	for _, test := range []struct{ old, replacement, expected string }{
		{firstStep, "and \"cp\" reboots\n" + firstStep, `5: "and \"cp\" reboots" is read as a description`},
		{firstStep, "- the fault begins\n" + firstStep, `5: "- the fault begins" is read as a description`},
		{firstStep, "And\u00a0\"cp\" reboots\n" + firstStep, `5: "And\u00a0\"cp\" reboots" is read as a description`},
		{"Background:", "Background", `2: "Given a node \"cp\"" is read as a description`},
		{"| driver   |", "| Drivr |", `12: no step uses the column "Drivr", and <driver> has no column`},
		{"      | systemd  |\n      | cgroupfs |\n", "", "11: the examples have no rows"},
		{"Then ", "Then\u00a0", `10: not valid Gherkin here: "Then\u00a0\"cp\" is Ready"; replace each no-break space`},
	} {
		_, err := Parse("t.feature", strings.Replace(outline, test.old, test.replacement, 1))
		require.ErrorContains(t, err, "t.feature:"+test.expected)
	}
	_, err := Parse("t.feature", strings.NewReplacer(
		"Feature: f", "Feature: f\nWhen a node reboots, it fails.", "driver = <driver>", "<none>", "with <driver>", "s").Replace(outline))
	require.NoError(t, err)
}
