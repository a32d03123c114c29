package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/report"
	_ "github.com/stoat-harness/stoat/scenarios"
)

// stoatSays runs a command line with a cache of its own, so that it sees no cluster of the user's.
func stoatSays(t *testing.T, words ...string) (printed string, err error) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", "")
	var out strings.Builder
	root := rootCommand(words)
	root.SetOut(&out)
	root.SetErr(&out)
	err = root.Execute()
	return out.String(), err
}

func TestMistakesAreBadUsageAndSayWhatWasMeant(t *testing.T) {
	t.Chdir(t.TempDir()) // bad usage leaves a summary in the default result folder
	for line, want := range map[string]string{
		"lsit":                     "list",
		"list --lables gate":       `did you mean "--labels"`,
		"list --labels qourum":     `did you mean "quorum"`,
		"list reordres":            "a publisher that reorders",
		"fault partiton rabbit":    `did you mean "partition"`,
		"fault kill mirror1":       `did you mean "mirror-1"`,
		"fault kill rabbit rabbit": "twice",
		"fault pause":              "stoat fault pause NODE",
		"fault kill rabbit":        "stoat up",
		"compare old":              "stoat compare OLD NEW",
		"replay":                   "stoat replay PLAN",
		"up --nodes 4":             "1 to 3",
	} {
		_, err := stoatSays(t, strings.Fields(line)...)
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(want)), line)
		NewWithT(t).Expect(exitCode(err)).To(Equal(exitBadInput), line)
	}
}

func TestABadRunLeavesNoEarlierPass(t *testing.T) {
	for _, flags := range []string{"--nope", "--repeat x", "--repeat 0", "--repeat 99999", "--max-stall 5", "--shard 3/2", "--up", "--image a --image a", "nonesuch"} {
		g, out := NewWithT(t), t.TempDir()
		for _, file := range []string{"summary.json", report.PageFile, report.MarkdownFile, "junit.xml"} {
			g.Expect(os.WriteFile(filepath.Join(out, file), []byte(`{"verdict":"held","stale":1,"scenarios":[]}`), 0o644)).To(Succeed())
		}
		_, err := stoatSays(t, append(strings.Fields("run "+flags), "--out", out)...)
		g.Expect(exitCode(err)).To(Equal(exitBadInput), flags)
		g.Expect(report.Load(out)).To(And(HaveField("Verdict", check.Inconclusive), HaveField("Reason", err.Error())), flags)
		for _, file := range []string{report.PageFile, report.MarkdownFile, "junit.xml"} {
			g.Expect(os.ReadFile(filepath.Join(out, file))).NotTo(ContainSubstring(`"stale"`), flags)
		}
	}
}

func TestOnlyShardsOfTheSameScenariosAndImagesBelongTogether(t *testing.T) {
	g := NewWithT(t)
	t.Setenv("PATH", t.TempDir()) // so each run ends in its set-up
	t.Setenv("DOCKER_HOST", "unix://"+t.TempDir()+"/none.sock")
	shardOf := func(flags string) string {
		out := t.TempDir()
		_, err := stoatSays(t, append(strings.Fields("run "+flags), "--out", out)...)
		g.Expect(exitCode(err)).To(Equal(exitInconclusive), flags)
		summary, err := report.Load(out)
		g.Expect(err).NotTo(HaveOccurred())
		return summary.ShardOf
	}
	first := shardOf("--shard 1/2")
	g.Expect(shardOf("--shard 2/2 --labels GATE")).To(Equal(first))
	g.Expect(shardOf("--shard 2/2 --labels all")).NotTo(Equal(first))
	g.Expect(shardOf("--shard 2/2 --image 4.1")).NotTo(Equal(first))
}

func TestAnUnquotedCommandLeavesNoEarlierPass(t *testing.T) {
	g, out := NewWithT(t), t.TempDir()
	g.Expect(os.WriteFile(filepath.Join(out, "summary.json"), []byte(`{"verdict":"held","scenarios":[]}`), 0o644)).To(Succeed())
	_, err := stoatSays(t, "verify", "--app", "node", "worker.js", "--out", out)
	g.Expect(err).To(MatchError(ContainSubstring("in quotes")))
	g.Expect(exitCode(err)).To(Equal(exitBadInput))
	g.Expect(report.Load(out)).To(HaveField("Reason", ContainSubstring("in quotes")))
}

func TestJSONIsAllThatIsPrinted(t *testing.T) {
	for line, key := range map[string]string{"list --json": "scenarios", "version --json": "version", "fault --json": "faults"} {
		g := NewWithT(t)
		printed, err := stoatSays(t, strings.Fields(line)...)
		g.Expect(err).NotTo(HaveOccurred())
		var object map[string]any
		g.Expect(json.Unmarshal([]byte(printed), &object)).To(Succeed())
		g.Expect(object[key]).NotTo(BeEmpty(), line)
	}
}

func TestTheShellCompletesLabelsFaultsAndNodes(t *testing.T) {
	for line, want := range map[string]string{
		"run --labels": "quorum\n", "fault": "kill\t", "fault kill": "mirror-2\n", "run": "hello from Node", "verify --faults": "wipe\n",
		"soak --unsafe": "lone-disk\n",
	} {
		NewWithT(t).Expect(stoatSays(t, append(strings.Fields("__complete "+line), "")...)).To(ContainSubstring(want))
	}
}

func TestDoctorNamesWhatIsMissingWithAFix(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	t.Setenv("DOCKER_HOST", "unix://"+t.TempDir()+"/none.sock")
	printed, err := stoatSays(t, "doctor")
	NewWithT(t).Expect(exitCode(err)).To(Equal(exitInconclusive))
	NewWithT(t).Expect(printed).To(MatchRegexp(`(?s)✗ node .*\n +fix: .*install.*✗ python3 .*✗ docker .*fix: .*DOCKER_HOST`))
}
