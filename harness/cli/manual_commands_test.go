package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/spf13/pflag"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

const anyValue = "VALUE"

var (
	// callsStoat finds the command at the start of a line, after a prompt, variables or a CI file's key, or after another command.
	callsStoat  = regexp.MustCompile(`^\s*(?:\$ |- |run: )?((?:\w+=\S* +|.*[&|;] +)*(?:bin/)?stoat .*)`)
	placeholder = regexp.MustCompile(`^[^a-z]*[A-Z][^a-z]*$`)
)

// badCommands parses each call of stoat in a script. A mention in a sentence need not be whole.
func badCommands(script excerpt, whole bool) (calls int, problems []string) {
	for line := range strings.Lines(strings.ReplaceAll(script.text, "\\\n", " ")) {
		found := callsStoat.FindStringSubmatch(line)
		if found == nil {
			continue
		}
		commands, err := shellCommands(found[1])
		for _, words := range commands {
			if len(words) > 0 && filepath.Base(words[0]) == "stoat" {
				calls++
				err = cmp.Or(err, parseOnly(words[1:], whole))
			}
		}
		if err != nil {
			problems = append(problems, fmt.Sprintf("%s: %s: %v", script.place, found[1], err))
		}
	}
	return calls, problems
}

func shellCommands(line string) (commands [][]string, err error) {
	script, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return nil, err
	}
	variables := &expand.Config{Env: expand.FuncEnviron(func(name string) string {
		if name == "IFS" {
			return " "
		}
		return anyValue
	})}
	for node := range syntax.Preorder(script) {
		if call, isCall := node.(*syntax.CallExpr); isCall {
			words, err := expand.Fields(variables, call.Args...)
			if err != nil {
				return nil, err
			}
			commands = append(commands, words)
		}
	}
	return commands, nil
}

// parseOnly takes a command line as far as the real command would before it acts.
func parseOnly(words []string, whole bool) error {
	root := rootCommand(words)
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	root.InitDefaultVersionFlag()
	command, rest, err := root.Find(words)
	if err != nil {
		return err
	}
	command.InitDefaultHelpFlag()
	if !whole {
		rest = append(rest, anyValue) // for a flag that is only named
	}
	flags := command.Flags()
	err = flags.ParseAll(rest, func(flag *pflag.Flag, value string) error {
		if placeholder.MatchString(value) {
			flag.Changed = true
			return nil
		}
		return flags.Set(flag.Name, value)
	})
	if err != nil || !whole || flags.Changed("help") {
		return err
	}
	return cmp.Or(command.ValidateArgs(flags.Args()), command.ValidateRequiredFlags(), command.ValidateFlagGroups())
}

func TestTheManualsCommandsParse(t *testing.T) {
	g := NewWithT(t)
	var scripts, mentions []excerpt
	for _, p := range manual(t) {
		scripts, mentions = append(scripts, p.blocks...), append(mentions, p.spans...)
	}
	for _, command := range append(rootCommand(nil).Commands(), rootCommand(nil)) {
		scripts = append(scripts, excerpt{place: "the help of " + command.Name(), text: command.Example})
	}
	for _, path := range []string{"/docs/gitlab-ci.yml", "/.github/workflows/gate.yml"} {
		pipeline, err := os.ReadFile(repository + path)
		g.Expect(err).NotTo(HaveOccurred())
		scripts = append(scripts, excerpt{place: path, text: string(pipeline)})
	}
	total := 0
	for i, script := range slices.Concat(scripts, mentions) {
		calls, problems := badCommands(script, i < len(scripts))
		total += calls
		for _, problem := range problems {
			t.Error(problem)
		}
	}
	g.Expect(total).To(BeNumerically(">", 100))
}

func TestAStaleCommandIsFound(t *testing.T) {
	for _, line := range []string{
		"stoat judge h.jsonl", "$ bin/stoat run --lables gate", "A=b stoat run \\\n --repeat often", "stoat down && stoat compare one",
		"stoat run 'unclosed", `  - stoat run --out "$OUT" --shard`,
	} {
		_, problems := badCommands(excerpt{text: line}, true)
		NewWithT(t).Expect(problems).To(HaveLen(1), line)
	}
}
