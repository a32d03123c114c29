// Package lint finds the settings in definitions and in rabbitmq.conf that lose messages, without a broker.
package lint

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stoat-harness/stoat/harness/rabbitconf"
	"github.com/stoat-harness/stoat/harness/topology"
)

// Finding is one thing to change. It quotes names, and never a password, hash or URI.
type Finding struct {
	Rule    Rule   `json:"rule"`
	Where   string `json:"where"` // FILE:LINE, and :COLUMN in definitions
	Message string `json:"message"`
	Fix     string `json:"fix"`
	Control string `json:"control,omitzero"` // the scenario that shows the loss on a real broker

	place topology.Place
}

// Files lints each file on its own, except that default_queue_type in a configuration holds for
// the definitions beside it. environment fills in $(VARIABLES). Findings are in the order of the files and their lines.
func Files(paths []string, environment func(name string) (string, bool)) ([]Finding, error) {
	inputs := make([]input, len(paths))
	var defaultType topology.QueueType
	for i, path := range paths {
		if err := inputs[i].read(path, environment); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		defaultType = cmp.Or(DefaultQueueType(inputs[i].conf), defaultType)
	}
	findings := []Finding{}
	for i, in := range inputs {
		if in.definitions == nil {
			findings = append(findings, Configuration(paths[i], in.conf)...)
			continue
		}
		found, err := Definitions(paths[i], *in.definitions, defaultType)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", paths[i], err)
		}
		findings = append(findings, found...)
	}
	return findings, nil
}

type input struct {
	definitions *topology.Definitions
	conf        rabbitconf.File
}

func (in *input) read(path string, environment func(string) (string, bool)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, topology.MaxBytes+1))
	if err != nil {
		return err
	}
	if len(data) > topology.MaxBytes {
		return fmt.Errorf("the file is larger than the limit of %d MiB", topology.MaxBytes>>20)
	}
	content := bytes.TrimLeft(data, "\ufeff\xff\x00 \t\r\n") // past any byte-order mark
	if len(content) == 0 {
		return errors.New("the file is empty")
	}
	// Exports go by many names, so the first character decides too.
	if strings.EqualFold(filepath.Ext(path), ".json") || content[0] == '{' {
		definitions, err := topology.Parse(bytes.NewReader(data))
		in.definitions = &definitions
		return err
	}
	if in.conf, err = rabbitconf.Parse(bytes.NewReader(data)); err == nil {
		in.conf, err = in.conf.Expand(environment)
	}
	return err
}

// findings collects what the rules find in one file.
type findings struct {
	path  string
	found []Finding
}

// add completes a finding with its place and message.
func (f *findings) add(place topology.Place, finding Finding, format string, args ...any) {
	finding.place, finding.Message = place, fmt.Sprintf(format, args...)
	if finding.Where = fmt.Sprintf("%s:%d", f.path, place.Line); place.Column > 0 {
		finding.Where += fmt.Sprintf(":%d", place.Column)
	}
	f.found = append(f.found, finding)
}

func (f *findings) sorted() []Finding {
	slices.SortStableFunc(f.found, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.place.Line, b.place.Line), cmp.Compare(a.place.Column, b.place.Column), cmp.Compare(a.Rule, b.Rule))
	})
	return f.found
}

// list quotes the first few of some names.
func list(names []string) string {
	const shown = 6
	quoted := make([]string, min(len(names), shown))
	for i := range quoted {
		quoted[i] = fmt.Sprintf("%q", names[i])
	}
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(quoted, ", "), len(names)-shown)
	}
	return strings.Join(quoted, ", ")
}
