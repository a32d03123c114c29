package check_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/history"
)

const histories = "../../testdata/histories"

// TestRecordedHistories holds each stored history to the verdict in its name.
func TestRecordedHistories(t *testing.T) {
	files, err := os.ReadDir(histories)
	if err != nil || len(files) == 0 {
		t.Fatalf("no histories: %v", err)
	}
	naming := regexp.MustCompile(`\.(held|inconclusive|violated-[a-z]+)\.jsonl(\.zst|\.gz)?$`)
	for _, file := range files {
		if filepath.Ext(file.Name()) == ".md" {
			continue
		}
		t.Run(file.Name(), func(t *testing.T) {
			named := naming.FindStringSubmatch(file.Name())
			if named == nil {
				t.Fatalf("the name must match %s", naming)
			}
			result, err := check.File(filepath.Join(histories, file.Name()))
			if err != nil {
				t.Fatal(err)
			}
			verdict, name, _ := strings.Cut(named[1], "-")
			if result.Verdict.String() != verdict {
				t.Errorf("%v: %v %q", result.Verdict, gistOf(result).IDs, result.Reasons)
			}
			if o := result.Checks[check.Name(name)]; name != "" && (o == nil || o.Verdict != check.Violated) {
				t.Errorf("%s is not violated", name)
			}
		})
	}
}

// BenchmarkRecordedHistories is the work that `make profile` trains the compiler on. It shares no input with BenchmarkCheck.
func BenchmarkRecordedHistories(b *testing.B) {
	g := NewWithT(b)
	paths, err := filepath.Glob(filepath.Join(histories, "*.zst"))
	g.Expect(paths, err).NotTo(BeEmpty())
	texts := make([][]byte, len(paths))
	for i, path := range paths {
		file, err := history.Open(path)
		g.Expect(err).NotTo(HaveOccurred())
		texts[i], err = io.ReadAll(file)
		g.Expect(errors.Join(err, file.Close())).To(Succeed())
	}
	for b.Loop() {
		for _, text := range texts {
			g.Expect(check.Judge(bytes.NewReader(text))).Error().NotTo(HaveOccurred())
		}
	}
}

// FuzzJudge wants an error or a consistent result from any bytes.
func FuzzJudge(f *testing.F) {
	written, _ := filepath.Glob(filepath.Join(histories, "*.jsonl"))
	for _, path := range written {
		text, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		result, err := check.Judge(bytes.NewReader(text))
		if err != nil {
			return
		}
		if result.Verdict == check.Held && (result.Confirmed == 0 || len(result.Reasons) > 0) {
			t.Errorf("held with %d confirmed and reasons %q", result.Confirmed, result.Reasons)
		}
		for name, o := range result.Checks {
			if o.Verdict == check.Held && o.Count > 0 || o.Count > 0 && (len(o.IDs) == 0 || len(o.Stories) == 0) {
				t.Errorf("%s: %+v", name, o)
			}
		}
	})
}
