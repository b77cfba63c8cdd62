package report

import (
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/nodemend/nodemend/scenarios/result"
)

// FormatRunCommand returns the value of [result.Run.Command]. Each element of flags
// has the form --NAME=VALUE. The command pins versions, and keeps every flag except
// those that cannot change a result or that differ between the shards of a run.
func FormatRunCommand(versions result.Versions, flags, paths []string) string {
	return formatCommand(versions,
		omitFlags(flags, "kubernetes", "containerd", "shard", "jobs", "out", "output", "keep", "image-cache"), paths)
}

func formatCommand(versions result.Versions, flags, paths []string) string {
	words := []string{"nodemend", "run", "--kubernetes", versions.Kubernetes, "--containerd", versions.Containerd}
	words = append(words, flags...)
	for _, path := range paths {
		if strings.HasPrefix(path, "-") {
			path = "./" + path
		}
		words = append(words, path)
	}
	return shellquote.Join(words...)
}

func omitFlags(flags []string, names ...string) []string {
	return slices.DeleteFunc(slices.Clone(flags), func(flag string) bool {
		name, _, _ := strings.Cut(strings.TrimPrefix(flag, "--"), "=")
		return slices.Contains(names, name)
	})
}

// formatScenarioCommand returns the command that runs one scenario again, with
// every flag of the run except those that apply to the selection as a whole.
func formatScenarioCommand(run *result.Run, scenario *result.Scenario) string {
	words, _ := shellquote.Split(run.Command) // a malformed command contributes no flags
	flags := slices.DeleteFunc(words,
		func(word string) bool { return !strings.HasPrefix(word, "--") || !strings.Contains(word, "=") })
	flags = omitFlags(flags, "tags", "changed", "allow-skips")
	// On another engine, the tags could select a container node.
	if scenario.Node == result.VMNode {
		flags = append(omitFlags(flags, "node"), "--node", string(scenario.Node))
	}
	if len(scenario.Proofs) > 0 {
		flags = append(omitFlags(flags, "prove"), "--prove")
	}
	return formatCommand(run.Versions, flags, []string{scenario.Location()})
}

// formatShardCommand returns the command that repeats the run, or "" if the run
// recorded none.
func formatShardCommand(run *result.Run) string {
	if run.Command != "" && run.Shard != "" {
		return run.Command + " --shard " + run.Shard
	}
	return run.Command
}
