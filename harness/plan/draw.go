package plan

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/stoat-harness/stoat/harness/cluster"
	"github.com/stoat-harness/stoat/harness/fault"
)

const (
	// faultSeconds is about how long a plan's faults may take together, unless their number is given.
	faultSeconds = 26
	mostDrawn    = 6
	// candidates is how many faults are drawn for each place. The one that adds the most untried pairs gets it.
	candidates = 5
	// youngRound is how many plans go by before one fault meets a new queue of the same set-up again.
	youngRound = 100
)

// Wishes say which plans to draw. Only the broker must be given.
type Wishes struct {
	Seed   uint64
	Broker string
	// Queue and Nodes keep to one queue type, and to one size of cluster.
	Queue Queue
	Nodes int
	// Faults is the number in each plan. Without it a plan has as many as keep it short.
	Faults int
	Unsafe Unsafe
	// Privileged adds the faults that need containers with SYS_ADMIN and loop devices.
	Privileged bool
}

// setUps lists the plans without clients and faults that fit the wishes, each as often as it should be drawn.
func (w Wishes) setUps() (fitting []Plan) {
	base := Plan{Format: Format, Broker: w.Broker, Unsafe: w.Unsafe, OwnDisks: w.Privileged, BodyBytes: minBodyBytes, Prefetch: 1}
	for _, choice := range []struct {
		queue         Queue
		nodes, weight int
	}{{Quorum, 3, 2}, {Mirrored, 3, 2}, {Stream, 3, 1}, {Quorum, 1, 1}, {Classic, 1, 1}} {
		p := base
		p.Queue, p.Nodes, p.ShortTicks = choice.queue, choice.nodes, choice.nodes > 1
		if p.checkSetUp() != nil || cmp.Or(w.Queue, p.Queue) != p.Queue || cmp.Or(w.Nodes, p.Nodes) != p.Nodes {
			continue
		}
		for range choice.weight {
			fitting = append(fitting, p)
			if p.Nodes > 1 {
				// Mnesia's partitions need short ticks, and its pauses the default ones.
				other := p
				other.ShortTicks = !p.Mnesia()
				fitting = append(fitting, other)
			}
		}
	}
	return fitting
}

// Deck deals the plans of a seed. They depend on nothing but the wishes, and its memory is bounded by the number of pairs.
type Deck struct {
	wishes Wishes
	setUps []Plan
	random *rand.Rand
	dealt  int
	tried  map[Pair]bool
	// openings counts the episodes that each kind of fault has begun.
	openings map[string]int
	// aimedAtYoung has the faults that have met a new queue, by set-up.
	aimedAtYoung map[string]bool
}

// NewDeck checks the wishes.
func NewDeck(w Wishes) (*Deck, error) {
	word(&w.Broker, "")
	word(&w.Queue, "")
	word(&w.Unsafe, "")
	sample := Plan{Broker: w.Broker, Queue: cmp.Or(w.Queue, Classic), Unsafe: w.Unsafe, Nodes: 3, BodyBytes: minBodyBytes, Prefetch: 1}
	if sample.Queue == Classic {
		sample.Nodes = 1
	}
	if err := cmp.Or(sample.checkSetUp(), between("the number of faults", cmp.Or(w.Faults, 1), 1, MaxFaults)); err != nil {
		return nil, err
	}
	d := &Deck{
		wishes: w, setUps: w.setUps(), random: rand.New(rand.NewPCG(w.Seed, Format)), tried: map[Pair]bool{},
		openings: map[string]int{}, aimedAtYoung: map[string]bool{},
	}
	if len(d.setUps) == 0 {
		return nil, errors.New("no set-up has that number of nodes: a classic queue has 1, a quorum queue 1 or 3, and the others 3")
	}
	return d, nil
}

// Wishes are those that the deck was made from, each word spelt one way.
func (d *Deck) Wishes() Wishes { return d.wishes }

