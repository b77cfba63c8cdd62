package logfile

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/ulikunitz/xz"
	"pgregory.net/rapid"
)

// bzip2Sample is "line\n". The standard library has no encoder.
const bzip2Sample = "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\x5c\x5a\x44\xcd\x00\x00\x01\xc1\x00\x00\x10\x02\x25\x20\x00\x30\xcd\x00\xc1\xa4\x0c\x71\x77\x24\x53\x85\x09\x05\xc5\xa4\x4c\xd0"

func encode(t require.TestingT, format, content string) string {
	var out bytes.Buffer
	var writer io.Writer
	var closer io.Closer
	var err error
	switch format {
	case "gz":
		encoder := gzip.NewWriter(&out)
		writer, closer = encoder, encoder
	case "xz":
		encoder, openErr := xz.WriterConfig{DictCap: 1 << 12}.NewWriter(&out)
		writer, closer, err = encoder, encoder, openErr
	case "zst":
		encoder, openErr := zstd.NewWriter(&out, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
		writer, closer, err = encoder, encoder, openErr
	case "tar":
		archive := tar.NewWriter(&out)
		writer, closer, err = archive, archive, archive.WriteHeader(&tar.Header{Name: "./tar", Size: int64(len(content))})
	case "zip":
		archive := zip.NewWriter(&out)
		closer = archive
		writer, err = archive.Create("zip")
	}
	require.NoError(t, err)
	_, err = io.WriteString(writer, content)
	require.NoError(t, err)
	require.NoError(t, closer.Close())
	return out.String()
}

// newWalker returns a walker, and the map into which it reads each entry.
func newWalker(limits Limits) (*Walker, map[string]string) {
	texts := map[string]string{}
	return &Walker{Limits: limits, Visit: func(entry string, r io.Reader) error {
		text, err := io.ReadAll(r)
		texts[entry] = string(text)
		return err
	}}, texts
}

func TestAnyNestingGivesTheText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		content, entry := rapid.SampledFrom([]string{"line\n", bzip2Sample}).Draw(t, "content"), ""
		for _, format := range rapid.SliceOfN(rapid.SampledFrom([]string{"gz", "xz", "zst", "tar", "zip"}), 0, 4).Draw(t, "formats") {
			content = encode(t, format, content)
			if format == "tar" || format == "zip" {
				entry = strings.TrimSuffix(format+"/"+entry, "/")
			}
		}
		walker, texts := newWalker(DefaultLimits)
		require.NoError(t, walker.Walk(strings.NewReader(content)))
		require.Equal(t, map[string]string{entry: "line\n"}, texts)
	})
}

func TestTruncatedInputIsAnError(t *testing.T) {
	log := strings.Repeat("a line of the log\n", 1000)
	for _, format := range []string{"gz", "xz", "zst", "tar", "zip"} {
		content := encode(t, format, log)
		walker, _ := newWalker(DefaultLimits)
		assert.Error(t, walker.Walk(strings.NewReader(content[:len(content)*2/3])), format)
	}
}

func TestLimitsAreErrors(t *testing.T) {
	log := strings.Repeat("x", 20_000)
	for _, test := range []struct {
		expected string
		limits   Limits
		content  string
	}{
		{"more than 2 nested", Limits{2, 9, 1 << 20, 1 << 20}, encode(t, "gz", encode(t, "tar", encode(t, "gz", log)))},
		{"more than 1 entries", Limits{9, 1, 1 << 20, 1 << 20}, encode(t, "tar", encode(t, "tar", log))},
		{"more than 16KiB when decompressed", Limits{9, 9, 16 << 10, 1 << 20}, encode(t, "tar", encode(t, "gz", log))},
		{"more than 16KiB when decompressed", Limits{9, 9, 16 << 10, 1 << 20}, encode(t, "zip", log)},
		{"more than 16B must be passed as a file", Limits{9, 9, 1 << 20, 16}, encode(t, "zip", log)},
	} {
		walker, _ := newWalker(test.limits)
		err := walker.Walk(strings.NewReader(test.content))
		require.ErrorIs(t, err, ErrLimit)
		assert.ErrorContains(t, err, test.expected)
	}
}

func TestDirectoryYieldsOnlyLogs(t *testing.T) {
	directory, outside := t.TempDir(), t.TempDir()
	for name, content := range map[string]string{
		"syslog": "line\n", "logs.zip": encode(t, "zip", "line\n"), "ca.key": "secret", "lastlog": "\x00",
		"identity": "-----BEGIN PRIVATE KEY-----\nsecret\n", "install": "#!/bin/sh\n", "picture": "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(directory, name), []byte(content), 0o600))
	}
	require.NoError(t, os.WriteFile(filepath.Join(outside, "other.log"), []byte("line\n"), 0o600))
	for name, target := range map[string]string{"file-link": "syslog", "directory-link": outside, "loop": "."} {
		require.NoError(t, os.Symlink(target, filepath.Join(directory, name)))
	}
	walker, texts := newWalker(Limits{9, 99, 1 << 20, 0})
	require.NoError(t, walker.WalkPath(directory))
	assert.Equal(t, map[string]string{"syslog": "line\n", "logs.zip/zip": "line\n"}, texts)
	assert.Len(t, walker.Skipped, 8)
	for _, skipped := range walker.Skipped {
		assert.False(t, skipped.IsUnreadable, skipped)
	}
}

func TestTarLinksAndDevicesAreSkipped(t *testing.T) {
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	for _, kind := range []byte{tar.TypeSymlink, tar.TypeLink, tar.TypeFifo, tar.TypeChar, tar.TypeBlock} {
		require.NoError(t, archive.WriteHeader(&tar.Header{Typeflag: kind, Name: "../entry", Linkname: "syslog"}))
	}
	require.NoError(t, archive.Close())
	walker, texts := newWalker(DefaultLimits)
	require.NoError(t, walker.Walk(&out))
	assert.Empty(t, texts)
	require.Len(t, walker.Skipped, 5)
	assert.Equal(t, Skipped{Entry: "entry", Reason: "not a regular file"}, walker.Skipped[0])
}

func TestRotatedFilesAreSortedOldestFirst(t *testing.T) {
	getName := func(name string) string { return name }
	for _, expected := range [][]string{
		{"syslog.10.gz", "syslog.2.gz", "syslog.1", "syslog"},
		{"messages-20241231.xz", "messages-20250107", "messages"},
		{"etcd/2.log.20250304-100001.gz", "etcd/2.log.20250304-110001", "etcd/2.log", "etcd/10.log"},
		{"audit-2025-03-04T10-00-01.000.log", "audit.log"},
	} {
		rapid.Check(t, func(t *rapid.T) {
			require.Equal(t, expected, SortOldestFirst(rapid.Permutation(expected).Draw(t, "names"), getName))
		})
	}
	unrelated := []string{"part.1", "part.2", "", "b.log", "a.log", ""}
	assert.Equal(t, unrelated, SortOldestFirst(unrelated, getName))
}
