package sweep

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/nodemend/nodemend/scenarios/result"
)

const missDirectory = "misses"

// outputDirectory holds the files of one seed.
type outputDirectory struct{ path string }

func createOutputDirectory(parent string, seed uint64) (outputDirectory, error) {
	directory := outputDirectory{filepath.Join(parent, fmt.Sprint("seed-", seed))}
	if err := os.MkdirAll(filepath.Join(directory.path, missDirectory), 0o755); err != nil {
		return directory, fmt.Errorf("creating the output directory: %w", err)
	}
	return directory, nil
}

func writeJSON[T any](name string, value T) error {
	document, err := json.Marshal(value, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
	if err != nil {
		return err
	}
	return os.WriteFile(name, append(document, '\n'), 0o644)
}

// writeResult replaces the files of an earlier run of the same mutation.
func (o outputDirectory) writeResult(r *Result) error {
	// nodemend has redacted its own reports, and a script holds no secret.
	r.LogTails, r.Error, r.ReadyError = result.Redact(r.LogTails), result.Redact(r.Error), result.Redact(r.ReadyError)
	if err := writeJSON(filepath.Join(o.path, fmt.Sprintf("%03d.json", r.Index)), r); err != nil {
		return err
	}
	feature := filepath.Join(o.path, missDirectory, fmt.Sprintf("%03d.feature", r.Index))
	if len(r.Score.Misses) > 0 {
		return os.WriteFile(feature, []byte(formatFeature(r)), 0o644)
	}
	if r.Outcome == OutcomeError {
		return nil // an earlier miss still stands
	}
	if err := os.Remove(feature); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (o outputDirectory) writeSummary(report *Report) error {
	summary := *report
	summary.Results = nil
	return writeJSON(filepath.Join(o.path, "summary.json"), summary)
}
