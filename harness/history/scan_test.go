package history_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"github.com/stoat-harness/stoat/harness/history"
)

const (
	run     = `{"type":"run","format":1,"scenario":"s"}` + "\n"
	publish = `{"t":7,"type":"publish","client":"p","chan":"c","id":"é","try":2,"queues":["q"]}` + "\n"
	end     = `{"type":"end"}` + "\n"
	clean   = run + publish + end
)

func read(r io.Reader) (events []history.Event, err error) {
	err = history.Each(r, func(e *history.Event) error {
		events = append(events, *e)
		return nil
	})
	return events, err
}

func mustRead(t *testing.T, r io.Reader) []history.Event {
	t.Helper()
	events, err := read(r)
	if err != nil {
		t.Fatal(err)
	}
	return events
}

func TestWhatIsWrittenIsReadBack(t *testing.T) {
	type event = history.Event
	want := []event{
		{Type: history.Run, Format: 1, Scenario: "s", Promises: []string{"loss"}},
		{Type: history.Queue, Queue: "q", Replicas: 3, Ordered: new(false), MayRepeat: true, DeadLetter: []string{"d"}, Expires: true,
			MaxLength: new(0), DeliveryLimit: new(2), ForwardsTo: []string{"f"}, Onward: []string{"o"}, ByPriority: true, MaxPasses: 4},
		{Type: history.Publish, Client: "p", Chan: "c", ID: "m\"\n", Try: 2, Queues: []string{}, Sum: "s", Cause: "k", Priority: 3, Expires: true},
		{Type: history.Confirm, Client: "p", Chan: "c", ID: "m", Try: 2, Assumed: true},
		{Type: history.Nack, Client: "p", Chan: "c", ID: "m"},
		{Type: history.Return, Client: "p", Chan: "c", ID: "m"},
		{Type: history.Consume, Client: "w", Chan: "c", Queue: "q"},
		{Type: history.Deliver, Client: "w", Chan: "c", Queue: "q", ID: "m", Try: 1, Sum: "s", Redelivered: new(true)},
		{Type: history.Ack, Client: "w", Chan: "c", Queue: "q", ID: "m"},
		{Type: history.Reject, Client: "w", Chan: "c", Queue: "q", ID: "m"},
		{Type: history.Requeue, Client: "w", Chan: "c", Queue: "q", ID: "m"},
		{Type: history.Fault, Fault: "f", Kind: "kill", Target: "a"},
		{Type: history.Effect, Fault: "f", Evidence: "e"},
		{Type: history.Heal, Fault: "f"},
		{Type: history.Replica, Queue: "q", Node: "a", Synced: new(false), Backlog: new(0)},
		{Type: history.Drained, Queue: "q"},
		{Type: history.Leader, Queue: "q", Node: "a"},
		{Type: history.Expect, What: "w", Met: new(false), Evidence: "e"},
		{Type: history.Doubt, Reason: "r"},
		{Type: history.Note, Text: "t"},
		{Type: history.Waive, Check: "order", Reason: "r"},
		{Type: history.Promise, Check: "resync"},
		{Type: history.Steady, Client: "p"},
		{Type: history.End},
	}
	var text bytes.Buffer
	writer := history.NewWriter(&text, time.Now())
	for _, e := range want {
		writer.Record(e)
	}
	got := mustRead(t, &text)
	for i := range got {
		got[i].T = 0
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestSpellingChangesNothing(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	replace := func(from, to string) string { return strings.ReplaceAll(clean, from, to) }
	want := mustRead(t, strings.NewReader(clean))
	for name, text := range map[string]string{
		"CRLF":                        replace("\n", "\r\n"),
		"byte-order mark":             "\uFEFF" + clean,
		"UTF-16":                      utf16,
		"blank lines":                 "\n \t\n" + replace("\n", "\n\r\n"),
		"no last newline":             strings.TrimSpace(clean),
		"spacing":                     replace(`":`, "\" :\t "),
		"key order":                   run + `{"queues":["q"],"try":2,"id":"é","chan":"c","client":"p","type":"publish","t":7}` + "\n" + end,
		"escapes":                     replace(`"id":"é"`, `"\u0069d":"\u00e9"`),
		"fractions":                   strings.NewReplacer(":7", ":7.25", ":2", ":2.0", ":1", ":1e0").Replace(clean),
		"nulls":                       replace("}", `,"sum":null,"promises":null}`),
		"unknown fields":              replace("}", `,"x":{"type":"end","id":[1,{}]},"ID":"other","Type":5,"Scenario":"other"}`),
		"fields of another type":      replace("}", `,"redelivered":"no","queue":5,"node":[],"replicas":-1}`),
		"extra fields of other kinds": replace("}", `,"priority":"high","expires":60000,"cause":{"why":1}}`),
		"extra fields out of range":   replace("}", `,"priority":-1,"x":"\\ud800"}`),
		"a line close to the limit":   replace(`"t":7`, `"t":7,"pad":"`+strings.Repeat("x", history.MaxLine-200)+`"`),
	} {
		for _, r := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
			if got, err := read(r); err != nil || !cmp.Equal(want, got) {
				t.Errorf("%s: %v\n%s", name, err, cmp.Diff(want, got))
			}
		}
	}
}

func TestIDsThatAreNotWellFormedUnicodeStayApart(t *testing.T) {
	idOf := func(spelling string) string {
		return mustRead(t, strings.NewReader(strings.Replace(clean, "é", spelling, 1)))[1].ID
	}
	seen := map[string]string{}
	for _, spelling := range []string{
		`\ud800`, `\ud801`, `\udc80`, `\ufffd`, `\\ud800`, `\ud800x`, `\udc00\ud800`, `\ud800\udc00`, `\ud800\ud800\udc00`,
	} {
		if other, taken := seen[idOf(spelling)]; taken {
			t.Errorf("%s and %s are one id", spelling, other)
		}
		seen[idOf(spelling)] = spelling
	}
	if idOf(`\uD800`) != idOf(`\ud800`) || idOf(`\uD83D\ude00`) != "😀" {
		t.Error("the spelling of an escape changed an id")
	}
}

func TestBadInputNamesLineAndCause(t *testing.T) {
	spoil := func(from, to string) string { return run + "\n" + strings.Replace(publish, from, to, 1) + end }
	for _, c := range []struct{ text, want string }{
		{"", "line 1: the history is empty"},
		{"\uFEFF\r\n\n", "line 1: the history is empty"},
		{"name,count", "line 1: this is no history: not JSON"},
		{"{\n\"type\": \"run\"\n}\n", "line 1: this is no history: not JSON: it stops short"},
		{`[{"type":"run"}]`, "line 1: not a JSON object"},
		{strings.ReplaceAll(clean, "\n", "\r"), "line 1: this is no history: not JSON: its lines end in CR alone"},
		{publish + run, "line 1: publish stands before run"},
		{run + run, "line 2: a second run"},
		{clean + publish, "line 4: publish stands after end"},
		{clean + `{"ty`, "line 4: not JSON"},
		{`{"type":"run","format":2,"scenario":{}}`, "line 1: the history has format 2, and this stoat reads format 1: upgrade stoat"},
		{`{"type":"run","format":0,"scenario":"s"}`, `line 1: "format" must be 1`},
		{`{"type":"run","format":1}`, `line 1: run lacks the field "scenario"`},
		{run + `{"type":"replica","queue":"q","node":"a","synced":true}`, `line 2: replica lacks the field "backlog"`},
		{run + `{"type":"deliver","client":"w","chan":"c","queue":"q","id":"m"}`, `line 2: deliver lacks the field "redelivered"`},
		{run + `{"type":"queue","queue":"q","ordered":"no"}`, `line 2: "ordered" must be true or false`},
		{spoil("}", ""), "line 3: not JSON"},
		{spoil("}", "}{}"), "line 3: not JSON"},
		{spoil("é", "\xe9"), "line 3: not JSON: it is not UTF-8"},
		{spoil(`"type"`, `"TYPE"`), `line 3: it lacks the field "type"`},
		{spoil("publish", "Publish"), `line 3: unknown type "Publish"`},
		{spoil(`["q"]`, "null"), `line 3: publish lacks the field "queues"`},
		{spoil(`["q"]`, `"q"`), `line 3: "queues" must be a list of strings`},
		{spoil(`["q"]`, `[null]`), `line 3: "queues" has a null in it`},
		{spoil(`"é"`, "5"), `line 3: "id" must be a string`},
		{spoil(":2", ":2.5"), `line 3: "try" must be a whole number`},
		{spoil(":2", ":-1"), `line 3: "try" cannot be negative`},
		{spoil(":7", `:"noon"`), `line 3: "t" must be a whole number`},
		{spoil(":7", ":"+strings.Repeat("[", 400_000)), "exceeded max depth"},
		{spoil("é", strings.Repeat("x", history.MaxLine)), "line 3: longer than the limit"},
		{run + strings.Repeat(publish, 9000) + "}\n" + strings.Repeat("{\n", 200_000), "line 9002: not JSON"},
	} {
		err := history.Scan(strings.NewReader(c.text), func([]history.Line) error { return nil })
		if _, ok := errors.AsType[*history.LineError](err); !ok || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.90q: got %v, want %s", c.text, err, c.want)
		}
	}
}

