package fault

import "github.com/stoat-harness/stoat/harness/tap"

// The exact frames at which CutLink can cut.
const (
	BeforePublish = tap.BeforePublish
	MidBody       = tap.MidBody
	BeforeConfirm = tap.BeforeConfirm
	BeforeAck     = tap.BeforeAck
)

// CutLink closes the first connection of the clients, or of any client, that reaches a point.
func CutLink(point tap.Point, clients ...Client) Fault {
	link := onLinks(clients, func(t *tap.Tap, chosen func(string) bool) tap.Handle { return t.CutAt(chosen, point) })
	return Fault{"client-cut", link.target(), link}
}
