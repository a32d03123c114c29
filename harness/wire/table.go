package wire

import (
	"bytes"
	"math"
	"strings"
)

// MaxDepth is how deep tables and arrays may nest.
const MaxDepth = 128

// Table is a field table in wire order. A name may repeat.
type Table []Field

// Field is one entry of a table. The Go type of Value fixes the type octet, as RabbitMQ reads it:
//
//	t bool    b int8    B uint8     s int16    u uint16   I int32     i uint32
//	l int64   L Long64  f float32   d float64  D Decimal  T Timestamp
//	S string  x []byte  A []any     F Table    V nil
//
// A string holds any bytes, valid UTF-8 or not.
type Field struct {
	Name  string
	Value any
}

// Decimal is Unscaled / 10^Scale. Clients disagree on its sign; the bits are kept either way.
type Decimal struct {
	Scale    uint8
	Unscaled int32
}

// Timestamp is 64 bits that are meant as seconds since 1970.
type Timestamp uint64

// Long64 is a 64-bit integer under the type octet L, which pika writes. The broker reads it as l.
type Long64 int64

// Get is the value of the first field with this name.
func (t Table) Get(name string) (any, bool) {
	for _, field := range t {
		if field.Name == name {
			return field.Value, true
		}
	}
	return nil, false
}

// Table reads a field table. The result is never nil, and shares no bytes with the payload.
func (d *Decoder) Table() Table { return d.table(1) }

func (d *Decoder) nested(depth int) Decoder {
	if depth > MaxDepth {
		d.fail(malformed("tables and arrays nest deeper than %d", MaxDepth))
	}
	return NewDecoder(d.LongString())
}

func (d *Decoder) table(depth int) Table {
	fields := d.nested(depth)
	table := fields.fields(depth)
	d.fail(fields.err)
	return table
}

// Fields reads all that is left as the inside of a table, which is what LongString gives for one.
func (d *Decoder) Fields() Table { return d.fields(1) }

func (d *Decoder) fields(depth int) Table {
	table := Table{}
	for len(d.rest) > 0 {
		table = append(table, Field{string(d.ShortString()), d.value(depth)})
	}
	return table
}

func (d *Decoder) array(depth int) []any {
	array, items := []any{}, d.nested(depth)
	for len(items.rest) > 0 {
		array = append(array, items.value(depth))
	}
	d.fail(items.err)
	return array
}

// Value reads one field value with its type octet.
func (d *Decoder) Value() any { return d.value(1) }

// SkipValue passes over one field value, and allocates nothing for a string, table or array.
func (d *Decoder) SkipValue() {
	if len(d.rest) > 0 && strings.IndexByte("SxAF", d.rest[0]) >= 0 {
		d.Octet()
		d.LongString()
		return
	}
	d.Value()
}

func (d *Decoder) value(depth int) any {
	switch kind := d.Octet(); kind {
	case 't':
		return d.Octet() != 0
	case 'b':
		return int8(d.Octet())
	case 'B':
		return d.Octet()
	case 's':
		return int16(d.Short())
	case 'u':
		return d.Short()
	case 'I':
		return int32(d.Long())
	case 'i':
		return d.Long()
	case 'l':
		return int64(d.LongLong())
	case 'L':
		return Long64(d.LongLong())
	case 'f':
		return math.Float32frombits(d.Long())
	case 'd':
		return math.Float64frombits(d.LongLong())
	case 'D':
		return Decimal{d.Octet(), int32(d.Long())}
	case 'T':
		return Timestamp(d.LongLong())
	case 'S':
		return string(d.LongString())
	case 'x':
		return bytes.Clone(d.LongString())
	case 'A':
		return d.array(depth + 1)
	case 'F':
		return d.table(depth + 1)
	case 'V':
		return nil
	default:
		d.fail(malformed("%q is not a field type", kind))
		return nil
	}
}

// Table writes a field table.
func (e *Encoder) Table(table Table) *Encoder {
	return e.sized(func() {
		for _, field := range table {
			e.ShortString(field.Name).Value(field.Value)
		}
	})
}

// Value writes one field value with its type octet. It takes only the types that Field lists.
func (e *Encoder) Value(value any) *Encoder {
	switch v := value.(type) {
	case bool:
		if v {
			return e.Octet('t').Octet(1)
		}
		return e.Octet('t').Octet(0)
	case int8:
		return e.Octet('b').Octet(uint8(v))
	case uint8:
		return e.Octet('B').Octet(v)
	case int16:
		return e.Octet('s').Short(uint16(v))
	case uint16:
		return e.Octet('u').Short(v)
	case int32:
		return e.Octet('I').Long(uint32(v))
	case uint32:
		return e.Octet('i').Long(v)
	case int64:
		return e.Octet('l').LongLong(uint64(v))
	case Long64:
		return e.Octet('L').LongLong(uint64(v))
	case float32:
		return e.Octet('f').Long(math.Float32bits(v))
	case float64:
		return e.Octet('d').LongLong(math.Float64bits(v))
	case Decimal:
		return e.Octet('D').Octet(v.Scale).Long(uint32(v.Unscaled))
	case Timestamp:
		return e.Octet('T').LongLong(uint64(v))
	case string:
		return e.Octet('S').LongString(v)
	case []byte:
		return e.Octet('x').LongString(string(v))
	case []any:
		return e.Octet('A').sized(func() {
			for _, item := range v {
				e.Value(item)
			}
		})
	case Table:
		return e.Octet('F').Table(v)
	case nil:
		return e.Octet('V')
	default:
		e.fail(malformed("the Go type %T has no AMQP field type", value))
		return e
	}
}
