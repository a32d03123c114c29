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
		return newHeaderIndex(bindings).match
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
