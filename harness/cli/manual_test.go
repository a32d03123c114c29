package cli

import (
	"bytes"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
)

const repository = "../.."

// page is what can go stale in a Markdown file.
type page struct {
	path                 string
	blocks, spans, links []excerpt
	anchors              []string
}

type excerpt struct {
	place          string // the file and the line
	language, text string
}

// manual reads every page, so a new one is tested without being listed.
func manual(t *testing.T) (pages []page) {
	paths, err := filepath.Glob(repository + "/docs/*.md")
	NewWithT(t).Expect(paths, err).NotTo(BeEmpty())
	for _, path := range append(paths, repository+"/README.md", repository+"/CHANGELOG.md") {
		source, err := os.ReadFile(path)
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		pages = append(pages, parsePage(filepath.Clean(path), source))
	}
	return pages
}

var notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)

func parsePage(path string, source []byte) page {
	p := page{path: path}
	at := func(offset int) string { return fmt.Sprint(path, ":", 1+bytes.Count(source[:offset], []byte("\n"))) }
	document := parser.New(parser.WithExtensions(extension.NewTableParser())).Parse(source)
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.CodeBlock:
			p.blocks = append(p.blocks, excerpt{at(node.Value.Segments()[0].Start), node.Info.Value(source), node.Value.Str(source)})
		case *ast.CodeSpan:
			p.spans = append(p.spans, excerpt{place: at(node.Pos()), text: plainText(node, source)})
		case *ast.Link:
			p.links = append(p.links, excerpt{place: at(node.Pos()), text: node.Destination.Value(source)})
		case *ast.Image:
			p.links = append(p.links, excerpt{place: at(node.Pos()), text: node.Destination.Value(source)})
		case *ast.Heading: // as GitHub names it
			p.anchors = append(p.anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(plainText(node, source)), ""), " ", "-"))
		}
		return ast.WalkContinue, nil
	})
	return p
}

func plainText(node ast.Node, source []byte) (all string) {
	switch leaf := node.(type) {
	case *ast.Text:
		return leaf.Value.Value(source)
	case *ast.CodeSpan:
		return strings.ReplaceAll(leaf.Value.Value(source), "\n", " ")
	}
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		all += plainText(child, source)
	}
	return all
}

func brokenLinks(pages ...page) (problems []string) {
	for _, from := range pages {
		for _, link := range from.links {
			if err := follow(link.text, from, pages); err != nil {
				problems = append(problems, fmt.Sprint(link.place, ": ", err))
			}
		}
	}
	return problems
}

func follow(link string, from page, pages []page) error {
	target, err := url.Parse(link)
	if err != nil || target.IsAbs() {
		return err
	}
	path := from.path
	if target.Path != "" {
		path = filepath.Join(filepath.Dir(path), target.Path)
	}
	if i := slices.IndexFunc(pages, func(p page) bool { return p.path == path }); i < 0 {
		_, err = os.Stat(path)
	} else if target.Fragment != "" && !slices.Contains(pages[i].anchors, target.Fragment) {
		err = fmt.Errorf("%s names no heading", link)
	}
	return err
}

func TestTheManualsLinksResolve(t *testing.T) {
	g := NewWithT(t)
	g.Expect(brokenLinks(manual(t)...)).To(BeEmpty())
	stale := parsePage("a.md", []byte("# The `up` word\n[a](#the-up-word) [b](cli.go)\n\n| x |\n| - |\n| [c](a.md#down) |\n\n![d](gone.png)"))
	g.Expect(brokenLinks(stale)).To(HaveExactElements(HavePrefix("a.md:6: a.md#down"), ContainSubstring("gone.png")))
}
