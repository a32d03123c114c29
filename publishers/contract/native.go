package contract

import (
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Scalar is the Go value of a type that Go has built in.
func (v Value) Scalar() (any, error) {
	switch v.Type {
	case "null":
		return nil, nil
	case "bool":
		return strconv.ParseBool(v.Text)
	case "text":
		return v.Text, nil
	case "bytes":
		return hex.DecodeString(v.Text)
	case "rawtext":
		raw, err := hex.DecodeString(v.Text)
		return string(raw), err
	case "float", "float64":
		return strconv.ParseFloat(v.Text, 64)
	case "float32":
		number, err := strconv.ParseFloat(v.Text, 32)
		return float32(number), err
	case "integer":
		return scan[int](v)
	case "int8":
		return scan[int8](v)
	case "uint8":
		return scan[uint8](v)
	case "int16":
		return scan[int16](v)
	case "uint16":
		return scan[uint16](v)
	case "int32":
		return scan[int32](v)
	case "uint32":
		return scan[uint32](v)
	case "int64":
		return scan[int64](v)
	}
	return nil, fmt.Errorf("%q is not a type", v.Type)
}

func scan[T any](v Value) (number T, err error) {
	if _, err = fmt.Sscanf(v.Text, "%d", &number); err != nil {
		err = fmt.Errorf("%s does not fit %T", v.Text, number)
	}
	return number, err
}

// Describe is the reverse of Scalar.
func Describe(scalar any) Value {
	switch s := scalar.(type) {
	case nil:
		return Value{Type: "null"}
	case string:
		if !utf8.ValidString(s) {
			return Value{Type: "rawtext", Text: hex.EncodeToString([]byte(s))}
		}
		return Value{Type: "text", Text: s}
	case []byte:
		return Value{Type: "bytes", Text: hex.EncodeToString(s)}
	case float32:
		return Value{Type: "float32", Text: FloatText(float64(s))}
	case float64:
		return Value{Type: "float64", Text: FloatText(s)}
	}
	return Value{Type: fmt.Sprintf("%T", scalar), Text: fmt.Sprint(scalar)}
}

// FloatText is a form that the usual parsers read back exactly.
func FloatText(number float64) string {
	if math.IsInf(number, 0) {
		return strings.TrimPrefix(fmt.Sprint(number), "+") + "inity"
	}
	return strconv.FormatFloat(number, 'g', -1, 64)
}

// Decimal is a decimal as AMQP holds it: unscaled / 10^scale.
func (v Value) Decimal() (scale uint8, unscaled int32, err error) {
	whole, fraction, _ := strings.Cut(v.Text, ".")
	unscaled, err = scan[int32](Value{Text: whole + fraction})
	return uint8(len(fraction)), unscaled, err
}

// DescribeDecimal is the reverse of Decimal.
func DescribeDecimal(scale uint8, unscaled int32) Value {
	divisor := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	return Value{Type: "decimal", Text: new(big.Rat).SetFrac(big.NewInt(int64(unscaled)), divisor).FloatString(int(scale))}
}

// Native builds a value for a library whose tables are made by table. special makes its decimals and timestamps.
func (v Value) Native(table func(map[string]any) any, special func(Value) (any, error)) (_ any, err error) {
	switch v.Type {
	case "decimal", "timestamp":
		return special(v)
	case "array":
		items := make([]any, len(v.Items))
		for i, item := range v.Items {
			if items[i], err = item.Native(table, special); err != nil {
				return nil, err
			}
		}
		return items, nil
	case "table":
		fields := map[string]any{}
		for name, field := range v.Fields {
			if fields[name], err = field.Native(table, special); err != nil {
				return nil, err
			}
		}
		return table(fields), nil
	}
	return v.Scalar()
}

// DescribeArray describes each item with the given function.
func DescribeArray(items []any, describe func(any) Value) Value {
	array := Value{Type: "array"}
	for _, item := range items {
		array.Items = append(array.Items, describe(item))
	}
	return array
}
