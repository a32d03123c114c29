package topology_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/topology"
)

type args = topology.Arguments

func withQueues(names ...string) *topology.Builder {
	b := topology.In("/")
	for _, name := range names {
		b.Queue(name, topology.Classic)
	}
	return b
}

func to(exchange, key string, headers args) topology.Message {
	return topology.Message{Vhost: "/", Exchange: exchange, Key: key, Headers: headers}
}

func TestTopicPatterns(t *testing.T) {
	for _, c := range []struct {
		pattern, key string
		matches      bool
	}{
		{"a.*", "a.b", true}, {"a.*", "a", false}, {"a.*", "a.", true}, {"a.*", "a.b.c", false},
		{"a.#", "a", true}, {"#.c", "a.b.c", true}, {"a.#.c", "a.c.d", false}, {"#", "", true},
		{"*", "", false}, {"", "", true}, {"*.*", ".", true}, {"a*", "ab", false}, {"a", "#", false},
		{strings.Repeat("#.a.", 40) + "b", strings.Repeat("a.", 100) + "c", false},
	} {
		queues, err := topology.NewModel(withQueues("q").Bind("amq.topic", "q", c.pattern).Definitions()).Route(to("amq.topic", c.key, nil))
		if err != nil || (len(queues) == 1) != c.matches {
			t.Errorf("%q against %q gave %v, %v", c.key, c.pattern, queues, err)
		}
	}
}

func TestHeaderBindings(t *testing.T) {
	for _, c := range []struct {
		binding, headers args
		matches          bool
	}{
		{args{}, nil, true}, {args{"x-match": "any"}, args{"a": 1}, false},
		{args{"a": 1, "b": 2}, args{"a": 1}, false}, {args{"x-match": "any", "a": 1, "b": 2}, args{"a": int8(1)}, true},
		{args{"a": 1}, args{"a": 1.0}, false}, {args{"a": "x"}, args{"a": []byte("x")}, true},
		{args{"a": nil}, args{"a": []any{}}, true}, {args{"a": nil}, nil, false}, {args{"a": 1}, args{"a": []any{1}}, false},
		{args{"x-a": 1}, nil, true}, {args{"x-match": "all-with-x", "x-a": 1}, nil, false},
		{args{"x-match": "any", "x-a": 1}, args{"x-a": 1}, false}, {args{"x-match": "any-with-x", "x-a": 1}, args{"x-a": 1}, true},
	} {
		queues, err := topology.NewModel(withQueues("q").Bind("amq.match", "q", "", c.binding).Definitions()).Route(to("amq.match", "", c.headers))
		if err != nil || (len(queues) == 1) != c.matches {
			t.Errorf("%v against %v gave %v, %v", c.headers, c.binding, queues, err)
		}
	}
}

func TestRoutesAcrossExchanges(t *testing.T) {
	g := NewWithT(t)
	model := topology.NewModel(withQueues("a", "b", "spare").
		Exchange("in", topology.Direct, args{"alternate-exchange": "rest"}).Exchange("ring", topology.Fanout).
		Exchange("rest", topology.Fanout).Exchange("void", topology.Fanout).Exchange("hash", "x-consistent-hash").
		Exchange("by-policy", topology.Direct).Policy("p", `^(?!amq\.|void)`, args{"alternate-exchange": "ring"}).
		Bind("in", "a", "k").Bind("ring", "a", "").Bind("ring", "b", "").Bind("rest", "spare", "").Bind("in", "missing", "gone").
		BindExchange("in", "ring", "k").BindExchange("ring", "in", "").BindExchange("in", "void", "drop").
		Bind("in", "b", "odd").BindExchange("in", "hash", "odd").Definitions())
	g.Expect(model.Route(to("in", "k", nil))).To(Equal([]string{"a", "b"}))
	g.Expect(model.Route(to("in", "gone", nil))).To(Equal([]string{"spare"}))
	g.Expect(model.Route(to("in", "drop", nil))).To(BeEmpty())
	g.Expect(model.Route(to("by-policy", "k", nil))).To(Equal([]string{"a", "b"}))
	g.Expect(model.Route(to("", "a", args{"CC": []string{"b"}, "BCC": []any{"a", "none"}}))).To(Equal([]string{"a", "b"}))
	g.Expect(model.Route(to("nowhere", "", nil))).Error().To(MatchError(topology.ErrNoExchange))
	certain, err := model.Route(to("in", "odd", nil))
	g.Expect(err).To(MatchError(topology.ErrCannotModel))
	g.Expect(certain).To(Equal([]string{"b"}))
}

