package recorder

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
)

// spool keeps bodies on disk, because a token may be named after its message has passed.
// Bodies arrive side by side, so each part is stored behind a label. A nil spool keeps nothing.
type spool struct {
	file    *os.File
	out     *bufio.Writer // remembers its first error
	size    int64
	foreign uint32
}

// A label is the body's number, the part's size, and 1 for a last part.
const labelSize = 4 + 4 + 1

func newSpool() (*spool, error) {
	file, err := os.CreateTemp("", "stoat-bodies-")
	if err == nil {
		err = os.Remove(file.Name()) // so that not even a kill leaves users' messages behind
	}
	if err != nil {
		return nil, fmt.Errorf("making a file for bodies: %w", err)
	}
	return &spool{file: file, out: bufio.NewWriterSize(file, 256<<10)}, nil
}

// publishedBody numbers a recorded message's body. Those are even, and foreign ones odd.
func publishedBody(message int) uint32 { return uint32(message) << 1 }

func (s *spool) foreignBody() uint32 {
	if s == nil {
		return 0
	}
	s.foreign++
	return s.foreign<<1 | 1
}

func (s *spool) add(body uint32, part []byte, last bool) {
	if s == nil || len(part) == 0 {
		return
	}
	label := binary.BigEndian.AppendUint32(s.out.AvailableBuffer(), body)
	if label = append(binary.BigEndian.AppendUint32(label, uint32(len(part))), 0); last {
		label[labelSize-1] = 1
	}
	_, _ = s.out.Write(label)
	_, _ = s.out.Write(part)
	s.size += int64(labelSize + len(part))
}

func eachBody(parts io.Reader, visit func(number uint32, body []byte)) error {
	unfinished := map[uint32][]byte{}
	for label := make([]byte, labelSize); ; {
		if _, err := io.ReadFull(parts, label); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		number, size := binary.BigEndian.Uint32(label), int(binary.BigEndian.Uint32(label[4:]))
		body := append(unfinished[number], make([]byte, size)...)
		if _, err := io.ReadFull(parts, body[len(body)-size:]); err != nil {
			return err
		}
		if unfinished[number] = body; label[labelSize-1] == 1 {
			delete(unfinished, number)
			visit(number, body)
		}
	}
}
