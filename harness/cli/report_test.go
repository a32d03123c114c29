package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestReportAndCompareEndWithTheirVerdict(t *testing.T) {
	t.Chdir(t.TempDir())
	for dir, fields := range map[string][2]string{"good": {"", "held"}, "bad": {"", "violated"}, "one": {"1/2", "held"}, "two": {"2/2", "held"}, "torn": {"", "inconclusive"}, "full": {"", "held"}} {
		summary := fmt.Sprintf(`{"shard":%q,"verdict":%[2]q,"scenarios":[{"name":"a","expected":"held","verdict":%[2]q}]}`, fields[0], fields[1])
		if err := os.Mkdir(dir, 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, "summary.json"), []byte(summary), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Mkdir("full/report.html.draft", 0o755); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		command func() *cobra.Command
		args    string
		code    int
		prints  string
	}{
		{reportCommand, "good", exitHeld, "report: good/report.html"},
		{reportCommand, "bad --json", exitViolated, `{"verdict":"violated"`},
		{reportCommand, "one", exitInconclusive, "shard 2/2 is missing"},
		{reportCommand, "one two --out all", exitHeld, "2 scenarios held"},
		{reportCommand, "one two", exitBadInput, "need --out"},
		{reportCommand, "nowhere", exitBadInput, "not a result folder"},
		{reportCommand, "full", exitInconclusive, "report.html.draft"},
		{compareCommand, "bad good", exitHeld, "no regression: 1 fixed"},
		{compareCommand, "good bad --json", exitViolated, `"change":"new violation"`},
		{compareCommand, "torn torn", exitInconclusive, "still not passing"},
		{compareCommand, "good nowhere", exitBadInput, "not a result folder"},
	} {
		var out strings.Builder
		command := c.command()
		command.SetArgs(strings.Fields(c.args))
		command.SetOut(&out)
		command.SetErr(&out)
		if code := exitCode(command.Execute()); code != c.code || !strings.Contains(out.String(), c.prints) {
			t.Errorf("%s %s: exit %d, want %d and %q in:\n%s", command.Name(), c.args, code, c.code, c.prints, out.String())
		}
	}
}
