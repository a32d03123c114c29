package system

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/stoat-harness/stoat/harness/cluster"
	"github.com/stoat-harness/stoat/harness/topology"
)

// adoptDefaults writes down, as definitions, what a broker would make from its default_ keys.
// stoat's cluster has a default user of its own, and the routing model reads only definitions.
func (s *System) adoptDefaults() error {
	d := &s.Definitions
	d.Vhosts = d.AllVhosts()
	if home := cmp.Or(s.Setting("default_vhost"), topology.DefaultVhost); !slices.ContainsFunc(d.Vhosts, func(v topology.Vhost) bool { return v.Name == home }) {
		d.Vhosts = append(d.Vhosts, topology.Vhost{Name: home})
	}
	if len(d.Users) == 0 || s.Setting("default_user") != "" {
		name := cmp.Or(s.Setting("default_user"), "guest")
		if err := s.addUser(name, cmp.Or(s.Setting("default_pass"), "guest"), "", "default_permissions."); err != nil {
			return err
		}
	}
	for _, name := range s.namesUnder("default_users.") {
		prefix := "default_users." + name + "."
		if err := s.addUser(name, s.Setting(prefix+"password"), prefix+"vhost_pattern", prefix); err != nil {
			return err
		}
	}
	for _, name := range s.namesUnder("default_policies.operator.") {
		if err := s.addOperatorPolicy(name, "default_policies.operator."+name+"."); err != nil {
			return err
		}
	}
	return nil
}

// namesUnder lists the words that follow a prefix in the configuration's keys.
func (s *System) namesUnder(prefix string) []string {
	names := map[string]bool{}
	for _, setting := range s.conf.Settings {
		if rest, found := strings.CutPrefix(setting.Key, prefix); found {
			name, _, _ := strings.Cut(rest, ".")
			names[name] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// vhostsMatching lists the virtual hosts that the pattern under a key matches, which without one is all.
func (s *System) vhostsMatching(key string) (names []string, err error) {
	for _, vhost := range s.Definitions.Vhosts {
		if matches, err := (topology.Policy{Pattern: s.Setting(key)}).Matches(vhost.Name); err != nil {
			return nil, fmt.Errorf("%s is no regular expression", key)
		} else if matches {
			names = append(names, vhost.Name)
		}
	}
	return names, nil
}

func (s *System) addUser(name, password, patternKey, rightsPrefix string) error {
	d := &s.Definitions
	if password == "" || slices.ContainsFunc(d.Users, func(u topology.User) bool { return u.Name == name }) {
		return nil
	}
	d.Users = append(d.Users, topology.User{Name: name, Password: &password})
	right := func(kind string) string { return cmp.Or(s.Setting(rightsPrefix+kind), ".*") }
	vhosts, err := s.vhostsMatching(patternKey)
	for _, vhost := range vhosts {
		d.Permissions = append(d.Permissions, topology.Permission{User: name, Vhost: vhost, Configure: right("configure"), Write: right("write"), Read: right("read")})
	}
	return err
}

// addOperatorPolicy takes the keys on replication. Limits that only drop messages are lifted for the probes in any case.
func (s *System) addOperatorPolicy(name, prefix string) error {
	definition := map[string]any{}
	for _, key := range []string{"delivery_limit", "classic_queues.ha_mode", "classic_queues.ha_params", "classic_queues.ha_sync_mode"} {
		text, policyKey := s.Setting(prefix+key), strings.ReplaceAll(strings.TrimPrefix(key, "classic_queues."), "_", "-")
		if number, err := strconv.ParseInt(text, 10, 64); err == nil {
			definition[policyKey] = number
		} else if policyKey == "ha-params" && text != "" {
			definition[policyKey] = slices.Repeat([]any{""}, strings.Count(text, ",")+1) // placeLeaders names the nodes
		} else if text != "" {
			definition[policyKey] = text
		}
	}
	s.note("of the default policy %q only the delivery limit and the mirroring keys are tried", name)
	vhosts, err := s.vhostsMatching(prefix + "vhost_pattern")
	for _, vhost := range vhosts {
		exported := slices.ContainsFunc(s.Definitions.OperatorPolicies(), func(p topology.Policy) bool { return p.Vhost == vhost && p.Name == name })
		if !exported && len(definition) > 0 {
			s.Definitions.Parameters = append(s.Definitions.Parameters, topology.Parameter{Vhost: vhost, Component: topology.OperatorPolicy, Name: name, Value: map[string]any{
				"pattern": cmp.Or(s.Setting(prefix+"queue_pattern"), ".*"), "apply-to": cmp.Or(s.Setting(prefix+"apply_to"), "queues"),
				"priority": int64(0), "definition": maps.Clone(definition),
			}})
		}
	}
	return err
}

// checkUsers finds the accounts that the broker would refuse, since it would then print their secrets.
func (s *System) checkUsers(path string) error {
	d, known := &s.Definitions, map[string]bool{}
	for _, user := range d.Users {
		if known[user.Name] = true; user.PasswordHash == nil {
			continue
		}
		if _, err := base64.StdEncoding.DecodeString(*user.PasswordHash); err != nil {
			return fmt.Errorf("%s:%d:%d: the password_hash of user %q is not base64", path, user.Line, user.Column, user.Name)
		}
	}
	if known[cluster.Username] {
		s.note("the user %q is left out, because that is stoat's own", cluster.Username)
		d.Users = slices.DeleteFunc(d.Users, func(u topology.User) bool { return u.Name == cluster.Username })
	}
	stray := func(p topology.Permission) bool {
		if !known[p.User] {
			s.note("a permission of %q is left out, because the file has no such user", p.User)
		}
		return !known[p.User] || p.User == cluster.Username
	}
	d.Permissions, d.TopicPermissions = slices.DeleteFunc(d.Permissions, stray), slices.DeleteFunc(d.TopicPermissions, stray)
	return nil
}
