// Package wire reads and writes AMQP 0-9-1 frames, field tables and message properties, and
// keeps every value's exact type and bytes.
package wire

import (
	"encoding/binary"
	"fmt"
	"io"
)

// ProtocolHeader opens every AMQP 0-9-1 connection.
const ProtocolHeader = "AMQP\x00\x00\x09\x01"

const (
	// FrameHeaderSize is the number of bytes before a frame's payload.
	FrameHeaderSize = 7
	// FrameOverhead is what a frame adds to its payload. frame_max counts it.
	FrameOverhead = FrameHeaderSize + 1
	// MaxPayload is the largest frame payload that a Reader takes: 128 times the broker's default.
	MaxPayload = 16 << 20

	frameEnd  = 0xCE
	batchSize = 64 << 10
)

// FrameType says what a frame carries.
type FrameType byte

// The frame types.
const (
	MethodFrame    FrameType = 1
	HeaderFrame    FrameType = 2
	BodyFrame      FrameType = 3
	HeartbeatFrame FrameType = 8
)

// Frame is the bytes of one whole frame.
type Frame []byte

// Type says what the frame carries.
func (f Frame) Type() FrameType { return FrameType(f[0]) }

// Channel is the frame's channel number.
func (f Frame) Channel() uint16 { return binary.BigEndian.Uint16(f[1:]) }

// Payload is the frame without its envelope.
func (f Frame) Payload() []byte { return f[FrameHeaderSize : len(f)-1] }

// Method is the frame's method, or 0 if it carries none.
func (f Frame) Method() Method {
	if f.Type() != MethodFrame || len(f.Payload()) < 4 {
		return 0
	}
	return Method(binary.BigEndian.Uint32(f.Payload()))
}

// Arguments reads a method frame's arguments.
func (f Frame) Arguments() Decoder {
	arguments := NewDecoder(f.Payload())
	arguments.Long()
	return arguments
}

// AppendFrame appends a frame whose payload is the parts in a row.
func AppendFrame(out []byte, kind FrameType, channel uint16, parts ...[]byte) []byte {
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	out = binary.BigEndian.AppendUint16(append(out, byte(kind)), channel)
	out = binary.BigEndian.AppendUint32(out, uint32(size))
	for _, part := range parts {
		out = append(out, part...)
	}
	return append(out, frameEnd)
}

// MalformedError reports bytes that break the protocol or pass one of this package's limits.
type MalformedError string

func (e MalformedError) Error() string { return string(e) }

func malformed(format string, args ...any) error {
	return MalformedError(fmt.Sprintf(format, args...))
}

// Reader cuts a stream into frames. It reads in batches and allocates nothing for each frame.
type Reader struct {
	source     io.Reader
	buffer     []byte
	start, end int
}

// NewReader reads frames from a stream whose protocol header, if any, is already consumed.
func NewReader(source io.Reader) *Reader {
	return &Reader{source: source, buffer: make([]byte, batchSize)}
}

// Next waits for the next frame, which is valid until the call after.
func (r *Reader) Next() (Frame, error) {
	for {
		if frame, err := r.Buffered(); frame != nil || err != nil {
			return frame, err
		}
		if err := r.fill(); err != nil {
			return nil, err
		}
	}
}

// Buffered is the next frame if all of it has been read already, and otherwise nil.
func (r *Reader) Buffered() (Frame, error) {
	data := r.buffer[r.start:r.end]
	if len(data) < FrameHeaderSize {
		return nil, nil
	}
	if kind := FrameType(data[0]); kind != HeartbeatFrame && (kind < MethodFrame || kind > BodyFrame) {
		return nil, malformed("%d is not an AMQP 0-9-1 frame type", kind)
	}
	payload := binary.BigEndian.Uint32(data[3:])
	if payload > MaxPayload {
		return nil, malformed("a frame of %d bytes is over the limit of %d", payload, MaxPayload)
	}
	size := int(payload) + FrameOverhead
	if len(data) < size {
		return nil, nil
	}
	if data[size-1] != frameEnd {
		return nil, malformed("a frame ends in 0x%02X, not 0xCE", data[size-1])
	}
	r.start += size
	return Frame(data[:size:size]), nil
}

// fill grows the buffer only when it is full, so a size that is merely claimed costs nothing.
func (r *Reader) fill() error {
	if r.start > 0 {
		r.end = copy(r.buffer, r.buffer[r.start:r.end])
		r.start = 0
	}
	if r.end == len(r.buffer) {
		larger := make([]byte, min(2*len(r.buffer), MaxPayload+FrameOverhead))
		copy(larger, r.buffer)
		r.buffer = larger
	}
	n, err := io.ReadAtLeast(r.source, r.buffer[r.end:], 1)
	r.end += n
	return err
}
