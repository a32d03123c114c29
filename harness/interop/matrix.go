package interop

import (
	"slices"

	"github.com/stoat-harness/stoat/publishers/contract"
)

// Result says what became of a value between two clients.
type Result string

// The results.
const (
	Same       Result = "same"
	Changed    Result = "changed"
	Unsendable Result = "unsendable"
	Crashed    Result = "crashed"
	NotRun     Result = "not run"
)

// Party is a client, or the reference, whose library is the broker.
type Party struct {
	Name string `json:"name"`
	contract.Greeting
	// Baseline is the reviewed version that it was compared with, if there is any.
	Baseline string `json:"baseline,omitzero"`
	NotRun   string `json:"not_run,omitzero"`
}

// Cell is one case, sent by one client and read by another.
type Cell struct {
	From   string `json:"from"`
	To     string `json:"to"`
	Case   string `json:"case"`
	Result Result `json:"result"`
	Sent   Value  `json:"sent"`
	// Received has the type "error" if nothing arrived.
	Received Value `json:"received"`
	// Wire is what the reference read from its copy of the same message, where the result is not Same.
	Wire Value `json:"wire,omitzero"`
	// By lists who made the difference: the sender or the broker, the receiver, or both.
	By  []string `json:"by,omitzero"`
	New bool     `json:"new,omitzero"`

	causes []*Finding
}

// Finding is one thing that one library does, however many cells it shows in.
type Finding struct {
	Client string `json:"client"`
	Case   string `json:"case"` // the first that showed it
	Difference
	Reason string `json:"reason,omitzero"`
	New    bool   `json:"new"`
}

// Matrix is the result of a run.
type Matrix struct {
	Seconds  float64
	Cases    int
	Parties  []Party
	Cells    []Cell // also those from and to the Reference
	Findings []*Finding
	// Gone are differences in a baseline that the library no longer shows.
	Gone []*Finding

	tried map[attempt]bool
	found map[discovery]*Finding
}

// attempt is a value that a client was given to send or to read.
type attempt struct{ client, does, where, given string }

type discovery struct {
	attempt
	result Result
	got    string
}

// failure is why a message did not leave, or could not be read. Its zero value is none.
type failure struct {
	result Result
	reason string
}

func (f failure) happened() bool { return f.result != "" }

// sight is what one receiver made of a message.
type sight struct {
	failure
	value Value
}

// journey is one sender's message and every receiver's sight of it.
type journey struct {
	failure
	seen map[string]sight
}

// onWire is what the sender and the broker together made of the message.
func (j journey) onWire() sight { return sight{j.failure, j.seen[Reference].value} }

func newMatrix(parties []Party) *Matrix {
	return &Matrix{Parties: parties, tried: map[attempt]bool{}, found: map[discovery]*Finding{}}
}

// add judges one case. The reference's own journey shows what the broker does to it.
func (m *Matrix) add(c Case, journeys map[string]journey) {
	m.Cases++
	carried := journeys[Reference].onWire()
	var byBroker *Finding
	if _, beyondAMQP := encodeProperties(c.message.Properties, 0); beyondAMQP == nil {
		byBroker = m.compare(Reference, "carries", c, c.expected, carried)
	}
	for _, from := range m.Parties {
		j, onWay, culprit := journeys[from.Name], byBroker, "broker"
		// A sender is not to blame for a change or a refusal that the reference meets too.
		asReference := byBroker != nil && carried.result == j.result && alike(carried.value, j.onWire().value)
		if from.NotRun == "" && from.Name != Reference && !asReference {
			onWay, culprit = m.compare(from.Name, "sends", c, c.expected, j.onWire()), "sender"
		}
		for _, to := range m.Parties {
			cell := Cell{From: from.Name, To: to.Name, Case: c.Name, Sent: c.expected}
			if reason := from.NotRun + to.NotRun; reason != "" {
				cell.settle(sight{failure: failure{NotRun, "not run"}})
			} else {
				m.fill(&cell, c, j, onWay, culprit)
			}
			m.Cells = append(m.Cells, cell)
		}
	}
}

func (m *Matrix) fill(cell *Cell, c Case, j journey, onWay *Finding, culprit string) {
	end := j.onWire()
	cell.blame(culprit, onWay)
	if !j.happened() {
		cell.Wire, end = end.value, j.seen[cell.To]
		cell.blame("receiver", m.compare(cell.To, "reads", c, cell.Wire, end))
	}
	if cell.settle(end); cell.Result == Same {
		cell.Wire, cell.By = Value{}, nil
	}
}

func (c *Cell) blame(side string, finding *Finding) {
	if finding != nil {
		c.By, c.causes = append(c.By, side), append(c.causes, finding)
	}
}

func (c *Cell) settle(end sight) {
	if c.Result, c.Received = end.against(c.Sent), end.value; end.happened() {
		c.Received = scalar("error", end.reason)
	}
}

func (s sight) against(given Value) Result {
	switch {
	case s.happened():
		return s.result
	case alike(given, s.value):
		return Same
	}
	return Changed
}

// compare gives the finding for one step of a journey, or nil if the value came through.
func (m *Matrix) compare(client, does string, c Case, given Value, end sight) *Finding {
	difference := Difference{Does: does, Where: c.where, Given: given, Result: end.against(given)}
	if difference.Result == Changed {
		difference.Got = end.value
	}
	key := difference.by(client)
	if m.tried[key.attempt] = true; difference.Result == Same {
		return nil
	}
	if m.found[key] == nil {
		m.found[key] = &Finding{Client: client, Case: c.Name, Difference: difference, Reason: end.reason, New: true}
		m.Findings = append(m.Findings, m.found[key])
	}
	return m.found[key]
}

// New lists the findings that no baseline has. Before Judge, that is all of them.
func (m *Matrix) New() []*Finding {
	return slices.DeleteFunc(slices.Clone(m.Findings), func(f *Finding) bool { return !f.New })
}
