package logfile

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/docker/go-units"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

type decompressor func(io.Reader) (io.ReadCloser, error)

// maxZstdWindow is the window of `zstd --long`, and bounds the decoder's memory.
const maxZstdWindow = 128 << 20

// decompressors is indexed by MIME type.
var decompressors = map[string]decompressor{
	"application/gzip":    func(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) },
	"application/x-bzip2": func(r io.Reader) (io.ReadCloser, error) { return io.NopCloser(bzip2.NewReader(r)), nil },
	"application/x-xz": func(r io.Reader) (io.ReadCloser, error) {
		decoder, err := xz.NewReader(r)
		return io.NopCloser(decoder), err
	},
	"application/zstd": func(r io.Reader) (io.ReadCloser, error) {
		decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	},
}

func (w *Walker) readCompressed(entry string, r io.Reader, depth int, decompress decompressor) error {
	decoder, err := decompress(r)
	if err != nil {
		return fmt.Errorf("decompress: %w", err)
	}
	defer decoder.Close()
	return w.readStream(entry, &meteredReader{decoder, w}, depth)
}

// meteredReader counts a decoder's output against [Limits.Size].
type meteredReader struct {
	decoder io.Reader
	walker  *Walker
}

func (r *meteredReader) Read(buffer []byte) (int, error) {
	size, err := r.decoder.Read(buffer)
	if limitErr := r.walker.addSize(&r.walker.decompressedSize, int64(size)); limitErr != nil {
		return 0, limitErr
	}
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, ErrLimit) {
		return size, fmt.Errorf("decompress: %w", err)
	}
	return size, err
}

func (w *Walker) addSize(total *int64, size int64) error {
	if size < 0 || size > w.Limits.Size-*total {
		return fmt.Errorf("%w: more than %s when decompressed", ErrLimit, units.BytesSize(float64(w.Limits.Size)))
	}
	*total += size
	return nil
}

func (w *Walker) readTar(parent string, r io.Reader, depth int) error {
	archive := tar.NewReader(r)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, r) // A decoder verifies its checksum at the end of the stream.
			return err
		}
		if err != nil {
			return fmt.Errorf("read tar archive: %w", err)
		}
		mode := header.FileInfo().Mode()
		if header.Typeflag == tar.TypeLink || header.Typeflag == tar.TypeXGlobalHeader {
			mode |= fs.ModeIrregular
		}
		err = w.readEntry(joinEntry(parent, header.Name), mode, depth, func() (io.ReadCloser, error) {
			return io.NopCloser(archive), w.addSize(&w.archivedSize, header.Size)
		})
		if err != nil {
			return err
		}
	}
}

// readZip reads the archive in content. The index is at its end, so it is buffered
// unless source, the reader behind content, is a regular file.
func (w *Walker) readZip(parent string, source, content io.Reader, depth int) error {
	data, size, err := w.openRandomAccess(source, content)
	if err != nil {
		return err
	}
	archive, err := zip.NewReader(data, size)
	if err != nil {
		return fmt.Errorf("read zip archive: %w", err)
	}
	for _, file := range archive.File {
		err := w.readEntry(joinEntry(parent, file.Name), file.Mode(), depth, func() (io.ReadCloser, error) {
			if err := w.addSize(&w.archivedSize, file.FileInfo().Size()); err != nil {
				return nil, err
			}
			return file.Open()
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *Walker) openRandomAccess(source, content io.Reader) (io.ReaderAt, int64, error) {
	if file, isFile := source.(*os.File); isFile {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return file, info.Size(), nil
		}
	}
	data, err := io.ReadAll(io.LimitReader(content, w.Limits.BufferSize+1))
	if int64(len(data)) > w.Limits.BufferSize {
		err = fmt.Errorf("%w: a zip archive of more than %s must be passed as a file",
			ErrLimit, units.BytesSize(float64(w.Limits.BufferSize)))
	}
	return bytes.NewReader(data), int64(len(data)), err
}
