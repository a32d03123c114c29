package cli

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/tools/go/packages"
)

// A fragment sees the dot imports of a scenario, any other package by its name, and these variables.
const (
	dotImports = `import (. "github.com/onsi/ginkgo/v2"; . "github.com/onsi/gomega"; . "github.com/stoat-harness/stoat/harness")`
	givens     = `ctx SpecContext, t *testing.T, run *Run, orders *Queue, runtimes *client.Runtimes, broker client.Broker`
)

// library is the packages that an example may use, by path.
type library map[string]*types.Package

func loadLibrary(t *testing.T) library {
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes, Dir: repository},
		"./harness/...", "./scenarios", "github.com/onsi/ginkgo/v2", "github.com/onsi/gomega",
		"context", "errors", "fmt", "io", "log", "os", "slices", "strings", "testing", "time")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	all := library{}
	for _, one := range loaded {
		NewWithT(t).Expect(one.Errors).To(BeEmpty())
		all[one.PkgPath] = one.Types
	}
	return all
}

func (l library) Import(path string) (*types.Package, error) {
	if l[path] == nil {
		return nil, fmt.Errorf("add %s to loadLibrary", path)
	}
	return l[path], nil
}

// mistakes type-checks a block as a whole file, as declarations, or else as statements.
func (l library) mistakes(block excerpt) (problems []string) {
	preamble := "package example\n" + dotImports + "\n"
	for path, imported := range l {
		if imported.Name() != "main" {
			preamble += fmt.Sprintf("import %q\n", path)
		}
	}
	code := "//line " + block.place + "\n" + block.text
	files := token.NewFileSet()
	var file *ast.File
	var err error
	var fragment bool
	for i, source := range []string{code, preamble + code, preamble + "func _(" + givens + ") error {{\n" + code + "}; return nil}"} {
		if file, err = parser.ParseFile(files, "", source, 0); err == nil {
			fragment = i > 0
			break
		}
	}
	if err != nil {
		return []string{err.Error()}
	}
	checker := types.Config{Importer: l, Error: func(err error) {
		if !fragment || !strings.Contains(err.Error(), "and not used") {
			problems = append(problems, err.Error())
		}
	}}
	_, _ = checker.Check("example", files, []*ast.File{file}, nil)
	return problems
}

func TestTheManualsGoCompiles(t *testing.T) {
	g, all, blocks := NewWithT(t), loadLibrary(t), 0
	for _, p := range manual(t) {
		for _, block := range p.blocks {
			if block.language == "go" {
				blocks++
				for _, problem := range all.mistakes(block) {
					t.Error(problem)
				}
			}
		}
	}
	g.Expect(blocks).To(BeNumerically(">=", 5))
	for _, stale := range []string{"run.Inject(fault.Murder())", `run.AwaitConfirms("many")`, "func f() { run(", "package p\nimport \"os\"", "type T fault.Gone"} {
		g.Expect(all.mistakes(excerpt{place: "a.md:7", text: stale + "\n"})).To(ConsistOf(HavePrefix("a.md:")), stale)
	}
}
