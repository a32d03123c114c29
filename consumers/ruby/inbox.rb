# frozen_string_literal: true

# One subscription's orders, and the deliveries that it holds.
class Inbox < Guarded
  TICK = 0.05

  Delivery = Struct.new(:tag, :fields, :body)

  def initialize(events)
    super()
    @events = events
    @held = []
  end

  def health = guarded { { subscribed: @subscribed == true, held: @held.size } }

  def ending? = guarded { @ending }

  def subscribe(order)
    guarded do
      raise Refusal.new(409, "there is a subscription already") if @order

      @order = @pace = order
      @ending = false
      announce
    end
  end

  def pace=(pace)
    guarded do
      raise Refusal.new(409, "there is no subscription") unless @order

      @pace = pace
      announce
    end
  end

  # Returns when what was held is finished and the channel is closed.
  def unsubscribe
    guarded do
      @ending = true
      announce
      wait(TICK) while @chan
      @order = nil
    end
  end

  # Gives the subscription and the name of its next channel, or nil after a short wait.
  def open_channel
    guarded do
      wait(TICK) unless @order
      [@order, @chan = @events.new_chan] if @order && !@ending
    end
  end

  def accepted = guarded { @subscribed = true }

  # The broker takes back what a closed channel held.
  def channel_closed
    guarded do
      @chan = @subscribed = @started = nil
      @held.clear
      announce
    end
  end

  def add(chan, info, properties, body)
    guarded do
      next unless chan == @chan

      id = properties.message_id.to_s.dup.force_encoding(Encoding::UTF_8)
      fields = { chan: chan, queue: @order["queue"], id: id.empty? || !id.valid_encoding? ? "unidentified" : id }
      attempt = properties.headers.to_h.slice("try").select { |_name, value| value.is_a?(Integer) }
      @events.record("deliver", { **fields, **attempt, redelivered: info.redelivered, sum: Events.sum(body) })
      @held << Delivery.new(info.delivery_tag, fields, body)
      announce
    end
  end

  # Finishes the oldest delivery and gives its tag, or gives nil after a short wait.
  def finish_next
    guarded do
      if (left = work_left).positive?
        wait([left, TICK].min)
        next
      end
      delivery = @held.shift
      @started = nil
      $stdout.write("#{delivery.body}\n") if @order["print"]
      @events.record("ack", delivery.fields)
      delivery.tag
    end
  end

  private

  def work_left
    return TICK if @held.empty? || (@pace["hold"] && !@ending)

    (@started ||= Guarded.now) + (@pace["work_ns"].to_i / 1e9) - Guarded.now
  end
end
