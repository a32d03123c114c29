package recorder

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// The most queues that a finding names.
const namedQueues = 3

// Text names the habit, and says how often it was seen and what it cost.
func (f Finding) Text() string {
	count, cost := humanize.Comma(int64(f.Count)), humanize.Comma(int64(f.Cost))
	lost := cost + " never arrived"
	if f.Cost == 0 {
		lost = "that lost none this time"
	}
	seen := map[Habit]string{
		NoConfirms:              fmt.Sprintf("%s published without confirms; %s", count, lost),
		TransientMessages:       fmt.Sprintf("%s published without delivery mode 2; %s", count, lost),
		NeverRetried:            fmt.Sprintf("%s nacked or cut off, and not sent again; %s", count, lost),
		Unroutable:              count + " matched no binding, and the broker dropped them",
		AutoAck:                 fmt.Sprintf("%s delivered with no ack due; %s never arrived, and whether the rest were worked on is not on the wire", count, cost),
		EarlyAck:                fmt.Sprintf("%s acknowledged ahead of the confirm; of the onward messages %s", count, lost),
		NoReconnect:             fmt.Sprintf("it lost its connection, went on running and never made another (%s)", english.Plural(f.Count, "time", "")),
		NoResubscribe:           fmt.Sprintf("it was connected but left its queue unread (%s)", english.Plural(f.Count, "time", "")),
		RequeueLoop:             fmt.Sprintf("%s handed back %s times in all", english.Plural(f.Count, "message", ""), cost),
		RejectWithoutDeadLetter: count + " rejected, and so deleted",
		NeverPublished:          count + " accepted, whose tokens are in no message",
	}[f.Habit]
	where := strings.Join(f.Queues[:min(len(f.Queues), namedQueues)], ", ")
	if more := len(f.Queues) - namedQueues; more > 0 {
		where += fmt.Sprintf(" and %d more", more)
	}
	if where != "" {
		where = " (" + where + ")"
	}
	return fmt.Sprintf("%s%s: %s", f.Habit, where, seen)
}

// Advice says what to change.
func (h Habit) Advice() string {
	return map[Habit]string{
		NoConfirms:              "Turn on publisher confirms, and count a message as sent only when its confirm has come.",
		TransientMessages:       "Publish with delivery mode 2 (persistent), or use a quorum queue.",
		NeverRetried:            "Publish again after a nack or a lost connection, or report the failure to the caller.",
		Unroutable:              "Publish as mandatory and handle returns, or give the exchange an alternate.",
		AutoAck:                 "Subscribe with manual acknowledgements, and ack when the work is done.",
		EarlyAck:                "Wait for the onward publish's confirm, and ack only then.",
		NoReconnect:             "Connect again when the connection closes, or exit so that the orchestrator starts it again.",
		NoResubscribe:           "Subscribe again on each new channel, and when the broker cancels the consumer.",
		RequeueLoop:             "Give the queue a delivery limit and a dead-letter exchange, or reject without requeue into one.",
		RejectWithoutDeadLetter: "Give the queue a dead-letter exchange with a queue bound to it.",
		NeverPublished:          "Accept a request only when its message has been confirmed.",
	}[h]
}
