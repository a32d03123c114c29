package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/stoat-harness/stoat/harness/check"
)

// The files of a result folder.
const (
	summaryFile  = "summary.json"
	junitFile    = "junit.xml"
	interopFile  = "interop.json"
	VerifyFile   = "verify.json"
	SoakFile     = "soak.json"
	PageFile     = "report.html"
	MarkdownFile = "summary.md"
)

const maxResultBytes = 64 << 20

// Load reads dir/summary.json. If there is none, the error is fs.ErrNotExist.
func Load(dir string) (*Summary, error) {
	path := filepath.Join(dir, summaryFile)
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("%s is a file: name the result folder, which holds %s", dir, summaryFile)
	}
	// A newer format may have changed any other field, so it is read first.
	version, err := readJSON[struct{ Format int }](path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is not a result folder of `stoat run`: %w", dir, err)
	} else if err != nil {
		return nil, err
	}
	if version.Format > SummaryFormat {
		return nil, fmt.Errorf("%s has format %d, and this stoat reads up to format %d: upgrade stoat", path, version.Format, SummaryFormat)
	}
	s, err := readJSON[Summary](path)
	if err != nil {
		return nil, err
	}
	if s.Scenarios == nil {
		return nil, fmt.Errorf("%s is not a summary: it has no list of scenarios", path)
	}
	if slices.ContainsFunc(slices.Concat(s.Scenarios, s.NotApplicable), func(s *Scenario) bool { return s == nil || s.Name == "" }) {
		return nil, fmt.Errorf("%s has a scenario without a name", path)
	}
	return s, s.settle(path)
}

// settle lets no field's word make a pass that the others do not bear out.
func (s *Summary) settle(path string) error {
	// `passed` is optional: without it a scenario passed if it got the verdict that it expected.
	said, err := readJSON[struct{ Scenarios []struct{ Passed *bool } }](path)
	if err != nil {
		return err
	}
	for i, scenario := range s.Scenarios {
		denied := i >= len(said.Scenarios) || said.Scenarios[i].Passed != nil && !scenario.Passed
		scenario.Passed = !denied && scenario.Verdict == scenario.Expected && scenario.Verdict != check.Inconclusive
	}
	written := s.Verdict
	if s.Judge(); s.Verdict == check.Held && written != check.Held {
		s.Verdict, s.Reason = check.Inconclusive, fmt.Sprintf("%s says %s, though every scenario passed", summaryFile, written)
	}
	return nil
}

func readJSON[T any](path string) (*T, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxResultBytes+1))
	switch {
	case err != nil:
		return nil, err
	case len(text) > maxResultBytes:
		return nil, fmt.Errorf("%s is larger than %d MiB", path, maxResultBytes>>20)
	case bytes.HasPrefix(text, []byte("\xff\xfe")), bytes.HasPrefix(text, []byte("\xfe\xff")):
		return nil, fmt.Errorf("%s is UTF-16: save it as UTF-8", path)
	}
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	value := new(T)
	err = json.Unmarshal(text, value)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("%s: line %d is not JSON: %w", path, 1+bytes.Count(text[:syntax.Offset], []byte("\n")), err)
	} else if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil, fmt.Errorf("%s: line %d has an unexpected %s", path, 1+bytes.Count(text[:mismatch.Offset], []byte("\n")), mismatch.Value)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return value, nil
}

// readOptional gives nil if there is no such file.
func readOptional[T any](path string) (*T, error) {
	value, err := readJSON[T](path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return value, err
}

func writeJSON(path string, value any) error {
	text, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return replaceFile(path, text)
}
