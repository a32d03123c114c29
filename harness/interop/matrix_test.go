package interop

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/wire"
	"github.com/stoat-harness/stoat/publishers/contract"
)

func parse(t testing.TB, written string) (v Value) {
	NewWithT(t).Expect(json.Unmarshal([]byte(written), &v)).To(Succeed())
	return canonical(v)
}

func TestAlikeGoesByValueAndType(t *testing.T) {
	for pair, want := range map[string]bool{
		`{"int8":"-1"} {"integer":"-1"}`:                              true,
		`{"int8":"-1"} {"number":"-1"}`:                               true,
		`{"int8":"-1"} {"int32":"-1"}`:                                false,
		`{"int8":"-1"} {"integer":"255"}`:                             false,
		`{"int64":"9007199254740993"} {"number":"9007199254740992"}`:  false,
		`{"int64":"9007199254740992"} {"number":"9007199254740992"}`:  true,
		`{"float64":"3"} {"float":"3.0"}`:                             true,
		`{"float64":"3"} {"integer":"3"}`:                             false,
		`{"float64":"-0"} {"float":"0.0"}`:                            false,
		`{"float64":"NaN"} {"number":"NaN"}`:                          true,
		`{"float64":"-Infinity"} {"float":"-inf"}`:                    true,
		`{"decimal":"1.50"} {"decimal":"0.15e1"}`:                     true,
		`{"decimal":"1.5"} {"number":"1.5"}`:                          false,
		`{"timestamp":"1"} {"integer":"1"}`:                           false,
		`{"text":"61"} {"bytes":"61"}`:                                false,
		`{"null":""} {"text":""}`:                                     false,
		`{"array":[]} {"table":{}}`:                                   false,
		`{"array":[{"text":"a"}]} {"array":[{"text":"b"}]}`:           false,
		`{"table":{"a":{"int8":"1"}}} {"table":{"a":{"number":"1"}}}`: true,
		`{"table":{"a":{"null":""}}} {"table":{}}`:                    false,
	} {
		a, b, _ := strings.Cut(pair, " ")
		if alike(parse(t, a), parse(t, b)) != want || alike(parse(t, b), parse(t, a)) != want {
			t.Errorf("alike(%s) is not %v", pair, want)
		}
	}
	long := strings.Repeat("a", 1000)
	NewWithT(t).Expect(alike(canonical(text(long+"a")), canonical(text(long+"b")))).To(BeFalse())
}

func TestTheReferenceReadsBackEveryCaseThatAMQPHasRoomFor(t *testing.T) {
	g, names := NewWithT(t), map[string]bool{}
	var unsendable []string
	for _, c := range Cases("user") {
		g.Expect(names).NotTo(HaveKey(c.Name))
		names[c.Name] = true
		frame, err := encodeProperties(c.message.Properties, 0)
		if err != nil {
			unsendable = append(unsendable, c.Name)
			continue
		}
		decoder := wire.NewDecoder(frame.Payload())
		read := describeProperties(decoder.ContentHeader())
		g.Expect(alike(canonical(table(read)), canonical(table(c.message.Properties)))).To(BeTrue(), c.Name)
	}
	g.Expect(len(names)).To(BeNumerically(">=", 100))
	g.Expect(unsendable).To(ConsistOf("header integer 9223372036854775808"))
}

// world is a pretended run of one case between the clients a and b, and one that is absent.
type world struct {
	version              string // of a's library
	broker, aSends       string // what they make of "x"
	bReads               func(string) sight
	aFails, referenceErr failure
}

func faithful(onWire string) sight { return sight{value: text(onWire)} }

func healthy() world { return world{version: "1.0.0", broker: "x", aSends: "x", bReads: faithful} }

