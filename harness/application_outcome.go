package harness

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stoat-harness/stoat/harness/cluster"
	"github.com/stoat-harness/stoat/harness/tap/recorder"
	"github.com/stoat-harness/stoat/harness/topology"
)

// ApplicationOutcome is what was learnt beside the history's checks. It is complete after Finish.
type ApplicationOutcome struct {
	// Queues are those that were judged.
	Queues   []recorder.Queue
	Habits   []Habit
	Refusals []recorder.Refusal
	// Tokens counts the distinct ones that were printed.
	Tokens, LostTokens int
	// Breaches are the expectations that were not met, and Doubts keep the run from holding. Both are in the history.
	Breaches, Doubts, Notes []string
}

// Habit is a finding about one application.
type Habit struct {
	recorder.Finding
	// Broke says that it lost a message or stopped the flow. Otherwise it is a risk.
	Broke bool
}

// Add takes a habit in, and adds it up with the same of the same application.
func (o *ApplicationOutcome) Add(habit Habit) {
	at := slices.IndexFunc(o.Habits, func(known Habit) bool { return known.App == habit.App && known.Habit == habit.Habit })
	if at < 0 {
		o.Habits = append(o.Habits, habit)
		return
	}
	known := &o.Habits[at]
	known.Count, known.Cost, known.Broke = known.Count+habit.Count, known.Cost+habit.Cost, known.Broke || habit.Broke
	known.Queues = slices.Compact(slices.Sorted(slices.Values(slices.Concat(known.Queues, habit.Queues))))
}

// Outcome is what has been learnt so far.
func (a *Applications) Outcome() ApplicationOutcome { return a.outcome }

func (a *Applications) note(format string, args ...any) {
	a.outcome.Notes = append(a.outcome.Notes, fmt.Sprintf(format, args...))
	a.run.Note(fmt.Sprintf(format, args...))
}

func (a *Applications) doubt(format string, args ...any) {
	a.outcome.Doubts = append(a.outcome.Doubts, fmt.Sprintf(format, args...))
	a.run.doubt(fmt.Sprintf(format, args...))
}

func (a *Applications) breach(what, saw string) {
	a.outcome.Breaches = append(a.outcome.Breaches, saw)
	a.run.Expect(what, false, saw)
}

// noteBystanders is about the programs that were not waited for, and never used the broker.
func (a *Applications) noteBystanders() {
	now := a.activities()
	for _, m := range a.members {
		switch {
		case m.expected || moved(recorder.Activity{}, now[m.name]):
		case now[m.name].Connections > 0 || len(a.refusalsOf(m)) > 0 || m.program.Status().Failures > 1:
			a.doubt("%s", a.whySilent(m))
		case slices.Index(a.members, m) < len(a.plan.Commands):
			a.note("%s did not use AMQP_URL, so it is judged with all else that connects to port %d", m.name, a.plan.Listen)
		default:
			a.note("the service %s never connected, and is not judged", m.name)
		}
	}
}

// noteQueues says what the applications' own deliveries do not cover.
func (a *Applications) noteQueues() {
	for _, q := range a.recorder.Queues() {
		switch {
		case q.Temporary:
			a.noteOnce("exclusive, auto-delete and server-named queues are meant to vanish, so their messages are not judged")
		case !q.Read:
			a.note("no application reads %s, so stoat read it at the end", q.ID)
		case q.Settings.Type == topology.Stream:
			a.note("the stream %s is judged by what it kept, not by the offsets that the applications resumed at", q.ID)
		case q.Delivered > 0 && q.Finished == 0:
			a.doubt("the applications acknowledged none of the messages that they had from %s", q.ID)
		}
	}
	if !slices.ContainsFunc(a.judgedQueues(), func(q recorder.Queue) bool { return q.Owed > 0 }) {
		a.doubt("no message of the applications was confirmed, or assumed to be, on its way to a queue that is judged")
	}
}

func (a *Applications) noteOnce(text string) {
	if !slices.Contains(a.outcome.Notes, text) {
		a.note("%s", text)
	}
}

