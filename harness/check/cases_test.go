package check_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stoat-harness/stoat/harness/check"
)

// A script is a history in short: `type word word ... {extra fields}`, with lines parted by ";".
// Client lines go `publish client/chan id queue,queue` and `deliver client/chan id queue`.
// "sent" is a publish and its confirm, "got" a delivery and its ack, "refused" one and its reject.
func expand(script string) string {
	var text strings.Builder
	for line := range strings.FieldsFuncSeq(script, func(r rune) bool { return r == ';' || r == '\n' }) {
		head, extra, _ := strings.Cut(strings.TrimSuffix(strings.TrimSpace(line), "}"), "{")
		if head == "" {
			continue
		}
		words := append(strings.Fields(head), "", "", "")
		if extra != "" {
			extra = "," + extra
		}
		client, channel, _ := strings.Cut(words[1], "/")
		write := func(kind, fields string) { fmt.Fprintf(&text, `{"type":%q%s%s}`+"\n", kind, fields, extra) }
		attempt := fmt.Sprintf(`,"client":%q,"chan":%q,"id":%q`, client, channel, words[2])
		queues := strings.ReplaceAll(fmt.Sprintf(`,"queues":%q`, strings.FieldsFunc(words[3], func(r rune) bool { return r == ',' })), " ", ",")
		receipt := attempt + fmt.Sprintf(`,"queue":%q`, words[3])
		switch kind := words[0]; kind {
		case "publish":
			write(kind, attempt+queues)
		case "sent":
			write("publish", attempt+queues)
			write("confirm", attempt)
		case "confirm", "nack", "return":
			write(kind, attempt)
		case "deliver", "redeliver":
			write("deliver", receipt+fmt.Sprintf(`,"redelivered":%t`, kind == "redeliver"))
		case "got", "refused":
			write("deliver", receipt+`,"redelivered":false`)
			write(map[string]string{"got": "ack", "refused": "reject"}[kind], receipt)
		case "ack", "reject", "requeue":
			write(kind, receipt)
		case "consume":
			write(kind, fmt.Sprintf(`,"client":%q,"chan":%q,"queue":%q`, client, channel, words[2]))
		case "queue", "drained":
			for name := range strings.SplitSeq(words[1], ",") {
				write(kind, fmt.Sprintf(`,"queue":%q`, name))
			}
		case "run":
			write(kind, `,"format":1,"scenario":"s"`)
		default:
			write(kind, "")
		}
	}
	return text.String()
}

// sound is traffic that holds by itself, so that a case shows only what it adds.
const sound = "sent z/1 z1 base; sent z/1 z2 base; got y/1 z1 base; got y/1 z2 base; drained base;"

const bite = `fault {"fault":"f","kind":"kill","target":"a"}; effect {"fault":"f","evidence":"seen"}; heal {"fault":"f"};`

func judgeScript(t *testing.T, script string, explain ...string) *check.Result {
	t.Helper()
	result, err := check.Judge(strings.NewReader(expand(script)), explain...)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// testCase wants the run's verdict, and then each check that is not held, as in "violated loss=a,b order?".
type testCase struct{ name, script, want string }

func runCases(t *testing.T, before, after string, cases []testCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			result := judgeScript(t, before+c.script+after)
			got := []string{result.Verdict.String()}
			for _, name := range check.Names() {
				switch o := result.Checks[name]; {
				case o == nil:
				case o.Verdict == check.Violated:
					got = append(got, fmt.Sprintf("%s=%s", name, strings.Join(slices.Sorted(slices.Values(o.IDs)), ",")))
				case o.Verdict == check.Inconclusive:
					got = append(got, string(name)+"?")
				}
			}
			if strings.Join(got, " ") != c.want {
				t.Errorf("got %s, want %s; reasons: %q", got, c.want, result.Reasons)
			}
			if result.Verdict != check.Violated && (result.Verdict == check.Held) != (len(result.Reasons) == 0) {
				t.Errorf("%v with reasons %q", result.Verdict, result.Reasons)
			}
		})
	}
}

