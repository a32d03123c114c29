# frozen_string_literal: true

require "json"
require "zlib"

# A client's history lines. Each has left the process when `record` returns, so it is ahead of its frame.
class Events
  def self.sum(body) = format("%08x", Zlib.crc32(body))

  def initialize(settings)
    @settings = settings
    @file = File.open(settings.events_file, "ab").tap { |file| file.sync = true }
    @channels = 0
  end

  def new_chan = "c#{@channels += 1}"

  def record(type, fields)
    @file.write("#{JSON.generate({ t: Settings.now - @settings.epoch, type: type, client: @settings.name, **fields })}\n")
  rescue SystemCallError => e
    warn "cannot write the history: #{e.message}"
    exit!(1) # going on would do things that no line shows
  end
end
