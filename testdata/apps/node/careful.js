// Loses nothing. The api refuses an order that it could not get confirmed, and the worker
// acknowledges an order only when its invoice is confirmed.
"use strict";

const { main, publish, serve, stayConnected } = require("./shop");

main({
  api() {
    let current;
    stayConnected((channel) => (current = channel));
    serve((order) => publish(current, "orders", order));
  },

  worker() {
    stayConnected((channel) =>
      channel.consume("orders", async (order) => {
        try {
          await publish(channel, "invoices", order.content);
          channel.ack(order);
        } catch {
          // That was a nack, a lost channel or a cancelled subscription. A new channel gets the order again.
          await channel.close().catch(() => {});
        }
      }),
    );
  },
});
