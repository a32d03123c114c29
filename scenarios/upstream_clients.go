package scenarios

import (
	"context"
	_ "embed"
	"errors"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	amqp "github.com/rabbitmq/amqp091-go"

	. "github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/client"
	"github.com/stoat-harness/stoat/harness/fault"
)

var (
	//go:embed scripts/connect.js
	connectScript string
	//go:embed scripts/consume.js
	consumeScript string
	//go:embed scripts/hang.rb
	hangScript string
	//go:embed scripts/publish.py
	publishScript string
)

var _ = Describe("upstream:", Label("upstream", "clients"), func() {
	It("a publisher that sends unconfirmed messages again repeats them (server 1773)", Label("control"), func(ctx SpecContext) {
		run := Start(ctx, append(onePinnedNode(), MaxRepeats(0))...)
		run.Traffic(run.Queue("orders", Classic), Publishers(Go))
		run.Heal(run.Inject(fault.CutLink(fault.BeforeConfirm)))
		Expect(run.Finish()).To(Violate(check.Expectations))
	})

	It("amqp091-go ignores a publish's deadline under an alarm (amqp091-go 178)", Label("control"), func(ctx SpecContext) {
		run := Start(ctx, onePinnedNode()...)
		run.Traffic(run.Queue("orders", Classic), Publishers(Go))
		channel, err := run.Dial().Channel()
		Expect(err).NotTo(HaveOccurred())

		alarm := run.Inject(fault.MemoryAlarm(run.Node("rabbit")))
		err = publishUntilBlocked(ctx, channel)
		run.Expect("a blocked publish ends at its deadline", !errors.Is(err, errOverdue), err)
		run.Heal(alarm)

		Expect(run.Finish()).To(Violate(check.Expectations))
	})

	DescribeTable("amqplib with its default options (amqplib 791)", func(ctx SpecContext, release string, verdict OmegaMatcher) {
		run := Start(ctx, onePinnedNode()...)
		run.Channel().Send(run.Queue("orders", Classic), 10)

		script := run.Script(Node, connectScript, release)
		script.Await("handshake")
		script.ExpectWithin(time.Second, release+" connects", "accepted")

		Expect(run.Finish()).To(verdict)
	},
		Entry("is refused in 0.10.5", Label("control"), "amqplib@0.10.5", Violate(check.Expectations, "during opening handshake")),
		Entry("connects in 0.10.6", "amqplib@0.10.6", Uphold(check.Expectations)),
	)

	It("amqplib has no event for a queue that went with its node (amqplib 736)", Label("control"), func(ctx SpecContext) {
		run := Start(ctx, threePinnedNodes()...)
		home := run.Node("mirror-2")
		channel, err := run.Dial(Via(home)).Channel()
		Expect(err).NotTo(HaveOccurred())
		Expect(channel.QueueDeclare("events", false, true, false, false, nil)).Error().NotTo(HaveOccurred())
		run.Pin(run.Node("rabbit"), "the consumer must outlive the queue's node")
		script := run.Script(Node, consumeScript, "amqplib@0.10.6")
		script.Await("subscribed")

		crash := run.Inject(fault.Kill(home))
		script.Await("a null message")
		script.ExpectWithin(2*time.Second, "the connection or the channel emits an error or closes", "event:")
		run.Heal(crash)

		Expect(run.Finish()).To(Violate(check.Expectations))
	})

	It("Bunny calls nobody when an acknowledgement times out (bunny 681)", Label("control", "ruby"), func(ctx SpecContext) {
		run := Start(ctx, onePinnedNode()...)
		run.Channel().Send(run.Queue("orders", Quorum, Argument("x-consumer-timeout", 1000)), 10)

		script := run.Script(client.Ruby, hangScript)
		script.Await("the channel is closed")
		script.ExpectWithin(2*time.Second, "on_error is called", "on_error:")

		Expect(run.Finish()).To(Violate(check.Expectations))
	})

	It("pika's publish outlasts its time-outs on a silent link (pika 708)", Label("control"), func(ctx SpecContext) {
		run := Start(ctx, onePinnedNode()...)
		script := run.Script(Python, publishScript)
		script.Await("connected")

		silence := run.Inject(fault.Pause(run.Node("rabbit")))
		script.ExpectWithin(6*time.Second, "the publish fails", "the publish failed")
		run.Heal(silence)

		Expect(run.Finish()).To(Violate(check.Expectations))
	})
})

var errOverdue = errors.New("PublishWithContext had not returned 3 s after its deadline")

// publishUntilBlocked sends megabytes that no queue takes, until a publish fails or overruns its deadline.
func publishUntilBlocked(ctx context.Context, channel *amqp.Channel) (err error) {
	for err == nil {
		returned := make(chan error, 1)
		go func() {
			ctx, cancel := context.WithTimeout(ctx, time.Second)
			defer cancel()
			returned <- channel.PublishWithContext(ctx, "amq.fanout", "", false, false, amqp.Publishing{Body: make([]byte, 1<<20)})
		}()
		select {
		case err = <-returned:
		case <-time.After(4 * time.Second):
			err = errOverdue
		}
	}
	return err
}
