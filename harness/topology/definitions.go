// Package topology holds a broker's definitions, and works out from them which queues a message
// is owed to and which settings each queue ends up with.
package topology

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// DefaultVhost is the virtual host that every new broker has.
const DefaultVhost = "/"

// Definitions is the content of a definitions export. It marshals as a whole-broker export, with
// its password hashes and URIs, so its JSON belongs in no log.
type Definitions struct {
	Version          string       `json:"rabbit_version,omitzero"`
	Users            []User       `json:"users,omitzero"`
	Vhosts           []Vhost      `json:"vhosts,omitzero"`
	Permissions      []Permission `json:"permissions,omitzero"`
	TopicPermissions []Permission `json:"topic_permissions,omitzero"`
	GlobalParameters []Parameter  `json:"global_parameters,omitzero"`
	Parameters       []Parameter  `json:"parameters,omitzero"`
	Policies         []Policy     `json:"policies,omitzero"`
	Exchanges        []Exchange   `json:"exchanges,omitzero"`
	Queues           []Queue      `json:"queues,omitzero"`
	Bindings         []Binding    `json:"bindings,omitzero"`
}

// Place is where an entry begins in its file, from 1. It is zero for an entry built in code.
type Place struct {
	Line, Column int
}

// User is an account.
type User struct {
	Place            `json:"-"`
	Name             string    `json:"name"`
	Password         *string   `json:"password,omitzero"`
	PasswordHash     *string   `json:"password_hash,omitzero"`
	HashingAlgorithm string    `json:"hashing_algorithm,omitzero"`
	Tags             Tags      `json:"tags"`
	Limits           Arguments `json:"limits,omitzero"`
}

// Vhost is a virtual host.
type Vhost struct {
	Place    `json:"-"`
	Name     string    `json:"name"`
	Metadata Arguments `json:"metadata,omitzero"`
}

// DefaultQueueType is the type of a queue that names none, or "" if the broker's default decides.
func (v Vhost) DefaultQueueType() QueueType {
	if name := v.Metadata.Text("default_queue_type"); name != "undefined" {
		return QueueType(name)
	}
	return ""
}

// Permission gives a user rights in a virtual host. A topic permission has Exchange and no Configure.
type Permission struct {
	Place     `json:"-"`
	User      string  `json:"user"`
	Vhost     string  `json:"vhost"`
	Exchange  *string `json:"exchange,omitzero"`
	Configure string  `json:"configure"`
	Write     string  `json:"write"`
	Read      string  `json:"read"`
}

// Parameter is a shovel, a federation upstream, an operator policy or a set of limits. A global
// parameter has no Vhost and no Component.
type Parameter struct {
	Place     `json:"-"`
	Vhost     string `json:"vhost,omitzero"`
	Component string `json:"component,omitzero"`
	Name      string `json:"name"`
	Value     any    `json:"value"`
}

// Fields is the value if it is an object, and otherwise nil.
func (p Parameter) Fields() Arguments { return asArguments(p.Value) }

// Policy applies a definition to the queues or exchanges whose names match its pattern.
type Policy struct {
	Place      `json:"-"`
	Vhost      string    `json:"vhost"`
	Name       string    `json:"name"`
	Pattern    string    `json:"pattern"`
	ApplyTo    string    `json:"apply-to,omitzero"` // "" means all
	Priority   int       `json:"priority"`
	Definition Arguments `json:"definition"`
}

// ExchangeType says how an exchange routes.
type ExchangeType string

// The exchange types that the model knows.
const (
	Direct  ExchangeType = "direct"
	Fanout  ExchangeType = "fanout"
	Topic   ExchangeType = "topic"
	Headers ExchangeType = "headers"
)

// Exchange is a declared exchange.
type Exchange struct {
	Place      `json:"-"`
	Vhost      string       `json:"vhost"`
	Name       string       `json:"name"`
	Type       ExchangeType `json:"type"`
	Durable    bool         `json:"durable"`
	AutoDelete bool         `json:"auto_delete"`
	Internal   bool         `json:"internal"`
	Arguments  Arguments    `json:"arguments"`
}

// Queue is a declared queue. Model.Settings says what its arguments and policies add up to.
type Queue struct {
	Place      `json:"-"`
	Vhost      string    `json:"vhost"`
	Name       string    `json:"name"`
	Durable    bool      `json:"durable"`
	AutoDelete bool      `json:"auto_delete"`
	Exclusive  bool      `json:"-"` // never in an export
	Arguments  Arguments `json:"arguments"`
}

// Kind tells queues from exchanges.
type Kind string

// The kinds of a binding's destination.
const (
	ToQueue    Kind = "queue"
	ToExchange Kind = "exchange"
)

// Binding leads from an exchange to a queue or another exchange.
type Binding struct {
	Place           `json:"-"`
	Vhost           string    `json:"vhost"`
	Source          string    `json:"source"`
	Destination     string    `json:"destination"`
	DestinationType Kind      `json:"destination_type"`
	Key             string    `json:"routing_key"`
	Arguments       Arguments `json:"arguments"`
}

// Tags are a user's tags, which exports before 3.9 give as one string.
type Tags []string

// UnmarshalJSON takes a list or a string with commas.
func (t *Tags) UnmarshalJSON(data []byte) error {
	var joined string
	if json.Unmarshal(data, &joined) != nil {
		return json.Unmarshal(data, (*[]string)(t))
	}
	*t = strings.Fields(strings.ReplaceAll(joined, ",", " "))
	return nil
}

// MarshalJSON writes the string, which every version imports.
func (t Tags) MarshalJSON() ([]byte, error) { return json.Marshal(strings.Join(t, ",")) }

// Major is the major version of the broker that made the export, or 0 if the file does not say.
func (d Definitions) Major() int {
	text, _, _ := strings.Cut(d.Version, ".")
	major, _ := strconv.Atoi(text)
	return major
}

// MarshalJSON also lists the virtual hosts that are used but not listed, which an import needs.
func (d Definitions) MarshalJSON() ([]byte, error) {
	type plain Definitions
	d.Vhosts = d.AllVhosts()
	return json.Marshal(plain(d))
}

// AllVhosts is the virtual hosts that are listed, and then those that are only used.
func (d Definitions) AllVhosts() []Vhost {
	all, seen := slices.Clone(d.Vhosts), map[string]bool{}
	d.eachVhostName(func(name *string, place Place, declares bool) {
		if !declares && !seen[*name] {
			all = append(all, Vhost{Place: place, Name: *name})
		}
		seen[*name] = true
	})
	return all
}

// eachVhostName visits every mention of a virtual host, their declarations first.
func (d Definitions) eachVhostName(visit func(name *string, place Place, declares bool)) {
	for i := range d.Vhosts {
		visit(&d.Vhosts[i].Name, d.Vhosts[i].Place, true)
	}
	for _, permissions := range [][]Permission{d.Permissions, d.TopicPermissions} {
		for i := range permissions {
			visit(&permissions[i].Vhost, permissions[i].Place, false)
		}
	}
	for i := range d.Parameters {
		visit(&d.Parameters[i].Vhost, d.Parameters[i].Place, false)
	}
	for i := range d.Policies {
		visit(&d.Policies[i].Vhost, d.Policies[i].Place, false)
	}
	for i := range d.Exchanges {
		visit(&d.Exchanges[i].Vhost, d.Exchanges[i].Place, false)
	}
	for i := range d.Queues {
		visit(&d.Queues[i].Vhost, d.Queues[i].Place, false)
	}
	for i := range d.Bindings {
		visit(&d.Bindings[i].Vhost, d.Bindings[i].Place, false)
	}
}