func TestATornLastLineIsDropped(t *testing.T) {
	for cut := 1; cut < len(clean)-1; cut++ {
		got, err := read(strings.NewReader(clean[:cut]))
		if whole := strings.Count(clean[:cut], "}"); err != nil || len(got) != whole {
			t.Errorf("cut at %d: %d events, want %d: %v", cut, len(got), whole, err)
		}
	}
}

// endless never ends, and counts what was taken from it.
type endless struct {
	text  string
	taken int
}

func (e *endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = e.text[(e.taken+i)%len(e.text)]
	}
	e.taken += len(p)
	return len(p), nil
}

func TestAnEndlessStreamThatIsNoHistoryIsRefusedAtOnce(t *testing.T) {
	for _, text := range []string{"\x00", "y\n", "{}\n"} {
		stream := &endless{text: text}
		if _, err := read(stream); err == nil || stream.taken > 2*history.MaxLine {
			t.Errorf("%q: took %d bytes: %v", text, stream.taken, err)
		}
	}
}

func TestScanKeepsTheOrderAcrossWorkers(t *testing.T) {
	text := bytes.NewBufferString(run)
	const last = 30_000
	for n := 2; n <= last; n++ {
		fmt.Fprintf(text, `{"type":"ack","client":"w","chan":"c","queue":"q","id":"%d"}`+"\n", n)
	}
	seen, broken := 0, errors.New("the disk broke")
	err := history.Scan(io.MultiReader(text, iotest.ErrReader(broken)), func(lines []history.Line) error {
		for _, line := range lines {
			if seen++; line.Number != seen || seen > 1 && line.ID != fmt.Sprint(seen) {
				return fmt.Errorf("line %d came as %d, with id %s", seen, line.Number, line.ID)
			}
		}
		return nil
	})
	if !errors.Is(err, broken) || seen != last {
		t.Errorf("after %d lines: %v", seen, err)
	}
}

func TestOpenDecompressesByExtension(t *testing.T) {
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	fmt.Fprint(zipper, clean)
	zipper.Close()
	encoder, _ := zstd.NewWriter(nil)
	count := func(name string, content []byte) (int, error) {
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		file, err := history.Open(path)
		if err != nil {
			return 0, err
		}
		defer file.Close()
		events, err := read(file)
		return len(events), err
	}
	for name, content := range map[string][]byte{"h.jsonl.GZ": zipped.Bytes(), "h.jsonl.zst": encoder.EncodeAll([]byte(clean), nil)} {
		if n, err := count(name, content); n != 3 || err != nil {
			t.Errorf("%s: %d events: %v", name, n, err)
		}
		for _, damaged := range [][]byte{content[:len(content)-3], []byte(clean)} {
			if _, err := count(name, damaged); err == nil || !strings.Contains(err.Error(), "cannot decompress") {
				t.Errorf("damaged %s: %v", name, err)
			}
		}
	}
}
