// Owns every message from the moment it is handed over until its fate is settled.
"use strict";

const { CONFIRM_TIMEOUT_MS, RETRY_DELAY_MS } = require("./contract");
const { field, sumField } = require("./events");
const { log, reasonOf } = require("./link");

/** @typedef {import("./message").Message} Message */
/** @typedef {{lease: import("./link").Lease, chanField: string, returned: Set<string>}} Sender */

/** How often the outbox looks again when only time holds it back. */
const TICK_MS = 5;

const NO_CONFIRM = "no confirm from the broker in time: the outcome is unknown";
const NACKED = "the broker answered with a nack: the outcome is unknown";
const UNANSWERED = "the channel closed before the confirm: the outcome is unknown";
const RETURNED = "the broker returned the message: no queue took it";

class Outbox {
  unconfirmed = 0;
  /** @type {import("./stream").Stream | undefined} */
  stream;
  /** @type {Message[]} */
  #waiting = [];
  /** @type {Sender | undefined} */
  #sender;
  #serial = 0;
  /** A refusing broker gets a rest. */
  #resumeAt = 0;
  #woken = false;
  #tick = setTimeout(() => this.wake(), TICK_MS);
  #client;
  #events;

  /**
   * @param {string} client
   * @param {import("./events").Events} events
   */
  constructor(client, events) {
    this.#client = client;
    this.#events = events;
  }

  /**
   * Publishes on a channel until it closes.
   * @param {import("./link").Lease} lease
   */
  attach(lease) {
    /** @type {Sender} */
    const sender = { lease, chanField: this.#events.newChan(), returned: new Set() };
    lease.channel.on("return", ({ properties }) => {
      const attempt = field("id", properties.messageId) + field("try", properties.headers?.try);
      sender.returned.add(attempt);
      this.#events.record("return", sender.chanField + attempt);
    });
    this.#sender = sender;
    this.wake();
  }

  /** @param {Message} message */
  add(message) {
    message.serial = ++this.#serial;
    message.id ||= `${this.#client}-${message.serial}`;
    this.#waiting.push(message);
    this.unconfirmed++;
  }

  /**
   * Makes one attempt. Resolves with what went wrong, or "" if it was confirmed and not returned.
   * @param {Message} message
   * @returns {Promise<string>}
   */
  sendOnce(message, timeout = CONFIRM_TIMEOUT_MS) {
    return new Promise((resolve) => {
      const deadline = setTimeout(() => {
        const place = this.#waiting.indexOf(message); // what was given up on must not be sent later
        if (place >= 0) this.unconfirmed -= this.#waiting.splice(place, 1).length;
        resolve(NO_CONFIRM);
      }, timeout);
      message.report = (problem) => {
        clearTimeout(deadline);
        resolve(problem);
      };
      this.add(message);
      this.wake();
    });
  }

  /** Sends what it can, once the answers that have already arrived are in. */
  wake() {
    if (this.#woken) return;
    this.#woken = true;
    setImmediate(() => {
      this.#woken = false;
      if (this.#sender?.lease.open) this.#send(this.#sender);
    });
  }

  /** @param {Sender} sender */
  #send(sender) {
    if (performance.now() < this.#resumeAt) return void this.#tick.refresh();
    if (this.stream?.fill(this)) this.#tick.refresh();
    if (this.stream?.ended) this.stream = undefined;
    const batch = this.#waiting.sort((a, b) => a.serial - b.serial);
    if (batch.length === 0) return;
    this.#waiting = [];
    for (const message of batch) {
      message.attempt = `${field("id", message.id)},"try":${message.try}`;
      const cause = message.cause && field("cause", message.cause);
      this.#events.record("publish", sender.chanField + message.attempt + message.route.fields + sumField(message.body) + cause);
    }
    this.#events.flush();
    for (let i = 1; i < batch.length; i++) {
      if (batch[i].overtakes) [batch[i - 1], batch[i]] = [batch[i], batch[i - 1]];
    }
    for (const message of batch) this.#publish(sender, message);
  }

  /**
   * @param {Sender} sender
   * @param {Message} message
   */
  #publish(sender, message) {
    /** @type {(failure: unknown) => void} */
    const answered = (failure) => this.#settle(message, this.#recordAnswer(sender, message, !failure));
    if (!sender.lease.open) return answered(true);
    try {
      // The window bounds what is buffered, so there is no need to wait for "drain".
      sender.lease.channel.publish(message.route.exchange, message.route.key, message.body, message.options(), answered);
    } catch (error) {
      log(`publishing: ${reasonOf(error)}`);
      sender.lease.close(); // no later message may pass this one on the same channel
      answered(error);
    }
  }

  /**
   * @param {Sender} sender
   * @param {Message} message
   * @param {boolean} confirmed
   */
  #recordAnswer({ lease, chanField, returned }, message, confirmed) {
    const { attempt } = message;
    if (confirmed) {
      if (!message.unpromised) this.#events.record("confirm", chanField + attempt);
      return returned.size > 0 && returned.delete(attempt) ? RETURNED : "";
    }
    if (lease.open) {
      this.#events.record("nack", chanField + attempt);
      return NACKED;
    }
    if (message.careless) this.#events.record("confirm", `${chanField}${attempt},"assumed":true`);
    return UNANSWERED;
  }

  /**
   * Ends an attempt. A stream's message goes round again if it may be lost.
   * @param {Message} message
   * @param {string} problem
   */
  #settle(message, problem) {
    if (problem === NACKED) this.#resumeAt = performance.now() + RETRY_DELAY_MS;
    if (problem && problem !== RETURNED && !message.careless && !message.report) {
      message.try++;
      this.#waiting.push(message);
    } else {
      this.unconfirmed--;
      message.report?.(problem);
    }
    this.wake();
  }
}

exports.NO_CONFIRM = NO_CONFIRM;
exports.Outbox = Outbox;
