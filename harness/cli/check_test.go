package cli

import (
	"os"
	"runtime/debug"
	"strings"
	"testing"
)

func TestCheckCommand(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	const dir = "../../testdata/histories/written-"
	held, err := os.ReadFile(dir + "delayed-retry.held.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		args, stdin string
		code        int
		prints      string
	}{
		{"-", string(held), exitHeld, "✓ no loss"},
		{"- --json", string(held[:len(held)-5]), exitInconclusive, `{"verdict":"inconclusive"`},
		{dir + "early-ack.violated-loss.jsonl --explain m2", "", exitViolated, "✗ loss: confirmed, then passed on by a rule, but queue mail"},
		{"- --explain m9", string(held), exitBadInput, `no message has the id "m9"`},
		{"-", "", exitBadInput, "line 1: the history is empty"},
		{"missing.jsonl", "", exitBadInput, "no such file"},
	} {
		var out strings.Builder
		command := checkCommand()
		command.SetArgs(strings.Fields(c.args))
		command.SetIn(strings.NewReader(c.stdin))
		command.SetOut(&out)
		command.SetErr(&out)
		if code := exitCode(command.Execute()); code != c.code || !strings.Contains(out.String(), c.prints) {
			t.Errorf("check %s: exit %d, want %d and %q in:\n%s", c.args, code, c.code, c.prints, out.String())
		}
	}
}