// conclude turns what the recorder saw into findings, expectations and doubts.
func (a *Applications) conclude(caughtUp bool, looping []string) error {
	tokens, err := a.tallyTokens(caughtUp)
	if err != nil {
		return err
	}
	if a.judgeTokens(tokens); a.drive != nil && a.drive.Err() != nil {
		a.doubt("%v", a.drive.Err())
	}
	if !caughtUp {
		a.note("the applications did not work off their queues, so stoat read the rest")
	}
	for _, finding := range a.recorder.Habits() {
		if habit, counts := a.weigh(finding, tokens, caughtUp, looping); counts {
			a.outcome.Add(habit)
		}
	}
	for _, habit := range a.outcome.Habits {
		switch text := habit.App + ": " + habit.Text(); {
		case habit.Broke && !losesWhatIsOwed(habit.Habit):
			a.breach(fmt.Sprintf("%s is free of: %s", habit.App, habit.Habit), text)
		default:
			a.run.Note(text)
		}
	}
	a.weighLapses()
	a.weighRefusals()
	a.outcome.Doubts = append(a.outcome.Doubts, a.recorder.Doubts()...)
	return nil
}

// weighRefusals holds against an upgrade what it broke, even in an application that carries on without it.
func (a *Applications) weighRefusals() {
	for _, refusal := range a.recorder.Refusals() {
		refusal.Answer = a.host.Secrets.Hide(refusal.Answer)
		a.outcome.Refusals = append(a.outcome.Refusals, refusal)
		// Any version gives these answers while a queue's node, or its owner, is away.
		passing := strings.HasPrefix(refusal.Answer, "NOT_FOUND") || strings.HasPrefix(refusal.Answer, "RESOURCE_LOCKED")
		if refusal.OnceAccepted && !passing && a.run.met("rolling-upgrade") {
			a.breach(fmt.Sprintf("the new version allows %s %s", refusal.App, refusal.Subject), fmt.Sprintf("%s: %s now fails: %s", refusal.App, refusal.Subject, refusal.Answer))
		}
	}
}

// losesWhatIsOwed is true of the habits whose cost the loss check or the tokens judge, which know what a TTL excuses.
func losesWhatIsOwed(habit recorder.Habit) bool {
	return slices.Contains([]recorder.Habit{recorder.NoConfirms, recorder.TransientMessages, recorder.AutoAck, recorder.NeverRetried, recorder.NeverPublished}, habit)
}

func (a *Applications) weigh(f recorder.Finding, tokens tokenTally, caughtUp bool, looping []string) (_ Habit, counts bool) {
	habit := Habit{f, f.Cost > 0}
	switch f.Habit {
	case recorder.NoReconnect, recorder.NoResubscribe:
		return habit, false // they have been stopped by now, and were watched while they ran
	case recorder.TransientMessages:
		if !a.run.met("partition") && !slices.ContainsFunc(a.run.cluster.Nodes, func(node *cluster.Node) bool { return len(node.Exits()) > 0 }) {
			habit.Cost, habit.Broke = 0, false // no node went down, so something else lost those
		}
	case recorder.Unroutable:
		habit.Broke = false // an event may have no subscriber
	case recorder.EarlyAck:
		// A worker that makes no message of some and several of others looks a little early too.
		habit.Broke = habit.Broke && 3*f.Count > 2*a.activities()[f.App].Acked
	case recorder.RequeueLoop:
		habit.Broke = slices.Contains(looping, f.App)
	case recorder.AutoAck:
		a.doubt("%s consumes with auto-ack, so the wire cannot show that it did the work", f.App)
	case recorder.NeverRetried:
		habit.Broke = habit.Broke && tokens.givenUp > 0
		consumes := a.activities()[f.App].Delivered > 0
		if a.outcome.Tokens > 0 && !habit.Broke && !consumes {
			return habit, false // it refused those requests
		}
		// Only a consumer can have had no time for the message that would have made it try again.
		if f.Cost > 0 && a.drive == nil && (caughtUp || !consumes) {
			a.doubt("%s gave up on %d unconfirmed messages that never arrived, and no token shows whether it told its caller", f.App, f.Cost)
		}
	}
	return habit, true
}
