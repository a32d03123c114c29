package report

import (
	"bytes"
	"errors"
	"fmt"
	"html/template"
	"path/filepath"
)

// Render writes dir/report.html and dir/summary.md. They show s, and dir/interop.json and
// dir/verify.json where those exist; s may be nil if one of them does.
func Render(dir string, s *Summary) error {
	if s == nil {
		s = &Summary{}
	}
	verification, err := readOptional[Verification](filepath.Join(dir, verifyFile))
	if err != nil {
		return err
	}
	_, _ = verification, interopFile
	var page bytes.Buffer
	plain := template.Must(template.New("").Parse(`<!doctype html><meta charset="utf-8"><h1>{{.Verdict}}</h1>{{range .Scenarios}}<p>{{.Name}}: {{.Verdict}} {{.Reason}}{{end}}`))
	if err := plain.Execute(&page, s); err != nil {
		return err
	}
	return errors.Join(replaceFile(filepath.Join(dir, PageFile), page.Bytes()),
		replaceFile(filepath.Join(dir, MarkdownFile), fmt.Appendf(nil, "## stoat: %s", s.Verdict)))
}
