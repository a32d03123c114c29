# frozen_string_literal: true

require "bunny"
require "timeout"

# A connection to the broker that comes back by itself.
# Bunny's own recovery would carry a channel over to the next connection, and a history needs a new one.
class Link
  RETRY_DELAY = 0.1
  TIMEOUT = 5

  # Takes the errors that Bunny would otherwise raise in the thread that made the connection.
  class Losses < Thread::Queue
    alias raise push
  end

  attr_reader :problem

  def initialize(settings)
    @options = settings.broker.merge(automatically_recover: false, recover_from_connection_close: false, tcp_nodelay: true,
                                     connection_timeout: TIMEOUT, read_timeout: TIMEOUT, continuation_timeout: TIMEOUT * 1000,
                                     log_file: $stderr, log_level: :fatal)
    @connections = @blocked = 0
    @problem = "still connecting"
  end

  def connected? = !@session.nil?

  def health = { connected: connected?, connections: @connections, blocked: @blocked }

  # Calls the block with the session again and again, on a thread that ends with the connection.
  def keep(&use)
    loop do
      losses = Losses.new
      session = Bunny.new(@options.merge(session_error_handler: losses))
      worker = Thread.new { work(session, losses, &use) }
      report(losses.pop)
      worker.kill.join
      @session = nil
      Thread.new { discard(session) }
      sleep RETRY_DELAY
    end
  end

  def close
    Timeout.timeout(1) { @session&.close }
  rescue StandardError
    nil # the link is gone already
  end

  # Declares a durable queue unless one of that name exists, of whatever type.
  def self.ensure_queue(session, name)
    session.with_channel { |channel| channel.queue(name, durable: true) } unless session.queue_exists?(name)
  end

  private

  def work(session, losses)
    session.on_blocked { @blocked += 1 }
    session.start
    @connections += 1
    @session = session
    loop do
      begin
        yield session
      rescue Bunny::ChannelLevelException, Bunny::ChannelAlreadyClosed => e
        report(e)
      end
      sleep RETRY_DELAY
    end
  rescue StandardError => e
    losses << e
  end

  def report(error)
    warn "#{error.class}: #{error.message}" unless error.message == @problem
    @problem = error.message
  end

  # With the socket closed first, Bunny only stops its threads and waits for no answer.
  def discard(session)
    session.transport.close
    session.close(false)
  rescue StandardError
    nil # it never opened
  end
end
