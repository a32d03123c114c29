package history

import (
	"errors"
	"os"

	"github.com/klauspost/compress/zstd"
)

// CompressedSuffix is what Compress adds to a history's name.
const CompressedSuffix = ".zst"

// Compress replaces a history with a compressed one, which Open reads.
func Compress(path string) error {
	plain, err := os.Open(path)
	if err != nil {
		return err
	}
	defer plain.Close()
	file, err := os.Create(path + CompressedSuffix)
	if err != nil {
		return err
	}
	encoder, _ := zstd.NewWriter(file, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1)) // the options are valid
	_, err = encoder.ReadFrom(plain)
	if err = errors.Join(err, encoder.Close(), file.Close()); err != nil {
		_ = os.Remove(file.Name()) // half a copy would only fill the disk further
		return err
	}
	return os.Remove(path)
}
