# frozen_string_literal: true

require_relative "program"
require_relative "outbox"

# The Ruby publisher: it takes messages over HTTP and sends them to RabbitMQ.
class Publisher
  FORM_TYPE = "application/x-www-form-urlencoded"

  def initialize(program)
    @program = program
    @outbox = Outbox.new(program.settings.name, program.events)
    server = program.server
    server.route("POST", "/publish/([^/]+)") { |_request, _response, text| send_text(text, "publisher", "Message published") }
    server.route("POST", "/task") { |request| send_text(task_field(request), "task_queue", "Task added") }
    server.control("/stream") do |order|
      Program.refuse_patterns(order, %w[no_retry reorder reply_to])
      @outbox.start_stream(order)
    end
    server.control("/stream/rate") { |order| @outbox.rate = order["rate"] }
    server.control("/stream/end") { @outbox.end_stream }
    server.control("/task/routes") { |order| Program.refuse_patterns(order, %w[routes]) }
  end

  def health = @outbox.health

  def serve(session)
    channel = session.create_channel
    chan = @program.events.new_chan
    channel.confirm_select(->(tag, _multiple, nacked) { @outbox.answered(chan, tag, nacked) })
    @declared = Set.new
    while channel.open?
      message = @outbox.take(chan, channel.next_publish_seq_no)
      publish(channel, chan, message) if message
    end
  rescue Bunny::ChannelLevelException
    channel.close if channel&.open? # the refusal was on the channel of a declaration
    raise
  ensure
    @outbox.channel_closed
  end

  private

  def publish(channel, chan, message)
    route = message.route
    Link.ensure_queue(channel.connection, route["key"]) if message.declare && @declared.add?(route["key"])
    exchange(channel, chan, route["exchange"] || "").publish(
      message.body, routing_key: route["key"], mandatory: message.mandatory, persistent: message.persistent, message_id: message.id,
                    headers: { **route["headers"].to_h, "try" => message.try }, priority: route["priority"], expiration: route["expiration"]
    )
  end

  # Bunny drops a returned message unless the channel has an object for its exchange.
  def exchange(channel, chan, name)
    channel.find_exchange(name) || Bunny::Exchange.new(channel, :direct, name, no_declare: true).on_return do |info, properties, _body|
      @declared.delete(info.routing_key)
      @outbox.returned(chan, properties.message_id)
    end
  end

  # Reads the form by hand, because each language's parser forgives different mistakes.
  def task_field(request)
    form = request.content
    raise Refusal.new(415, "send the form as #{FORM_TYPE}") unless form.empty? || request.content_type.to_s[/[^;]*/].strip.casecmp?(FORM_TYPE)

    form[/(?:\A|&)task=([^&]+)/, 1]&.tr("+", " ") or raise Refusal.new(400, "the form field task is missing or empty")
  end

  def send_text(escaped, queue, answer)
    text = WEBrick::HTTPUtils.unescape(escaped).force_encoding(Encoding::UTF_8)
    raise Refusal.new(400, Server::BAD_ENCODING) if escaped.match?(/%(?!\h\h)/) || !text.valid_encoding?

    route = { "key" => queue, "queues" => [queue] }
    problem = @outbox.send_once(Message.new(route: route, body: text.b, mandatory: true, persistent: true, declare: true))
    return answer if problem.empty?

    link = @program.link
    raise Refusal.new(503, problem == Outbox::NO_CONFIRM && !link.connected? ? "not connected to the broker: #{link.problem}" : problem)
  end
end

program = Program.new("publisher", 7300)
program.run(Publisher.new(program))
