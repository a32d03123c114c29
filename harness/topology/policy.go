package topology

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"time"

	"github.com/dlclark/regexp2/v2"
)

const maxBacktracking = 500 * time.Millisecond

// policySet finds the policies that match a name. A file can hold a policy for each queue, so they
// are indexed by a piece of text that every match contains.
type policySet struct {
	byLiteral map[string][]*compiledPolicy
	lengths   []int
}

type compiledPolicy struct {
	Policy
	matches func(name string) (bool, error)
	err     error
}

// CheckPattern reports a pattern that cannot be compiled.
func (p Policy) CheckPattern() error {
	compiled, _ := compile(p)
	return compiled.err
}

// Matches reports whether the pattern is found in a name.
func (p Policy) Matches(name string) (bool, error) {
	compiled, _ := compile(p)
	return compiled.match(name)
}

func compile(p Policy) (compiled *compiledPolicy, literal string) {
	compiled = &compiledPolicy{Policy: p}
	if tree, err := syntax.Parse(p.Pattern, syntax.Perl); err == nil {
		for _, part := range append(tree.Sub, tree) {
			needed := part == tree || tree.Op == syntax.OpConcat
			if needed && part.Op == syntax.OpLiteral && part.Flags&syntax.FoldCase == 0 && len(string(part.Rune)) > len(literal) {
				literal = string(part.Rune)
			}
		}
		linear := regexp.MustCompile(p.Pattern)
		compiled.matches = func(name string) (bool, error) { return linear.MatchString(name), nil }
		return compiled, literal
	}
	// The broker's patterns are PCRE, and look-ahead is common in them: ^(?!amq\.).*
	backtracking, err := regexp2.Compile(p.Pattern, regexp2.RE2)
	if compiled.err = err; err == nil {
		backtracking.MatchTimeout = maxBacktracking
		compiled.matches = backtracking.MatchString
	}
	return compiled, ""
}

func (s *policySet) add(p Policy) {
	compiled, literal := compile(p)
	if s.byLiteral == nil {
		s.byLiteral = map[string][]*compiledPolicy{}
	}
	s.byLiteral[literal] = append(s.byLiteral[literal], compiled)
	if literal != "" && !slices.Contains(s.lengths, len(literal)) {
		s.lengths = append(s.lengths, len(literal))
	}
}

// winners is the matching policies of the highest priority, by name. The broker applies any one of them.
func (s *policySet) winners(name string, applies func(*Policy) bool) ([]*Policy, error) {
	candidates := slices.Clone(s.byLiteral[""])
	for _, length := range s.lengths {
		for start := 0; start+length <= len(name); start++ {
			candidates = append(candidates, s.byLiteral[name[start:start+length]]...)
		}
	}
	slices.SortFunc(candidates, func(a, b *compiledPolicy) int {
		return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.Name, b.Name))
	})
	var winners []*Policy
	for _, p := range slices.Compact(candidates) {
		if len(winners) > 0 && p.Priority < winners[0].Priority {
			break
		}
		if !applies(&p.Policy) {
			continue
		}
		if matched, err := p.match(name); err != nil {
			return nil, fmt.Errorf("the pattern of policy %q: %w", p.Name, err)
		} else if matched {
			winners = append(winners, &p.Policy)
		}
	}
	return winners, nil
}

// match gives up on a pattern for good once it has run out of time.
func (p *compiledPolicy) match(name string) (bool, error) {
	if p.err != nil {
		return false, p.err
	}
	matched, err := p.matches(name)
	if err != nil {
		p.err = errors.New("it backtracks too much")
	}
	return matched, p.err
}

func (p *Policy) targets(kinds ...string) bool {
	return p.ApplyTo == "" || p.ApplyTo == "all" || slices.Contains(kinds, p.ApplyTo)
}

// appliesTo follows the broker in passing over a whole policy for one key that the type does not support.
func (p *Policy) appliesTo(kind QueueType, major int) bool {
	own := string(kind) + "_queues"
	if kind == Stream {
		own = "streams"
	}
	for key := range p.Definition {
		if !kind.supports(key, major) {
			return false
		}
	}
	return p.targets("queues", own)
}

func (t QueueType) supports(policyKey string, major int) bool {
	switch policyKey {
	case "ha-mode", "ha-params", "ha-sync-mode", "ha-promote-on-shutdown", "ha-promote-on-failure",
		"queue-mode", "queue-master-locator", "max-priority":
		return t == Classic
	case "delivery-limit", "dead-letter-strategy", "max-in-memory-length", "max-in-memory-bytes", "target-group-size":
		return t == Quorum
	case "max-age", "stream-max-segment-size-bytes", "initial-cluster-size":
		return t == Stream
	case "expires", "message-ttl", "dead-letter-exchange", "dead-letter-routing-key", "max-length", "overflow":
		return t != Stream
	case "queue-leader-locator":
		return t != Classic || major >= 4
	default:
		return true
	}
}

// OperatorPolicies are the parameters of the component "operator_policy", which is how exports hold them.
func (d Definitions) OperatorPolicies() (policies []Policy) {
	for _, p := range d.Parameters {
		if fields := p.Fields(); p.Component == OperatorPolicy {
			policies = append(policies, Policy{
				Place: p.Place, Vhost: p.Vhost, Name: p.Name, Pattern: fields.Text("pattern"), ApplyTo: fields.Text("apply-to"),
				Priority: int(valueOr(fields.Int("priority"), 0)), Definition: asArguments(fields["definition"]),
			})
		}
	}
	return policies
}

func valueOr[T any](value *T, otherwise T) T {
	if value == nil {
		return otherwise
	}
	return *value
}
