package app

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const (
	mask = "[secret]"
	// A shorter value, such as "1" or "yes", would blot out ordinary text and so give itself away.
	shortestSecret = 4
)

var (
	secretName  = regexp.MustCompile(`(?i)pass|secret|token|credential|cookie|_pwd|(^|_)(api|access|private)?key($|_)`)
	urlPassword = regexp.MustCompile(`(://[^\s:/@]*:)([^\s/]+)@`)
	assignment  = regexp.MustCompile(`([\w-]+)=("[^"]*"|'[^']*'|\S+)|(--[\w-]+)\s+("[^"]*"|'[^']*'|[^\s-]\S*)`)
)

// Secrets hides known values, and the password of any URL. Its zero value is ready.
type Secrets struct {
	mu       sync.Mutex
	values   []string
	replacer *strings.Replacer
}

// Add takes values. One of several lines is hidden line by line, as logs are written.
func (s *Secrets) Add(values ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, value := range values {
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); len(line) >= shortestSecret {
				s.values = append(s.values, line, url.QueryEscape(line))
			}
		}
	}
	slices.SortFunc(s.values, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, value := range s.values {
		pairs = append(pairs, value, mask)
	}
	s.replacer = strings.NewReplacer(pairs...)
}

// AddVariables takes, from NAME=value pairs, the values whose names suggest a secret and the passwords in URLs.
func (s *Secrets) AddVariables(variables ...string) {
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		if secretName.MatchString(name) {
			s.Add(value)
		}
		for _, match := range urlPassword.FindAllStringSubmatch(value, -1) {
			plain, _ := url.PathUnescape(match[2])
			s.Add(match[2], plain)
		}
	}
}

// AddCommand does the same for the assignments and options of a command line.
func (s *Secrets) AddCommand(command string) {
	s.AddVariables("=" + command)
	for _, match := range assignment.FindAllStringSubmatch(command, -1) {
		s.AddVariables(strings.ReplaceAll(match[1]+match[3], "-", "_") + "=" + strings.Trim(match[2]+match[4], `"'`))
	}
}

// Hide returns the text without its secrets.
func (s *Secrets) Hide(text string) string {
	s.mu.Lock()
	replacer := s.replacer
	s.mu.Unlock()
	if replacer != nil {
		text = replacer.Replace(text)
	}
	return urlPassword.ReplaceAllString(text, "${1}"+mask+"@")
}
