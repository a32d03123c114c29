package adapter

import (
	"fmt"
	"reflect"
	"strconv"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/stoat-harness/stoat/publishers/contract"
)

// propertyFields names each property's field, which is the same in a Publishing and a Delivery.
func propertyFields() map[string]string {
	return map[string]string{
		"content_type": "ContentType", "content_encoding": "ContentEncoding", "headers": "Headers", "delivery_mode": "DeliveryMode",
		"priority": "Priority", "correlation_id": "CorrelationId", "reply_to": "ReplyTo", "expiration": "Expiration",
		"message_id": "MessageId", "timestamp": "Timestamp", "type": "Type", "user_id": "UserId", "app_id": "AppId",
	}
}

func setProperty(publishing *amqp.Publishing, name string, value contract.Value) error {
	field := reflect.ValueOf(publishing).Elem().FieldByName(propertyFields()[name])
	if !field.IsValid() {
		return fmt.Errorf("amqp091-go has no property %s", name)
	}
	native, err := value.Native(func(fields map[string]any) any { return amqp.Table(fields) }, special)
	if err == nil {
		field.Set(reflect.ValueOf(native))
	}
	return err
}

// propertiesOf leaves out zero values, because the library gives the same for a property that is absent.
func propertiesOf(delivery amqp.Delivery) map[string]contract.Value {
	properties := map[string]contract.Value{}
	for name, fieldName := range propertyFields() {
		if field := reflect.ValueOf(delivery).FieldByName(fieldName); !field.IsZero() {
			properties[name] = describe(field.Interface())
		}
	}
	return properties
}

func special(value contract.Value) (any, error) {
	if value.Type == "decimal" {
		scale, unscaled, err := value.Decimal()
		return amqp.Decimal{Scale: scale, Value: unscaled}, err
	}
	seconds, err := strconv.ParseInt(value.Text, 10, 64)
	return time.Unix(seconds, 0), err
}

func describe(native any) contract.Value {
	switch n := native.(type) {
	case amqp.Decimal:
		return contract.DescribeDecimal(n.Scale, n.Value)
	case time.Time:
		return contract.Value{Type: "timestamp", Text: fmt.Sprint(n.Unix())}
	case []any:
		return contract.DescribeArray(n, describe)
	case amqp.Table:
		table := contract.Value{Type: "table", Fields: map[string]contract.Value{}}
		for name, field := range n {
			table.Fields[name] = describe(field)
		}
		return table
	}
	return contract.Describe(native)
}
