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
}

func newWorkload(queue *Queue, wishes []Workload) workload {
	var w workload
	if queue != nil {
		w.stream.Routes = []client.Route{{Key: queue.name, Queues: []string{queue.name}}}
		w.subscription = client.Subscription{Queue: queue.name, Stream: queue.kind == Stream}
	}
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
