package check_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/stoat-harness/stoat/harness/history"
)

// simulator plays a correct broker and its clients, one random step at a time.
type simulator struct {
	*rand.Rand
	harness    []history.Event
	processes  []*process
	queues     []*simQueue
	publishers []*simPublisher
	links      []*link
	consumers  []*simConsumer
	unsure     []copyOf // attempts that a publisher may try again
	serial     int

	writesTry, writesConsume bool
}

// process is a client's log, of which a kill leaves only the flushed part.
type process struct {
	name    string
	log     []history.Event
	flushed int
}

func (p *process) write(e history.Event) {
	e.Client = p.name
	p.log = append(p.log, e)
}

func (p *process) writeAhead(e history.Event) {
	p.write(e)
	p.flushed = len(p.log)
}

type copyOf struct {
	id       string
	try      int
	queues   []string
	position int
	flagged  bool
	rounds   int
}

type simQueue struct {
	history.Event
	ready []copyOf
}

type simPublisher struct {
	*process
	link *link
}

// link is a publisher's channel. Frames on one that was abandoned may still reach the broker.
type link struct {
	name       string
	frames     []copyOf
	answers    []history.Event
	unanswered []copyOf
}

type simConsumer struct {
	*process
	queue         *simQueue
	subscriptions []*simSubscription
}

type simSubscription struct {
	name        string
	inbox, held []copyOf
}

func plainQueues() []history.Event {
	return []history.Event{
		{Queue: "orders", Replicas: 3},
		{Queue: "audit"},
		{Queue: "urgent", Ordered: new(false)},
		{Queue: "stream", MayRepeat: true},
	}
}

func queuesWithRules() []history.Event {
	return []history.Event{
		{Queue: "orders", Replicas: 3, DeadLetter: []string{"dead"}, DeliveryLimit: new(2)},
		{Queue: "work", DeadLetter: []string{"wait"}},
		{Queue: "near", ForwardsTo: []string{"far"}},
		{Queue: "stage", Onward: []string{"far"}},
		{Queue: "short", MaxLength: new(2)},
		{Queue: "wait", Expires: true, DeadLetter: []string{"work"}},
		{Queue: "dead"},
		{Queue: "far"},
	}
}

// simulate returns the harness's log, without `run` and `end`, and then each client's.
func simulate(seed uint64, queues []history.Event) logs {
	s := &simulator{Rand: rand.New(rand.NewPCG(seed, 0))}
	s.writesTry, s.writesConsume = s.IntN(4) > 0, s.IntN(4) > 0
	for _, declared := range queues {
		declared.Type = history.Queue
		s.harness = append(s.harness, declared)
		s.queues = append(s.queues, &simQueue{Event: declared})
	}
	for range 1 + s.IntN(3) {
		s.publishers = append(s.publishers, &simPublisher{s.start(), s.open()})
	}
	for _, q := range s.queues {
		for range 1 + s.IntN(2) {
			if q.ForwardsTo == nil && !q.Expires {
				s.consumers = append(s.consumers, &simConsumer{process: s.start(), queue: q})
			}
		}
	}
	s.harness = append(s.harness,
		history.Event{Type: history.Fault, Fault: "f1", Kind: "kill", Target: "rabbit"},
		history.Event{Type: history.Effect, Fault: "f1", Evidence: "exit 137"},
		history.Event{Type: history.Heal, Fault: "f1"})
	s.run()
	for _, node := range []string{"a", "b", "c"} {
		s.harness = append(s.harness, history.Event{Type: history.Replica, Queue: "orders", Node: node, Synced: new(true), Backlog: new(9)})
	}
	for _, q := range s.queues {
		s.harness = append(s.harness, history.Event{Type: history.Drained, Queue: q.Queue})
	}
	all := logs{s.harness}
	for _, p := range s.processes {
		all = append(all, p.log)
	}
	return all
}

func (s *simulator) run() {
	const steps = 400
	consumeFrom := s.IntN(2) * steps // in half the runs, a backlog is flagged before anyone subscribes
	for step := range steps {
		s.stepPublisher(pick(s.Rand, s.publishers))
		s.stepLink(pick(s.Rand, s.links))
		s.stepLink(pick(s.Rand, s.publishers).link)
		if s.IntN(150) == 0 {
			s.restartBroker()
		}
		if step >= consumeFrom {
			s.stepQueue(pick(s.Rand, s.queues))
			s.stepConsumer(pick(s.Rand, s.consumers), true)
			s.stepConsumer(pick(s.Rand, s.consumers), true)
		}
	}
	for s.busy() {
		for _, q := range s.queues {
			s.stepQueue(q)
		}
		for _, c := range s.consumers {
			s.stepConsumer(c, false)
		}
	}
}

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }

