package recorder

import (
	"bytes"
	"encoding/binary"
	"strconv"

	"github.com/stoat-harness/stoat/harness/wire"
)

// A tag is a string header: whether the message had a header table, the run, and the message's number.
// Its name begins with x-, which headers exchanges pass over and streams keep.
const (
	tagName     = "x-stoat-id"
	runLength   = 6
	hadTable    = 'h'
	hadNoTable  = 'n'
	flagsOffset = 12 // after class, weight and body size
)

// properties is the payload of a content header, cut around its header table.
type properties struct {
	before, fields, after []byte
	flags                 uint16
	bodySize              uint64
}

func splitProperties(payload []byte) (p properties, ok bool) {
	d := wire.NewDecoder(payload)
	d.Long()
	p.bodySize, p.flags = d.LongLong(), d.Short()
	for _, flag := range [...]uint16{wire.HasContentType, wire.HasContentEncoding} {
		if p.has(flag) {
			d.ShortString()
		}
	}
	p.before = payload[:len(payload)-len(d.Rest())]
	if p.has(wire.HasHeaders) {
		p.fields = d.LongString()
	}
	p.after = d.Rest()
	return p, d.Err() == nil
}

func (p properties) has(flag uint16) bool { return p.flags&flag != 0 }

// handling reads the properties that change what the broker does with a message.
func (p properties) handling() (persistent bool, priority int, expiration []byte) {
	d := wire.NewDecoder(p.after)
	persistent = p.has(wire.HasDeliveryMode) && d.Octet() == 2
	if p.has(wire.HasPriority) {
		priority = int(d.Octet())
	}
	for _, flag := range [...]uint16{wire.HasCorrelationID, wire.HasReplyTo, wire.HasExpiration} {
		if expiration = nil; p.has(flag) {
			expiration = d.ShortString()
		}
	}
	return persistent, priority, expiration
}

// appendFrame writes the frame with a header table of two parts, or with none.
func (p properties) appendFrame(out []byte, channel uint16, withTable bool, first, second []byte) []byte {
	flags, size := p.flags&^wire.HasHeaders, make([]byte, 0, 4)
	if withTable {
		flags, size = flags|wire.HasHeaders, binary.BigEndian.AppendUint32(size, uint32(len(first)+len(second)))
	}
	start := len(out)
	out = wire.AppendFrame(out, wire.HeaderFrame, channel, p.before, size, first, second, p.after)
	binary.BigEndian.PutUint16(out[start+wire.FrameHeaderSize+flagsOffset:], flags)
	return out
}

func (p properties) appendTagged(out []byte, channel uint16, id string) []byte {
	field := append(append(make([]byte, 0, 64), byte(len(tagName))), tagName+"S"...)
	field = append(binary.BigEndian.AppendUint32(field, uint32(1+len(id))), hadNoTable)
	if p.has(wire.HasHeaders) {
		field[len(field)-1] = hadTable
	}
	return p.appendFrame(out, channel, true, p.fields, append(field, id...))
}

// appendUntagged writes the frame as it would be had it never been tagged, and gives the id, if any.
func (p properties) appendUntagged(out []byte, channel uint16) (_, id []byte) {
	start, end := p.find(tagName)
	const valueOffset = 1 + len(tagName) + 1 + 4
	if end-start <= valueOffset {
		return p.appendFrame(out, channel, p.has(wire.HasHeaders), p.fields, nil), nil
	}
	value := p.fields[start+valueOffset : end]
	withTable := value[0] == hadTable || end-start < len(p.fields)
	return p.appendFrame(out, channel, withTable, p.fields[:start], p.fields[end:]), value[1:]
}

// find gives the extent of the last header of this name, which is empty if there is none.
func (p properties) find(name string) (start, end int) {
	if !bytes.Contains(p.fields, []byte(name)) {
		return 0, 0
	}
	for d := wire.NewDecoder(p.fields); len(d.Rest()) > 0; {
		at, found := len(p.fields)-len(d.Rest()), string(d.ShortString()) == name
		if d.SkipValue(); found && d.Err() == nil {
			start, end = at, len(p.fields)-len(d.Rest())
		}
	}
	return start, end
}

func (r *Recorder) idOf(number int) string { return r.run + strconv.Itoa(number) }

// numberOf is false for an id that this recorder did not give.
func (r *Recorder) numberOf(id []byte) (int, bool) {
	digits, ours := bytes.CutPrefix(id, []byte(r.run))
	number, err := strconv.Atoi(string(digits))
	return number, ours && err == nil && number >= 0 && number < len(r.messages) && r.messages[number].is(written)
}
