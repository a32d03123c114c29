package report

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/stoat-harness/stoat/harness/check"
)

//go:embed page
var pageFiles embed.FS

const maxPageBytes = 4_500_000

// Render writes dir/report.html and dir/summary.md. They show s, and dir/interop.json and
// dir/verify.json where those exist; s may be nil if one of them does.
func Render(dir string, s *Summary) error {
	_, err := Publish(dir, s)
	return err
}

// Conclusion is what the top of a report says.
type Conclusion struct {
	// Verdict is the summary's, made worse by verify.json or by a history that contradicts the summary.
	Verdict check.Verdict `json:"verdict"`
	Text    string        `json:"text"`
	// Problems has a line for each thing that keeps the verdict from being held.
	Problems []string `json:"problems"`
	Page     string   `json:"page"`
}

// Publish is Render, and also gives the report's conclusion, even if the report could not be written.
func Publish(dir string, s *Summary) (*Conclusion, error) {
	page, markdown := filepath.Join(dir, PageFile), filepath.Join(dir, MarkdownFile)
	// No report, an earlier run's or half of this one, may say "held" after a failure to write.
	remove := func() { _, _ = os.Remove(page), os.Remove(markdown) }
	remove()
	o, err := newOverview(dir, s)
	if err != nil {
		return nil, err
	}
	html, err := o.html()
	if err != nil {
		return nil, err
	}
	conclusion := &Conclusion{Verdict: o.verdict, Text: o.Because, Problems: []string{}, Page: page}
	for _, p := range o.Problems {
		conclusion.Problems = append(conclusion.Problems, strings.TrimSuffix(withBroker(p.Title, p.Broker)+": "+p.Why, ": "))
	}
	if err = errors.Join(replaceFile(page, html), replaceFile(markdown, o.markdown())); err != nil {
		remove()
	}
	return conclusion, err
}

func withBroker(name, broker string) string {
	if broker == "" {
		return name
	}
	return fmt.Sprintf("%s (%s)", name, broker)
}

// room is how much of each list and each text a page shows.
type room struct{ items, letters int }

// html shows less of everything until the page is small enough. It never leaves out a scenario.
func (o *overview) html() (page []byte, err error) {
	for _, r := range []room{{100, 4000}, {20, 1000}, {8, 400}, {3, 200}, {1, 100}} {
		if page, err = r.draw(o); err != nil || len(page) <= maxPageBytes {
			break
		}
	}
	return page, err
}

func (r room) draw(o *overview) ([]byte, error) {
	page, err := template.New("page.html").Funcs(template.FuncMap{
		"text": func(text any) string { return shorten(strings.ToValidUTF8(fmt.Sprint(text), "\ufffd"), r.letters) },
		"some": func(list any) any {
			all := reflect.ValueOf(list)
			return all.Slice(0, min(all.Len(), r.items)).Interface()
		},
		"rest":    func(list any) int { return max(reflect.ValueOf(list).Len()-r.items, 0) },
		"join":    func(list []string) string { return strings.Join(list, ", ") },
		"add":     func(a, b int) int { return a + b },
		"between": func(from, to int64) string { return shortMicros(to - from) },
		"micros":  shortMicros, "commas": commas, "seconds": wholeSeconds,
	}).ParseFS(pageFiles, "page/*")
	if err != nil {
		return nil, err
	}
	var html bytes.Buffer
	err = page.Execute(&html, o)
	return html.Bytes(), err
}
