package check_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stoat-harness/stoat/harness/check"
)

func TestLiveness(t *testing.T) {
	const (
		opening = `{"type":"run","format":1,"scenario":"s"}
{"type":"publish","client":"p","chan":"c","id":"m","queues":["q"]}
{"type":"confirm","client":"p","chan":"c","id":"m"}
{"type":"queue","queue":"q","ordered":false}
{"type":"fault","fault":"f1","kind":"kill","target":"rabbit"}
{"type":"effect","fault":"f1","evidence":"137"}
{"type":"heal","fault":"f1"}
`
		drained = `{"type":"deliver","client":"c","chan":"c","queue":"q","id":"m","redelivered":false}
{"type":"ack","client":"c","chan":"c","queue":"q","id":"m"}
{"type":"drained","queue":"q"}
`
		moved   = `{"type":"progress","kind":"leader","target":"q","met":true}` + "\n"
		still   = `{"type":"progress","kind":"leader","target":"q","met":false,"evidence":"none in 30s"}` + "\n"
		excused = `{"type":"progress","kind":"leader","target":"q","met":false,"reason":"known"}` + "\n"
		end     = `{"type":"end"}` + "\n"
	)
	for name, c := range map[string]struct {
		lines   string
		verdict check.Verdict
		ids     []string
	}{
		"progress":                      {moved + drained + end, check.Held, nil},
		"stuck, and so never drained":   {still + end, check.Violated, []string{"leader q"}},
		"later progress does not erase": {still + still + moved + drained + end, check.Violated, []string{"leader q"}},
		"an excuse":                     {excused + drained + end, check.Held, nil},
		"an excuse covers one line":     {excused + still + drained + end, check.Violated, []string{"leader q"}},
		"no end":                        {still, check.Inconclusive, []string{"leader q"}},
	} {
		result, err := check.Judge(strings.NewReader(opening + c.lines))
		if err != nil {
			t.Fatal(name, err)
		}
		o := result.Checks[check.Liveness]
		if result.Verdict != c.verdict || !slices.Equal(o.IDs, c.ids) || o.Judged != 1 {
			t.Errorf("%s: %v, %+v", name, result.Verdict, o)
		}
		if len(c.ids) > 0 && (o.Stories[0].What != "none in 30s" || !strings.HasPrefix(o.Stories[0].Fault, "after fault f1")) {
			t.Errorf("%s: %+v", name, o.Stories[0])
		}
	}
}
