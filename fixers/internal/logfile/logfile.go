// Package logfile finds the logs in files, directories, archives and compressed
// streams. It writes nothing to disk.
package logfile

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"

	"github.com/gabriel-vasile/mimetype"

	"github.com/nodemend/nodemend/fixers/internal/scan"
)

// Limits bounds the work for one input.
type Limits struct {
	// Depth counts layers of compression and archives: a .log.gz in a .tar.gz has 3.
	Depth int
	// Entries counts the entries of directories and archives.
	Entries int
	// Size bounds the bytes that are decompressed, and the total size of archive entries.
	Size int64
	// BufferSize bounds a zip archive that is not a file, and must be held in memory.
	BufferSize int64
}

// DefaultLimits fits the logs of a node.
var DefaultLimits = Limits{Depth: 8, Entries: 100_000, Size: 8 << 30, BufferSize: 256 << 20}

// ErrLimit is wrapped by the error for input that exceeds [Limits].
var ErrLimit = errors.New("limit exceeded")

// Skipped is an entry that was not read to its end.
type Skipped struct {
	Entry, Reason string
	// IsUnreadable marks an entry that may be a log, but could not be opened or decoded.
	IsUnreadable bool
}

// Walker reads one input.
type Walker struct {
	Limits Limits
	// Visit reads the text of each log. The entry is its path within the input, or ""
	// if the input is the log itself.
	Visit func(entry string, text io.Reader) error
	// Skipped lists the entries that are not logs or could not be read.
	Skipped []Skipped

	entryCount                     int
	decompressedSize, archivedSize int64
}

// WalkPath reads the file or directory name. It follows a symbolic link only if that is name itself.
func (w *Walker) WalkPath(name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return w.Walk(file)
	}
	root, err := os.OpenRoot(name)
	if err != nil {
		return err
	}
	defer root.Close()
	return w.walkDirectory(root, ".")
}

// walkDirectory does not use fs.WalkDir, which rejects names that are not UTF-8.
func (w *Walker) walkDirectory(root *os.Root, directory string) error {
	file, err := root.Open(directory)
	if err != nil {
		return err
	}
	entries, listErr := file.ReadDir(-1)
	file.Close()
	for _, entry := range entries {
		name := filepath.Join(directory, entry.Name())
		if entry.IsDir() {
			err = cmp.Or(w.countEntry(), w.skipOnError(filepath.ToSlash(name), w.walkDirectory(root, name)))
		} else {
			err = w.readEntry(filepath.ToSlash(name), entry.Type(), 0, func() (io.ReadCloser, error) { return root.Open(name) })
		}
		if err != nil {
			return err
		}
	}
	return listErr
}

// Walk reads a log, a compressed stream or an archive. Anything else is a [*scan.FormatError].
func (w *Walker) Walk(r io.Reader) error { return w.readStream("", r, 0) }

func (w *Walker) countEntry() error {
	if w.entryCount++; w.entryCount > w.Limits.Entries {
		return fmt.Errorf("%w: more than %d entries", ErrLimit, w.Limits.Entries)
	}
	return nil
}

// nonLogName matches keys, certificates, login records (which can be sparse files of
// terabytes), source code and documentation, which quotes errors.
var nonLogName = regexp.MustCompile(`(?:^|/)(?:id_[a-z0-9_]+|ssh_host_\w+|\._[^/]*|` +
	`(?:lastlog|faillog|tallylog|[ubw]tmp)(?:[.-][^/]*)?|` +
	`[^/]*\.(?:key|pem|crt|pub|p12|pfx|kubeconfig|go|py|sh|js|html|md|feature))$|(?:^|/)\.git/`)

// readEntry reads an entry of a directory or an archive. Only an exceeded limit is an error.
func (w *Walker) readEntry(entry string, mode fs.FileMode, depth int, open func() (io.ReadCloser, error)) error {
	if err := w.countEntry(); err != nil || mode.IsDir() {
		return err
	}
	switch {
	case !mode.IsRegular():
		return w.skipOnError(entry, &scan.FormatError{Description: "not a regular file"})
	case nonLogName.MatchString(entry):
		return w.skipOnError(entry, errNotLog)
	}
	content, err := open()
	if err == nil {
		err = w.readStream(entry, content, depth)
		content.Close()
	}
	return w.skipOnError(entry, err)
}

var errNotLog = &scan.FormatError{Description: "not a log"}

func (w *Walker) skipOnError(entry string, err error) error {
	if err == nil || errors.Is(err, ErrLimit) {
		return err
	}
	skipped := Skipped{Entry: entry, Reason: err.Error(), IsUnreadable: true}
	if format, isFormat := errors.AsType[*scan.FormatError](err); isFormat {
		skipped.Reason, skipped.IsUnreadable = format.Description, false
	} else if pathErr, isPath := errors.AsType[*fs.PathError](err); isPath {
		skipped.Reason = pathErr.Err.Error()
	}
	w.Skipped = append(w.Skipped, skipped)
	return nil
}

// headSize is how many bytes determine the format of a stream.
const headSize = 4 << 10

func (w *Walker) readStream(entry string, r io.Reader, depth int) error {
	buffered := bufio.NewReaderSize(r, headSize)
	head, err := buffered.Peek(headSize)
	var content io.Reader = buffered
	if errors.Is(err, io.EOF) { // Reading r again would make a terminal wait for a second EOF.
		content = bytes.NewReader(head)
	} else if err != nil {
		content = io.MultiReader(bytes.NewReader(head), failingReader{err})
	}
	format := mimetype.Detect(head)
	decompress, isCompressed := decompressors[format.String()]
	isTar, isZip := format.Is("application/x-tar"), format.Is("application/zip")
	switch {
	case (isCompressed || isTar || isZip) && depth >= w.Limits.Depth:
		return fmt.Errorf("%w: more than %d nested archives and compressed streams", ErrLimit, w.Limits.Depth)
	case isCompressed:
		return w.readCompressed(entry, content, depth+1, decompress)
	case isTar:
		return w.readTar(entry, content, depth+1)
	case isZip:
		return w.readZip(entry, r, content, depth+1)
	case entry != "" && (bytes.HasPrefix(bytes.TrimSpace(head), []byte("-----BEGIN ")) || bytes.HasPrefix(head, []byte("#!"))):
		return errNotLog
	}
	text, err := scan.RequireText(content)
	if err != nil {
		return err
	}
	return w.Visit(entry, text)
}

// failingReader repeats an error that bufio.Reader.Peek has consumed.
type failingReader struct{ err error }

func (r failingReader) Read([]byte) (int, error) { return 0, r.err }

// joinEntry returns the path of the entry name in the archive parent.
func joinEntry(parent, name string) string {
	return path.Join(parent, cmp.Or(path.Clean("/" + name)[1:], "."))
}
