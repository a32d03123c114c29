package check

import (
	"fmt"
	"slices"
	"strings"
)

// maxStorySteps keeps a message that was redelivered all day from filling the report.
const maxStorySteps = 12

// narrate tells the loaded message's life: up to most attempts, and up to most deliveries.
func (m *life) narrate(most int) []string {
	var steps []string
	for _, row := range m.tries[:min(most, len(m.tries))] {
		steps = append(steps, m.narratePublish(row), narrateAnswer(m.attempts.at(row)))
	}
	if untold := len(m.tries) - most; untold > 0 {
		steps = append(steps, fmt.Sprintf("and %d more attempts", untold))
	}
	causes := map[ref]Cause{}
	for _, s := range m.stops {
		if s.reached {
			m.eachRepeat(s, nil, func(row ref, cause Cause) { causes[row] = cause })
		}
	}
	settled := m.settlementsBySubscription()
	for _, row := range m.received[:min(most, len(m.received))] {
		d := m.deliveries.at(row)
		step := fmt.Sprintf("%v: delivered%s from %s to %s", d.at, tryText(d.try),
			m.queues.name(m.source(d).queue), onChan(m.subscriptions.endpoint(d.subscription)))
		if d.flagged {
			step += ", flagged"
		}
		if cause, repeat := causes[row]; repeat {
			step += fmt.Sprintf(" (a repeat: %s)", cause)
		}
		fate := "not settled"
		if waiting := settled[d.subscription]; len(waiting) > 0 {
			fate, settled[d.subscription] = waiting[len(waiting)-1].String(), waiting[:len(waiting)-1]
		}
		steps = append(steps, step+"; "+fate)
	}
	if untold := len(m.received) - most; untold > 0 {
		steps = append(steps, fmt.Sprintf("and %d more deliveries", untold))
	}
	if len(m.received) == 0 {
		steps = append(steps, "never delivered")
	}
	return steps
}

func (m *life) narratePublish(row ref) string {
	a := m.attempts.at(row)
	step := fmt.Sprintf("%v: published%s by %s to %s", a.at, tryText(a.try), onChan(m.channels.endpoint(a.channel)), m.destinations(a))
	route := m.routes.at(a.route)
	if route.priority != 0 {
		step += fmt.Sprintf(", with priority %d", route.priority)
	}
	if route.expires {
		step += ", with a TTL"
	}
	if cause := m.causes[row]; cause != none {
		step += ", because of " + m.messages.name(cause)
	}
	return step
}

func narrateAnswer(a *attempt) string {
	var answer string
	switch {
	case a.returned:
		answer = "returned as unroutable"
	case a.assumed:
		answer = "assumed to have arrived: the publisher asked for no confirm"
	case a.confirmed:
		answer = "confirmed"
	case a.nacked:
		answer = "nacked"
	default:
		return "never answered"
	}
	return fmt.Sprintf("%v: %s", a.answeredAt, answer)
}

// settlementsBySubscription lists each subscription's settlements, newest first.
func (m *life) settlementsBySubscription() map[ref][]*settlement {
	settled := map[ref][]*settlement{}
	for row := m.messages.at(m.id).settlements; row != none; row = m.settlements.at(row).older {
		s := m.settlements.at(row)
		settled[s.subscription] = append(settled[s.subscription], s)
	}
	return settled
}

func (s *settlement) String() string {
	switch {
	case s.ack:
		return "acknowledged"
	case s.reject:
		return "rejected"
	}
	return "requeued"
}

func (l *ledger) destinations(a *attempt) string {
	var names []string
	for _, queue := range l.routes.at(a.route).queues {
		names = append(names, l.queues.name(queue))
	}
	if names == nil {
		return "no queue"
	}
	first, more := firstNames(names)
	return strings.Join(first, ", ") + more
}

// firstNames sorts names, and keeps a wide fan-out from filling the report.
func firstNames(names []string) (first []string, more string) {
	slices.Sort(names)
	if untold := len(names) - maxStorySteps; untold > 0 {
		return names[:maxStorySteps], fmt.Sprintf(" and %d more", untold)
	}
	return names, ""
}

func onChan(e endpoint) string { return e.client + " on chan " + e.channel }

func tryText(try int64) string {
	if try == 1 || try == noTry {
		return ""
	}
	return fmt.Sprintf(" (try %d)", try)
}
