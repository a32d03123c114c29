package wire

const basicClass = 60

// ContentHeader is the frame between a message's method and its body. A property that is nil
// is absent, which on the wire is not the same as empty.
type ContentHeader struct {
	BodySize uint64

	ContentType     *string
	ContentEncoding *string
	Headers         Table
	DeliveryMode    *uint8
	Priority        *uint8
	CorrelationID   *string
	ReplyTo         *string
	Expiration      *string
	MessageID       *string
	Timestamp       *Timestamp
	Type            *string
	UserID          *string
	AppID           *string
	ClusterID       *string
}

// The property flags of a content header that others need to find a property without decoding all.
const (
	HasContentType uint16 = 1 << (15 - iota)
	HasContentEncoding
	HasHeaders
	HasDeliveryMode
	HasPriority
	HasCorrelationID
	HasReplyTo
	HasExpiration
	HasMessageID
)

// properties lists the fields in the order of their flags, from the highest bit down.
func (h *ContentHeader) properties() []any {
	return []any{
		&h.ContentType, &h.ContentEncoding, &h.Headers, &h.DeliveryMode, &h.Priority, &h.CorrelationID,
		&h.ReplyTo, &h.Expiration, &h.MessageID, &h.Timestamp, &h.Type, &h.UserID, &h.AppID, &h.ClusterID,
	}
}

// ContentHeader reads the payload of a header frame.
func (d *Decoder) ContentHeader() ContentHeader {
	d.Long() // class and weight
	header := ContentHeader{BodySize: d.LongLong()}
	flags := d.Short()
	for i, property := range header.properties() {
		if flags&(HasContentType>>i) == 0 {
			continue
		}
		switch field := property.(type) {
		case **string:
			*field = new(string(d.ShortString()))
		case **uint8:
			*field = new(d.Octet())
		case **Timestamp:
			*field = new(Timestamp(d.LongLong()))
		case *Table:
			*field = d.Table()
		}
	}
	return header
}

// ContentHeader writes the payload of a header frame.
func (e *Encoder) ContentHeader(header ContentHeader) *Encoder {
	var flags uint16
	var values Encoder
	for i, property := range header.properties() {
		before := len(values.out)
		values.property(property)
		if len(values.out) > before {
			flags |= HasContentType >> i
		}
	}
	e.Short(basicClass).Short(0).LongLong(header.BodySize).Short(flags).fail(values.err)
	e.out = append(e.out, values.out...)
	return e
}

func (e *Encoder) property(property any) {
	switch field := property.(type) {
	case **string:
		if *field != nil {
			e.ShortString(**field)
		}
	case **uint8:
		if *field != nil {
			e.Octet(**field)
		}
	case **Timestamp:
		if *field != nil {
			e.LongLong(uint64(**field))
		}
	case *Table:
		if *field != nil {
			e.Table(*field)
		}
	}
}
