package explain

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"slices"

	"github.com/nodemend/nodemend/fixers/internal/logfile"
	"github.com/nodemend/nodemend/fixers/internal/redact"
	"github.com/nodemend/nodemend/fixers/internal/scan"
)

// scannedFile is the result of reading one text. Files are read in any order, because an
// archive is a stream, and their results are sorted afterwards.
type scannedFile struct {
	// path decides the order. It includes the path of an enclosing directory or archive.
	path     string
	isEntry  bool
	tally    *scan.Tally
	failures failureReport
}

// timeline is a sequence of files whose order in time is known: the rotated files of one
// log, or the files that the caller gave. A recovery resolves only its own timeline's faults.
type timeline struct {
	directory string
	// offset counts the messages of the timelines before this one.
	offset   int
	tally    scan.Tally
	failures failureReport
}

// input is the result of reading all logs.
type input struct {
	timelines []*timeline
	// tally is the sum of all timelines.
	tally   scan.Tally
	skipped []logfile.Skipped
}

func (r *rules) readInput(logs []Log) (*input, error) {
	in := &input{}
	var files []scannedFile
	for _, log := range logs {
		logFiles, skipped, err := r.readLog(log)
		if err != nil {
			return nil, err
		}
		files, in.skipped = append(files, logFiles...), append(in.skipped, skipped...)
	}
	timelineBySeries := map[string]*timeline{}
	for _, file := range logfile.SortOldestFirst(files, func(file scannedFile) string { return file.path }) {
		series, directory := "", ""
		if file.isEntry {
			series, directory = logfile.GetSeries(file.path), path.Dir(file.path)
		}
		if timelineBySeries[series] == nil {
			timelineBySeries[series] = &timeline{directory: directory}
			in.timelines = append(in.timelines, timelineBySeries[series])
		}
		timelineBySeries[series].tally.Append(file.tally)
		timelineBySeries[series].failures.append(file.failures)
	}
	for _, t := range in.timelines {
		t.offset = in.tally.Messages
		in.tally.Append(&t.tally)
	}
	return in, nil
}

func (r *rules) readLog(log Log) (files []scannedFile, skipped []logfile.Skipped, err error) {
	getSource := func(entry string) string {
		if entry == "" {
			return sanitizeName(log.Name)
		}
		return sanitizeName(path.Join(filepath.ToSlash(log.Name), entry))
	}
	walker := logfile.Walker{Limits: logfile.DefaultLimits, Visit: func(entry string, text io.Reader) error {
		file := scannedFile{path: path.Join(filepath.ToSlash(cmp.Or(log.Path, log.Name)), entry), isEntry: entry != ""}
		tracker := r.newTracker(getSource(entry), file.path)
		var err error
		file.tally, err = r.matcher.Read(tracker.source, text, tracker.observe)
		file.failures = tracker.finish(file.isEntry)
		files = append(files, file)
		return err
	}}
	if log.Text == nil {
		err = walker.WalkPath(log.Path)
	} else {
		err = walker.Walk(log.Text)
	}
	if err != nil {
		return nil, nil, nameError(sanitizeName(cmp.Or(log.Name, log.Path)), err)
	}
	slices.SortStableFunc(files, func(a, b scannedFile) int { return cmp.Compare(a.path, b.path) })
	slices.SortStableFunc(walker.Skipped, func(a, b logfile.Skipped) int { return cmp.Compare(a.Entry, b.Entry) })
	for i, s := range walker.Skipped {
		walker.Skipped[i].Entry, walker.Skipped[i].Reason = getSource(s.Entry), sanitizeName(s.Reason)
	}
	return files, walker.Skipped, nil
}

func sanitizeName(name string) string { return scan.SanitizeLine(redact.Text(name)) }

// nameError adds the name of a log to err, unless that is empty or err has it.
func nameError(name string, err error) error {
	if format, isFormat := errors.AsType[*scan.FormatError](err); isFormat && name != "" {
		return fmt.Errorf("%s is %s", name, format.Description)
	}
	if _, hasPath := errors.AsType[*fs.PathError](err); hasPath || name == "" {
		return err
	}
	return fmt.Errorf("%s: %w", name, err)
}
