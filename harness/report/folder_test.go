package report_test

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/report"
)

// hostile is markup in HTML, SVG and Markdown alike.
const hostile = "</title></style></svg>\"'><script>top.hit=1</script><img src=/hit> **b** [l](http://x.test) www.x.test a@x.test |c| `d` ~~e~~ &lt;\n# h"

// play describes a scenario with one fault, whose history, log and summary entry are made up.
type play struct {
	name, broker, queue      string
	messages                 int           // one a millisecond; 100 by default
	loseEvery                int           // every so many are never delivered
	stall                    time.Duration // under the fault, which comes half way
	resync                   time.Duration
	behind, phantom, control bool
	unfinished, leftOut      bool
	log                      string
}

func (p play) history(out *bufio.Writer) {
	quoted, _ := json.Marshal(cmp.Or(p.queue, "orders"))
	queue, now, messages := string(quoted), int64(1_000_000), cmp.Or(p.messages, 100)
	line := func(after int64, format string, values ...any) {
		fmt.Fprintf(out, `{"t":%d,"type":`+format+"}\n", append([]any{now + after}, values...)...)
	}
	line(-now, `"run","format":1,"scenario":"made up"`)
	line(0, `"leader","queue":%s,"node":%[2]s`, queue)
	for i := 1; i <= messages; i++ {
		if i == messages/2 {
			line(0, `"fault","fault":"f1","kind":"kill","target":%s`, queue)
			line(0, `"effect","fault":"f1","evidence":%s`, queue)
			now += p.stall.Microseconds()
			line(0, `"heal","fault":"f1"`)
			line(p.resync.Microseconds(), `"replica","queue":%s,"node":"mirror-1","synced":true,"backlog":7`, queue)
		}
		line(0, `"publish","client":"go-1","chan":"c","id":"m%d","queues":[%s]`, i, queue)
		line(512, `"confirm","client":"go-1","chan":"c","id":"m%d"`, i)
		if p.loseEvery == 0 || i%p.loseEvery != 0 {
			line(600, `"deliver","client":"go-2","chan":"c","queue":%s,"id":"m%d","redelivered":false`, queue, i)
			line(700, `"ack","client":"go-2","chan":"c","queue":%s,"id":"m%d"`, queue, i)
		}
		now += 1000
	}
	if p.behind {
		line(0, `"queue","queue":%s,"replicas":2`, queue)
		line(0, `"replica","queue":%s,"node":"mirror-2","synced":false,"backlog":7`, queue)
	}
	if p.phantom {
		line(0, `"deliver","client":"go-2","chan":"c","queue":%s,"id":%[2]s,"redelivered":false`, queue)
	}
	line(0, `"drained","queue":%s`, queue)
	if !p.unfinished {
		line(0, `"end"`)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t testing.TB, dir, name, content string) {
	t.Helper()
	must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
}

func contentOf(t testing.TB, dir, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(dir, name))
	must(t, err)
	return string(content)
}

// resultFolder is what `stoat run` would leave after these scenarios.
func resultFolder(t testing.TB, plays ...play) (string, *report.Summary) {
	t.Helper()
	dir, summary := t.TempDir(), &report.Summary{Scenarios: []*report.Scenario{}}
	for i, p := range plays {
		s := &report.Scenario{Name: cmp.Or(p.name, "a"), Broker: cmp.Or(p.broker, "4.2.5"), Image: "rabbitmq", Expected: check.Held, Seconds: 2}
		if p.leftOut {
			summary.NotApplicable = append(summary.NotApplicable, s)
			continue
		}
		s.History = fmt.Sprintf("s%d/history.jsonl", i)
		path := filepath.Join(dir, s.History)
		must(t, os.Mkdir(filepath.Dir(path), 0o755))
		file, err := os.Create(path)
		must(t, err)
		out := bufio.NewWriter(file)
		p.history(out)
		must(t, cmp.Or(out.Flush(), file.Close()))
		put(t, filepath.Dir(path), "rabbit.log", p.log)
		result, err := check.File(path)
		must(t, err)
		if p.control {
			s.Expected = check.Violated
		}
		s.Verdict, s.Confirmed, s.Passed = result.Verdict, result.Confirmed, result.Verdict == s.Expected
		if !s.Passed {
			s.Reason = "it was " + s.Verdict.String()
		}
		summary.Scenarios = append(summary.Scenarios, s)
	}
	must(t, summary.Save(dir))
	return dir, summary
}

// folderSaying has this text in every place that a user's text can reach.
func folderSaying(t testing.TB, text string) string {
	t.Helper()
	log := "2027-01-04 11:00:00.000000+00:00 [error] <0.1.0> logged " + strings.ReplaceAll(text, "\n", " ") + "\n"
	dir, summary := resultFolder(t, play{name: text, queue: text, loseEvery: 50, phantom: true, log: log}, play{name: "fine"}, play{name: text, leftOut: true})
	s := summary.Scenarios[0]
	s.Reason, s.Rerun, s.Broker, s.Image, s.Digest, s.StandIn = text+"\nmore", text, text, text, text, true
	s.Notes, s.Labels, s.Clients, s.ClusterUsedBy = []string{"shortened " + text}, []string{text}, []string{text}, []string{text}
	summary.Libraries, summary.Reason = map[string]string{text: text}, text
	put(t, filepath.Join(dir, "s0"), "javascript:"+strings.ReplaceAll(text, "/", ""), "")
	cells, _ := json.Marshal(map[string]any{"cells": []any{map[string]string{"from": text, "to": text, "case": text, "result": text, "sent": text, "received": text}}})
	put(t, dir, "interop.json", string(cells))
	must(t, (&report.Verification{
		Subject: text, Notes: []string{text}, Findings: []report.Finding{{Severity: text, Subject: text, Text: text, Advice: text}},
		Cells: []report.VerifyCell{{Queue: text, Fault: text, Verdict: check.Violated, Detail: text, Advice: text}},
	}).Save(dir))
	must(t, report.Render(dir, summary))
	return dir
}
