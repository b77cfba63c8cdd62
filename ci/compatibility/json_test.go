package compatibility

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestJSONFields(t *testing.T) {
	directory := extractArchive(t, "node.txtar")
	var lines []string
	for _, invocation := range []struct {
		expectedStatus int
		args           string
	}{
		{1, "diagnose --root image"},
		{2, "diagnose --root image --only removed-api-version --manifest invalid.yaml"},
		{0, "fix --root image --yes"},
		{0, "undo --root image --list"},
		{0, "undo --root image --yes"},
		{1, "explain kubelet.log"},
		{1, "explain init.log"},
		{1, "explain timeout.log"},
		{0, "faults"},
		{0, "steps"},
		{0, "version"},
	} {
		args := strings.Fields(invocation.args + " -o json")
		output := runProgram(t, directory, invocation.expectedStatus, "nodemend", args...)
		for _, field := range flattenJSON(t, output, describeField) {
			lines = append(lines, args[0]+" "+field)
		}
	}
	assertGoldenLines(t, "json.golden", lines)
}

var arrayIndex = regexp.MustCompile(`\[\d+\]`)

// describeField gives the path, without array indices, and the type of a scalar.
func describeField(path string, value any) string {
	return fmt.Sprintf("%s %T", arrayIndex.ReplaceAllString(path, "[]"), value)
}

func describeValue(path string, value any) string {
	return fmt.Sprintf("%s = %#v", path, value)
}

// flattenJSON returns one line for each scalar in a JSON document.
func flattenJSON(t *testing.T, document []byte, describe func(path string, value any) string) (lines []string) {
	t.Helper()
	var visit func(path string, value any)
	visit = func(path string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for key, member := range value {
				visit(path+"."+key, member)
			}
		case []any:
			for i, element := range value {
				visit(fmt.Sprintf("%s[%d]", path, i), element)
			}
		default:
			lines = append(lines, describe(path, value))
		}
	}
	var root any
	require.NoError(t, json.Unmarshal(document, &root))
	visit("", root)
	return lines
}
