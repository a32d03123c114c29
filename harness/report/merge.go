package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// part is a result folder that goes into a merge. Any of its three files may be missing.
type part struct {
	dir          string
	summary      *Summary
	interop      *rawCells
	verification *Verification
}

// rawCells is interop.json with every field of every cell.
type rawCells struct {
	Cells []json.RawMessage `json:"cells"`
	New   []json.RawMessage `json:"new,omitempty"`
}

func readPart(dir string) (p part, err error) {
	p.dir = dir
	if p.summary, err = Load(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return p, err
	}
	if p.interop, err = readOptional[rawCells](filepath.Join(dir, interopFile)); err != nil {
		return p, err
	}
	p.verification, err = readOptional[Verification](filepath.Join(dir, VerifyFile))
	return p, err
}

func (p part) empty() bool { return p.summary == nil && p.interop == nil && p.verification == nil }

// Whole reads a folder as if it were all there is, so one shard of several is inconclusive.
// It gives nil for a folder that has other results but no summary.
func Whole(dir string) (*Summary, error) {
	p, err := readPart(dir)
	switch {
	case err != nil:
		return nil, err
	case p.empty():
		return nil, noResults(dir)
	case p.summary == nil:
		return nil, nil
	}
	return combine([]part{p}), nil
}

// Merge makes out a result folder with all that dirs hold, ready for Render. It copies each
// scenario's files, unless they are inside out already. A shard that is missing or doubled, or
// a folder without results, keeps the verdict from being held.
func Merge(out string, dirs ...string) (*Summary, error) {
	var parts []part
	for _, dir := range dirs {
		p, err := readPart(dir)
		if err != nil {
			return nil, err
		}
		if sameFolder(dir, out) {
			return nil, fmt.Errorf("the merged result would overwrite %s: choose another folder for it", dir)
		}
		parts = append(parts, p)
	}
	if !slices.ContainsFunc(parts, func(p part) bool { return !p.empty() }) {
		return nil, noResults(strings.Join(dirs, ", "))
	}
	if err := os.MkdirAll(out, 0o755); err != nil {
		return nil, err
	}
	for _, name := range []string{summaryFile, junitFile, interopFile, VerifyFile, PageFile, MarkdownFile} {
		if err := os.Remove(filepath.Join(out, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	for _, p := range parts {
		if err := p.moveInto(out); err != nil {
			return nil, err
		}
	}
	if err := mergeTables(out, parts); err != nil {
		return nil, err
	}
	merged := combine(parts)
	if merged.Reason == "" && !slices.ContainsFunc(parts, func(p part) bool { return p.summary != nil }) {
		return nil, nil
	}
	return merged, merged.Save(out)
}

func sameFolder(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

func combine(parts []part) *Summary {
	merged := &Summary{Format: SummaryFormat, Scenarios: []*Scenario{}, Libraries: map[string]string{}}
	reasons, versions, leftOut := shardGaps(parts), map[string][]string{}, map[[3]string]bool{}
	for i, p := range parts {
		if p.empty() {
			reasons = append(reasons, p.dir+" has no results")
		}
		s := p.summary
		if s == nil {
			continue
		}
		if s.Shard == "" && slices.ContainsFunc(parts[:i], func(other part) bool { return sameFolder(p.dir, other.dir) }) {
			reasons = append(reasons, p.dir+" is given twice")
		}
		if s.Reason != "" && len(parts) > 1 {
			reasons = append(reasons, p.dir+": "+s.Reason)
		} else if s.Reason != "" {
			reasons = append(reasons, s.Reason)
		}
		merged.Seconds, merged.Scenarios = max(merged.Seconds, s.Seconds), append(merged.Scenarios, s.Scenarios...)
		for _, scenario := range s.NotApplicable {
			if key := [3]string{scenario.Name, scenario.Broker, scenario.Image}; !leftOut[key] {
				leftOut[key], merged.NotApplicable = true, append(merged.NotApplicable, scenario)
			}
		}
		for library, version := range s.Libraries {
			versions[library] = distinct(append(versions[library], version))
			merged.Libraries[library] = strings.Join(versions[library], ", ")
		}
	}
	merged.Reason = strings.Join(reasons, "; ")
	merged.Judge()
	return merged
}

// shardGaps says how the parts fall short of being each shard of one split, once.
func shardGaps(parts []part) (gaps []string) {
	const mostNamed = 10
	seen, total, whole := map[int]bool{}, 0, ""
	for _, p := range parts {
		if p.summary == nil || p.summary.Shard == "" {
			continue
		}
		var number, of int
		_, err := fmt.Sscanf(p.summary.Shard+"\n", "%d/%d\n", &number, &of)
		switch {
		case err != nil || number < 1 || number > of:
			gaps = append(gaps, fmt.Sprintf("%s calls itself shard %q, which is not like 2/4", p.dir, p.summary.Shard))
		case total != 0 && of != total:
			gaps = append(gaps, fmt.Sprintf("shard %d/%d is not from the split into %d", number, of, total))
		case total != 0 && p.summary.ShardOf != whole:
			gaps = append(gaps, fmt.Sprintf("shard %d/%d in %s was split from other scenarios or images", number, of, p.dir))
		case seen[number]:
			gaps = append(gaps, fmt.Sprintf("shard %d/%d is given twice", number, of))
		default:
			seen[number], total, whole = true, of, p.summary.ShardOf
		}
	}
	for number, named := 1, 0; number <= total; number++ {
		if seen[number] {
			continue
		}
		if named == mostNamed {
			return append(gaps, fmt.Sprintf("%d more are missing", total-len(seen)-named))
		}
		gaps, named = append(gaps, fmt.Sprintf("shard %d/%d is missing", number, total)), named+1
	}
	return gaps
}

// moveInto makes the part's histories relative to out.
func (p part) moveInto(out string) error {
	if p.summary == nil {
		return nil
	}
	from, fromErr := filepath.Abs(p.dir)
	to, toErr := filepath.Abs(out)
	place, err := filepath.Rel(to, from)
	if err = errors.Join(fromErr, toErr, err); err != nil {
		return err
	}
	inside := filepath.IsLocal(place)
	if !inside {
		// The checksum keeps the copy from any other part's, and from any folder of the user's.
		place = fmt.Sprintf("%s-%08x", filepath.Base(from), crc32.ChecksumIEEE([]byte(from)))
		if err := os.RemoveAll(filepath.Join(out, place)); err != nil {
			return err
		}
	}
	for _, scenario := range p.summary.Scenarios {
		if scenario.History == "" {
			continue
		}
		path, err := scenario.historyIn(p.dir)
		if err != nil {
			return fmt.Errorf("%s: %w", p.dir, err)
		}
		if scenario.History = filepath.Join(place, scenario.History); !inside {
			if err := copyFiles(filepath.Dir(path), filepath.Join(out, filepath.Dir(scenario.History))); err != nil {
				return err
			}
		}
	}
	return nil
}

// copyFiles passes over a folder that is not there: the report then says that its history cannot be read.
func copyFiles(from, to string) error {
	names, err := regularFiles(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err = errors.Join(err, os.MkdirAll(to, 0o755)); err != nil {
		return err
	}
	for _, name := range names {
		if err := copyFile(filepath.Join(from, name), filepath.Join(to, name)); err != nil {
			return err
		}
	}
	return nil
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}

func mergeTables(out string, parts []part) error {
	var interop rawCells
	var verification Verification
	var subjects []string
	hasInterop := false
	for _, p := range parts {
		if p.interop != nil {
			hasInterop, interop.Cells = true, append(interop.Cells, p.interop.Cells...)
			interop.New = append(interop.New, p.interop.New...)
		}
		if v := p.verification; v != nil {
			subjects = append(subjects, v.Subject)
			verification.Cells = append(verification.Cells, v.Cells...)
			verification.Findings = append(verification.Findings, v.Findings...)
			verification.Notes = append(verification.Notes, v.Notes...)
			verification.Caveats = append(verification.Caveats, v.Caveats...)
		}
	}
	if hasInterop {
		if err := writeJSON(filepath.Join(out, interopFile), interop); err != nil {
			return err
		}
	}
	if subjects == nil {
		return nil
	}
	verification.Subject = strings.Join(distinct(subjects), ", ")
	return verification.Save(out)
}
