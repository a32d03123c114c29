package wire_test

import (
	"bytes"
	"errors"
	"io"
	"math"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stoat-harness/stoat/harness/wire"
)

func TestEveryFieldTypeKeepsItsBytes(t *testing.T) {
	for encoded, value := range map[string]any{
		"t\x01": true, "t\x00": false, "b\xff": int8(-1), "B\xc8": uint8(200), "V": nil,
		"s\x80\x00": int16(math.MinInt16), "u\xff\xfe": uint16(65534),
		"I\xff\xff\xff\xfe": int32(-2), "i\xff\xff\xff\xfe": uint32(math.MaxUint32 - 1),
		"l\x00\x20\x00\x00\x00\x00\x00\x01": int64(1<<53 + 1),
		"L\xff\xff\xff\xff\xff\xff\xff\xff": wire.Long64(-1),
		"f\x40\x60\x00\x00":                 float32(3.5),
		"d\x40\x0c\x00\x00\x00\x00\x00\x00": 3.5,
		"D\x01\xff\xff\xff\xf1":             wire.Decimal{Scale: 1, Unscaled: -15},
		"T\x00\x00\x00\x00\x00\x00\x01\x00": wire.Timestamp(256),
		"S\x00\x00\x00\x02\xff\xfe":         "\xff\xfe",
		"x\x00\x00\x00\x01\x00":             []byte{0},
		"A\x00\x00\x00\x03Vb\x01":           []any{nil, int8(1)},
		"F\x00\x00\x00\x06\x01aV\x01aV":     wire.Table{{Name: "a"}, {Name: "a"}},
	} {
		if got, err := new(wire.Encoder).Value(value).Bytes(); err != nil || string(got) != encoded {
			t.Errorf("%#v is written as %q (%v), want %q", value, got, err, encoded)
		}
		decoder := wire.NewDecoder([]byte(encoded))
		if got := decoder.Value(); decoder.Err() != nil || !reflect.DeepEqual(got, value) {
			t.Errorf("%q is read as %#v (%v), want %#v", encoded, got, decoder.Err(), value)
		}
	}
}

func TestValuesThatDoNotFitAreRefused(t *testing.T) {
	for _, value := range []any{1, wire.Table{{Name: strings.Repeat("n", 256)}}} {
		if _, err := new(wire.Encoder).Value(value).Bytes(); err == nil {
			t.Errorf("%T was encoded", value)
		}
	}
	var deep any
	for range wire.MaxDepth + 1 {
		deep = []any{deep}
	}
	encoded, _ := new(wire.Encoder).Value(deep).Bytes()
	decoder := wire.NewDecoder(encoded)
	if decoder.Value(); decoder.Err() == nil {
		t.Error("nesting past the limit was read")
	}
}

func TestAnEmptyPropertyIsNotAnAbsentOne(t *testing.T) {
	header := wire.ContentHeader{BodySize: 5, ContentType: new(""), Headers: wire.Table{}, DeliveryMode: new(uint8(2)), AppID: new("a")}
	const want = "\x00\x3c\x00\x00\x00\x00\x00\x00\x00\x00\x00\x05\xb0\x08" + "\x00" + "\x00\x00\x00\x00" + "\x02" + "\x01a"
	if got, _ := new(wire.Encoder).ContentHeader(header).Bytes(); string(got) != want {
		t.Errorf("written as %q", got)
	}
	decoder := wire.NewDecoder([]byte(want))
	if got := decoder.ContentHeader(); !reflect.DeepEqual(got, header) {
		t.Errorf("read as %+v", got)
	}
}

func TestReaderRefusesWhatIsNoFrame(t *testing.T) {
	for stream, want := range map[string]string{
		"GET / HTTP/1.1":                   "frame type",
		"\x03\x00\x01\xff\xff\xff\xff":     "over the limit",
		"\x08\x00\x00\x00\x00\x00\x00\x00": "not 0xCE",
	} {
		_, err := wire.NewReader(strings.NewReader(stream)).Next()
		if _, ok := errors.AsType[wire.MalformedError](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", stream, err, want)
		}
	}
}

func TestReaderTakesFramesLargerThanABatch(t *testing.T) {
	body := bytes.Repeat([]byte("ab"), 200_000)
	reader := wire.NewReader(bytes.NewReader(wire.AppendFrame(nil, wire.BodyFrame, 7, body)))
	if frame, err := reader.Next(); err != nil || frame.Channel() != 7 || !bytes.Equal(frame.Payload(), body) {
		t.Fatalf("the frame came back changed (%v)", err)
	}
}

func FuzzReader(f *testing.F) {
	f.Add(wire.AppendFrame(wire.AppendFrame(nil, wire.BodyFrame, 1, []byte("x")), wire.HeartbeatFrame, 0))
	f.Fuzz(func(t *testing.T, stream []byte) {
		readAll := func(source io.Reader) (all []byte) {
			for reader := wire.NewReader(source); ; {
				frame, err := reader.Next()
				if err != nil {
					return all
				}
				all = wire.AppendFrame(all, frame.Type(), frame.Channel(), frame.Payload())
			}
		}
		whole, dripped := readAll(bytes.NewReader(stream)), readAll(iotest.OneByteReader(bytes.NewReader(stream)))
		if !bytes.HasPrefix(stream, whole) || !bytes.Equal(whole, dripped) {
			t.Fatalf("read %q at once and %q byte by byte", whole, dripped)
		}
	})
}

func FuzzContentHeader(f *testing.F) {
	seed, _ := new(wire.Encoder).ContentHeader(wire.ContentHeader{
		Headers: wire.Table{{Name: "a", Value: []any{wire.Table{{Name: "b", Value: 1.5}}, "c"}}}, ReplyTo: new("r"),
	}).Bytes()
	f.Add(seed)
	f.Fuzz(func(t *testing.T, payload []byte) {
		decoder := wire.NewDecoder(payload)
		header := decoder.ContentHeader()
		if decoder.Err() != nil {
			return
		}
		once, err := new(wire.Encoder).ContentHeader(header).Bytes()
		again := wire.NewDecoder(once)
		twice, _ := new(wire.Encoder).ContentHeader(again.ContentHeader()).Bytes()
		if err != nil || len(once) != len(payload)-len(decoder.Rest()) || !bytes.Equal(once, twice) {
			t.Fatalf("%q became %q, then %q (%v)", payload, once, twice, err)
		}
	})
}