func TestTheDefaultExchangeIsNoAlternate(t *testing.T) {
	model := topology.NewModel(withQueues("q").Exchange("e", topology.Direct, args{"alternate-exchange": ""}).Definitions())
	NewWithT(t).Expect(model.Route(to("e", "q", nil))).To(BeEmpty())
}

func TestTiedPoliciesAreNotGuessedBetween(t *testing.T) {
	d := withQueues().Policy("a", "", args{"alternate-exchange": "x"}).Policy("b", "", args{"max-length": 1}).Definitions()
	d.Policies[1].Priority = 0
	_, err := topology.NewModel(d).Route(to("amq.direct", "", nil))
	NewWithT(t).Expect(err).To(MatchError(topology.ErrCannotModel))
}

func TestTheModelFollowsDeletions(t *testing.T) {
	g := NewWithT(t)
	d := withQueues("a", "b").Exchange("e", topology.Fanout).Bind("e", "a", "").Bind("e", "b", "").Definitions()
	d.Exchanges[0].AutoDelete = true
	model := topology.NewModel(d)
	g.Expect(model.Route(to("e", "", nil))).To(HaveLen(2))
	model.DeleteQueue("/", "a")
	model.DeclareQueue(d.Queues[0])
	g.Expect(model.Route(to("e", "", nil))).To(Equal([]string{"b"}))
	model.Unbind(d.Bindings[1])
	g.Expect(model.Route(to("e", "", nil))).Error().To(MatchError(topology.ErrNoExchange))
}

func TestRouteToGoesThroughExchangesThatTakePublishes(t *testing.T) {
	g := NewWithT(t)
	d := withQueues("deep", "spare", "unbound").Exchange("inner", topology.Headers).Exchange("rest", topology.Fanout).
		Exchange("outer", topology.Topic, args{"alternate-exchange": "rest"}).
		BindExchange("outer", "inner", "a.*").Bind("inner", "deep", "", args{"x-match": "all", "h": 1}).Bind("rest", "spare", "").Definitions()
	d.Exchanges[0].Internal, d.Exchanges[1].Internal = true, true
	model := topology.NewModel(d)
	g.Expect(model.RouteTo("/", "deep")).To(Equal(to("outer", "a.x", args{"h": 1})))
	g.Expect(model.RouteTo("/", "spare")).To(HaveField("Exchange", "outer"))
	g.Expect(model.RouteTo("/", "unbound")).To(Equal(to("", "unbound", nil)))
	g.Expect(model.RouteTo("/", "missing")).Error().To(MatchError(topology.ErrNoQueue))
}

func TestRouteToArrivesInRandomTopologies(t *testing.T) {
	g := NewWithT(t)
	for seed := range uint64(100) {
		d, _ := topology.Random(seed, "/", 0)
		d.Exchanges[0].Internal, d.Exchanges[1].Internal = true, true
		model := topology.NewModel(d)
		for _, q := range d.Queues {
			message, err := model.RouteTo("/", q.Name)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(message.Exchange).NotTo(BeElementOf("e0", "e1"))
			g.Expect(model.Route(message)).To(ContainElement(q.Name), fmt.Sprint("seed ", seed))
		}
	}
}
