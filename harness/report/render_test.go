package report_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	markdownhtml "github.com/yuin/goldmark/v2/renderer/html"
	"golang.org/x/net/html"

	"github.com/stoat-harness/stoat/harness/budget"
	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/report"
)

// parsed gives a page's elements with the names of their attributes, and its text.
func parsed(t *testing.T, page string) (elements []string, text string) {
	t.Helper()
	root, err := html.Parse(strings.NewReader(page))
	must(t, err)
	var words strings.Builder
	for node := range root.Descendants() {
		if node.Type == html.TextNode && node.Parent.Data != "style" {
			words.WriteString(node.Data)
		} else if node.Type == html.ElementNode {
			element := node.Data
			for _, attribute := range node.Attr {
				element += " " + attribute.Key
			}
			elements = append(elements, element)
		}
	}
	return elements, words.String()
}

func published(t *testing.T, dir string, summary *report.Summary) (verdict check.Verdict, page, text string) {
	t.Helper()
	conclusion, err := report.Publish(dir, summary)
	must(t, err)
	page = contentOf(t, dir, report.PageFile)
	_, text = parsed(t, page)
	return conclusion.Verdict, page, text
}

func TestUsersTextStaysText(t *testing.T) {
	g := NewWithT(t)
	harmless, attacked := folderSaying(t, strings.Repeat("x", len(hostile))), folderSaying(t, hostile)
	want, _ := parsed(t, contentOf(t, harmless, report.PageFile))
	got, text := parsed(t, contentOf(t, attacked, report.PageFile))
	g.Expect(got).To(Equal(want))
	g.Expect(text).To(And(ContainSubstring(hostile), ContainSubstring("logged </title>")))
	g.Expect(contentOf(t, attacked, report.PageFile)).NotTo(MatchRegexp(`href="(?:[^#.]|\.[^/])`))

	fromMarkdown := func(dir string) ([]string, string) {
		var page strings.Builder
		source := []byte(contentOf(t, dir, report.MarkdownFile))
		document := parser.New(parser.WithExtensions(extension.NewGFMParser())).Parse(source)
		must(t, markdownhtml.New(markdownhtml.WithExtensions(extension.NewGFMHTMLRenderer()), markdownhtml.WithUnsafe()).Render(&page, source, document))
		return parsed(t, page.String())
	}
	want, _ = fromMarkdown(harmless)
	got, text = fromMarkdown(attacked)
	g.Expect(got).To(And(Equal(want), ContainElement("table")))
	g.Expect(strings.ReplaceAll(text, "\u200b", "")).To(ContainSubstring("violated: " + strings.ReplaceAll(hostile, "\n", " ")))
}

func TestTheTopOfThePageAnswers(t *testing.T) {
	for name, test := range map[string]struct {
		plays  []play
		change func(*report.Summary)
		want   check.Verdict
		says   string
	}{
		"a loss":           {[]play{{}, {loseEvery: 100}}, nil, check.Violated, `(?s)ship\?No .*m100: confirmed.*after fault f1`},
		"no end":           {[]play{{unfinished: true}}, nil, check.Inconclusive, `Not proven`},
		"nothing":          {nil, nil, check.Inconclusive, `No scenario ran`},
		"a missed control": {[]play{{control: true}}, nil, check.Inconclusive, `Not proven`},
		"one shard":        {[]play{{}}, func(s *report.Summary) { s.Shard = "2/4" }, check.Held, `ship\?Shard 2/4 held`},
		"stand-ins and timers": {[]play{{}}, func(s *report.Summary) {
			s.Scenarios[0].StandIn, s.Scenarios[0].Notes = true, []string{"net_ticktime is shortened"}
		}, check.Held, `ship\?Yes(?s).*Stand-in images: RabbitMQ 4.2.5.*In 1 scenario, net_ticktime is shortened`},
		"a summary that the history contradicts": {[]play{{loseEvery: 100}}, func(s *report.Summary) {
			s.Scenarios[0].Verdict, s.Scenarios[0].Passed = check.Held, true
		}, check.Inconclusive, `the summary says held, but the history is violated`},
		"a history elsewhere": {[]play{{}}, func(s *report.Summary) { s.Scenarios[0].History = "../x" }, check.Held, `history of 1 scenario cannot be read`},
	} {
		t.Run(name, func(t *testing.T) {
			dir, summary := resultFolder(t, test.plays...)
			if test.change != nil {
				test.change(summary)
			}
			verdict, page, _ := published(t, dir, summary)
			top, _, _ := strings.Cut(page, "</header>")
			_, text := parsed(t, top)
			NewWithT(t).Expect(verdict).To(Equal(test.want))
			NewWithT(t).Expect(text).To(MatchRegexp(test.says))
		})
	}
}

