package harness

import (
	"time"

	"github.com/stoat-harness/stoat/harness/client"
	"github.com/stoat-harness/stoat/harness/cluster"
)

// The languages that stoat has clients in.
var (
	Go     = client.Go
	Node   = client.Node
	Python = client.Python
)

// Workload is a wish about which clients to start and how they behave.
type Workload func(*workload)

type workload struct {
	publishers, consumers []client.Language
	stream                client.Stream
	subscription          client.Subscription
	via                   *cluster.Node
	forms                 bool
	// next is where a consumer publishes to.
	next Target
}

func newWorkload(wishes []Workload) workload {
	var w workload
	for _, wish := range wishes {
		wish(&w)
	}
	return w
}

// Publishers starts one publisher in each language.
func Publishers(languages ...client.Language) Workload {
	return func(w *workload) { w.publishers = languages }
}

// Consumers starts one consumer in each language.
func Consumers(languages ...client.Language) Workload {
	return func(w *workload) { w.consumers = languages }
}

// Via makes the clients connect to one node. If it fails, they move to another.
func Via(node *cluster.Node) Workload { return func(w *workload) { w.via = node } }

// BodySize sets the size of each message in bytes. The default is 64.
func BodySize(bytes int) Workload { return func(w *workload) { w.stream.Size = bytes } }

// Window sets how many unconfirmed messages a publisher may have. The default is 250.
func Window(messages int) Workload { return func(w *workload) { w.stream.Window = messages } }

// Prefetch sets how many messages a consumer may hold. The default is 100.
func Prefetch(messages int) Workload { return func(w *workload) { w.subscription.Prefetch = messages } }

// Work makes a consumer spend some time on each message.
func Work(each time.Duration) Workload { return func(w *workload) { w.subscription.Work = each } }

// RequeueEvery makes a consumer hand back every nth delivery.
func RequeueEvery(n int) Workload { return func(w *workload) { w.subscription.RequeueEvery = n } }

// Printing makes a consumer print each body, for ExpectPrinted.
func Printing(w *workload) { w.subscription.Print = true }

// Holding makes a consumer take messages and finish none, until it is replaced or the scenario finishes.
func Holding(w *workload) { w.subscription.Hold = true }

// AutoAck makes a consumer take messages without acknowledgements. It is unsafe.
func AutoAck(w *workload) { w.subscription.AutoAck = true }

// Transient makes a publisher send messages that are not persistent. It is unsafe.
func Transient(w *workload) { w.stream.Transient = true }

// NoRetry makes a publisher believe that whatever it sent arrived, even over a link that was cut. It is unsafe.
func NoRetry(w *workload) { w.stream.NoRetry = true }

// Reordering makes a publisher send neighbouring messages the wrong way round. It is unsafe.
func Reordering(w *workload) { w.stream.Reorder = true }

// AsForms feeds publishers through POST /task, as a web form would, in place of their own stream.
func AsForms(w *workload) { w.forms = true }

// Forwarding makes a consumer a pipeline stage: it publishes each message again, and acknowledges
// after the confirm. What it acknowledges is owed to the target.
func Forwarding(next Target) Workload {
	return func(w *workload) { w.next, w.forward().NewID = next, false }
}

// Emitting makes a consumer publish a new event for each that it reads. It turns on check.NoLoop.
func Emitting(event Target) Workload {
	return func(w *workload) { w.next, w.forward().NewID = event, true }
}

// Batched makes a stage publish up to so many messages before it waits for their confirms.
func Batched(messages int) Workload { return func(w *workload) { w.forward().Batch = messages } }

// AckFirst makes a stage acknowledge before it works and publishes. It is unsafe.
func AckFirst(w *workload) { w.forward().AckFirst = true }

func (w *workload) forward() *client.Forward {
	if w.subscription.Forward == nil {
		w.subscription.Forward = &client.Forward{}
	}
	return w.subscription.Forward
}

// Replying makes a consumer an RPC server.
func Replying(w *workload) { w.subscription.Reply = true }

// FailingAtFirst makes a consumer reject each message until x-death shows so many rejections.
func FailingAtFirst(times int) Workload {
	return func(w *workload) { w.subscription.RejectUntil = times }
}

// ChokingOn makes a consumer hand back, every time, a message that has this header.
func ChokingOn(header string) Workload { return func(w *workload) { w.subscription.Poison = header } }
