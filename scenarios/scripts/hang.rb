# Consumes the queue `orders` with a handler that hangs, and prints what reaches Bunny's error callback.
require "bunny"

channel = Bunny.new(ENV.fetch("AMQP_URL")).start.create_channel
channel.on_error { |_, close| puts "on_error: #{close.reply_text}" }
channel.queue("orders", passive: true).subscribe(manual_ack: true) { sleep }
sleep 0.05 while channel.open?
puts "the channel is closed"
sleep
