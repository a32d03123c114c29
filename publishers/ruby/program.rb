# frozen_string_literal: true

%w[settings events guarded link server].each { |name| require_relative name }

# What a publisher and a consumer have in common.
class Program
  IDLE = { streaming: false, unconfirmed: 0, subscribed: false, held: 0 }.freeze

  attr_reader :settings, :events, :link, :server

  # This example serves plain traffic. It refuses what only patterns ask for, which is safer than ignoring it.
  def self.refuse_patterns(order, names)
    asked = names.select { |name| ![nil, false, 0, ""].include?(order[name]) }
    raise Refusal.new(409, "the Ruby client does not do #{asked.join(', ')}") unless asked.empty?
  end

  def initialize(role, default_port)
    @settings = Settings.new(role, default_port)
    @events = Events.new(@settings)
    @link = Link.new(@settings)
    @server = Server.new(@settings)
  end

  # The role has `health`, and `serve`, which uses a session until its channel closes.
  def run(role)
    @server.route("GET", "/health") do |_request, response|
      health = IDLE.merge(role.health, @link.health)
      response.status = health[:connected] ? 200 : 503
      response.content_type = "application/json"
      JSON.generate(health)
    end
    Thread.new { @link.keep { |session| role.serve(session) } }.abort_on_exception = true
    Thread.new { @server.start }.abort_on_exception = true
    await_ending
    @link.close
    exit!(0)
  end

  private

  def await_ending
    warn "#{@settings.name} listens on http://#{@settings.http_host}:#{@server[:Port]}"
    return sleep unless @settings.port_file

    File.write(@settings.port_file, "#{@server[:Port]}\n")
    $stdin.read # until the harness is gone, or done with us
  rescue SignalException
    nil
  end
end
