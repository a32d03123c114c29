// Each program has one careless habit. The first two are apis, and the others are workers.
"use strict";

const { main, publish, serve, stayConnected } = require("./shop");

const ignore = () => {};

main({
  // It answers 200 and drops the order while it has no channel.
  drop() {
    let current;
    stayConnected((channel) => {
      current = channel.once("close", () => (current = undefined));
    });
    serve(async (order) => current && publish(current, "orders", order));
  },

  // It waits for confirms, but of transient messages to a classic queue, which it reads itself.
  transient() {
    let current;
    stayConnected(async (channel) => {
      await channel.assertQueue("notes");
      await channel.consume("notes", (note) => channel.ack(note));
      current = channel;
    });
    serve((note) => publish(current, "notes", note, { persistent: false }));
  },

  "auto-ack"() {
    stayConnected((channel) => channel.consume("orders", ignore, { noAck: true }));
  },

  "early-ack"() {
    stayConnected((channel) =>
      channel.consume("orders", (order) => {
        channel.ack(order);
        setTimeout(() => publish(channel, "invoices", order.content).catch(ignore), 5);
      }),
    );
  },

  "no-resubscribe"() {
    let subscribed = false;
    stayConnected(async (channel) => {
      if (!subscribed) {
        await channel.consume("orders", (order) => channel.ack(order));
        subscribed = true;
      }
    });
  },
});
