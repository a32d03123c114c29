package topology

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// matcher gives the bindings of one exchange that a message matches. The caller must not change them.
type matcher func(Message) ([]*Binding, error)

func newMatcher(kind ExchangeType, set bindingSet) matcher {
	bindings := slices.Collect(maps.Values(set))
	switch kind {
	case Fanout:
		return func(Message) ([]*Binding, error) { return bindings, nil }
	case Direct:
		byKey := map[string][]*Binding{}
		for _, b := range bindings {
			byKey[b.Key] = append(byKey[b.Key], b)
		}
		return byEachKey(func(key string) []*Binding { return byKey[key] })
	case Topic:
		root := &topicNode{}
		for _, b := range bindings {
			root.add(b)
		}
		return byEachKey(root.match)
	case Headers:
		return func(message Message) ([]*Binding, error) { return matchHeaders(bindings, message.Headers) }
	default:
		return func(Message) ([]*Binding, error) { return nil, fmt.Errorf("its type is %q", kind) }
	}
}

func byEachKey(match func(key string) []*Binding) matcher {
	return func(message Message) (matched []*Binding, _ error) {
		for _, key := range message.keys() {
			matched = append(matched, match(key)...)
		}
		return matched, nil
	}
}

// topicNode is a node in the tree of a topic exchange's binding keys, a word to each level.
type topicNode struct {
	children map[string]*topicNode
	bindings []*Binding
	isHash   bool
}

// words splits a key as the broker does: "" has no words, and "." has two empty ones.
func words(key string) []string {
	if key == "" {
		return nil
	}
	return strings.Split(key, ".")
}

func (n *topicNode) add(b *Binding) {
	for _, word := range words(b.Key) {
		if n.children == nil {
			n.children = map[string]*topicNode{}
		}
		if n.children[word] == nil {
			n.children[word] = &topicNode{isHash: word == "#"}
		}
		n = n.children[word]
	}
	n.bindings = append(n.bindings, b)
}

// match follows every possible path at once, because backtracking over many #s takes exponential time.
func (n *topicNode) match(key string) (matched []*Binding) {
	reached, next := map[*topicNode]bool{}, map[*topicNode]bool{}
	n.enter(reached)
	for _, word := range words(key) {
		for node := range reached {
			node.children[word].enter(next)
			node.children["*"].enter(next)
			if node.isHash {
				node.enter(next)
			}
		}
		clear(reached)
		reached, next = next, reached
	}
	for node := range reached {
		matched = append(matched, node.bindings...)
	}
	return matched
}

// enter marks a node and the #s after it, which may stand for no word at all.
func (n *topicNode) enter(reached map[*topicNode]bool) {
	for ; n != nil && !reached[n]; n = n.children["#"] {
		reached[n] = true
	}
}

func matchHeaders(bindings []*Binding, headers Arguments) (matched []*Binding, _ error) {
	for _, b := range bindings {
		hits, misses := 0, 0
		for name, wanted := range b.Conditions() {
			value, present := headers[name]
			wanted, value = plainValue(wanted), plainValue(value)
			switch {
			case !present:
				misses++
			case wanted != nil && !isScalar(wanted) && !isScalar(value):
				return nil, fmt.Errorf("a binding compares the header %q with a value that is no string, number or boolean", name)
			case wanted == nil || wanted == value:
				hits++
			default:
				misses++
			}
		}
		if anyOne := b.MatchesAny(); anyOne && hits > 0 || !anyOne && misses == 0 {
			matched = append(matched, b)
		}
	}
	return matched, nil
}

func isScalar(value any) bool {
	switch value.(type) {
	case nil, string, int64, float64, bool:
		return true
	default:
		return false
	}
}

// MatchesAny reports whether one condition is enough for a binding to a headers exchange.
func (b Binding) MatchesAny() bool { return strings.HasPrefix(b.Arguments.Text("x-match"), "any") }

// Conditions is the arguments that a headers exchange compares. A nil value asks only that the header is there.
func (b Binding) Conditions() Arguments {
	withX := strings.HasSuffix(b.Arguments.Text("x-match"), "-with-x")
	conditions := maps.Clone(b.Arguments)
	maps.DeleteFunc(conditions, func(name string, _ any) bool {
		return name == "x-match" || !withX && strings.HasPrefix(name, "x-")
	})
	return conditions
}
