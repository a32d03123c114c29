package scenarios

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/check"
)

var _ = Describe("RPC", Label("patterns", "rpc"), func() {
	It("over reply queues answers every call, to its own caller, though the node dies", Label("classic"), func(ctx SpecContext) {
		run := Start(ctx, OneNode)
		requests := run.Queue("rpc_queue", Classic)
		run.Consumer(Python, requests, Replying)
		run.Caller(Go, requests, run.Queue("replies.go", Classic))
		run.Caller(Node, requests, run.Queue("replies.node", Classic))

		crashWithCallsOpen(run, requests)

		Expect(run.Finish()).To(Uphold(check.NoLoss, check.NoPhantom, check.Expectations))
	})

	It("over direct reply-to gives no reply to the wrong caller, and answers again after the node dies", Label("classic"), func(ctx SpecContext) {
		run := Start(ctx, OneNode)
		requests := run.Queue("rpc_queue", Classic)
		run.Consumer(Node, requests, Replying)
		run.DirectCaller(Go, requests)
		run.DirectCaller(Node, requests)
		run.DirectCaller(Python, requests)

		crashWithCallsOpen(run, requests)

		Expect(run.Finish()).To(Uphold(check.NoLoss, check.NoPhantom, check.Expectations))
	})
})

var _ = Describe("control:", Label("patterns", "control", "rpc", "classic"), func() {
	It("callers that share a reply queue get each other's replies", func(ctx SpecContext) {
		run := Start(ctx, OneNode)
		requests, replies := run.Queue("rpc_queue", Classic), run.Queue("replies", Classic)
		run.Consumer(Go, requests, Replying)

		run.Caller(Node, requests, replies, Prefetch(1), Holding).AwaitHolding(1) // from now on its replies can only go astray
		run.Caller(Python, requests, replies).AwaitDeliveries(300)

		Expect(run.Finish()).To(Violate(check.NoPhantom))
	})
})

// crashWithCallsOpen adds a server that sits on its requests, so that the crash meets calls that await a reply.
func crashWithCallsOpen(run *Run, requests *Queue) {
	GinkgoHelper()
	run.AwaitConfirms(2000)
	run.Consumer(Go, requests, Replying, Holding).AwaitHolding(50)
	crashAndRecover(run)
	run.AwaitConfirms(1000)
}