func (w world) run(repeats int) *Matrix {
	party := func(name, version string) Party {
		return Party{Name: name, Library: "lib-" + name, Version: version}
	}
	m := newMatrix([]Party{party("a", w.version), party("b", "1"), {Name: "c", NotRun: "missing"}, party(Reference, "4")})
	travel := func(onWire string, failed failure) journey {
		return journey{failed, map[string]sight{"a": faithful(onWire), "b": w.bReads(onWire), Reference: faithful(onWire)}}
	}
	for range repeats {
		m.add(header("x", text("x")), map[string]journey{"a": travel(w.aSends, w.aFails), "b": travel(w.broker, failure{}), Reference: travel(w.broker, w.referenceErr)})
	}
	return m
}

func (m *Matrix) cell(from, to string) Cell {
	for _, cell := range m.Cells {
		if cell.From == from && cell.To == to {
			return cell
		}
	}
	return Cell{}
}

func TestACellNamesTheSideThatMadeTheDifference(t *testing.T) {
	upper := func(onWire string) sight { return faithful(strings.ToUpper(onWire)) }
	for want, change := range map[string]func(*world){
		"same":                    func(*world) {},
		"changed sender":          func(w *world) { w.aSends = "y" },
		"changed broker":          func(w *world) { w.aSends, w.broker = "y", "y" },
		"changed receiver":        func(w *world) { w.bReads = upper },
		"changed sender receiver": func(w *world) { w.aSends, w.bReads = "y", upper },
		"changed broker receiver": func(w *world) { w.aSends, w.broker, w.bReads = "y", "y", upper },
		"unsendable sender":       func(w *world) { w.aFails = failure{Unsendable, "no"} },
		"unsendable broker": func(w *world) {
			w.aFails, w.referenceErr = failure{Unsendable, "closed"}, failure{Unsendable, "INTERNAL_ERROR"}
		},
		"crashed sender":   func(w *world) { w.aFails = failure{Crashed, "died"} },
		"crashed receiver": func(w *world) { w.bReads = func(string) sight { return sight{failure: failure{Crashed, "died"}} } },
	} {
		g, w := NewWithT(t), healthy()
		change(&w)
		m := w.run(1)
		m.Judge(nil)
		cell := m.cell("a", "b")
		g.Expect(strings.Join(append([]string{string(cell.Result)}, cell.By...), " ")).To(Equal(want))
		g.Expect(cell.New).To(Equal(want != "same"), want)
		g.Expect(m.cell("a", "c").Result).To(Equal(NotRun))
	}
}

func TestOnlyWhatTheNearestBaselineLacksIsNew(t *testing.T) {
	g, w, path := NewWithT(t), healthy(), filepath.Join(t.TempDir(), "ours.json")
	w.aSends = "y"
	g.Expect(w.run(1).Judge(nil).Save(path)).To(Succeed())
	saved, _ := os.ReadFile(path)
	g.Expect(os.WriteFile(path, []byte("\ufeff"+strings.ReplaceAll(string(saved), "\n", "\r\n")), 0o600)).To(Succeed())
	overridden := Baselines{{Library: "lib-a", Version: "1.1.0"}}
	known, err := overridden.With(path)
	g.Expect(err).NotTo(HaveOccurred())
	judged := func() string {
		m := w.run(2)
		m.Judge(known)
		var printed strings.Builder
		m.Print(&printed)
		return printed.String()
	}

	g.Expect(judged()).To(And(ContainSubstring("0 new, 1 known, 0 gone"), Not(ContainSubstring("no baseline")), ContainSubstring("not run: missing")))
	w.version = "1.1.0"
	g.Expect(judged()).To(And(ContainSubstring("0 new, 1 known"), ContainSubstring("lib-a 1.1.0 has no baseline: compared with that of 1.0.0")))
	w.aSends = "z"
	g.Expect(judged()).To(And(ContainSubstring("1 new, 0 known, 1 gone"), ContainSubstring(`a sends the header {"text":"x"} as {"text":"z"}`)))
	w.aSends = "x"
	g.Expect(judged()).To(ContainSubstring("0 new, 0 known, 1 gone"))
}

