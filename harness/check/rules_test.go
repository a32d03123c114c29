package check_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestDeadLettering(t *testing.T) {
	const (
		dlx   = `queue q {"dead_letter":["dead"]}; sent p/1 a q;`
		retry = `queue q {"dead_letter":["wait"]}; queue wait {"expires":true,"dead_letter":["q"]}; sent p/1 a q; sent p/1 b q;`
	)
	runCases(t, "run;"+sound+"drained q,dead;", ";end", []testCase{
		{"a rejected message arrives", dlx + "refused w/1 a q; got w/2 a dead", "held"},
		{"or is lost", dlx + "refused w/1 a q", "violated loss=a"},
		{"a reject that the broker never heard", dlx + "refused w/1 a q; redeliver v/1 a q; ack v/1 a q", "held"},
		{"one that was not rejected stays", dlx + "got w/1 a q; got w/2 a dead", "violated phantom=a"},
		{"and is not saved by turning up there", dlx + "got w/2 a dead", "violated loss=a phantom=a"},
		{"only the declared target", dlx + "refused w/1 a q; got w/2 a dead; got w/3 a other", "violated phantom=a"},
		{"a target that was never drained", `queue q {"dead_letter":["far"]}; sent p/1 a q; refused w/1 a q`, "inconclusive loss?"},
		{"its body is still compared", `queue q {"dead_letter":["dead"]}; sent p/1 a q {"sum":"x"}; refused w/1 a q; got w/2 a dead {"sum":"y"}`, "violated corruption=a"},
		{"the source may not repeat", dlx + "refused w/1 a q; refused w/1 a q; got w/2 a dead", "violated duplicates=a"},
		{"a retry is overtaken", retry + "refused w/1 a q; got w/1 b q; got w/1 a q", "held"},
		{"also on another consumer", retry + "refused v/1 a q; got w/1 b q; got w/1 a q", "held"},
		{"but not its first arrival", retry + "got w/1 b q; refused w/1 a q; got w/1 a q", "violated order=a"},
		{"a retry that never comes back", retry + "refused w/1 a q; got w/1 b q", "violated loss=a"},
		{"a retry excuses no other message", retry + "refused w/1 a q; got w/1 a q; got w/1 b q; got w/1 b q", "violated duplicates=b"},
		{"a delivery limit passes on", dlx + `queue q {"delivery_limit":2}; deliver w/1 a q; requeue w/1 a q; got w/2 a dead`, "held"},
		{"with no target it loses", `queue q {"delivery_limit":2}; sent p/1 a q; deliver w/1 a q; requeue w/1 a q`, "violated loss=a"},
	})
}

func TestExpiryAndLengthLimits(t *testing.T) {
	const three = "sent p/1 a q; sent p/1 b q; sent p/1 c q;"
	runCases(t, "run;"+sound+"drained q,r,dead;", ";end", []testCase{
		{"a queue's TTL excuses that queue alone", `queue q {"expires":true}; sent p/1 a q; sent p/1 b q,r`, "violated loss=b"},
		{"a message's TTL excuses that message alone", `sent p/1 a q {"expires":true}; sent p/1 b q`, "violated loss=b"},
		{"an expired message is owed onward", `queue q {"expires":true,"dead_letter":["dead"]}; sent p/1 a q; sent p/1 b q; got w/1 a dead`, "violated loss=b"},
		{"dead-lettering removes a message's TTL", `queue q {"dead_letter":["dead"]}; sent p/1 a q {"expires":true}`, "violated loss=a"},
		{"a circle of TTLs drops it", `queue q {"expires":true,"dead_letter":["r"]}; queue r {"expires":true,"dead_letter":["q"]}; sent p/1 a q`, "held"},
		{"a full queue drops", `queue q {"max_length":2};` + three + "got w/1 b q; got w/1 c q", "held"},
		{"but keeps its length", `queue q {"max_length":2};` + three + "got w/1 c q", "violated loss=a,b"},
		{"and its order", `queue q {"max_length":2};` + three + "got w/1 c q; got w/1 b q", "violated order=b"},
		{"what it drops is owed onward", `queue q {"max_length":1,"dead_letter":["dead"]};` + three + "got w/1 c q; got w/2 a dead", "violated loss=b"},
	})
	runCases(t, "run;", ";end", []testCase{
		{"a run in which all is excused proves nothing", `queue q {"expires":true};` + three + "drained q", "inconclusive"},
	})
}

