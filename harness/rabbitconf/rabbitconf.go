// Package rabbitconf reads rabbitmq.conf. Values can be secrets, so no error quotes one.
package rabbitconf

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxBytes is the size limit of a file, before and after its variables are filled in.
const MaxBytes = 4 << 20

// File is a configuration as it was written.
type File struct {
	Settings []Setting // in order, with repeated keys
	Includes []Include // not followed
}

// Setting is one `key = value`.
type Setting struct {
	Line  int
	Key   string
	Value string // without quotes or a trailing comment
	Empty bool   // nothing follows the =, which the broker takes for a syntax error
	// Unset names the $(VARIABLES) that Expand could not fill in, which are still in Value.
	Unset []string
}

// Include is an `include` line.
type Include struct {
	Line int
	Path string
}

// Lookup is the setting that stands for a key, which is its last.
func (f File) Lookup(key string) (Setting, bool) {
	for _, setting := range slices.Backward(f.Settings) {
		if setting.Key == key {
			return setting, true
		}
	}
	return Setting{}, false
}

// Text is the setting as a line that the broker reads back with the same value.
func (s Setting) Text() string {
	switch {
	case s.Value != "" && s.Value == strings.TrimSpace(s.Value) && !strings.ContainsAny(s.Value, "#\n") && s.Value[0] != '\'':
		return s.Key + " = " + s.Value
	case strings.Contains(s.Value, "'"):
		return s.Key + " = '''" + s.Value + "'''"
	default:
		return s.Key + " = '" + s.Value + "'"
	}
}

// Parse reads a configuration. Whether its keys and values mean anything is not checked.
func Parse(file io.Reader) (File, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), MaxBytes+1))
	if err != nil {
		return File{}, err
	}
	if len(data) > MaxBytes {
		return File{}, fmt.Errorf("the configuration is larger than the limit of %d MiB", MaxBytes>>20)
	}
	p := parser{
		rest:    strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)),
		key:     regexp.MustCompile(`^(?:[\w-]|\\\.)+(?:\.(?:[\w-]|\\\.)+)*$`),
		include: regexp.MustCompile(`^include[ \t]+([^\s=#]+)\s*(?:#.*)?$`),
	}
	for p.rest != "" {
		if err := p.readLine(); err != nil {
			return File{}, fmt.Errorf("line %d: %w", p.line, err)
		}
	}
	return p.parsed, nil
}

type parser struct {
	rest         string
	line         int
	key, include *regexp.Regexp
	parsed       File
}

type syntaxError string

func (e syntaxError) Error() string { return string(e) }

func (p *parser) readLine() (err error) {
	text := p.rest
	line, rest, _ := strings.Cut(text, "\n")
	p.rest, p.line = rest, p.line+1
	trimmed := strings.TrimSpace(line)
	if trimmed == "" || trimmed[0] == '#' {
		return nil
	}
	if match := p.include.FindStringSubmatch(trimmed); match != nil {
		p.parsed.Includes = append(p.parsed.Includes, Include{p.line, match[1]})
		return nil
	}
	key, value, found := strings.Cut(line, "=")
	setting := Setting{Line: p.line, Key: strings.TrimSpace(key)}
	if !found || !p.key.MatchString(setting.Key) {
		return explain(trimmed)
	}
	if value = strings.TrimLeft(value, " \t"); strings.HasPrefix(value, "'") {
		setting.Value, err = p.readQuoted(text[len(line)-len(value):])
	} else {
		value, _, _ = strings.Cut(value, "#")
		setting.Value = strings.TrimSpace(value)
		setting.Empty = setting.Value == ""
	}
	if !utf8.ValidString(setting.Value) {
		return explain(setting.Value)
	}
	p.parsed.Settings = append(p.parsed.Settings, setting)
	return err
}

// readQuoted reads a value in single or triple quotes, which may span lines.
func (p *parser) readQuoted(text string) (string, error) {
	quote := "'"
	if strings.HasPrefix(text, "'''") {
		quote = "'''"
	}
	value, after, closed := strings.Cut(text[len(quote):], quote)
	if !closed {
		return "", syntaxError("a quote is never closed")
	}
	p.line += strings.Count(value, "\n")
	after, p.rest, _ = strings.Cut(after, "\n")
	if after = strings.TrimSpace(after); after != "" && after[0] != '#' {
		return "", syntaxError("there is text after the closing quote")
	}
	if quote == "'''" {
		value = strings.Trim(value, "\n")
	}
	return value, nil
}

func explain(line string) error {
	switch {
	case !utf8.ValidString(line) || strings.ContainsRune(line, 0):
		return syntaxError("this is not UTF-8 text; save the file as UTF-8")
	case line[0] == '[' || line[0] == '%':
		return syntaxError("expected `key = value`; rabbitmq.conf has no [sections], and stoat does not read the Erlang terms of advanced.config")
	case line[0] == ';' || strings.HasPrefix(line, "//"):
		return syntaxError("a comment begins with #")
	default:
		return syntaxError("expected `key = value`, with a key of letters, digits, _, - and dots")
	}
}