func TestAProposedBaselineKeepsWhatWasNotTried(t *testing.T) {
	untried := Difference{Does: "reads", Where: "header", Given: text("other"), Result: Crashed}
	mended := Difference{Does: "reads", Where: "header", Given: text("x"), Result: Crashed}
	known := Baselines{{contract.Greeting{Library: "lib-a", Version: "0.9"}, []Difference{untried, mended}}}
	NewWithT(t).Expect(healthy().run(1).Judge(known)[0]).To(Equal(Baseline{contract.Greeting{Library: "lib-a", Version: "1.0.0"}, []Difference{untried}}))
}

func TestNearestVersion(t *testing.T) {
	var known Baselines
	for _, version := range []string{"1.10.0", "1.2.0", "1.3.1"} {
		known = append(known, Baseline{Library: "pika", Version: version})
	}
	for version, want := range map[string]string{"1.0": "1.2.0", "1.3.0": "1.2.0", "1.3.2": "1.3.1", "1.4.0b0": "1.3.1", "2": "1.10.0"} {
		NewWithT(t).Expect(known.nearest(contract.Greeting{Library: "pika", Version: version}).Version).To(Equal(want), version)
	}
}

func TestABadBaselineNamesTheCause(t *testing.T) {
	with := func(difference string) string {
		return `[{"library":"a","version":"1","differences":[` + difference + `]}]`
	}
	for content, want := range map[string]string{
		"":                              "not a baseline file",
		"[] []":                         "goes on",
		`[{"library":"a"}]`:             "needs a library and a version",
		`[{"package":"a"}]`:             "package",
		with(`{"does":"eats"}`):         "eats",
		with(`{"given":{"int8":1}}`):    "written as a string",
		with(`{"given":"a bare text"}`): "one key",
	} {
		_, err := parseBaselines("ours.json", []byte(content))
		NewWithT(t).Expect(err).To(MatchError(And(ContainSubstring("ours.json"), ContainSubstring(want))))
	}
}

func TestTheReviewedBaselinesHoldTheKnownPitfalls(t *testing.T) {
	g := NewWithT(t)
	known, err := Reviewed()
	g.Expect(err).NotTo(HaveOccurred())
	var lines []string
	for _, baseline := range known {
		for _, difference := range baseline.Differences {
			lines = append(lines, (&Finding{Client: baseline.Library, Difference: difference}).String())
		}
	}
	g.Expect(lines).To(ContainElements(
		`amqplib reads the header {"int64":"9007199254740993"} as {"number":"9007199254740992"}`,
		`amqplib reads the header {"decimal":"-1.5"} as {"decimal":"429496728.1"}`,
		"amqplib reads the header {\"rawtext\":\"61fffe62\"} as {\"text\":\"a\ufffd\ufffdb\"}",
		`pika reads the header {"int8":"-1"} as {"integer":"255"}`,
		`pika reads the header {"uint8":"200"} as {"integer":"-56"}`,
		`pika reads the header {"int64":"-1"} as {"integer":"18446744073709551615"}`,
		`pika reads the header {"float64":"3.5"} as {"integer":"3"}`,
		`pika reads the header {"timestamp":"1700000000000"} crashed`,
		`amqp091-go sends the header {"integer":"1099511627776"} as {"int32":"0"}`,
	))
}

func TestTheFileKeepsTheReferenceApart(t *testing.T) {
	g, w, path := NewWithT(t), healthy(), filepath.Join(t.TempDir(), File)
	w.aSends = "y"
	g.Expect(w.run(1).Save(path)).To(Succeed())
	content, _ := os.ReadFile(path)
	var file struct{ Cells, Reference []json.RawMessage }
	g.Expect(json.Unmarshal(content, &file)).To(Succeed())
	g.Expect(file.Cells).To(HaveLen(9))
	g.Expect(file.Reference).To(HaveLen(7))
	g.Expect([]byte(file.Cells[1])).To(MatchJSON(`{"from":"a","to":"b","case":"header x","result":"changed","sent":{"text":"x"},"received":{"text":"y"},"wire":{"text":"y"},"by":["sender"]}`))
}
