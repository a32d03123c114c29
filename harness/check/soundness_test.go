package check_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/history"
)

// logs holds the harness's lines, and then each client's.
type logs [][]history.Event

// interleave merges the logs at random, in bursts of up to burst lines.
func (all logs) interleave(seed uint64, burst int) naive {
	r := rand.New(rand.NewPCG(seed, 1))
	merged := naive{{Type: history.Run, Format: history.Format, Scenario: "simulated"}}
	for rest := slices.Clone(all); len(rest) > 0; {
		i := r.IntN(len(rest))
		n := min(1+r.IntN(burst), len(rest[i]))
		if merged, rest[i] = append(merged, rest[i][:n]...), rest[i][n:]; len(rest[i]) == 0 {
			rest = slices.Delete(rest, i, i+1)
		}
	}
	return append(merged, history.Event{Type: history.End})
}

func judgeEvents(t *testing.T, events naive) *check.Result {
	t.Helper()
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	for i := range events {
		if err := encoder.Encode(&events[i]); err != nil {
			t.Fatal(err)
		}
	}
	result, err := check.Judge(&text)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestACorrectBrokerIsHeld(t *testing.T) {
	t.Parallel()
	causes, vacuous := map[check.Cause]bool{}, 0
	for seed := range uint64(seeds) {
		for _, queues := range [][]history.Event{plainQueues(), queuesWithRules()} {
			result := judgeEvents(t, simulate(seed, queues).interleave(seed, 5))
			// A restart can flag the whole backlog, which leaves order nothing to judge.
			nothingJudged := result.Checks[check.Order].Judged == 0 && len(result.Reasons) == 1
			if nothingJudged {
				vacuous++
			}
			if len(gistOf(result).IDs) > 0 || result.Verdict != check.Held && !nothingJudged {
				t.Fatalf("seed %d: %v %v %v", seed, result.Verdict, gistOf(result).IDs, result.Reasons)
			}
			for _, repeats := range result.Repeats {
				causes[repeats.Cause] = true
			}
		}
	}
	if vacuous > seeds/10 {
		t.Errorf("order judged nothing in %d runs", vacuous)
	}
	if len(causes) != 4 {
		t.Errorf("the simulator made only these repeats: %v", causes)
	}
}

const seeds = 60

// A defect changes logs at a random line. It returns what the check must name, or "" if that line does not suit.
type defect func(all logs, log, line int) string

func loseMessage(all logs, log, line int) string {
	victim, whole := all[log][line], naive(slices.Concat(all...))
	if victim.Type != history.Ack || !slices.Contains([]string{"audit", "urgent", "dead", "far"}, victim.Queue) {
		return ""
	}
	// The simulator's message must be owed to every queue, and end up only here.
	attempts := whole.where(history.Publish, func(p *event) bool { return p.ID == victim.ID })
	sent := &whole[attempts[0]]
	if len(attempts) > 1 || whole.answers(history.Confirm, sent) == nil || whole.answers(history.Return, sent) != nil ||
		victim.Queue == "dead" && whole.has(history.Ack, func(e *event) bool { return e.ID == victim.ID && e.Queue == "orders" }) {
		return ""
	}
	for i := range all {
		all[i] = slices.DeleteFunc(all[i], func(e event) bool { return e.ID == victim.ID && e.Queue == victim.Queue })
	}
	return victim.ID
}

func onDelivery(plant func(log *[]event, line int) string) defect {
	return func(all logs, log, line int) string {
		if all[log][line].Type != history.Deliver {
			return ""
		}
		return plant(&all[log], line)
	}
}

func misroute(log *[]event, line int) string {
	stray := (*log)[line]
	stray.Queue, stray.Sum = "elsewhere", "ignored"
	*log = append(*log, stray, stray)
	return stray.ID
}

func corrupt(log *[]event, line int) string {
	(*log)[line].Sum = "flipped"
	return (*log)[line].ID
}

func isPlain(e event) bool {
	return e.Type == history.Deliver && !*e.Redelivered && (e.Queue == "orders" || e.Queue == "audit")
}

func duplicate(log *[]event, line int) string {
	again := (*log)[line]
	if !isPlain(again) {
		return ""
	}
	*log = slices.Insert(*log, line, slices.Repeat([]event{again}, 1+20*(1-min(again.Try, 1)))...)
	return again.ID
}

func swap(all logs, log, line int) string {
	lines, whole := all[log], naive(slices.Concat(all...))
	next := line + 1 + slices.IndexFunc(lines[line+1:], func(e event) bool { return e.Type == history.Deliver || e.Type == history.Consume })
	a, b := lines[line], lines[next]
	if next == line || !isPlain(a) || !isPlain(b) || a.Chan != b.Chan {
		return ""
	}
	sentA, sentB := whole.named(&a), whole.named(&b)
	if len(sentA) > 1 || len(sentB) > 1 || whole[sentA[0]].Chan != whole[sentB[0]].Chan {
		return ""
	}
	lines[line], lines[next] = b, a
	return a.ID
}

func leaveBehind(all logs, _, line int) string {
	e := &all[0][line%len(all[0])]
	if e.Type != history.Replica {
		return ""
	}
	e.Synced = new(false)
	return e.Queue
}

func TestAPlantedDefectIsNamedExactly(t *testing.T) {
	t.Parallel()
	for name, plant := range map[check.Name]defect{
		check.NoLoss: loseMessage, check.NoPhantom: onDelivery(misroute), check.NoCorruption: onDelivery(corrupt),
		check.NoDuplicates: onDelivery(duplicate), check.Order: swap, check.Resync: leaveBehind,
	} {
		planted := 0
		for seed := range uint64(seeds / 4) {
			all := simulate(seed, [][]history.Event{plainQueues(), queuesWithRules()}[seed%2])
			victim, r := "", rand.New(rand.NewPCG(seed, 2))
			for tries := 0; victim == "" && tries < 300; tries++ {
				if log := r.IntN(len(all)); len(all[log]) > 0 {
					victim = plant(all, log, r.IntN(len(all[log])))
				}
			}
			if victim == "" {
				continue
			}
			planted++
			got := gistOf(judgeEvents(t, all.interleave(seed, 5)))
			if diff := cmp.Diff(map[check.Name][]string{name: {victim}}, got.IDs); diff != "" || got.Verdict != check.Violated {
				t.Fatalf("%s, seed %d: %v\n%s", name, seed, got.Verdict, diff)
			}
		}
		if planted < seeds/10 {
			t.Errorf("%s was planted only %d times", name, planted)
		}
	}
}

// scramble writes valid lines with no broker behind them, over so few names that every rule is met.
func scramble(seed uint64) logs {
	r := rand.New(rand.NewPCG(seed, 3))
	queues, sums := []string{"q", "q", "r"}, []string{"", "a", "a", "a", "b"}
	id := func() string { return fmt.Sprint("m", r.IntN(5)) }
	all := make(logs, 5)
	for _, e := range []event{
		{Type: history.Queue, Queue: "q", Replicas: 2},
		{Type: history.Queue, Queue: "r", Ordered: new(r.IntN(2) == 0), MayRepeat: r.IntN(2) == 0},
		{Type: history.Fault, Fault: "f", Kind: "kill", Target: "a"},
		{Type: history.Effect, Fault: "f", Evidence: "seen"},
		{Type: history.Heal, Fault: "f"},
		{Type: history.Replica, Queue: "q", Node: "a", Synced: new(r.IntN(2) == 0), Backlog: new(r.IntN(2))},
		{Type: history.Replica, Queue: "q", Node: "a", Synced: new(true), Backlog: new(1)},
		{Type: history.Replica, Queue: "q", Node: "b", Synced: new(true), Backlog: new(r.IntN(9))},
		{Type: history.Drained, Queue: "q"},
		{Type: history.Drained, Queue: "r"},
	} {
		if r.IntN(8) > 0 {
			all[0] = append(all[0], e)
		}
	}
	var attempts []event
	tries, begun := map[string]int{}, map[string]bool{}
	for range r.IntN(40) {
		publisher, consumer := 1+r.IntN(5)/4, 3+r.IntN(5)/4
		queue := pick(r, queues)
		at := event{Client: fmt.Sprint(consumer), Chan: fmt.Sprint(queue, r.IntN(3)), Queue: queue}
		switch roll := r.IntN(10); {
		case roll < 2:
			e := event{Type: history.Publish, Client: fmt.Sprint(publisher), Chan: fmt.Sprint(r.IntN(2)), ID: id(), Sum: pick(r, sums)}
			tries[e.ID]++
			e.Try, e.Queues = tries[e.ID], pick(r, [][]string{{}, {"q"}, {"q"}, {"q", "r"}, {"r", "q", "q"}})
			attempts, all[publisher] = append(attempts, e), append(all[publisher], e)
		case roll < 4 && attempts != nil:
			e := pick(r, attempts)
			e.Type = pick(r, []history.Type{history.Confirm, history.Confirm, history.Confirm, history.Nack, history.Return})
			e.Assumed, publisher = r.IntN(6) == 0, int(e.Client[0]-'0')
			all[publisher] = append(all[publisher], e)
		case roll < 8:
			if !begun[at.Client+at.Chan] && seed%3 > 0 {
				at.Type, begun[at.Client+at.Chan] = history.Consume, true
				all[consumer] = append(all[consumer], at)
			}
			at.Type, at.ID, at.Try, at.Sum, at.Redelivered = history.Deliver, id(), r.IntN(3), pick(r, sums), new(r.IntN(3) == 0)
			all[consumer] = append(all[consumer], at)
		default:
			at.Type, at.ID = pick(r, []history.Type{history.Ack, history.Reject, history.Requeue}), id()
			all[consumer] = append(all[consumer], at)
		}
	}
	return all
}

func TestTheNaiveCheckerAgrees(t *testing.T) {
	t.Parallel()
	seen := map[string]bool{}
	compare := func(seed uint64, events naive) {
		want := events.judge()
		if diff := cmp.Diff(want, gistOf(judgeEvents(t, events))); diff != "" {
			t.Fatalf("seed %d (-naive +fast):\n%s", seed, diff)
		}
		for name, verdict := range want.Checks {
			seen[fmt.Sprint(name, verdict)] = true
		}
	}
	for seed := range uint64(20 * seeds) {
		compare(seed, scramble(seed).interleave(seed, 3))
	}
	for seed := range uint64(seeds / 10) {
		compare(seed, simulate(seed, plainQueues()).interleave(seed, 5))
	}
	if len(seen) != 6+6+3 {
		t.Errorf("the histories did not reach every verdict of every check: %v", seen)
	}
}

func TestInterleavingChangesNothing(t *testing.T) {
	t.Parallel()
	summarise := func(r *check.Result) (summary []any) {
		for _, name := range check.Names() {
			if o := r.Checks[name]; o != nil {
				summary = append(summary, name, o.Verdict, o.Count, o.IDs, o.Judged)
			}
		}
		for _, repeats := range r.Repeats {
			summary = append(summary, repeats.Cause, repeats.Deliveries, repeats.Messages)
		}
		return append(summary, r.Verdict, r.Reasons, r.Confirmed, r.Excused)
	}
	for seed := range uint64(3 * seeds) {
		all := scramble(seed)
		switch seed % 20 {
		case 0:
			all = simulate(seed, queuesWithRules())
		case 1, 2, 3, 4, 5:
			all[0] = append(all[0], event{Type: history.Steady, Client: "1"},
				event{Type: history.Queue, Queue: "q", DeadLetter: []string{"r"}},
				event{Type: history.Queue, Queue: "r", DeadLetter: []string{"q"}, Expires: seed%2 == 0})
		}
		want := summarise(judgeEvents(t, all.interleave(0, 1)))
		for order := range uint64(3) {
			if diff := cmp.Diff(want, summarise(judgeEvents(t, all.interleave(order+1, 1<<(5*order))))); diff != "" {
				t.Fatalf("seed %d:\n%s", seed, diff)
			}
		}
	}
}
