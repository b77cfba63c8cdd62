package scan

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"image"
	"image/png"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func TestBinaryInputIsRejectedByName(t *testing.T) {
	var compressed, archive, picture bytes.Buffer
	require.NoError(t, gzip.NewWriter(&compressed).Close())
	writer := tar.NewWriter(&archive)
	require.NoError(t, writer.WriteHeader(&tar.Header{Name: "syslog.gz", Size: int64(compressed.Len())}))
	_, err := writer.Write(compressed.Bytes())
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	require.NoError(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 1, 1))))
	random := make([]byte, 2*headSize)
	_, err = rand.NewChaCha8([32]byte{}).Read(random)
	require.NoError(t, err)

	for expected, input := range map[string]string{
		"application/gzip": compressed.String(),
		"x-tar":            archive.String(),
		"image/png":        picture.String(),
		"binary data":      string(random),
		"bzip2 data":       "BZh9\x17\x72\x45\x38\x50\x90\x00\x00\x00\x00",
		"xz data":          "\xfd7zXZ\x00\x00\x04",
		"zstd data":        "\x28\xb5\x2f\xfd\x24\x00",
		"binary journal":   journalMagic + "\x00\x00",
		"pdf":              "%PDF-1.7\n",
	} {
		_, err := RequireText(strings.NewReader(input))
		assert.ErrorContains(t, err, expected)
	}
}

func TestTextIsPassedThrough(t *testing.T) {
	log := strings.Repeat("Mar 04 10:00:01 node kubelet[1]: \x1b[31merror\x1b[0m\r\n", 200)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(log + "错误")
	require.NoError(t, err)
	nuls := strings.Repeat("\x00", 3*headSize)
	for name, input := range map[string]string{
		"empty": "", "plain": log, "UTF-16": utf16, "UTF-16 without a BOM": utf16[2:], "Latin-1": "d\xe9j\xe0 " + log,
		"NULs from a crash": "a\n" + nuls + log, "NULs from rotation": nuls + log, "short magic number": "MZ01 " + log,
		"zlib magic number": "x " + log + "\x00", "JSON": `{"MESSAGE": "error"}`,
	} {
		reader, err := RequireText(strings.NewReader(input))
		require.NoError(t, err, name)
		actual, err := io.ReadAll(reader)
		require.NoError(t, err)
		assert.Equal(t, strings.TrimLeft(input, "\x00"), string(actual), name)
	}
}
