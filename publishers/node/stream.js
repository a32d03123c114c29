// The progress of a stream of generated messages.
"use strict";

const { PAUSED } = require("./contract");
const { Message, prepareRoute } = require("./message");

const NO_BODY = Buffer.alloc(0);

class Stream {
  #made = 0;
  /** Messages that the rate allows now. */
  #credit = 0;
  #credited = performance.now();
  #routes;

  /** @param {import("./contract").Stream} order */
  constructor(order) {
    this.order = order;
    this.#routes = order.routes.map(prepareRoute);
  }

  get ended() {
    return this.order.count > 0 && this.#made === this.order.count;
  }

  /**
   * Makes what the window and the rate allow, and says whether the rate held it back.
   * @param {import("./outbox").Outbox} outbox
   */
  fill(outbox) {
    const { rate, window, reorder } = this.order;
    if (rate === PAUSED) return false;
    const group = reorder ? 2 : 1;
    // At most a tenth of a second is saved up, so that an outage is not followed by a burst.
    const now = performance.now();
    this.#credit = Math.min(this.#credit + ((now - this.#credited) / 1000) * rate, rate / 10 + group);
    this.#credited = now;
    while (outbox.unconfirmed + group <= window && !this.ended) {
      if (rate > 0) {
        if (this.#credit < group) return true;
        this.#credit -= group;
      }
      for (let place = 0; place < group && !this.ended; place++) {
        const route = this.#routes[Math.floor(this.#made++ / group) % this.#routes.length];
        this.#make(outbox, route).overtakes = place === 1;
      }
    }
    return false;
  }

  /**
   * @param {import("./outbox").Outbox} outbox
   * @param {import("./message").Route} route
   */
  #make(outbox, route) {
    const { order } = this;
    const message = new Message(route, NO_BODY);
    outbox.add(message);
    message.body = Buffer.allocUnsafe(Math.max(order.size, Buffer.byteLength(message.id)));
    message.body.fill(0x2e, message.body.write(message.id));
    message.mandatory = order.mandatory;
    message.persistent = !order.transient;
    message.careless = order.no_retry;
    if (order.reply_to) [message.replyTo, message.correlationId] = [order.reply_to, message.id];
    return message;
  }
}

exports.Stream = Stream;
