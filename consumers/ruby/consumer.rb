# frozen_string_literal: true

require_relative "../../publishers/ruby/program"
require_relative "inbox"

# The Ruby consumer: it prints and acknowledges the messages of a RabbitMQ queue.
class Consumer
  PATTERNS = %w[auto_ack stream requeue_every reject_every reject_until poison forward reply caller].freeze

  def initialize(program)
    @events = program.events
    @inbox = Inbox.new(@events)
    program.server.control("/subscription") do |order|
      Program.refuse_patterns(order, PATTERNS)
      @inbox.subscribe(order)
    end
    program.server.control("/subscription/pace") { |pace| @inbox.pace = pace }
    program.server.control("/subscription/end") { @inbox.unsubscribe }
    settings = program.settings
    @inbox.subscribe("queue" => settings.queue, "prefetch" => settings.prefetch, "print" => true, "declare" => true) unless settings.port_file
  end

  def health = @inbox.health

  def serve(session)
    order, chan = @inbox.open_channel until order
    Link.ensure_queue(session, order["queue"]) if order["declare"]
    # No shutdown timeout for the channel's thread: a cancel can miss that thread's end, and then waits it out.
    channel = session.create_channel(nil, 1, false, nil)
    read(channel, chan, order)
    channel.close if channel.open?
  ensure
    channel&.work_pool&.kill
    @inbox.channel_closed
  end

  private

  def read(channel, chan, order)
    cancelled = false
    consumer = Bunny::Consumer.new(channel, order["queue"], "stoat", false, false, order["arguments"].to_h)
    consumer.on_delivery { |info, properties, body| @inbox.add(chan, info, properties, body) }
    consumer.on_cancellation { cancelled = true }
    channel.basic_qos(order["prefetch"])
    @events.record("consume", { chan: chan, queue: order["queue"] })
    channel.basic_consume_with(consumer)
    @inbox.accepted
    finish_next(channel) while channel.open? && !cancelled && !@inbox.ending?
    return if cancelled || !channel.open?

    consumer.cancel
    finish_next(channel) while channel.open? && health[:held].positive?
  end

  def finish_next(channel)
    tag = @inbox.finish_next
    channel.basic_ack(tag) if tag
  end
end

$stdout.binmode.sync = true
program = Program.new("consumer", 7301)
program.run(Consumer.new(program))
