package interop

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/stoat-harness/stoat/publishers/contract"
)

// Case is one message, and the one part of it that is compared.
type Case struct {
	Name string
	// where names that part. Baselines use it, so that a value is known whichever case brought it.
	where    string
	message  contract.Message
	body     func() []byte
	route    route
	expected Value
	pick     func(arrival) Value
}

// arrival is a message as a receiver saw it.
type arrival struct {
	contract.Message
	body Value
}

func newCase(name, where string, expected Value, pick func(arrival) Value) Case {
	c := Case{Name: name, where: where, expected: canonical(expected), pick: pick, body: func() []byte { return []byte("body") }}
	c.message = contract.Message{RoutingKey: text("key"), Properties: fields{}}
	return c.along(route{exchange: "interop", queues: "interop"})
}

func (c Case) along(r route) Case {
	c.route, c.message.Exchange = r, text(r.exchange)
	return c
}

func field(content fields, name string) Value {
	if value, found := content[name]; found {
		return value
	}
	return absent()
}

// Cases is the whole catalogue. The broker refuses a user_id other than the login's name.
func Cases(username string) []Case {
	var cases []Case
	for _, group := range [][]Case{numberCases(), textCases(), nestedCases(), propertyCases(username), nameCases(), bodyCases(), brokerCases()} {
		cases = append(cases, group...)
	}
	return cases
}

// Choose keeps the cases whose name has one of the parts in it, or all if there is no part.
func Choose(cases []Case, parts ...string) (chosen []Case, err error) {
	matches := func(c Case, part string) bool {
		return strings.Contains(strings.ToLower(c.Name), strings.ToLower(part))
	}
	for _, part := range parts {
		if !slices.ContainsFunc(cases, func(c Case) bool { return matches(c, part) }) {
			return nil, fmt.Errorf("no case has %q in its name; try header, property, routing key, body or x-death", part)
		}
	}
	for _, c := range cases {
		if len(parts) == 0 || slices.ContainsFunc(parts, func(part string) bool { return matches(c, part) }) {
			chosen = append(chosen, c)
		}
	}
	return chosen, nil
}

const headerName = "sample"

// header sends one header. If any other arrives with it, the whole table is shown.
func header(name string, value Value) Case {
	c := newCase("header "+name, "header", value, func(a arrival) Value {
		headers := field(a.Properties, "headers")
		if len(headers.Fields) > 1 {
			return headers
		}
		return field(headers.Fields, headerName)
	})
	c.message.Properties["headers"] = table(fields{headerName: value})
	return c
}

func property(name, note string, value Value) Case {
	c := newCase(strings.TrimSpace("property "+name+" "+note), name, value, func(a arrival) Value { return field(a.Properties, name) })
	c.message.Properties[name] = value
	return c
}

func numberCases() (cases []Case) {
	for _, edges := range []string{
		"int8 -128 -1 0 127",
		"uint8 0 127 200 255",
		"int16 -32768 -1 32767",
		"uint16 0 32768 65535",
		"int32 -2147483648 -1 2147483647",
		"uint32 0 2147483648 4294967295",
		"int64 -9223372036854775808 -9007199254740993 -1 0 4294967296 9007199254740991 9007199254740992 9007199254740993 9223372036854775807",
		// A plain integer of the language, for which the library picks a width.
		"integer -2147483649 -129 -1 0 1 128 32768 2147483647 2147483648 1099511627776 9007199254740993 9223372036854775808",
		"float32 3.5 -0 0.10000000149011612 3.4028234663852886e+38 NaN",
		"float64 3.5 -3.5 3 -0 0.1 5e-324 1.7976931348623157e+308 Infinity -Infinity NaN",
		"float 3.5 3",
		"decimal 0 1.5 -1.5 0.05 19.99 100 2147483647 -2147483648",
		// Seconds, but for the last: milliseconds, a common mistake.
		"timestamp 0 1700000000 2147483648 4294967296 253402300799 1700000000000",
		"bool true false",
	} {
		words := strings.Fields(edges)
		for _, edge := range words[1:] {
			cases = append(cases, header(words[0]+" "+edge, scalar(words[0], edge)))
		}
	}
	return cases
}

const nonASCII = "größe-€-🐇"

func textCases() []Case {
	return []Case{
		header("null", scalar("null", "")),
		header("text empty", text("")),
		header("text ASCII", text("hello")),
		header("text non-ASCII", text(nonASCII)),
		header("text with NUL and line breaks", text("a\x00b\r\n")),
		header("text with a byte-order mark", text("\ufeffa")),
		header("text of 256 bytes", text(strings.Repeat("t", 256))),
		header("text of 60,000 bytes", text(strings.Repeat("t", 60_000))),
		header("text of 100,000 bytes", text(strings.Repeat("t", 100_000))),
		header("text with invalid UTF-8", scalar("rawtext", "61fffe62")),
		header("text with a lone surrogate", scalar("rawtext", "eda080")),
		header("bytes empty", scalar("bytes", "")),
		header("bytes ASCII", scalar("bytes", "616263")),
		header("bytes binary", scalar("bytes", "00ff80ce")),
	}
}

func nestedCases() []Case {
	deep := text("core")
	for range 16 {
		deep = table(fields{"t": array(deep)})
	}
	return []Case{
		header("array empty", array()),
		header("array of texts", array(text("a"), text("b"))),
		header("array mixed", array(text("a"), scalar("integer", "1"), scalar("bool", "true"), scalar("null", ""))),
		header("array of arrays", array(array(), array(text("a")))),
		header("array of tables", array(table(fields{"a": text("b")}), table(nil))),
		header("array with a timestamp", array(scalar("timestamp", "1700000000"))),
		header("table empty", table(nil)),
		header("table mixed", table(fields{"text": text("a"), "count": scalar("integer", "1"), "none": scalar("null", "")})),
		header("table nested 32 deep", deep),
		header("table that looks like amqplib's type syntax", table(fields{"!": text("int8"), "value": text("1")})),
	}
}

