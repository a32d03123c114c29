package topology_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"

	"github.com/stoat-harness/stoat/harness/topology"
)

const oldExport = `{"rabbit_version": "3.0.4",
  "users": [{"name": "app", "password_hash": "aGFzaA==", "tags": "monitoring, management"}],
  "queues": [
    {"name": "é", "vhost": "shop", "arguments": []}, {"name": "b", "vhost": "shop", "durable": false, "arguments": {"n": 9007199254740993, "f": 1.0}}
  ]}`

func parse(t *testing.T, text string) topology.Definitions {
	t.Helper()
	d, err := topology.Parse(strings.NewReader(text))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return d
}

func TestAnOldExportAsUsersSaveIt(t *testing.T) {
	g := NewWithT(t)
	d := parse(t, oldExport)
	g.Expect(d.Major()).To(Equal(3))
	g.Expect(d.Users[0].Tags).To(Equal(topology.Tags{"monitoring", "management"}))
	g.Expect(d.Queues).To(Equal([]topology.Queue{
		{Line: 4, Column: 5, Vhost: "shop", Name: "é", Durable: true},
		{Line: 4, Column: 54, Vhost: "shop", Name: "b", Arguments: args{"n": int64(1<<53 + 1), "f": 1.0}},
	}))
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(oldExport)
	for _, text := range []string{"\ufeff" + strings.ReplaceAll(oldExport, "\n", "\r\n"), wide} {
		g.Expect(parse(t, text)).To(Equal(d))
	}
	encoded, _ := json.Marshal(d)
	g.Expect(string(encoded)).To(And(ContainSubstring(`"vhosts":[{"name":"shop"}]`), ContainSubstring(`"f":1.0`)))
	g.Expect(topology.Equal(parse(t, string(encoded)), d)).To(BeTrue())
}

func TestASingleVhostExportKeepsItsNameAndDefaultType(t *testing.T) {
	d := parse(t, `{"original_vhost_name": "v", "metadata": {"default_queue_type": "quorum"}, "queues": [{"name": "q"}, {"name": "brief", "auto_delete": true}]}`)
	model, g := topology.NewModel(d), NewWithT(t)
	g.Expect(model.Settings("v", "q", topology.Broker{})).To(HaveField("Type", topology.Quorum))
	g.Expect(model.Settings("v", "brief", topology.Broker{})).To(HaveField("Type", topology.Classic))
}

func TestDefectsAreNamedWithTheirPlace(t *testing.T) {
	for text, want := range map[string]string{
		``:                          "line 1, column 1: this is not valid JSON",
		`[]`:                        "a JSON object",
		`{"name": "my-package"}`:    "not RabbitMQ definitions",
		"{\"queues\": [],\n}":       "line 2, column 1: this is not valid JSON: there is a trailing comma",
		"{\n // note\n}":            "line 2, column 2: this is not valid JSON: the broker takes no comments",
		`{"queues": {}}`:            `column 12: "queues" must be a list`,
		`{"Queues": []}`:            `write "queues"`,
		`{"queues":[],"queues":[]}`: "stands twice",
		`{"queues": [{}]}`:          `column 13: this entry of "queues" lacks "name"`,
		"{\"queues\": [\"\xe9\"]}":  "column 14: this is not UTF-8",
		`{"queues": [{"name": "q", "durable": "yes"}]}`:          `"queues.durable" must be true or false, not a JSON string`,
		`{"bindings": [{"destination": "q"}]}`:                   "destination_type",
		`{"vhosts": [{"name": "v"}], "queues": [{"name": "q"}]}`: `lacks "vhost"`,
		strings.Repeat("[", 1000):                                "column 33: the JSON nests deeper",
		strings.Repeat(" ", topology.MaxBytes+1):                 "larger than the limit",
	} {
		NewWithT(t).Expect(topology.Parse(strings.NewReader(text))).Error().To(MatchError(ContainSubstring(want)))
	}
}

func TestDiffNamesEntriesAndFieldsButNoValues(t *testing.T) {
	g := NewWithT(t)
	a := withQueues("same", "gone").Parameter("shovel", "s", args{"src-uri": "amqp://u:secret@a"}).Bind("amq.match", "same", "", args{"h": 1}).Definitions()
	b := withQueues("new", "same").Parameter("shovel", "s", args{"src-uri": "amqp://u:secret@b"}).Bind("amq.match", "same", "", args{"h": 1.0}).Definitions()
	b.Queues[1].Arguments = nil
	g.Expect(topology.Diff(a, b)).To(Equal([]string{
		`binding of queue "same" to "amq.match" with key "" in "/" differs in arguments`,
		`queue "gone" in "/" is only in the first`, `queue "new" in "/" is only in the second`,
		`shovel parameter "s" in "/" differs in value`,
	}))
	moved := a.Renamed("/", "v")
	g.Expect(moved.Only("/").Queues).To(BeEmpty())
	g.Expect(topology.Diff(a, moved.Only("v").Renamed("v", "/"))).To(BeEmpty())
}

func FuzzParse(f *testing.F) {
	random, _ := topology.Random(1, "/", 0)
	encoded, _ := json.Marshal(random)
	f.Add(encoded)
	f.Add([]byte(oldExport))
	f.Fuzz(func(t *testing.T, text []byte) {
		d, err := topology.Parse(bytes.NewReader(text))
		if err != nil {
			return
		}
		model := topology.NewModel(d)
		for _, q := range d.Queues {
			_, _ = model.Settings(q.Vhost, q.Name, topology.Broker{})
			if _, err := model.RouteTo(q.Vhost, q.Name); err != nil {
				t.Fatal(err)
			}
		}
	})
}