func TestChecks(t *testing.T) {
	const two = "sent p/1 a q; sent p/2 b q; drained q;"
	runCases(t, "run;"+sound, ";end", []testCase{
		{"delivered but never settled", "sent p/1 a q; deliver w/1 a q; requeue w/1 a q; drained q", "violated loss=a"},
		{"acknowledged but never delivered", "sent p/1 a q; ack w/1 a q; drained q", "violated loss=a"},
		{"lost from two queues counts once", "sent p/1 a q,r; drained q,r", "violated loss=a"},
		{"unanswered, nacked and returned are not owed",
			"publish p/1 a q; publish p/1 b q; nack p/1 b; publish p/1 c q; return p/1 c; confirm p/1 c; drained q", "held"},
		{"owed and never drained", "sent p/1 a q; got w/1 a q", "inconclusive loss?"},
		{"an assumed confirm is owed", `sent p/1 a q {"assumed":true}; drained q`, "violated loss=a"},
		{"no other check sees a phantom", `sent p/1 a {"sum":"x"}; got w/1 a q {"sum":"y"}; got w/1 a q`, "violated phantom=a"},
		{"any attempt's sum will do", `sent p/1 a q {"sum":"x"}; sent p/1 a q {"sum":"y","try":2}; got w/1 a q {"sum":"y","try":1}; drained q`, "held"},
		{"an empty sum is a sum", `sent p/1 a q {"sum":"x"}; got w/1 a q {"sum":""}; drained q`, "violated corruption=a"},
		{"a retry may arrive twice", `publish p/1 a q; sent p/2 a q {"try":2}; got w/1 a q; got w/1 a q; drained q`, "held"},
		{"but not twice as one try", `publish p/1 a q; sent p/2 a q {"try":2}; got w/1 a q {"try":2}; got w/1 a q {"try":2}; drained q`, "violated duplicates=a"},
		{"a confirm orders across chans", two + "got w/1 b q; got w/1 a q", "violated order=a"},
		{"an assumed one does not", `sent p/1 a q {"assumed":true}; sent p/2 b q; drained q; got w/1 b q; got w/1 a q`, "held"},
		{"although its chan does", `sent p/1 a q {"assumed":true}; sent p/1 b q; drained q; got w/1 b q; got w/1 a q`, "violated order=a"},
		{"precedes is not transitive", "publish p/1 a q; sent p/1 b; sent p/2 c q; drained q; got w/1 c q; got w/1 a q", "held"},
		{"consume orders across subscriptions", two + "consume w/1 q; got w/1 b q; consume w/2 q; got w/2 a q", "violated order=a"},
		{"but not concurrent ones", two + "consume w/1 q; consume w/2 q; got w/1 b q; got w/2 a q", "held"},
		{"a flagged backlog is judged with one consume", two + "consume w/1 q; got w/1 b q; redeliver w/1 a q; ack w/1 a q", "violated order=a"},
		{"and not with two", two + "consume v/1 q; consume w/1 q; got w/1 b q; redeliver w/1 a q; ack w/1 a q", "held"},
		{"an unmet expectation", `expect {"what":"x","met":true}; expect {"what":"y","met":false}`, "violated expect=y"},
	})
}

func TestVerdicts(t *testing.T) {
	const (
		lost       = "sent p/1 a q; drained q;"
		waiveLoss  = `waive {"check":"loss","reason":"r"};`
		replicated = `queue base {"replicas":2};` + bite
	)
	replica := func(node string, synced bool, backlog int) string {
		return fmt.Sprintf(`replica {"queue":"base","node":%q,"synced":%t,"backlog":%d};`, node, synced, backlog)
	}
	runCases(t, "", "", []testCase{
		{"no end outweighs a violation", "run;" + sound + lost, "inconclusive loss? phantom? duplicates? order?"},
		{"nothing owed", "run; end", "inconclusive"},
		{"nothing judged for order", "run; sent p/1 a q; got w/1 a q; drained q; end", "inconclusive order?"},
		{"only promises decide", `run {"promises":["order"]};` + sound + lost + "end", "held loss=a"},
		{"a promise that does not apply", `run {"promises":["corruption"]};` + sound + "end", "inconclusive"},
		{"every check waived", `run;` + sound + waiveLoss + `waive {"check":"phantom","reason":"r"};
			waive {"check":"duplicates","reason":"r"}; waive {"check":"order","reason":"r"}; end`, "inconclusive"},
	})
	runCases(t, "run;"+sound, ";end", []testCase{
		{"a fault with no effect", `fault {"fault":"f","kind":"kill","target":"a"}; effect {"fault":"g","evidence":"e"}`, "inconclusive"},
		{"a doubt", `doubt {"reason":"no backlog"}`, "inconclusive"},
		{"a violation outweighs a doubt", lost + `doubt {"reason":"no backlog"}`, "violated loss=a"},
		{"a waiver", lost + waiveLoss, "held loss=a"},
		{"a promise outweighs a waiver", `promise {"check":"loss"};` + lost + waiveLoss, "violated loss=a"},
		{"a late promise adds to the default", lost + `promise {"check":"order"}`, "violated loss=a"},
		{"and must apply", `promise {"check":"resync"}`, "inconclusive"},
		{"no replica line", replicated, "inconclusive resync?"},
		{"the last replica line stands", replicated + replica("a", false, 0) + replica("a", true, 5) + replica("b", true, 5), "held"},
		{"no backlog", replicated + replica("a", true, 0) + replica("b", true, 5), "inconclusive resync?"},
		{"one node twice is one replica", replicated + replica("a", true, 0) + replica("a", true, 0), "violated resync=base"},
	})
}

func TestBadInputAcrossLines(t *testing.T) {
	for script, want := range map[string]string{
		`run; sent p/1 a q; publish o/2 a q {"try":1}`:                   "line 4: publish repeats an attempt",
		`run; publish p/1 a q; publish p/1 a q {"try":2}; publish p/1 a`: "line 4: publish repeats an attempt",
		`run; confirm p/1 a; publish p/1 a q`:                            "line 2: confirm answers an attempt that client \"p\" has not made",
		`run; publish p/1 a q; nack o/1 a`:                               "line 3: nack answers an attempt that client \"o\" has not made",
		`run; publish p/1 a q {"try":2}; return p/1 a; bogus`:            "line 3: return answers an attempt",
		`run {"promises":[]}`:                                            "line 1: run promises nothing",
		`run {"promises":["loss","speed"]}`:                              `line 1: unknown check "speed"`,
		`run; waive {"check":"Loss","reason":"r"}`:                       `line 2: unknown check "Loss"`,
	} {
		if _, err := check.Judge(strings.NewReader(expand(script))); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", script, err, want)
		}
	}
}
