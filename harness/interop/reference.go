package interop

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"

	"github.com/stoat-harness/stoat/harness/client"
	"github.com/stoat-harness/stoat/harness/wire"
	"github.com/stoat-harness/stoat/publishers/contract"
)

// Reference names the wire-level sender and reader. What it cannot get through to itself is the broker's doing.
const Reference = "wire"

// reference writes and reads exactly the bytes that a value stands for.
type reference struct {
	*connection
	broker client.Broker
}

// send gives the reason if AMQP or the broker has no room for the message.
func (r *reference) send(ctx context.Context, message contract.Message, body []byte) (failure, error) {
	header, err := encodeProperties(message.Properties, len(body))
	if err != nil {
		return failure{Unsendable, err.Error()}, nil //nolint:nilerr // a result, and no failure of the harness
	}
	err = r.publish(message.Exchange.Text, message.RoutingKey.Text, header, body)
	reason, refused := errors.AsType[refusal](err)
	if !refused {
		return failure{}, err
	}
	fresh, err := dial(ctx, r.broker)
	if err == nil {
		r.close()
		r.connection = fresh
	}
	return failure{Unsendable, "the broker refused it: " + string(reason)}, err
}

func (r *reference) receive(queue string) (arrival, error) {
	d, err := r.get(queue)
	if err != nil {
		return arrival{}, err
	}
	message := contract.Message{Exchange: describe(d.exchange), RoutingKey: describe(d.key), Properties: describeProperties(d.header)}
	if d.malformed != nil {
		message.Properties["headers"] = table(fields{headerName: scalar("malformed", d.malformed.Error())})
	}
	return arrival{message, scalar("body", digest(d.body))}, r.reject(d)
}

func describeProperties(header wire.ContentHeader) fields {
	properties := fields{}
	for name, pointer := range propertiesIn(&header) {
		if property := reflect.ValueOf(pointer).Elem(); !property.IsNil() {
			properties[name] = describe(reflect.Indirect(property).Interface())
		}
	}
	return properties
}

func propertiesIn(h *wire.ContentHeader) map[string]any {
	return map[string]any{
		"content_type": &h.ContentType, "content_encoding": &h.ContentEncoding, "headers": &h.Headers, "delivery_mode": &h.DeliveryMode,
		"priority": &h.Priority, "correlation_id": &h.CorrelationID, "reply_to": &h.ReplyTo, "expiration": &h.Expiration,
		"message_id": &h.MessageID, "timestamp": &h.Timestamp, "type": &h.Type, "user_id": &h.UserID, "app_id": &h.AppID, "cluster_id": &h.ClusterID,
	}
}

func encodeProperties(properties fields, bodySize int) (wire.Frame, error) {
	header := wire.ContentHeader{BodySize: uint64(bodySize)}
	for name, value := range properties {
		native, err := withWidths(value).Native(sortedTable, special)
		if err != nil {
			return nil, err
		}
		switch property := propertiesIn(&header)[name].(type) {
		case **string:
			*property = new(native.(string))
		case **uint8:
			*property = new(native.(uint8))
		case **wire.Timestamp:
			*property = new(native.(wire.Timestamp))
		case *wire.Table:
			*property = native.(wire.Table)
		}
	}
	return new(wire.Encoder).ContentHeader(header).Frame(wire.HeaderFrame, 1)
}

// withWidths makes every plain integer an int64, the widest that AMQP has.
func withWidths(value Value) Value {
	return mapScalars(value, func(s Value) Value {
		if s.Type == "integer" {
			s.Type = "int64"
		}
		return s
	})
}

func sortedTable(content map[string]any) any {
	sorted := wire.Table{}
	for _, name := range slices.Sorted(maps.Keys(content)) {
		sorted = append(sorted, wire.Field{Name: name, Value: content[name]})
	}
	return sorted
}

func special(value Value) (any, error) {
	if value.Type == "decimal" {
		scale, unscaled, err := value.Decimal()
		return wire.Decimal{Scale: scale, Unscaled: unscaled}, err
	}
	seconds, err := strconv.ParseUint(value.Text, 10, 64)
	return wire.Timestamp(seconds), err
}

func describe(native any) Value {
	switch n := native.(type) {
	case wire.Long64:
		return scalar("int64L", fmt.Sprint(int64(n))) // libraries that know l may not know L
	case wire.Decimal:
		return contract.DescribeDecimal(n.Scale, n.Unscaled)
	case wire.Timestamp:
		return scalar("timestamp", fmt.Sprint(uint64(n)))
	case []any:
		return contract.DescribeArray(n, describe)
	case wire.Table:
		content := fields{}
		for _, entry := range n {
			content[entry.Name] = describe(entry.Value)
		}
		return table(content)
	}
	return contract.Describe(native)
}
