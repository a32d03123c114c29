package check_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stoat-harness/stoat/harness/check"
)

func repeat(from, to int, line func(n int) string) string {
	var script strings.Builder
	for n := from; n <= to; n++ {
		script.WriteString(line(n) + ";")
	}
	return script.String()
}

func TestNeighboursAreFoldedIntoRanges(t *testing.T) {
	result := judgeScript(t, "run;"+repeat(1, 9, func(n int) string {
		return fmt.Sprintf(`sent p/1 m%d q {"t":%d}; sent p/1 other%[1]d; sent o/1 o%[1]d q; got w/1 o%[1]d q`, n, n)
	})+`got w/1 m1 q; got w/1 m6 q; drained q;
		fault {"t":100,"fault":"f1","kind":"kill","target":"rabbit"}; end`)
	const what, fault = "confirmed, but queue q was drained and never delivered it", "before fault f1 (kill rabbit, at 0.000100 s)"
	want := []check.Story{
		{First: "m2", Last: "m5", Count: 4, What: what, Fault: fault,
			Life: []string{"0.000002 s: published by p on chan 1 to q", "0.000002 s: confirmed", "never delivered"}},
		{First: "m7", Last: "m9", Count: 3, What: what, Fault: fault,
			Life: []string{"0.000007 s: published by p on chan 1 to q", "0.000007 s: confirmed", "never delivered"}},
	}
	if diff := cmp.Diff(want, result.Checks[check.NoLoss].Stories); diff != "" {
		t.Error(diff)
	}
}

func TestAResultStaysSmall(t *testing.T) {
	lost := judgeScript(t, "run; drained q;"+repeat(1, 1500, func(n int) string {
		return fmt.Sprintf("sent p/1 lost%d q; sent p/1 kept%[1]d q; got w/1 kept%[1]d q", n)
	})+"end").Checks[check.NoLoss]
	if got := fmt.Sprint(lost.Count, len(lost.IDs), len(lost.Stories), lost.Untold); got != "1500 1000 20 1480" {
		t.Errorf("count, ids, stories and untold are %s", got)
	}
}

func TestAWideFanOutStaysSmall(t *testing.T) {
	var queues []string
	for n := range 500 {
		queues = append(queues, fmt.Sprint("q", n))
	}
	all := strings.Join(queues, ",")
	result := judgeScript(t, "run; sent p/1 a "+all+"; deliver w/1 a other; drained "+all+"; end", "a")
	lost, phantom := result.Explained[0].Violations[check.NoLoss], result.Checks[check.NoPhantom].Stories[0]
	if len(lost) != 21 || !strings.HasSuffix(phantom.What, "and 488 more") || !strings.HasSuffix(phantom.Life[0], "and 488 more") {
		t.Errorf("%d losses are told, and %+v", len(lost), phantom)
	}
}

func TestAMessageWithManyAttemptsCountsOnce(t *testing.T) {
	var published, delivered string
	for try := range 40 {
		published += fmt.Sprintf(`sent p/1 b q {"try":%[1]d}; sent p/1 a q {"try":%[1]d};`, try)
		delivered = fmt.Sprintf(`got w/1 b q {"try":%[1]d}; got w/1 a q {"try":%[1]d};`, try) + delivered
	}
	ids := judgeScript(t, "run;"+published+delivered+"end").Checks[check.Order].IDs
	if got := strings.Join(ids, ","); got != "b,a" {
		t.Errorf("got %s, want them as published", got)
	}
}

func TestARuleThatCannotBeReadIsIgnoredAndNoted(t *testing.T) {
	result := judgeScript(t, `run; queue q {"expires":60000}; sent p/1 a q {"expires":"never"}; drained q; end`)
	if result.Verdict != check.Violated || len(result.Notes) != 1 || !strings.Contains(result.Notes[0], `"expires" must be true or false`) {
		t.Errorf("%v, with notes %q", result.Verdict, result.Notes)
	}
}

func TestOrderNamesThePairAndTheFault(t *testing.T) {
	result := judgeScript(t, `run; sent p/1 a q; sent p/2 b q; fault {"fault":"f1","kind":"cut","target":"p"};
		got w/1 b q; got w/1 a q; heal {"fault":"f1"}; end`)
	story := result.Checks[check.Order].Stories[0]
	want := "queue q delivered it to w after b, although p had its confirm before it published b; during fault f1 (cut p, at line 6)"
	if got := story.What + "; " + story.Fault; got != want {
		t.Errorf("got %s", got)
	}
}

