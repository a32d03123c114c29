# frozen_string_literal: true

# Something to publish. Only one that is sent once has a `verdict`: a queue for what went wrong, or for "".
Message = Struct.new(:route, :body, :mandatory, :persistent, :declare, :verdict, :serial, :id, :try, :returned, keyword_init: true)

# The progress of a stream of generated messages.
class Stream
  PAUSED = -1

  attr_writer :rate

  def initialize(order)
    @order = order
    @rate = order["rate"]
    @left = order["count"].zero? ? Float::INFINITY : order["count"]
    @made = @credit = 0
    @credited = Guarded.now
  end

  def ended? = @left.zero?

  # Yields each message that the window and the rate allow, to be given its id.
  def fill(unconfirmed)
    [@order["window"] - unconfirmed, @left, allowance].min.times do
      message = Message.new(route: @order["routes"][@made % @order["routes"].size], mandatory: @order["mandatory"], persistent: !@order["transient"])
      yield message
      message.body = message.id.b.ljust(@order["size"], ".")
      @made += 1
      @left -= 1
      @credit -= 1 if @rate.positive?
    end
  end

  private

  # At most a tenth of a second is saved up, so that an outage is not followed by a burst.
  def allowance
    return @rate == PAUSED ? 0 : Float::INFINITY unless @rate.positive?

    now = Guarded.now
    @credit = [@credit + ((now - @credited) * @rate), (@rate / 10.0) + 1].min
    @credited = now
    @credit.floor
  end
end

# Owns every message from the moment it is handed over until its fate is settled.
class Outbox < Guarded
  CONFIRM_TIMEOUT = 5
  TICK = 0.02
  NO_CONFIRM = "no confirm from the broker in time: the outcome is unknown"
  NACKED = "the broker answered with a nack: the outcome is unknown"
  UNANSWERED = "the channel closed before the confirm: the outcome is unknown"
  RETURNED = "the broker returned the message: no queue took it"

  def initialize(client, events)
    super()
    @client = client
    @events = events
    @waiting = []
    @in_flight = {} # by channel and delivery tag
    @serial = @resume_at = 0
  end

  def health = guarded { { streaming: !@stream.nil?, unconfirmed: @waiting.size + @in_flight.size } }

  def start_stream(order)
    guarded do
      raise Refusal.new(409, "a stream is already running") if @stream

      @stream = Stream.new(order)
    end
  end

  def rate=(rate)
    guarded { @stream&.rate = rate }
  end

  def end_stream = guarded { @stream = nil }

  # Makes one attempt, and gives what went wrong, or "" if it was confirmed and not returned.
  def send_once(message)
    message.verdict = Thread::Queue.new
    guarded { add(message) }
    Timeout.timeout(CONFIRM_TIMEOUT) { message.verdict.pop }
  rescue Timeout::Error
    guarded { @waiting.delete_if { |other| other.equal?(message) } } # what was given up on must not be sent later
    NO_CONFIRM
  end

  # Records the next attempt and gives its message, or gives nil after a short wait.
  def take(chan, tag)
    guarded do
      resting = Guarded.now < @resume_at
      generate if @waiting.empty? && !resting
      if resting || @waiting.empty?
        wait(TICK)
        next
      end
      message = @in_flight[[chan, tag]] = @waiting.shift
      extras = { priority: message.route["priority"], expires: message.route.key?("expiration") || nil }.compact
      record("publish", chan, message, queues: message.route["queues"] || [], sum: Events.sum(message.body), **extras)
      message
    end
  end

  def returned(chan, id)
    guarded do
      next unless (message = @in_flight.find { |(on, _tag), sent| on == chan && sent.id.b == id.b }&.last)

      message.returned = true
      record("return", chan, message)
    end
  end

  def answered(chan, tag, nacked)
    guarded do
      next unless (message = @in_flight.delete([chan, tag])) # Bunny repeats tags that lie within a multiple ack

      record(nacked ? "nack" : "confirm", chan, message)
      @resume_at = Guarded.now + Link::RETRY_DELAY if nacked
      settle(message, nacked ? NACKED : "")
    end
  end

  def channel_closed
    guarded do
      @in_flight.each_value { |message| settle(message, UNANSWERED) }
      @in_flight.clear
    end
  end

  private

  def record(type, chan, message, **more) = @events.record(type, { chan: chan, id: message.id, try: message.try, **more })

  def generate
    @stream&.fill(@in_flight.size) { |message| add(message) }
    @stream = nil if @stream&.ended?
  end

  def add(message)
    message.serial = (@serial += 1)
    message.id = "#{@client}-#{@serial}"
    message.try = 1
    @waiting << message
    announce
  end

  # A stream's message goes round again if it may be lost, the oldest first.
  def settle(message, problem)
    if message.verdict
      message.verdict << (problem.empty? && message.returned ? RETURNED : problem)
    elsif !problem.empty?
      message.try += 1
      @waiting.insert(@waiting.bsearch_index { |other| other.serial > message.serial } || -1, message)
    end
    announce
  end
end
