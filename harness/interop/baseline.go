package interop

import (
	"bytes"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strconv"

	"github.com/stoat-harness/stoat/publishers/contract"
)

//go:embed baselines/*.json
var reviewed embed.FS

// Difference is something that a library does to a value. The text of an error is no part of it,
// because that changes with the runtime.
type Difference struct {
	// Does is "sends" or "reads", or for the broker "carries".
	Does   string `json:"does"`
	Where  string `json:"where"`
	Given  Value  `json:"given"`
	Result Result `json:"result"`
	Got    Value  `json:"got,omitzero"`
}

func (d Difference) by(client string) discovery {
	return discovery{attempt{client, d.Does, d.Where, notation(d.Given)}, d.Result, notation(d.Got)}
}

// Baseline is the known differences of one version of a library.
type Baseline struct {
	contract.Greeting
	Differences []Difference `json:"differences"`
}

// Baselines is what a baseline file holds.
type Baselines []Baseline

// Reviewed gives the baselines that come with stoat.
func Reviewed() (all Baselines, err error) {
	names, err := fs.Glob(reviewed, "baselines/*.json")
	for _, name := range names {
		content, readErr := reviewed.ReadFile(name)
		some, parseErr := parseBaselines(name, content)
		all, err = append(all, some...), errors.Join(err, readErr, parseErr)
	}
	return all, err
}

// With adds a team's files. For a library that they name, only they count.
func (b Baselines) With(paths ...string) (own Baselines, err error) {
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		some, err := parseBaselines(path, content)
		if err != nil {
			return nil, err
		}
		own = append(own, some...)
	}
	others := slices.DeleteFunc(slices.Clone(b), func(other Baseline) bool {
		return slices.ContainsFunc(own, func(o Baseline) bool { return o.Library == other.Library })
	})
	return append(own, others...), nil
}

func parseBaselines(name string, content []byte) (baselines Baselines, err error) {
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(content, []byte("\ufeff"))))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&baselines); err != nil {
		return nil, fmt.Errorf("%s is not a baseline file, which is a JSON list in UTF-8: %w", name, err)
	}
	if decoder.More() {
		return nil, fmt.Errorf("%s goes on after its list of baselines", name)
	}
	for _, baseline := range baselines {
		if baseline.Library == "" || baseline.Version == "" {
			return nil, fmt.Errorf("%s: every baseline needs a library and a version", name)
		}
		for i, d := range baseline.Differences {
			if !slices.Contains([]string{"sends", "reads", "carries"}, d.Does) || !slices.Contains([]Result{Changed, Unsendable, Crashed}, d.Result) {
				return nil, fmt.Errorf("%s: difference %d of %s has an unknown \"does\" or \"result\": %q, %q", name, i+1, baseline.Library, d.Does, d.Result)
			}
		}
	}
	return baselines, nil
}

// nearest is the library's own version, else the latest before it, else the earliest after it.
func (b Baselines) nearest(library contract.Greeting) (found Baseline) {
	candidates := slices.DeleteFunc(slices.Clone(b), func(c Baseline) bool { return c.Library != library.Library })
	slices.SortStableFunc(candidates, func(x, y Baseline) int { return compareVersions(x.Version, y.Version) })
	for i, candidate := range candidates {
		if candidate.Version == library.Version {
			return candidate
		}
		if i == 0 || compareVersions(candidate.Version, library.Version) <= 0 {
			found = candidate
		}
	}
	return found
}

// compareVersions goes by the numbers alone, since each language has a scheme of its own for the rest.
func compareVersions(a, b string) int {
	numbers := func(version string) (all []int) {
		for _, digits := range regexp.MustCompile(`\d+`).FindAllString(version, -1) {
			number, _ := strconv.Atoi(digits) // one that is too long counts as the largest
			all = append(all, number)
		}
		return all
	}
	return slices.Compare(numbers(a), numbers(b))
}

// Judge marks what is new, once. It returns the baselines that would make this run pass. They keep the known
// differences that the run did not try, such as how a value from an absent client is read.
func (m *Matrix) Judge(known Baselines) (proposed Baselines) {
	for i, party := range m.Parties {
		if party.NotRun != "" {
			continue
		}
		baseline := known.nearest(party.Greeting)
		m.Parties[i].Baseline = baseline.Version
		// Two clients may run on one library version, and then share its baseline.
		place := slices.IndexFunc(proposed, func(b Baseline) bool { return b.Greeting == party.Greeting })
		if place < 0 {
			place, proposed = len(proposed), append(proposed, Baseline{Greeting: party.Greeting})
		}
		proposed[place].Differences = append(proposed[place].Differences, m.judgeParty(party.Name, baseline)...)
	}
	for i, cell := range m.Cells {
		m.Cells[i].New = cell.Result != Same && slices.ContainsFunc(cell.causes, func(f *Finding) bool { return f.New })
	}
	return proposed
}

func (m *Matrix) judgeParty(name string, baseline Baseline) (differences []Difference) {
	for _, finding := range m.Findings {
		if finding.Client == name {
			differences = append(differences, finding.Difference)
		}
	}
	for _, known := range baseline.Differences {
		switch key := known.by(name); {
		case m.found[key] != nil:
			m.found[key].New = false
		case m.tried[key.attempt]:
			m.Gone = append(m.Gone, &Finding{Client: name, Difference: known})
		default:
			differences = append(differences, known)
		}
	}
	return differences
}

// Save writes one difference a line, sorted, so that a change is easy to review.
func (b Baselines) Save(path string) error {
	var entries [][]byte
	for _, baseline := range b {
		lines := jsonLines(baseline.Differences)
		slices.SortFunc(lines, bytes.Compare)
		head, _ := json.Marshal(baseline.Greeting) // strings always encode
		entries = append(entries, fmt.Appendf(nil, `%s,"differences":%s}`, head[:len(head)-1], jsonList(slices.CompactFunc(lines, bytes.Equal))))
	}
	return os.WriteFile(path, append(jsonList(entries), '\n'), 0o644)
}