func shift[T any](from *[]T) T {
	first := (*from)[0]
	*from = (*from)[1:]
	return first
}

func (s *simulator) name(prefix string) string {
	s.serial++
	return fmt.Sprint(prefix, s.serial)
}

func (s *simulator) start() *process {
	s.processes = append(s.processes, &process{name: s.name("client-")})
	return s.processes[len(s.processes)-1]
}

func (s *simulator) kill(p *process) *process {
	p.log = p.log[:p.flushed+s.IntN(len(p.log)-p.flushed+1)]
	return s.start()
}

func (s *simulator) open() *link {
	s.links = append(s.links, &link{name: s.name("chan-")})
	return s.links[len(s.links)-1]
}

func (s *simulator) stepPublisher(p *simPublisher) {
	switch roll := s.IntN(100); {
	case roll < 40:
		m := copyOf{id: s.name("m"), try: 1, queues: []string{}}
		for _, q := range s.queues[:min(5, len(s.queues))] {
			if s.IntN(3) == 0 {
				m.queues = append(m.queues, q.Queue)
			}
		}
		if len(s.unsure) > 0 && s.IntN(2) == 0 {
			m = shift(&s.unsure)
			m.try++
		}
		p.writeAhead(history.Event{Type: history.Publish, Chan: p.link.name, ID: m.id, Try: m.try, Queues: m.queues, Sum: "sum-" + m.id})
		p.link.frames, p.link.unanswered = append(p.link.frames, m), append(p.link.unanswered, m)
	case roll < 96:
		if len(p.link.answers) > 0 {
			answer := shift(&p.link.answers)
			p.write(answer)
			if answer.Type == history.Nack {
				s.unsure = append(s.unsure, p.link.unanswered[0])
			}
			if answer.Type != history.Return {
				shift(&p.link.unanswered)
			}
		}
	default:
		if roll == 99 {
			p.process = s.kill(p.process)
		}
		p.link.frames = p.link.frames[:s.IntN(len(p.link.frames)+1)]
		s.unsure, p.link = append(s.unsure, p.link.unanswered...), s.open()
	}
}

func (s *simulator) stepLink(l *link) {
	if len(l.frames) == 0 {
		return
	}
	m := shift(&l.frames)
	answer := func(kind history.Type) {
		l.answers = append(l.answers, history.Event{Type: kind, Chan: l.name, ID: m.id, Try: m.try})
	}
	switch roll := s.IntN(20); {
	case roll == 0:
		s.enqueue(m, m.queues[:s.IntN(len(m.queues)+1)])
		answer(history.Nack)
	case roll == 1 || len(m.queues) == 0:
		answer(history.Return)
		answer(history.Confirm)
	default:
		s.enqueue(m, m.queues)
		answer(history.Confirm)
	}
}

func (s *simulator) enqueue(m copyOf, names []string) {
	for _, q := range s.queues {
		if !slices.Contains(names, q.Queue) {
			continue
		}
		s.serial++
		m.position, m.flagged = s.serial, false
		if q.Ordered != nil {
			m.position = s.Int()
		}
		q.put(m)
		if q.MaxLength != nil && len(q.ready) > *q.MaxLength {
			shift(&q.ready)
		}
	}
}

func (q *simQueue) put(m copyOf) {
	i, _ := slices.BinarySearchFunc(q.ready, m, func(a, b copyOf) int { return cmp.Compare(a.position, b.position) })
	q.ready = slices.Insert(q.ready, i, m)
}

// stepQueue expires a message, or shovels one, perhaps twice.
func (s *simulator) stepQueue(q *simQueue) {
	switch {
	case len(q.ready) == 0:
	case q.Expires:
		s.enqueue(shift(&q.ready), q.DeadLetter)
	case q.ForwardsTo != nil:
		s.enqueue(q.ready[0], q.ForwardsTo)
		if s.IntN(10) > 0 {
			shift(&q.ready)
		}
	}
}

func (s *simulator) restartBroker() {
	for _, c := range s.consumers {
		s.disconnect(c)
	}
	for _, q := range s.queues {
		for i := range q.ready {
			q.ready[i].flagged = !q.MayRepeat
		}
	}
}

func (s *simulator) busy() bool {
	return slices.ContainsFunc(s.queues, func(q *simQueue) bool { return len(q.ready) > 0 }) ||
		slices.ContainsFunc(s.consumers, func(c *simConsumer) bool {
			return slices.ContainsFunc(c.subscriptions, func(sub *simSubscription) bool { return len(sub.inbox)+len(sub.held) > 0 })
		})
}