func TestShovelsAndPipelines(t *testing.T) {
	const (
		shovel   = `queue q {"forwards_to":["r"]}; sent p/1 a q;`
		pipeline = `queue q {"onward":["r"]}; queue r {"onward":["s"]}; sent p/1 a q;`
	)
	runCases(t, "run;"+sound+"drained q,r,s;", ";end", []testCase{
		{"a shovel may repeat", shovel + "got w/1 a r; got w/1 a r", "held"},
		{"but not drop", shovel, "violated loss=a"},
		{"nor excuse what was sent straight there", shovel + "got w/1 a r; sent p/1 b r; got w/1 b r; got w/1 b r", "violated duplicates=b"},
		{"a message's TTL crosses a shovel", `queue q {"forwards_to":["r"]}; queue r {"dead_letter":["s"]}; sent p/1 a q {"expires":true}; got w/1 a s`, "held"},
		{"a pipeline reaches its end", pipeline + "got w/1 a q; got v/1 a r; got u/1 a s", "held"},
		{"a stage acknowledges and dies before its confirm", pipeline + `got w/1 a q; publish w/2 a r {"try":2}`, "violated loss=a"},
		{"a later stage does", pipeline + "got w/1 a q; got v/1 a r", "violated loss=a"},
		{"a stage that rejects owes nothing", pipeline + "refused w/1 a q", "held"},
		{"a stage that is killed repeats itself", pipeline + "deliver w/1 a q; redeliver x/1 a q; ack x/1 a q; got v/1 a r; got v/1 a r; got u/1 a s", "held"},
	})
}

func TestPriorities(t *testing.T) {
	const sent = `sent p/1 a q; sent p/1 b q; sent p/1 c q {"priority":5}; drained q;`
	runCases(t, "run;"+sound+sent, ";end", []testCase{
		{"a higher one overtakes", `queue q {"by_priority":true}; got w/1 c q; got w/1 a q; got w/1 b q`, "held"},
		{"equals do not", `queue q {"by_priority":true}; got w/1 c q; got w/1 b q; got w/1 a q`, "violated order=a"},
		{"nor does any on a plain queue", `got w/1 c q; got w/1 a q; got w/1 b q`, "violated order=a,b"},
	})
}

func TestRouting(t *testing.T) {
	const returned = "publish p/1 a q; return p/1 a; confirm p/1 a; publish o/1 b q; return o/1 b; publish o/1 c; return o/1 c;"
	runCases(t, "run;"+sound+returned, ";end", []testCase{
		{"it is off by default", "", "held"},
		{"with no fault", "steady", "violated routing=a,b"},
		{"a fault excuses them", bite + "steady", "held"},
		{"a steady client", bite + `steady {"client":"o"}`, "violated routing=b"},
		{"a steady message", bite + `steady {"id":"a"}`, "violated routing=a"},
		{"one that was routed", bite + `steady {"client":"z"}; promise {"check":"routing"}`, "held"},
		{"nothing covered", bite + `steady {"id":"c"}; promise {"check":"routing"}`, "inconclusive"},
	})
}

func TestLoops(t *testing.T) {
	chain := func(links int) string {
		script := []string{"sent p/1 m0 q,audit; got w/1 m0 q; got v/1 m0 audit"}
		for n := 1; n <= links; n++ {
			script = append(script, fmt.Sprintf(`sent w/2 m%d q,audit {"cause":"m%d"}; got w/1 m%[1]d q; got v/1 m%[1]d audit`, n, n-1))
		}
		return strings.Join(script, ";")
	}
	const limit = `queue q {"max_passes":2};`
	runCases(t, "run;"+sound+"drained q,audit;", ";end", []testCase{
		{"it is off by default", chain(5), "held"},
		{"at the limit", limit + chain(2), "held"},
		{"past it", limit + chain(4), "violated loop=m3,m4"},
		{"a bystander is not on the chain", `queue audit {"max_passes":2};` + chain(4), "held"},
		{"siblings do not add up", limit + chain(2) + `; publish w/2 x {"cause":"m1"}; publish w/2 y {"cause":"m1"}`, "held"},
		{"a circle of causes", limit + `publish w/2 a q {"cause":"b"}; publish w/2 b q {"cause":"a"}; got w/1 a q; got w/1 b q`, "violated loop=a,b"},
		{"nothing went through", limit, "inconclusive loop?"},
	})
}
