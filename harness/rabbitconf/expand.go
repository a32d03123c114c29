package rabbitconf

import (
	"fmt"
	"slices"
	"strings"
)

const maxNesting = 32

// Expand fills in each $(NAME) as the broker does: from the setting with that key, or else from the
// environment, for which os.LookupEnv serves. One that neither has stays, and is listed in Unset.
func (f File) Expand(environment func(name string) (string, bool)) (File, error) {
	e := expander{environment: environment, written: map[string]string{}, budget: MaxBytes}
	for _, setting := range f.Settings {
		e.written[setting.Key] = setting.Value
	}
	f.Settings = slices.Clone(f.Settings)
	for i := range f.Settings {
		setting := &f.Settings[i]
		var value strings.Builder
		if err := e.expand(setting, &value, setting.Value, 0); err != nil {
			return File{}, fmt.Errorf("line %d: %w", setting.Line, err)
		}
		setting.Value = value.String()
	}
	return f, nil
}

type expander struct {
	environment func(string) (string, bool)
	written     map[string]string
	budget      int // bytes still to be read, since a few lines that refer to each other can stand for gigabytes
}

func (e *expander) expand(setting *Setting, out *strings.Builder, text string, depth int) error {
	if depth > maxNesting {
		return fmt.Errorf("the variables in %s refer to each other in a circle, or nest deeper than %d", setting.Key, maxNesting)
	}
	if e.budget -= len(text) + 1; e.budget < 0 {
		return fmt.Errorf("with its variables filled in, the configuration is larger than the limit of %d MiB", MaxBytes>>20)
	}
	for {
		before, reference, _ := strings.Cut(text, "$(")
		reference, after, closed := strings.Cut(reference, ")")
		if !closed {
			out.WriteString(text)
			return nil
		}
		out.WriteString(before)
		name := strings.TrimSpace(reference)
		value, ok := e.written[name]
		if !ok {
			value, ok = e.environment(name)
		}
		if !ok {
			setting.Unset = append(setting.Unset, name)
			out.WriteString("$(" + reference + ")")
		} else if err := e.expand(setting, out, value, depth+1); err != nil {
			return err
		}
		text = after
	}
}
