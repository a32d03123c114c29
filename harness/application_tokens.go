package harness

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stoat-harness/stoat/harness/tap/recorder"
)

// shortToken is the length below which a token may be found in another message by chance.
const shortToken = 5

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
