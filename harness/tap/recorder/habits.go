package recorder

import (
	"cmp"
	"slices"
)

// A message that is handed back this often is in a loop.
const requeuesInALoop = 10

// Habit is a way of using the broker that loses messages.
type Habit string

// The habits. Each says what a Finding's Count and Cost are. A message "never arrived" if no
// delivery of it has passed the recorder, so those costs are right only once the queues are drained.
const (
	// NoConfirms counts publishes with neither confirms nor a transaction. Cost: those that never arrived.
	NoConfirms Habit = "no confirms"
	// TransientMessages counts publishes without delivery mode 2 to a classic queue. Cost: those that
	// were believed sent and never arrived.
	TransientMessages Habit = "transient messages"
	// NeverRetried counts publishes that were nacked or cut off, with no later one of the same body,
	// exchange and key. Those that a kill cut off count only with EarlyAck. Cost: those that never arrived.
	NeverRetried Habit = "an unconfirmed publish never tried again"
	// Unroutable counts publishes that no binding takes and that were not returned. Cost: the same.
	Unroutable Habit = "unroutable messages that are not returned"
	// AutoAck counts deliveries that needed no acknowledgement. Cost: confirmed messages to its queues
	// that never arrived. What the application dropped after a delivery is not on the wire.
	AutoAck Habit = "auto-ack"
	// EarlyAck counts acknowledgements that ran ahead of the onward publishes' confirms, in an
	// application that publishes one message for each that it takes. It is inferred from the
	// order of frames. Cost: that of the application's NeverRetried, since the broker no longer has what led to those.
	EarlyAck Habit = "an ack before the onward publish is confirmed"
	// NoReconnect counts 1 if the application lost its newest connection and has none now.
	NoReconnect Habit = "no reconnect"
	// NoResubscribe counts the queues whose subscription a connected application lost and has not renewed.
	NoResubscribe Habit = "a consumer that never resubscribes"
	// RequeueLoop counts messages that were handed back ten times or more. Cost: how often in all.
	RequeueLoop Habit = "a requeue loop"
	// RejectWithoutDeadLetter counts messages refused on a queue that dead-letters to no queue. Cost: the same.
	RejectWithoutDeadLetter Habit = "a reject with no dead-letter target"
	// NeverPublished counts requests that were accepted and put nothing on the wire. Only Trace can show it. Cost: the same.
	NeverPublished Habit = "accepted and never published"
)

// Finding is one habit of one application.
type Finding struct {
	App         string
	Habit       Habit
	Count, Cost int
	Queues      []string // the ids of the queues concerned, where the habit has any
}

type findings map[Habit]*Finding

func (f findings) of(habit Habit) *Finding {
	if f[habit] == nil {
		f[habit] = &Finding{Habit: habit}
	}
	return f[habit]
}

func (f findings) count(habit Habit, queues ...string) *Finding {
	finding := f.of(habit)
	finding.Count++
	for _, id := range queues {
		if at, known := slices.BinarySearch(finding.Queues, id); !known {
			finding.Queues = slices.Insert(finding.Queues, at, id)
		}
	}
	return finding
}

// Habits lists what each application has been seen to do, by application and habit. NoReconnect and
// NoResubscribe are about this moment, and the costs are right once the queues are drained.
// It takes time in proportion to the messages.
func (r *Recorder) Habits() []Finding {
	r.mu.Lock()
	defer r.mu.Unlock()
	byApp := map[*application]findings{}
	for _, app := range r.apps {
		byApp[app] = app.consumingHabits()
	}
	r.addPublishingHabits(byApp)
	var all []Finding
	for app, found := range byApp {
		if found[EarlyAck] != nil {
			found[EarlyAck].Cost = found.of(NeverRetried).Cost
		}
		for _, finding := range found {
			if finding.App = app.Name; finding.Count > 0 {
				all = append(all, *finding)
			}
		}
	}
	slices.SortFunc(all, func(a, b Finding) int { return cmp.Or(cmp.Compare(a.App, b.App), cmp.Compare(a.Habit, b.Habit)) })
	return all
}

func (a *application) consumingHabits() findings {
	found := findings{}
	for habit, finding := range a.found {
		found[habit] = &Finding{Habit: habit, Count: finding.Count, Cost: finding.Cost, Queues: slices.Clone(finding.Queues)}
	}
	if a.relay.acksEarly() {
		found[EarlyAck] = &Finding{Habit: EarlyAck, Count: a.relay.early + a.relay.unpaid}
	}
	now := a.activity()
	if now.Disconnected {
		found.count(NoReconnect)
	}
	for _, id := range now.Unsubscribed {
		found.count(NoResubscribe, id)
	}
	return found
}

func blameAutoAck(byApp map[*application]findings, queues []string) {
	for _, found := range byApp {
		if f := found[AutoAck]; f != nil && slices.ContainsFunc(queues, func(id string) bool { return slices.Contains(f.Queues, id) }) {
			f.Cost++
		}
	}
}

func (r *Recorder) addPublishingHabits(byApp map[*application]findings) {
	type kind struct {
		app      *application
		likeness uint64
	}
	later := map[kind]int{} // publishes that can stand for a second try, for the kinds that need one
	for i := range r.messages {
		if m := &r.messages[i]; m.is(abandoned) {
			later[kind{m.app, m.likeness}] = 0
		}
	}
	for _, m := range slices.Backward(r.messages) {
		found, like := byApp[m.app], kind{m.app, m.likeness}
		tries, needed := later[like]
		if m.is(abandoned) && tries > 0 {
			continue // it was tried again, and is in turn the second try of an earlier one
		}
		if needed {
			later[like]++
		}
		if m.route.unroutable && m.is(believed) && !m.is(returned) {
			found.count(Unroutable).Cost++
		}
		if len(m.route.ids) == 0 {
			continue
		}
		if m.is(believed) && !m.is(withoutConfirm|delivered|returned) {
			blameAutoAck(byApp, m.route.ids)
		}
		for _, habit := range [...]struct {
			name      Habit
			has, cost bool
		}{
			{NoConfirms, m.is(withoutConfirm), true},
			{TransientMessages, m.is(transient) && m.route.classic, m.is(believed)},
			{NeverRetried, m.givenUp(), true},
		} {
			if !habit.has {
				continue
			}
			if finding := found.count(habit.name, m.route.ids...); habit.cost && !m.is(delivered|returned) {
				finding.Cost++
			}
		}
	}
}
