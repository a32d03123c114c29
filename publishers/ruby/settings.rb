# frozen_string_literal: true

# What the environment tells a client.
class Settings
  attr_reader :queue, :prefetch, :broker, :http_host, :http_port, :name, :events_file, :port_file, :epoch

  def self.now = Process.clock_gettime(Process::CLOCK_REALTIME, :microsecond)

  def initialize(role, default_port)
    @queue = text("QUEUE", "publisher")
    @prefetch = number("PREFETCH", 100, 1..65_535)
    @name = text("STOAT_CLIENT", "ruby-#{role}-#{Settings.now.to_s(16)}")
    @broker = {
      host: text("RABBIT_HOST", "127.0.0.1"), port: number("RABBIT_PORT", 5672, 1..65_535), vhost: text("RABBIT_VHOST", "/"),
      username: text("RABBIT_USERNAME", "guest"), password: ENV["RABBIT_PASSWORD"].to_s.empty? ? "guest" : ENV["RABBIT_PASSWORD"],
      heartbeat: number("RABBIT_HEARTBEAT", 10, 1..65_535), connection_name: @name
    }
    @http_host = text("HTTP_HOST", "127.0.0.1")
    @http_port = number("PORT", default_port, 0..65_535)
    @events_file = text("STOAT_EVENTS", File::NULL)
    @port_file = text("STOAT_PORT_FILE", nil) # only the harness sets it
    @epoch = number("STOAT_EPOCH", Settings.now, 0..(2**53))
  end

  private

  def text(name, fallback)
    given = ENV.fetch(name, "").strip
    given.empty? ? fallback : given
  end

  def number(name, fallback, range)
    given = text(name, fallback.to_s)
    return given.to_i if given.match?(/\A\d+\z/) && range.cover?(given.to_i)

    warn "#{name} must be a whole number from #{range.min} to #{range.max}, not #{given.inspect}"
    exit 2
  end
end
