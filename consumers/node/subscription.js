// Reads one queue, on one channel after another, and feeds a worker.
"use strict";

const { field, sumField } = require("../../publishers/node/events");
const { Finisher } = require("./finisher");
const { Worker } = require("./worker");

/** @typedef {import("../../publishers/node/link").Lease} Lease */

const CONSUMER_TAG = "stoat";
const OFFSET_HEADER = "x-stream-offset";

class Subscription {
  subscribed = false;
  /** @type {string | number} */
  #nextOffset = "first";
  #stop = new AbortController();
  #program;
  #order;
  #queueField;
  #reading;

  /**
   * @param {import("../../publishers/node/program").Program} program
   * @param {import("../../publishers/node/contract").Subscription} order
   */
  constructor(program, order) {
    this.#program = program;
    this.#order = order;
    this.#queueField = field("queue", order.queue);
    this.worker = new Worker(new Finisher(program, order), order);
    this.#reading = program.link.keep("consuming", (lease) => this.#read(lease), this.#stop.signal);
  }

  /** Resolves when what was held is finished and the channel is closed. */
  async end() {
    this.#stop.abort();
    await this.#reading;
    await this.worker.finishAll();
  }

  /** @param {Lease} lease */
  async #read(lease) {
    const { link, events, outbox } = this.#program;
    const { queue, declare, prefetch, stream, auto_ack: noAck } = this.#order;
    const { signal } = this.#stop;
    if (declare) {
      link.declared.delete(queue);
      await link.ensureQueue(queue, signal);
    }
    await lease.channel.prefetch(prefetch);
    const chanField = events.newChan();
    events.record("consume", chanField + this.#queueField);
    events.flush();
    const options = { consumerTag: CONSUMER_TAG, noAck, arguments: { ...this.#order.arguments } };
    if (stream) options.arguments[OFFSET_HEADER] = this.#nextOffset;
    await lease.channel.consume(queue, (message) => (message ? this.#receive(message, lease, chanField) : lease.close()), options);
    outbox.attach(lease); // a consumer publishes on the channel that it reads, as direct reply-to demands
    this.subscribed = true;

    const leave = async () => {
      await lease.channel.cancel(CONSUMER_TAG).catch(() => {}); // it fails only with its channel
      await this.worker.finishAll();
      lease.close();
    };
    if (signal.aborted) leave();
    signal.addEventListener("abort", leave);
    const reason = await lease.closed;
    signal.removeEventListener("abort", leave);
    this.subscribed = false;
    this.worker.dropOrphans();
    return reason;
  }

  /**
   * @param {import("./finisher").Delivery["message"]} message
   * @param {Lease} lease
   * @param {string} chanField
   */
  #receive(message, lease, chanField) {
    const { caller, queue } = this.#order;
    const { name } = this.#program.settings;
    const { messageId, correlationId, headers } = message.properties;
    const id = (caller ? correlationId : messageId) || "unidentified";
    const stray = caller && id.slice(0, id.lastIndexOf("-")) !== name;
    const fields = chanField + (stray ? field("queue", `${queue} at ${name}`) : this.#queueField) + field("id", id);
    const attempt = Number.isInteger(headers?.try) ? `,"try":${headers?.try}` : "";
    if (Number.isInteger(headers?.[OFFSET_HEADER])) this.#nextOffset = headers?.[OFFSET_HEADER] + 1;
    this.#program.events.record("deliver", `${fields}${attempt},"redelivered":${message.fields.redelivered}${sumField(message.content)}`);
    this.worker.add({ message, lease, id, fields, ackedFirst: false });
  }
}

exports.Subscription = Subscription;
