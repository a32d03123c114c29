package topology

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Parse reads a whole-broker or single-vhost export of any version. The entries of a single-vhost
// export go into the virtual host that it names, or else the default one. A defect in the text is
// a *ParseError. What the entries refer to is not checked.
func Parse(file io.Reader) (Definitions, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), MaxBytes+1))
	if err != nil {
		return Definitions{}, err
	}
	if len(text) > MaxBytes {
		return Definitions{}, fmt.Errorf("the definitions are larger than the limit of %d MiB", MaxBytes>>20)
	}
	p := parser{text: text, decoder: newDecoder(text)}
	if err := p.validate(); err != nil {
		return Definitions{}, err
	}
	if err := p.readSections(); err != nil {
		return Definitions{}, err
	}
	if err := p.fillInVhost(); err != nil {
		return Definitions{}, err
	}
	return p.parsed, nil
}

type parser struct {
	source
	decoder *json.Decoder
	parsed  Definitions
	single  Vhost // what a single-vhost export says of its virtual host
	lists   int
}

func (p *parser) readSections() error {
	start := p.nextPlace(p.decoder)
	if token, _ := p.decoder.Token(); token != json.Delim('{') {
		return start.errorf("definitions are a JSON object, and this is not one")
	}
	seen := map[string]bool{}
	for p.decoder.More() {
		place := p.nextPlace(p.decoder)
		token, _ := p.decoder.Token()
		name, _ := token.(string)
		if seen[name] {
			return place.errorf("%q stands twice; merge the two", name)
		}
		seen[name] = true
		if err := p.readSection(name, place); err != nil {
			return err
		}
	}
	if p.lists == 0 {
		return start.errorf(`these are not RabbitMQ definitions: there is no list such as "queues", "exchanges" or "vhosts"`)
	}
	return nil
}

func (p *parser) readSection(name string, place Place) error {
	d := &p.parsed
	switch name {
	case "users":
		return readList(p, name, &d.Users, User{})
	case "vhosts":
		return readList(p, name, &d.Vhosts, Vhost{})
	case "permissions":
		return readList(p, name, &d.Permissions, Permission{})
	case "topic_permissions":
		return readList(p, name, &d.TopicPermissions, Permission{})
	case "global_parameters":
		return readList(p, name, &d.GlobalParameters, Parameter{})
	case "parameters":
		return readList(p, name, &d.Parameters, Parameter{})
	case "policies":
		return readList(p, name, &d.Policies, Policy{ApplyTo: "all"})
	case "exchanges":
		return readList(p, name, &d.Exchanges, Exchange{Durable: true})
	case "queues":
		return readList(p, name, &d.Queues, Queue{Durable: true})
	case "bindings":
		return readList(p, name, &d.Bindings, Binding{})
	case "rabbit_version", "rabbitmq_version":
		return p.decode(name, place, &d.Version)
	case "original_vhost_name":
		return p.decode(name, place, &p.single.Name)
	case "metadata":
		return p.decode(name, place, &p.single.Metadata)
	}
	// Passing over "Queues" would make a file with every defect look clean.
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Definitions]()) {
		if known, _, _ := strings.Cut(field.Tag.Get("json"), ","); strings.EqualFold(strings.TrimSpace(name), known) {
			return place.errorf("the broker ignores %q; write %q", name, known)
		}
	}
	return p.decoder.Decode(new(json.RawMessage))
}

// entry is an item of one of the lists.
type entry interface {
	setPlace(Place)
	// lacks names a field that is needed and missing, or gives "".
	lacks() string
}

func (p *Place) setPlace(place Place) { *p = place }

func readList[T any, E interface {
	*T
	entry
}](p *parser, name string, list *[]T, defaults T) error {
	place := p.nextPlace(p.decoder)
	token, _ := p.decoder.Token()
	if token == nil {
		return nil
	}
	if token != json.Delim('[') {
		return place.errorf("%q must be a list", name)
	}
	p.lists++
	for p.decoder.More() {
		item, place := defaults, p.nextPlace(p.decoder)
		if err := p.decode(name, place, &item); err != nil {
			return err
		}
		if field := E(&item).lacks(); field != "" {
			return place.errorf("this entry of %q lacks %s", name, field)
		}
		E(&item).setPlace(place)
		*list = append(*list, item)
	}
	_, err := p.decoder.Token()
	return err
}

func (p *parser) decode(section string, place Place, into any) error {
	err := p.decoder.Decode(into)
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return err
	}
	wanted := map[reflect.Kind]string{reflect.Bool: "true or false", reflect.String: "a string", reflect.Int: "a whole number", reflect.Slice: "a list"}
	found, _, _ := strings.Cut(mismatch.Value, " ")
	return place.errorf("%q must be %s, not a JSON %s", strings.TrimSuffix(section+"."+mismatch.Field, "."), cmp.Or(wanted[mismatch.Type.Kind()], "an object"), found)
}

func unless(present bool, field string) string {
	if present {
		return ""
	}
	return field
}

func (u User) lacks() string       { return unless(u.Name != "", `"name"`) }
func (v Vhost) lacks() string      { return unless(v.Name != "", `"name"`) }
func (p Permission) lacks() string { return unless(p.User != "", `"user"`) }
func (p Parameter) lacks() string  { return unless(p.Name != "", `"name"`) }
func (p Policy) lacks() string     { return unless(p.Name != "", `"name"`) }
func (q Queue) lacks() string      { return unless(q.Name != "", `"name"`) }
func (e Exchange) lacks() string   { return unless(e.Type != "", `"type"`) }

func (b Binding) lacks() string {
	return cmp.Or(unless(b.Destination != "", `"destination"`),
		unless(slices.Contains([]Kind{ToQueue, ToExchange}, b.DestinationType), `a "destination_type" of "queue" or "exchange"`))
}

func (p *parser) fillInVhost() error {
	var named, unnamed Place
	p.single.Name = cmp.Or(p.single.Name, DefaultVhost)
	p.parsed.eachVhostName(func(name *string, place Place, declares bool) {
		if *name == "" {
			*name, unnamed = p.single.Name, cmp.Or(unnamed, place)
		} else if declares || *name != p.single.Name {
			named = cmp.Or(named, place)
		}
	})
	switch {
	case unnamed == Place{}:
	case named != Place{}:
		return unnamed.errorf(`this entry lacks "vhost", which it needs in a file that names virtual hosts, as line %d does`, named.Line)
	default:
		p.parsed.Vhosts = []Vhost{p.single}
	}
	return nil
}
