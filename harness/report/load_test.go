package report_test

import (
	"encoding/json"
	"io/fs"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/report"
)

func TestASummaryOfFormat1LoadsWhole(t *testing.T) {
	stored, windows := contentOf(t, "testdata/format-1", "summary.json"), t.TempDir()
	put(t, windows, "summary.json", "\ufeff"+strings.ReplaceAll(stored, "\n", "\r\n"))
	for _, dir := range []string{"testdata/format-1", windows} {
		summary, err := report.Load(dir)
		must(t, err)
		NewWithT(t).Expect(json.Marshal(summary)).To(MatchJSON(stored))
	}
}

func TestLoadHoldsOnlyIfEveryFieldAgrees(t *testing.T) {
	for text, want := range map[string]check.Verdict{
		`{"verdict":"held","scenarios":[{"name":"a","verdict":"held","expected":"held"}]}`:                   check.Held,
		`{"verdict":"held","scenarios":[{"name":"a","verdict":"held","expected":"held","passed":false}]}`:    check.Inconclusive,
		`{"verdict":"held","scenarios":[{"name":"a","verdict":"held","expected":"violated","passed":true}]}`: check.Inconclusive,
		`{"verdict":"held","scenarios":[{"name":"a","verdict":"violated","expected":"held","passed":true}]}`: check.Violated,
		`{"verdict":"inconclusive","scenarios":[{"name":"a","verdict":"held","expected":"held"}]}`:           check.Inconclusive,
		`{"verdict":"held","scenarios":[{"name":"a"}]}`:                                                      check.Inconclusive,
		`{"verdict":"held","scenarios":[]}`:                                                                  check.Inconclusive,
	} {
		dir := t.TempDir()
		put(t, dir, "summary.json", text)
		NewWithT(t).Expect(report.Load(dir)).To(HaveField("Verdict", want), text)
	}
}

func TestLoadNamesWhatIsWrong(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	_, err := report.Load(dir)
	g.Expect(err).To(MatchError(fs.ErrNotExist))
	for text, want := range map[string]string{
		`{"format":2,"scenarios":{"a":1}}`:    "upgrade stoat",
		"{\n\"scenarios\":[":                  "line 2 is not JSON",
		"":                                    "line 1 is not JSON",
		`[]`:                                  "unexpected array",
		`{}`:                                  "no list of scenarios",
		`{"scenarios":[null]}`:                "without a name",
		`{"verdict":"maybe","scenarios":[]}`:  `unknown verdict "maybe"`,
		"\xff\xfe{\x00}\x00":                  "UTF-16",
		strings.Repeat(`{"scenarios":[`, 1e4): "max depth",
	} {
		put(t, dir, "summary.json", text)
		_, err := report.Load(dir)
		g.Expect(err).To(MatchError(And(ContainSubstring(want), ContainSubstring("summary.json"))))
	}
	_, err = report.Load(dir + "/summary.json")
	g.Expect(err).To(MatchError(ContainSubstring("name the result folder")))
}
