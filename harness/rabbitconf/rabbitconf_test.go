package rabbitconf_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/rabbitconf"
)

func read(text string) (rabbitconf.File, error) {
	file, err := rabbitconf.Parse(strings.NewReader(text))
	if err != nil {
		return file, err
	}
	return file.Expand(func(name string) (string, bool) { return "env", name == "SET" })
}

func TestSettingsAsUsersWriteThem(t *testing.T) {
	const text = "# note\n\n a.b\t=  one two  # why\nq='x # y'\nlong = '''\nit's\nlong\n'''\nempty = # none\n" +
		"include conf.d/*.conf\na.b=$(SET)-$( q )-$(UNSET)-$D0"
	g := NewWithT(t)
	for _, saved := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
		file, err := read(saved)
		g.Expect(file, err).To(Equal(rabbitconf.File{
			Settings: []rabbitconf.Setting{
				{Line: 3, Key: "a.b", Value: "one two"}, {Line: 4, Key: "q", Value: "x # y"}, {Line: 5, Key: "long", Value: "it's\nlong"},
				{Line: 9, Key: "empty", Empty: true}, {Line: 11, Key: "a.b", Value: "env-x # y-$(UNSET)-$D0", Unset: []string{"UNSET"}},
			},
			Includes: []rabbitconf.Include{{Line: 10, Path: "conf.d/*.conf"}},
		}))
		last, _ := file.Lookup("a.b")
		g.Expect(last.Line).To(Equal(11))
		for _, setting := range file.Settings {
			g.Expect(read(setting.Text())).To(HaveField("Settings", ConsistOf(HaveField("Value", setting.Value))))
		}
	}
}

func TestDefectsGiveTheirLineAndNoValue(t *testing.T) {
	bomb := "k0 = secret\n"
	for i := range 30 {
		bomb += fmt.Sprintf("k%d = $(k%d)$(k%[2]d)\n", i+1, i)
	}
	for text, want := range map[string]string{
		"a = 1\ndefault_pass secret": "line 2: expected `key = value`",
		"a = 'secret":                "line 1: a quote is never closed",
		"a = 'x' secret":             "after the closing quote",
		"[{rabbit, [secret]}].":      "advanced.config",
		"a = secret\xe9":             "not UTF-8",
		"a = $(b)\nb = secret$(a)":   "in a circle",
		bomb:                         "larger than the limit",
		strings.Repeat("\n", rabbitconf.MaxBytes+1): "larger than the limit",
	} {
		NewWithT(t).Expect(read(text)).Error().To(MatchError(And(ContainSubstring(want), Not(ContainSubstring("secret")))))
	}
}

func FuzzParse(f *testing.F) {
	f.Add("a = 'b'\nc = $(a) # d\ninclude e\nf = '''g'''")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := read(text); err != nil && !strings.HasPrefix(err.Error(), "line ") {
			t.Fatalf("%q gave an error with no line: %v", text, err)
		}
	})
}
