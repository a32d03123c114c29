package harness

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stoat-harness/stoat/harness/cluster"
	"github.com/stoat-harness/stoat/harness/tap/recorder"
	"github.com/stoat-harness/stoat/harness/topology"
)

// shortToken is the length below which a token may be found in another message by chance.
const shortToken = 5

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

// awaitTokens gives an application that publishes after it has answered, as from an outbox, time to do so.
func (a *Applications) awaitTokens(ctx context.Context) (err error) {
	pending := slices.Collect(maps.Keys(a.drive.Tokens()))
	for progress := time.Now(); len(pending) > 0 && err == nil; {
		var fates map[string]recorder.Fate
		if fates, err = a.recorder.Trace(pending); err != nil {
			return err
		}
		before, limit := len(pending), a.plan.Patience
		pending = slices.DeleteFunc(pending, func(token string) bool { return fates[token].Believed || fates[token].Delivered > 0 })
		if len(pending) < before {
			progress = time.Now()
		}
		if a.hopeless.tokens {
			limit = briefWait
		}
		if len(pending) == 0 || time.Since(progress) > limit {
			break
		}
		err = sleepUntil(ctx, time.Now().Add(quietTime))
	}
	a.hopeless.tokens = a.hopeless.tokens || len(pending) > 0
	return err
}

// tokensName stands for an application in findings about tokens, which do not say who accepted them.
const tokensName = "--drive"

// tokenTally sorts the accepted requests by what became of them.
type tokenTally struct {
	lost                                         []string
	found, unpublished, givenUp, repeated, short int
}

func (a *Applications) tallyTokens(caughtUp bool) (t tokenTally, err error) {
	if a.drive == nil {
		return t, nil
	}
	printed := a.drive.Tokens()
	fates, err := a.recorder.Trace(slices.Collect(maps.Keys(printed)))
	a.outcome.Tokens = len(printed)
	for _, token := range slices.Sorted(maps.Keys(fates)) {
		fate := fates[token]
		if len(token) < shortToken {
			t.short++
		}
		if fate.Published || fate.Delivered > 0 {
			t.found++
		} else {
			t.unpublished++
		}
		// A stage that had no time for a message that came back has not given it up.
		if fate.GivenUp && (caughtUp || fate.Delivered == 0) {
			t.givenUp, t.lost = t.givenUp+1, append(t.lost, token)
		} else if fate.Delivered == 0 && !fate.MayLapse {
			t.lost = append(t.lost, token)
		} else if fate.Delivered < printed[token] && !fate.MayLapse {
			t.repeated++
		}
		if printed[token] > 1 {
			a.noteOnce("--drive repeats its tokens, so a duplicate can hide a loss: put $STOAT_ROUND in them")
		}
	}
	return t, err
}

func (a *Applications) judgeTokens(t tokenTally) {
	const what = "every request that was accepted is in a delivered message"
	total := a.outcome.Tokens
	switch {
	case total == 0:
		a.note("no --drive printed a token, so the verdict covers the wire only: a message that an application dropped before it published it does not show")
		return
	case t.found == 0:
		a.doubt("none of the %d lines that --drive printed, such as %.60q, is in any message: print only tokens, as the bodies hold them", total, a.host.Secrets.Hide(t.lost[0]))
		return
	case t.repeated > 0:
		a.doubt("%d tokens were accepted more often than they were delivered, which is a loss unless the application drops repeats", t.repeated)
	case t.short > 0:
		a.note("tokens of fewer than %d bytes can be found in other messages by chance", shortToken)
	}
	if a.outcome.LostTokens = len(t.lost); len(t.lost) == 0 {
		a.run.Expect(what, true, fmt.Sprint(total, " tokens"))
		return
	}
	fmt.Fprintln(a.run.folder.aside("lost-tokens.txt"), a.host.Secrets.Hide(strings.Join(t.lost, "\n")))
	a.breach(what, fmt.Sprintf("%d of %d accepted requests were lost, such as %.60q", len(t.lost), total, a.host.Secrets.Hide(t.lost[0])))
	if t.unpublished > 0 {
		a.outcome.Habits = append(a.outcome.Habits, Habit{recorder.Finding{App: tokensName, Habit: recorder.NeverPublished, Count: t.unpublished, Cost: t.unpublished}, true})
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