// Next deals a plan.
func (d *Deck) Next() Plan {
	if d.dealt++; d.dealt%youngRound == 0 {
		clear(d.aimedAtYoung)
	}
	p := pick(d, d.setUps)
	p.Name = fmt.Sprintf("seed %d, plan %d", d.wishes.Seed, d.dealt)
	p.BodyBytes, p.Prefetch = pick(d, []int{64, 64, 512, 512, 4096, 16384}), pick(d, []int{10, 100, 100, 300})
	p.Publishers, p.Consumers = d.clients(2, p.Nodes), d.clients(1+d.random.IntN(2), p.Nodes)

	s, choices, seconds := scene{Plan: &p}, p.choices(), faultSeconds
	for len(p.Faults) < cmp.Or(d.wishes.Faults, mostDrawn) {
		allowed := slices.DeleteFunc(slices.Clone(choices), func(a aimed) bool {
			trial := s
			return d.wishes.Faults == 0 && p.cost(a) > seconds || a.When == Declare && d.aimedAtYoung[youngKey(p, a)] || trial.admit(a) != nil
		})
		if len(allowed) == 0 {
			break
		}
		next := d.choose(p, allowed)
		_ = s.admit(next) // it has just been tried
		p.Faults, seconds = append(p.Faults, next.Fault), seconds-p.cost(next)
		if d.aimedAtYoung[youngKey(p, next)] = true; next.When == Calm {
			d.openings[next.Name]++
		}
		for _, pair := range p.Pairs() {
			d.tried[pair] = true
		}
	}
	return p
}

// choose draws a moment, and then the most novel of a few faults that may come at it.
func (d *Deck) choose(p Plan, allowed []aimed) (best aimed) {
	var possible []Moment
	for _, moment := range []Moment{Calm, Calm, Declare, Overlap, Overlap, Overlap, Overlap, Election, Election, Election, Election, Resync, Resync} {
		if slices.ContainsFunc(allowed, func(a aimed) bool { return a.When == moment }) {
			possible = append(possible, moment)
		}
	}
	moment := pick(d, possible)
	allowed = slices.DeleteFunc(allowed, func(a aimed) bool { return a.When != moment })
	most := math.MinInt
	for range candidates {
		if candidate := pick(d, allowed); d.novelty(p, candidate) > most {
			best, most = candidate, d.novelty(p, candidate)
		}
	}
	return best
}

func (d *Deck) novelty(p Plan, a aimed) (untried int) {
	switch {
	case a.When == Declare && a.On == All:
		return 1 // no replica is left to make good what the others forget
	case a.When == Declare:
		return 0
	case a.When == Calm && a.has(fault.Splits):
		return 2 - d.openings[a.Name] // most bugs need a partition, and few plans have room for one later
	case a.When == Calm:
		return -d.openings[a.Name] // it meets no other yet, so each kind gets its turn
	}
	for _, pair := range p.with(a.Fault).Pairs() {
		if !d.tried[pair] {
			untried++
		}
	}
	return untried
}

func youngKey(p Plan, a aimed) string { return fmt.Sprint(p.Queue, p.Nodes, a.Fault) }

// cost is about how many seconds a fault adds to the plan.
func (p Plan) cost(a aimed) int {
	seconds := a.kind.Seconds
	if a.has(fault.Boots) && a.On == All {
		seconds += seconds / 2
	}
	if p.Mnesia() && a.has(fault.Splits) {
		seconds += seconds / 3 // the minority pauses, and starts again
	}
	if a.When != Overlap && a.When != Election {
		seconds += 2
	}
	return seconds
}

// clients start on different nodes, so that each side of a fault is likely to have one.
func (d *Deck) clients(count, nodes int) (clients []Client) {
	first := d.random.IntN(nodes)
	for index := range count {
		clients = append(clients, Client{pick(d, Languages()), cluster.NodeNames()[(first+index)%nodes]})
	}
	return clients
}

func pick[Item any](d *Deck, items []Item) Item { return items[d.random.IntN(len(items))] }
