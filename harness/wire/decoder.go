package wire

import "encoding/binary"

// Decoder reads values from a payload. After the first failure every read gives a zero value,
// so a caller checks Err once. The bytes that it returns are the payload's own, not copies.
type Decoder struct {
	rest []byte
	err  error
}

// NewDecoder reads from the start of data.
func NewDecoder(data []byte) Decoder { return Decoder{rest: data} }

// Err is the first failure.
func (d *Decoder) Err() error { return d.err }

// Rest is what has not been read.
func (d *Decoder) Rest() []byte { return d.rest }

func (d *Decoder) fail(err error) {
	if d.err == nil && err != nil {
		d.rest, d.err = nil, err
	}
}

func (d *Decoder) take(size uint32) []byte {
	if uint64(size) > uint64(len(d.rest)) {
		d.fail(MalformedError("a value runs past the end of its frame"))
		return nil
	}
	taken := d.rest[:size:size]
	d.rest = d.rest[size:]
	return taken
}

func (d *Decoder) number(size uint32) uint64 {
	var padded [8]byte
	copy(padded[8-size:], d.take(size))
	return binary.BigEndian.Uint64(padded[:])
}

// Octet reads one byte, which may hold up to eight flags.
func (d *Decoder) Octet() uint8 { return uint8(d.number(1)) }

// Short reads 16 bits.
func (d *Decoder) Short() uint16 { return uint16(d.number(2)) }

// Long reads 32 bits.
func (d *Decoder) Long() uint32 { return uint32(d.number(4)) }

// LongLong reads 64 bits.
func (d *Decoder) LongLong() uint64 { return d.number(8) }

// ShortString reads up to 255 bytes.
func (d *Decoder) ShortString() []byte { return d.take(uint32(d.Octet())) }

// LongString reads bytes with a 32-bit length. It also skips a table without decoding it.
func (d *Decoder) LongString() []byte { return d.take(d.Long()) }