func TestACaughtControlDoesNotLookLikeAFailure(t *testing.T) {
	g := NewWithT(t)
	dir, summary := resultFolder(t, play{control: true, loseEvery: 10})
	verdict, page, text := published(t, dir, summary)
	g.Expect(verdict).To(Equal(check.Held))
	g.Expect(text).To(ContainSubstring("10 of 100 confirmed, caught as it should be"))
	g.Expect(page + contentOf(t, dir, report.MarkdownFile)).NotTo(MatchRegexp(`class="[^"]*(bad|unsure)|✗|❌|violated`))
}

func TestAScenarioShowsItsTimelineAndTheLogAroundItsFault(t *testing.T) {
	// The client's first event is at 1 s, so the history starts at 11:00:00, and the fault comes at 1.499 s.
	log := "2027-01-04 11:00:01.000000+00:00 [info] <0.1.0> connection has a client-provided name: go-1\r\n"
	for i := range 200 {
		log += fmt.Sprintf("\x1b[38;5;214m2027-01-04 11:00:01.%03d000+00:00 [warning] <0.1.0> news %d.\x1b[0m\r\n", i*5, i)
	}
	dir, summary := resultFolder(t, play{messages: 1000, stall: 2 * time.Second, resync: 250 * time.Millisecond, log: log})
	_, page, text := published(t, dir, summary)
	g := NewWithT(t)
	for _, want := range []string{
		"2slongest stall", "250msresync time", "512µsp99", "Confirms peak 1,000/s", "Deliveries peak 1,000/s",
		"orders is led by orders", "in step on mirror-1, with a backlog of 7", "1.50srabbitnews 100.",
	} {
		g.Expect(text).To(ContainSubstring(want))
	}
	g.Expect(text).NotTo(ContainSubstring("news 10."))
	// The run lasts 4 s, and the chart is 1,000 wide.
	g.Expect(page).To(And(ContainSubstring(`class="band" d="M375 0h500`), ContainSubstring(`leader" d="M250 `), ContainSubstring(`synced" d="M937 `)))
}

func TestAReplicaThatStaysBehindGivesNoResyncTime(t *testing.T) {
	dir, summary := resultFolder(t, play{resync: time.Millisecond, behind: true})
	_, _, text := published(t, dir, summary)
	NewWithT(t).Expect(text).To(And(ContainSubstring("behind on mirror-2"), Not(ContainSubstring("resync time"))))
}

func TestARetryHidesNoLatency(t *testing.T) {
	dir, summary := resultFolder(t, play{})
	put(t, dir, summary.Scenarios[0].History, `{"t":0,"type":"run","format":1,"scenario":"a"}
		{"t":0,"type":"publish","client":"p","chan":"1","id":"m","queues":["q"]}
		{"t":500,"type":"publish","client":"p","chan":"2","id":"m","try":2,"queues":["q"]}
		{"t":512,"type":"confirm","client":"p","chan":"2","id":"m","try":2}`+"\n")
	_, _, text := published(t, dir, summary)
	NewWithT(t).Expect(text).To(ContainSubstring("512µsp99"))
}

func TestAScenarioShowsItsBudgetsAndMishaps(t *testing.T) {
	dir, summary := resultFolder(t, play{})
	s := summary.Scenarios[0]
	s.Repeat, s.OutOfMemory, s.Budgets = 2, []string{"rabbit"}, []budget.Outcome{{Kind: budget.Stall, Limit: "1s", Measured: "3s"}}
	_, _, text := published(t, dir, summary)
	NewWithT(t).Expect(text).To(MatchRegexp(`(?s)a run 2.*killed rabbit for lack of memory.*✗stall3s; at most 1s`))
}

