package feature

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/nodemend/nodemend/scenarios/steps"
)

// Changes holds the files of a Git work tree that differ from a revision.
type Changes struct {
	// Root is the top directory of the work tree.
	Root string
	// Files are relative to Root, and sorted. A deleted file is among them.
	Files []string
}

// ListChanges returns what was added, edited or deleted in the current work tree since
// it left revision, whether or not that is committed.
func ListChanges(ctx context.Context, revision string) (Changes, error) {
	root, err := runGit(ctx, ".", "rev-parse", "--show-toplevel")
	if err != nil {
		return Changes{}, err
	}
	root = strings.TrimSuffix(root, "\n")
	edited, err := runGit(ctx, root, "diff", "-z", "--name-only", "--no-renames", "--merge-base", "--end-of-options",
		revision, "--")
	if err != nil {
		return Changes{}, err
	}
	untracked, err := runGit(ctx, root, "ls-files", "-z", "--others", "--exclude-standard")
	return Changes{root, slices.Sorted(strings.FieldsFuncSeq(edited+untracked, func(r rune) bool { return r == 0 }))}, err
}

func runGit(ctx context.Context, directory string, arguments ...string) (string, error) {
	command := exec.CommandContext(ctx, "git", arguments...)
	command.Dir = directory
	output, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("git %s: %s", arguments[0], strings.TrimSpace(string(exit.Stderr)))
	}
	return string(output), err
}

// inertFile matches the files that no scenario depends on, unless a step names one.
var inertFile = regexp.MustCompile(`\.(?:md|feature)$|_test\.go$|(?:^|/)testdata/|^(?:docs|\.github)/|` +
	`^(?:LICENSE|\.golangci\.yml)$`)

// SelectAffected returns the scenarios whose feature file or local files have changed. If any
// other file that is not documentation or a test has changed, that is all of them.
func (c Changes) SelectAffected(scenarios []*Scenario) []*Scenario {
	readers := map[string][]*Scenario{}
	for _, scenario := range scenarios {
		files := []string{scenario.File}
		for _, step := range scenario.Steps {
			if argument := step.GetArgument(steps.KindLocalFile); argument != "" {
				files = append(files, steps.ResolveLocalFile(scenario.File, argument))
			}
		}
		for _, file := range files {
			readers[c.resolvePath(file)] = append(readers[c.resolvePath(file)], scenario)
		}
	}
	isAffected := map[*Scenario]bool{}
	for _, file := range c.Files {
		direct := readers[c.resolvePath(filepath.Join(c.Root, file))]
		if len(direct) == 0 && !inertFile.MatchString(file) {
			return scenarios
		}
		for _, scenario := range direct {
			isAffected[scenario] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(scenarios), func(scenario *Scenario) bool { return !isAffected[scenario] })
}

// resolvePath returns the absolute path of file, without links. The path of a built-in
// feature is relative to the top of the work tree, wherever nodemend runs.
func (c Changes) resolvePath(file string) string {
	if _, err := os.Lstat(file); err != nil && !filepath.IsAbs(file) {
		file = filepath.Join(c.Root, file)
	}
	absolute, _ := filepath.Abs(file) // Git has just run in the working directory
	if resolved, err := filepath.EvalSymlinks(absolute); err == nil {
		return resolved
	}
	return absolute
}