func propertyCases(username string) []Case {
	cases := []Case{
		property("content_type", "", text("application/json")),
		property("content_encoding", "", text("gzip")),
		property("delivery_mode", "1", scalar("uint8", "1")),
		property("delivery_mode", "2", scalar("uint8", "2")),
		property("priority", "0", scalar("uint8", "0")),
		property("priority", "9", scalar("uint8", "9")),
		property("priority", "255", scalar("uint8", "255")),
		property("correlation_id", "", text("call-1")),
		property("correlation_id", "empty", text("")),
		property("correlation_id", "of 255 bytes", text(strings.Repeat("c", 255))),
		property("correlation_id", "with invalid UTF-8", scalar("rawtext", "61fffe62")),
		property("reply_to", "", text("replies")),
		property("expiration", "", text("600000")),
		property("message_id", "", text("message-1")),
		property("message_id", "non-ASCII", text(nonASCII)),
		property("timestamp", "0", scalar("timestamp", "0")),
		property("timestamp", "in seconds", scalar("timestamp", "1700000000")),
		property("timestamp", "in milliseconds", scalar("timestamp", "1700000000000")),
		property("timestamp", "in nanoseconds", scalar("timestamp", "1700000000123456789")),
		property("type", "", text("order.created")),
		property("user_id", "", text(username)),
		property("app_id", "", text("shop")),
		property("cluster_id", "", text("reserved")),
		property("headers", "empty", table(nil)),
	}
	return append(cases, newCase("no properties", "properties", table(nil), func(a arrival) Value { return table(a.Properties) }))
}

func nameCases() (cases []Case) {
	for _, name := range [][2]string{{"empty", ""}, {"non-ASCII", nonASCII}, {"of 255 bytes", strings.Repeat("n", 255)}} {
		key := newCase("routing key "+name[0], "routing key", text(name[1]), func(a arrival) Value { return a.RoutingKey })
		key.message.RoutingKey = text(name[1])
		cases = append(cases, key, property("headers", "with a name "+name[0], table(fields{name[1]: text("a")})))
	}
	return append(cases,
		property("headers", "with a null under a one-letter name", table(fields{"n": scalar("null", "")})),
		property("headers", "named __proto__", table(fields{"__proto__": text("a")})),
		property("headers", "whose names differ in case", table(fields{"a": text("lower"), "A": text("upper")})),
		newCase("exchange non-ASCII", "exchange", text(nonASCII), func(a arrival) Value { return a.Exchange }).along(route{exchange: nonASCII, queues: "interop"}),
		body("queue non-ASCII", func() []byte { return []byte(nonASCII) }).along(route{exchange: "interop-queues", queues: nonASCII}),
	)
}

// body leaves expected open until the body is made, so that only one large body exists at a time.
func body(name string, content func() []byte) Case {
	c := newCase(name, "body", Value{}, func(a arrival) Value { return a.body })
	c.body = content
	return c
}

func bodyCases() []Case {
	random := func(name string, size int) Case {
		return body("body "+name, func() []byte {
			content := make([]byte, size)
			_, _ = rand.NewChaCha8([32]byte{}).Read(content) // it never fails
			return content
		})
	}
	const frame = 131072 - 8 // what a body frame holds at the broker's default frame_max
	return []Case{
		random("empty", 0), random("of 1 byte", 1),
		body("body non-ASCII", func() []byte { return []byte(nonASCII + "\r\n\x00") }),
		body("body of frame-end bytes", func() []byte { return []byte(strings.Repeat("\xce", 64)) }),
		body("body with a character across two frames", func() []byte { return []byte(strings.Repeat("a", frame-1) + "🐇") }),
		random("of 4 KiB", 4096), random("of 64 KiB", 64<<10),
		random("one byte short of a frame", frame-1), random("of one frame", frame), random("one byte over a frame", frame+1),
		random("of two frames", 2*frame), random("of 1 MiB", 1<<20), random("of 16 MiB", 16<<20),
	}
}

// brokerCases are about headers that the broker adds, removes or encodes anew.
func brokerCases() (cases []Case) {
	dying := func(reason string) route {
		return route{exchange: "interop-" + reason, queues: "interop", death: reason}
	}
	named := func(name, where, wanted string, expected Value) Case {
		return newCase(name, where, expected, func(a arrival) Value { return field(field(a.Properties, "headers").Fields, wanted) })
	}
	for _, reason := range []string{rejected, expired} {
		r := dying(reason)
		death := array(table(fields{
			"count": scalar("int64", "1"), "reason": text(reason), "queue": text(r.exchange), "exchange": text(r.exchange),
			"routing-keys": array(text("key")), "time": momentOfDeath(),
		}))
		cases = append(cases, named("x-death "+reason, "x-death", "x-death", death).along(r))
	}
	kept := named("header through dead-lettering", "dead-lettered header", headerName, scalar("integer", "4096")).along(dying(rejected))
	kept.message.Properties["headers"] = table(fields{headerName: kept.expected})
	cases = append(cases, kept, named("x-first-death-reason", "x-first-death-reason", "x-first-death-reason", text(rejected)).along(dying(rejected)))
	for _, name := range []string{"CC", "BCC"} {
		c := named("header "+name, name, name, array(text("other")))
		c.message.Properties["headers"] = table(fields{name: c.expected})
		cases = append(cases, c)
	}
	return cases
}

// momentOfDeath stands for the time in x-death, wherever it is the one that the reference read.
func momentOfDeath() Value { return scalar("timestamp", "set by the broker") }