func TestAFolderWithOnlyATableRenders(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	g.Expect(report.Render(dir, nil)).To(MatchError(fs.ErrNotExist))
	const cells = `{"cells":[{"from":"go","to":"pika","case":"text","result":"same","more":1},
		{"from":"go","to":"pika","case":"int8","result":"%s","sent":-1,"received":"255"}]}`
	put(t, dir, "interop.json", fmt.Sprintf(cells, "changed"))
	verdict, _, text := published(t, dir, nil)
	g.Expect(verdict).To(Equal(check.Held))
	g.Expect(text).To(And(ContainSubstring("Not all"), ContainSubstring("1 of 2 same1 changed"), ContainSubstring("int8changed-1255")))
	put(t, dir, "interop.json", `{"cells":[{"from":"go","to":"ruby","case":"int8","result":"not run"}]}`)
	g.Expect(report.Publish(dir, nil)).To(HaveField("Verdict", check.Inconclusive))
	put(t, dir, "interop.json", `{"new":[{}],"cells":[{"from":"go","to":"node","case":"int8","result":"changed","new":true,"by":["node"]}]}`)
	verdict, _, text = published(t, dir, nil)
	g.Expect(verdict).To(Equal(check.Violated))
	g.Expect(text).To(ContainSubstring("changed, new"))

	must(t, (&report.Verification{Cells: []report.VerifyCell{
		{Queue: "audit", Fault: "kill", Verdict: check.Violated, Detail: "lost 3", Advice: "replicate it"},
		{Queue: "orders", Fault: "pause", Verdict: check.Held},
	}}).Save(dir))
	verdict, _, text = published(t, dir, nil)
	g.Expect(verdict).To(Equal(check.Violated))
	g.Expect(text).To(And(ContainSubstring("audit✗ violatedlost 3not tried"), ContainSubstring("replicate itaudit under kill")))

	put(t, dir, "verify.json", "{")
	g.Expect(report.Render(dir, nil)).To(MatchError(ContainSubstring("verify.json: line 1")))
	g.Expect(filepath.Join(dir, report.PageFile)).NotTo(BeAnExistingFile())
}

func TestALargeRunThatFailsEverywhereStaysSmall(t *testing.T) {
	log := strings.Repeat("2027-01-04 11:00:00.000000+00:00 [error] <0.1.0> "+strings.Repeat("<", 300)+"\n", 40)
	dir, summary := resultFolder(t, play{messages: 20, loseEvery: 4, queue: strings.Repeat("&", 255), log: log})
	one := *summary.Scenarios[0]
	summary.Scenarios = nil
	for i := range 150 {
		s := one
		s.Name, s.Reason = fmt.Sprintf("scenario %d.", i), strings.Repeat("<", 2000)
		summary.Scenarios = append(summary.Scenarios, &s)
	}
	must(t, report.Render(dir, summary))
	g, page, markdown := NewWithT(t), contentOf(t, dir, report.PageFile), contentOf(t, dir, report.MarkdownFile)
	g.Expect(len(page)).To(BeNumerically("<", 5_000_000))
	g.Expect(strings.Count(page, `class="chart"`)).To(Equal(150))
	g.Expect(len(markdown)).To(BeNumerically("<", 65_536))
	g.Expect(markdown).To(ContainSubstring("cut short"))
}

func TestHalfAReportIsNotLeft(t *testing.T) {
	for _, blocked := range []string{report.PageFile, report.MarkdownFile} {
		g := NewWithT(t)
		dir, summary := resultFolder(t, play{})
		must(t, os.Mkdir(filepath.Join(dir, blocked+".draft"), 0o755))
		g.Expect(report.Render(dir, summary)).NotTo(Succeed())
		g.Expect([]string{filepath.Join(dir, report.PageFile), filepath.Join(dir, report.MarkdownFile)}).To(HaveEach(Not(BeAnExistingFile())))
	}
}
