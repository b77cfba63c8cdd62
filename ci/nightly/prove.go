package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nodemend/nodemend/scenarios/feature"
	"github.com/nodemend/nodemend/scenarios/result"
)

// listChangedFeatures lists the feature files that were added or edited since the
// branch left base, committed or not.
func listChangedFeatures(ctx context.Context, base string) ([]string, error) {
	changes, err := feature.ListChanges(ctx, base)
	return slices.DeleteFunc(changes.Files, func(file string) bool {
		_, statErr := os.Stat(file)
		return statErr != nil || !strings.HasPrefix(file, "features/") || filepath.Ext(file) != ".feature" || feature.IsHidden(file)
	}), err
}

// proveChangedFeatures retries on the next row the scenarios that do not apply to one.
func (w *workflow) proveChangedFeatures(ctx context.Context, base string) error {
	rows, rowsErr := w.selectRows()
	remaining, err := listChangedFeatures(ctx, base)
	if err := errors.Join(rowsErr, err); err != nil {
		return err
	}
	if len(remaining) == 0 {
		fmt.Fprintln(w.stderr, "no feature has changed")
		return nil
	}
	var failures error
	for _, row := range rows {
		run, err := w.runNodemend(ctx, row, filepath.Join(w.outputDirectory, formatRowName(row)),
			append([]string{"--prove"}, remaining...)...)
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", row, err))
		}
		if run == nil || ctx.Err() != nil {
			return errors.Join(failures, ctx.Err())
		}
		remaining = nil
		for _, scenario := range run.Scenarios {
			if scenario.Status == result.NotApplicable {
				remaining = append(remaining, scenario.Location())
			}
		}
		if len(remaining) == 0 {
			return failures
		}
	}
	return errors.Join(failures, fmt.Errorf("no row of the version table can prove %s", strings.Join(remaining, ", ")))
}

// runForOutput runs a program and returns what it printed. An error holds its standard error.
func runForOutput(ctx context.Context, args ...string) (string, error) {
	text, err := exec.CommandContext(ctx, args[0], args[1:]...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s: %w\n%s", strings.Join(args, " "), err, exit.Stderr)
	}
	return string(text), err
}
