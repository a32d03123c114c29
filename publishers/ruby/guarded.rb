# frozen_string_literal: true

# State that Bunny's threads, HTTP's threads and the link's worker share.
# Bunny holds locks of its own in callbacks, so never call it from a guarded block.
class Guarded
  def self.now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

  def initialize
    @mutex = Mutex.new
    @changed = ConditionVariable.new
  end

  private

  # A thread that is killed with its connection finishes the block first, so no change is half made.
  def guarded(&block)
    Thread.handle_interrupt(Object => :never) { @mutex.synchronize(&block) }
  end

  def announce = @changed.broadcast

  def wait(seconds) = @changed.wait(@mutex, seconds)
end
