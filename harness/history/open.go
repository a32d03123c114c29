package history

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// maxWindow is the most that the zstd command decodes without being told to.
const maxWindow = 128 << 20

// Open opens a history, and decompresses it if its name ends in .zst, .zstd or .gz.
func Open(path string) (io.ReadCloser, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	var text io.ReadCloser
	switch strings.ToLower(filepath.Ext(path)) {
	case ".gz", ".gzip":
		text, err = gzip.NewReader(file)
	case ".zst", ".zstd":
		var decoder *zstd.Decoder
		if decoder, err = zstd.NewReader(file, zstd.WithDecoderMaxWindow(maxWindow)); err == nil {
			text = decoder.IOReadCloser()
		}
	default:
		return file, nil
	}
	if err != nil {
		file.Close()
		return nil, fmt.Errorf("%s: cannot decompress: %w", path, err)
	}
	return compressed{text, file}, nil
}

type compressed struct {
	text io.ReadCloser
	file *os.File
}

func (c compressed) Read(p []byte) (int, error) {
	n, err := c.text.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("cannot decompress: %w", err)
	}
	return n, err
}

func (c compressed) Close() error { return errors.Join(c.text.Close(), c.file.Close()) }
