package wire

import (
	"encoding/binary"
	"math"
)

// Encoder builds a payload. Its zero value is ready, and its calls chain.
type Encoder struct {
	out []byte
	err error
}

// NewMethod starts the payload of a method frame.
func NewMethod(method Method) *Encoder { return new(Encoder).Long(uint32(method)) }

// Bytes is the payload, or the first value that could not be encoded.
func (e *Encoder) Bytes() ([]byte, error) { return e.out, e.err }

// Frame wraps the payload in a frame.
func (e *Encoder) Frame(kind FrameType, channel uint16) (Frame, error) {
	return AppendFrame(nil, kind, channel, e.out), e.err
}

func (e *Encoder) fail(err error) {
	if e.err == nil {
		e.err = err
	}
}

// Octet writes one byte, which may hold up to eight flags.
func (e *Encoder) Octet(value uint8) *Encoder {
	e.out = append(e.out, value)
	return e
}

// Short writes 16 bits.
func (e *Encoder) Short(value uint16) *Encoder {
	e.out = binary.BigEndian.AppendUint16(e.out, value)
	return e
}

// Long writes 32 bits.
func (e *Encoder) Long(value uint32) *Encoder {
	e.out = binary.BigEndian.AppendUint32(e.out, value)
	return e
}

// LongLong writes 64 bits.
func (e *Encoder) LongLong(value uint64) *Encoder {
	e.out = binary.BigEndian.AppendUint64(e.out, value)
	return e
}

// ShortString writes up to 255 bytes.
func (e *Encoder) ShortString(value string) *Encoder {
	if len(value) > math.MaxUint8 {
		e.fail(malformed("a short string holds 255 bytes, not %d", len(value)))
	}
	e.out = append(append(e.out, byte(len(value))), value...)
	return e
}

// LongString writes bytes with a 32-bit length.
func (e *Encoder) LongString(value string) *Encoder {
	e.Long(uint32(len(value)))
	e.out = append(e.out, value...)
	return e
}

// sized writes content behind its 32-bit length.
func (e *Encoder) sized(content func()) *Encoder {
	start := len(e.Long(0).out)
	content()
	binary.BigEndian.PutUint32(e.out[start-4:], uint32(len(e.out)-start))
	return e
}