func TestAPhantomShowsNamesThatLookAlike(t *testing.T) {
	story := judgeScript(t, "run; sent p/1 a caf\u00e9; got w/1 a cafe\u0301; end").Checks[check.NoPhantom].Stories[0]
	if want := `delivered from queue "cafe\u0301", but it could reach only ["caf\u00e9"]`; story.What != want {
		t.Errorf("got %s", story.What)
	}
}

func TestAnExplanationGivesEachRepeatItsCause(t *testing.T) {
	const script = `run; publish p/1 a q,r; sent p/2 a q,r {"try":2,"assumed":true}; deliver w/1 a q {"try":1}; requeue w/1 a q
		redeliver w/1 a q {"try":1}; redeliver w/2 a q {"try":2}; ack w/2 a q; drained q,r; end`
	result := judgeScript(t, script, "a")
	want := []check.Explanation{{ID: "a", Life: []string{
		"line 2: published by p on chan 1 to q, r",
		"never answered",
		"line 3: published (try 2) by p on chan 2 to q, r",
		"line 4: assumed to have arrived: the publisher asked for no confirm",
		"line 5: delivered from q to w on chan 1; requeued",
		"line 7: delivered from q to w on chan 1, flagged (a repeat: the broker redelivered); not settled",
		"line 8: delivered (try 2) from q to w on chan 2, flagged (a repeat: the publisher tried again); acknowledged",
	}, Violations: map[check.Name][]string{
		check.NoLoss: {"published without confirms and assumed to have arrived, but queue r was drained and never delivered it"},
	}}}
	repeats := []check.Repeats{
		{Cause: check.Retried, Deliveries: 1, Messages: 1, IDs: []string{"a"}},
		{Cause: check.Redelivered, Deliveries: 1, Messages: 1, IDs: []string{"a"}},
	}
	if diff := cmp.Diff(want, result.Explained) + cmp.Diff(repeats, result.Repeats); diff != "" {
		t.Error(diff)
	}
	if _, err := check.Judge(strings.NewReader(expand(script)), "b"); err == nil {
		t.Error("an unknown id was explained")
	}
}

func TestAFaultsStallAndLatencies(t *testing.T) {
	// One message a millisecond. The fault lasts from 3 s to 6 s, and holds back confirms until 5 s.
	result := judgeScript(t, `run; fault {"t":3000000,"fault":"f","kind":"kill","target":"a"}; heal {"t":6000000,"fault":"f"};`+
		repeat(0, 7999, func(n int) string {
			published := n * 1000
			confirmed := published + 200 + published/6_000_000*100
			if n >= 3000 && n < 5000 {
				confirmed = 5_000_000
			}
			return fmt.Sprintf(`publish p/1 m%d q {"t":%d}; confirm p/1 m%[1]d {"t":%[3]d}`, n, published, confirmed)
		})+`got w/1 m0 q {"t":500}; end {"t":9000000}`)
	want := check.FaultReport{
		ID: "f", Kind: "kill", Target: "a", Healed: true, At: 3e6, HealedAt: 6e6,
		Confirms: &check.Impact{
			Stall: 2e6, Resumed: true,
			Before: check.Latency{Samples: 3000, P50: 200, P95: 200, P99: 200, Max: 200},
			During: check.Latency{Samples: 3000, P50: 500_000, P95: 1_800_000, P99: 1_900_000, Max: 2e6},
			After:  check.Latency{Samples: 2000, P50: 300, P95: 300, P99: 300, Max: 300},
		},
		Deliveries: &check.Impact{Stall: 6e6, Before: check.Latency{Samples: 1, P50: 500, P95: 500, P99: 500, Max: 500}},
	}
	if diff := cmp.Diff([]check.FaultReport{want}, result.Faults); diff != "" {
		t.Error(diff)
	}
}

func TestJSONHasTheFixedShape(t *testing.T) {
	text, err := json.Marshal(judgeScript(t, "run;"+sound+"sent p/1 m7 q; drained q; end"))
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		`{"verdict":"violated",`,
		`"loss":{"verdict":"violated","count":1,"ids":["m7"]`,
		`"order":{"verdict":"held","count":0,"ids":[],"judged":1}`,
	} {
		if !strings.Contains(string(text), want) {
			t.Errorf("%s lacks %s", text, want)
		}
	}
	var back check.Result
	if err := json.Unmarshal(text, &back); err != nil || back.Verdict != check.Violated || back.Checks[check.Order].Verdict != check.Held {
		t.Errorf("read back as %+v: %v", back, err)
	}
}
