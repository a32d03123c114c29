package topology

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Equal reports whether Diff finds nothing.
func Equal(a, b Definitions) bool { return len(Diff(a, b)) == 0 }

// Diff lists how two sets of definitions differ, a line for each entry. It names fields and shows no
// values, which can be secrets. It ignores order, and what a broker adds on its own: its version,
// its cluster's name and id, descriptions, and the queue type that was implied anyway.
func Diff(first, second Definitions) []string {
	a, b := first.entries(), second.entries()
	var lines []string
	for name, entry := range a {
		if other, ok := b[name]; !ok {
			lines = append(lines, name+" is only in the first")
		} else if fields := differingFields(entry, other); len(fields) > 0 {
			lines = append(lines, name+" differs in "+strings.Join(fields, ", "))
		}
	}
	for name := range b {
		if _, ok := a[name]; !ok {
			lines = append(lines, name+" is only in the second")
		}
	}
	slices.Sort(lines)
	return lines
}

func (d Definitions) entries() map[string]any {
	entries, defaultTypes := map[string]any{}, map[string]QueueType{}
	add := func(entry any, format string, names ...any) { entries[fmt.Sprintf(format, names...)] = entry }
	for _, v := range d.AllVhosts() {
		defaultTypes[v.Name] = cmp.Or(v.DefaultQueueType(), Classic)
		add(Arguments{"default_queue_type": defaultTypes[v.Name]}, "virtual host %q", v.Name)
	}
	for _, u := range d.Users {
		u.Tags, u.Limits = slices.Sorted(slices.Values(u.Tags)), merged([]Arguments{u.Limits})
		add(u, "user %q", u.Name)
	}
	for _, p := range d.Permissions {
		add(p, "permission of %q in %q", p.User, p.Vhost)
	}
	for _, p := range d.TopicPermissions {
		add(p, "topic permission of %q on %q in %q", p.User, valueOr(p.Exchange, ""), p.Vhost)
	}
	for _, p := range d.GlobalParameters {
		if !slices.Contains([]string{"cluster_name", "internal_cluster_id", "imported_definition_hash_value"}, p.Name) {
			add(p, "global parameter %q", p.Name)
		}
	}
	for _, p := range d.Parameters {
		add(p, "%s parameter %q in %q", p.Component, p.Name, p.Vhost)
	}
	for _, p := range d.Policies {
		p.ApplyTo = cmp.Or(p.ApplyTo, "all")
		add(p, "policy %q in %q", p.Name, p.Vhost)
	}
	for _, e := range d.Exchanges {
		add(e, "exchange %q in %q", e.Name, e.Vhost)
	}
	for _, q := range d.Queues {
		q.Arguments = merged([]Arguments{q.Arguments, {"x-queue-type": q.typeUnder(defaultTypes[q.Vhost])}})
		add(q, "queue %q in %q", q.Name, q.Vhost)
	}
	// Bindings that differ only in their arguments are one entry, so that no argument is in its name.
	variants := map[string][]string{}
	for _, b := range d.Bindings {
		name := fmt.Sprintf("binding of %s %q to %q with key %q in %q", b.DestinationType, b.Destination, b.Source, b.Key, b.Vhost)
		variants[name] = append(variants[name], b.id().arguments)
	}
	for name, arguments := range variants {
		slices.Sort(arguments)
		entries[name] = Arguments{"arguments": slices.Compact(arguments)}
	}
	return entries
}

func differingFields(first, second any) []string {
	a, b := encodedFields(first), encodedFields(second)
	either := maps.Clone(a)
	maps.Copy(either, b)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(either)), func(name string) bool { return bytes.Equal(a[name], b[name]) })
}

func encodedFields(entry any) map[string]json.RawMessage {
	fields := map[string]json.RawMessage{}
	if encoded, err := json.Marshal(entry); err != nil || json.Unmarshal(encoded, &fields) != nil {
		fields["a value that JSON cannot hold"] = fmt.Append(nil, entry)
	}
	return fields
}
