package main

import (
	"testing"

	"github.com/stoat-harness/stoat/harness/history"
)

// A check needs no broker, so show here that it can fail.
func TestOneDeliveryTooManyBreaksTheRule(t *testing.T) {
	rule := deliveredAtMost(2)
	for deliveries := 1; deliveries <= 3; deliveries++ {
		rule.Observe(&history.Event{Type: history.Deliver, ID: "m1"})
		if judged, violation := rule.Conclude(); judged != 1 || (violation != nil) != (deliveries > 2) {
			t.Errorf("after %d deliveries it judged %d messages and found: %v", deliveries, judged, violation)
		}
	}
}
