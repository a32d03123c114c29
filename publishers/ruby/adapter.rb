# frozen_string_literal: true

# Bunny's place in the interoperability matrix. docs/interop.md describes its lines.
# It needs nothing but Bunny, so it also runs under your own project's `bundle exec`.

require "bigdecimal"
require "bunny"
require "json"

SPECIAL_FLOATS = { "NaN" => Float::NAN, "Infinity" => Float::INFINITY, "-Infinity" => -Float::INFINITY }.freeze

# Bunny has a syntax for one width only, the 32-bit float.
def build(value)
  type, content = value.first
  case type
  when "null" then nil
  when "bool" then content == "true"
  when /int/ then Integer(content)
  when "float32" then AMQ::Protocol::Float32Bit.new(build("float" => content))
  when /float/ then SPECIAL_FLOATS.fetch(content) { Float(content) }
  when "text" then content
  when "rawtext" then [content].pack("H*").force_encoding(Encoding::UTF_8)
  when "bytes" then [content].pack("H*")
  when "decimal" then BigDecimal(content)
  when "timestamp" then Time.at(Integer(content))
  when "array" then content.map { |item| build(item) }
  when "table" then content.transform_values { |field| build(field) }
  end
end

# A binary string is text to Ruby only while it is ASCII: beyond that it equals no UTF-8 string.
def describe_string(string)
  return { text: string } if string.ascii_only?
  return { bytes: string.unpack1("H*") } if string.encoding == Encoding::BINARY

  string.valid_encoding? ? { text: string } : { rawtext: string.unpack1("H*") }
end

# A name has no type in the notation, so a binary one shows its escapes.
def describe_name(name) = describe_string(name).fetch(:text) { name.dump[1..-2] }

def describe(native)
  case native
  when nil then { null: "" }
  when true, false then { bool: native.to_s }
  when Integer then { integer: native.to_s }
  when Float then { float: native.to_s }
  when String then describe_string(native)
  when BigDecimal then { decimal: native.to_s }
  when Time then { timestamp: native.to_i.to_s }
  when Array then { array: native.map { |item| describe(item) } }
  when Hash then { table: native.to_h { |name, field| [describe_name(name), describe(field)] } }
  end
end

# Without Bunny's threads, an error is raised by the call that met it.
def connect
  session = Bunny.new(host: ENV.fetch("RABBIT_HOST"), port: Integer(ENV.fetch("RABBIT_PORT")), vhost: ENV.fetch("RABBIT_VHOST"),
                      username: ENV.fetch("RABBIT_USERNAME"), password: ENV.fetch("RABBIT_PASSWORD"),
                      threaded: false, heartbeat: 0, automatically_recover: false, recover_from_connection_close: false, log_file: $stderr)
  session.start.create_channel.tap(&:confirm_select)
end

def publish(channel, message, body_file)
  properties = message["properties"].to_h { |name, value| [name.to_sym, build(value)] }
  properties[:timestamp] &&= properties[:timestamp].to_i
  channel.basic_publish(File.binread(body_file), build(message["exchange"]), build(message["routing_key"]), properties)
  channel.wait_for_confirms ? {} : { error: "the broker answered with a nack" }
end

def receive(channel, queue, body_file)
  delivery, properties, body = channel.basic_get(queue, manual_ack: false)
  File.binwrite(body_file, body)
  { received: { exchange: describe(delivery.exchange), routing_key: describe(delivery.routing_key),
                properties: properties.to_h.transform_values { |native| describe(native) } } }
end

$stdout.sync = true
channel = connect
puts JSON.generate(library: "bunny", version: Bunny::VERSION)
$stdin.set_encoding(Encoding::UTF_8).each_line do |line|
  order = JSON.parse(line, max_nesting: false)
  answer = order["send"] ? publish(channel, order["send"], order["body_file"]) : receive(channel, order["receive"], order["body_file"])
  puts JSON.generate(answer, max_nesting: false)
rescue StandardError => e
  channel.connection.transport.close
  channel = connect
  puts JSON.generate(error: "#{e.class}: #{e.message.b.lines.first&.chomp}".force_encoding(Encoding::UTF_8).scrub)
end
channel.connection.close
