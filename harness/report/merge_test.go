package report_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/report"
)

func shardFolder(t *testing.T, shard string, p play) string {
	t.Helper()
	dir, summary := resultFolder(t, p, play{name: "left out", leftOut: true})
	summary.Shard = shard
	must(t, summary.Save(dir))
	return dir
}

func TestAMergeHoldsOnlyWithEachShardOnce(t *testing.T) {
	for shards, reason := range map[string]string{
		"2/2 1/2":     `^$`,
		"1/3 3/3":     `^shard 2/3 is missing$`,
		"1/2 2/2 2/2": `^shard 2/2 is given twice$`,
		"1/1 2/3":     `not from the split into 1`,
		"1/1 3/2":     `not like 2/4`,
		"1/1 absent":  `absent has no results`,
		"1/999999999": `999999988 more are missing$`,
	} {
		var dirs []string
		for shard := range strings.FieldsSeq(shards) {
			if shard == "absent" {
				dirs = append(dirs, filepath.Join(t.TempDir(), shard))
			} else {
				dirs = append(dirs, shardFolder(t, shard, play{}))
			}
		}
		g, out := NewWithT(t), t.TempDir()
		_, err := report.Merge(out, dirs...)
		must(t, err)
		merged, err := report.Load(out)
		must(t, err)
		g.Expect(merged.Reason).To(MatchRegexp(reason))
		want := check.Inconclusive
		if reason == `^$` {
			want = check.Held
		}
		g.Expect(merged.Verdict).To(Equal(want), shards)
		g.Expect(merged.NotApplicable).To(HaveLen(1))
	}
}

func TestShardsOfDifferentSuitesDoNotAddUp(t *testing.T) {
	other, summary := resultFolder(t, play{})
	summary.Shard, summary.ShardOf = "2/2", "another suite"
	must(t, summary.Save(other))
	NewWithT(t).Expect(report.Merge(t.TempDir(), shardFolder(t, "1/2", play{}), other)).To(HaveValue(And(
		HaveField("Verdict", check.Inconclusive), HaveField("Reason", ContainSubstring("split from other scenarios or images")))))
}

func TestOneShardAloneIsInconclusiveUnlessItIsViolated(t *testing.T) {
	g := NewWithT(t)
	g.Expect(report.Whole(shardFolder(t, "1/2", play{}))).To(HaveField("Verdict", check.Inconclusive))
	g.Expect(report.Whole(shardFolder(t, "1/2", play{loseEvery: 9}))).To(HaveField("Verdict", check.Violated))
}

func TestAMergedFolderStandsOnItsOwn(t *testing.T) {
	g, out := NewWithT(t), t.TempDir()
	outside, inside := shardFolder(t, "1/2", play{messages: 10, log: "kept"}), filepath.Join(out, "second")
	must(t, os.Rename(shardFolder(t, "2/2", play{messages: 20}), inside))
	put(t, outside, "interop.json", `{"cells":[{"from":"a","extra":1}]}`)
	put(t, inside, "interop.json", `{"cells":[{"from":"b"}]}`)
	put(t, out, "verify.json", "from an earlier merge")
	for range 2 {
		g.Expect(report.Merge(out, outside, inside)).To(HaveField("Verdict", check.Held))
	}
	moved := filepath.Join(t.TempDir(), "moved")
	must(t, os.RemoveAll(outside))
	must(t, os.Rename(out, moved))

	merged, err := report.Load(moved)
	must(t, err)
	for i, confirmed := range []int{10, 20} {
		g.Expect(check.File(filepath.Join(moved, merged.Scenarios[i].History))).To(HaveField("Confirmed", confirmed))
	}
	g.Expect(contentOf(t, filepath.Join(moved, filepath.Dir(merged.Scenarios[0].History)), "rabbit.log")).To(Equal("kept"))
	g.Expect(contentOf(t, moved, "interop.json")).To(MatchJSON(`{"cells":[{"from":"a","extra":1},{"from":"b"}]}`))
	g.Expect(filepath.Join(moved, "verify.json")).NotTo(BeAnExistingFile())
}

func TestMergeRefuses(t *testing.T) {
	g := NewWithT(t)
	dir, summary := resultFolder(t, play{})
	_, err := report.Merge(dir+"/.", dir)
	g.Expect(err).To(MatchError(ContainSubstring("would overwrite")))
	_, err = report.Merge(t.TempDir(), t.TempDir())
	g.Expect(err).To(MatchError(fs.ErrNotExist))
	summary.Scenarios[0].History = "../elsewhere/history.jsonl"
	must(t, summary.Save(dir))
	_, err = report.Merge(t.TempDir(), dir)
	g.Expect(err).To(MatchError(ContainSubstring("outside the result folder")))
}

func TestAMergedVerificationKeepsItsCaveats(t *testing.T) {
	dir, out := t.TempDir(), t.TempDir()
	must(t, (&report.Verification{Cells: []report.VerifyCell{{Verdict: check.Held}}, Caveats: []string{"one queue was left out"}}).Save(dir))
	summary, err := report.Merge(out, dir)
	must(t, err)
	_, _, text := published(t, out, summary)
	NewWithT(t).Expect(text).To(ContainSubstring("one queue was left out"))
}
