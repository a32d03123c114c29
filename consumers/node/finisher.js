// Prints deliveries, passes them on and settles them.
"use strict";

const { DIRECT_REPLY_TO } = require("../../publishers/node/contract");
const { Message, prepareRoute } = require("../../publishers/node/message");

/**
 * A message together with the only channel on which it can be settled.
 * @typedef {object} Delivery
 * @property {Parameters<Delivery["lease"]["channel"]["ack"]>[0]} message
 * @property {import("../../publishers/node/link").Lease} lease
 * @property {string} id
 * @property {string} fields chan, queue and id
 * @property {boolean} ackedFirst
 */
/** @typedef {"ack" | "reject" | "requeue"} Verdict */

const NEWLINE = Buffer.from("\n");

/** @type {(batch: Delivery[]) => Promise<void>} */
function print(batch) {
  const lines = Buffer.concat(batch.flatMap(({ message }) => [message.content, NEWLINE]));
  return new Promise((resolve, reject) => process.stdout.write(lines, (error) => (error ? reject(error) : resolve())));
}

class Finisher {
  #finished = 0;
  #sent = 0;
  #program;
  #route;

  /**
   * @param {import("../../publishers/node/program").Program} program
   * @param {import("../../publishers/node/contract").Subscription} order
   */
  constructor(program, order) {
    this.#program = program;
    this.order = order;
    this.#route = order.forward && prepareRoute(order.forward.route);
  }

  /**
   * Whether the broker has taken a delivery back. It never does that with auto-ack, and a stream is
   * resumed behind what was delivered.
   * @param {Delivery} delivery
   */
  #orphaned({ lease, ackedFirst }) {
    return !lease.open && !this.order.auto_ack && !this.order.stream && !ackedFirst;
  }

  /** @param {Delivery[]} deliveries */
  withoutOrphans(deliveries) {
    return deliveries.filter((delivery) => !this.#orphaned(delivery));
  }

  /**
   * Comes before the work.
   * @param {Delivery[]} batch
   */
  begin(batch) {
    if (!this.order.forward?.ack_first) return;
    this.#settle(batch, Array(batch.length).fill("ack"));
    for (const delivery of batch) delivery.ackedFirst = !this.#orphaned(delivery);
  }

  /**
   * Comes after the work.
   * @param {Delivery[]} worked
   */
  async finish(worked) {
    const batch = this.withoutOrphans(worked);
    let verdicts = batch.map((delivery) => this.#judge(delivery));
    if (this.order.print) await print(batch);
    if (this.order.forward || this.order.reply) {
      verdicts = await Promise.all(verdicts.map((verdict, i) => (verdict === "ack" ? this.#passOn(batch[i]) : verdict)));
    }
    this.#settle(batch, verdicts);
  }

  /**
   * @param {Delivery} delivery
   * @returns {Verdict}
   */
  #judge({ message }) {
    const { queue, poison, requeue_every: requeueEvery, reject_every: rejectEvery, reject_until: rejectUntil } = this.order;
    const headers = message.properties.headers ?? {};
    this.#finished++;
    if ((poison && Object.hasOwn(headers, poison)) || (requeueEvery && this.#finished % requeueEvery === 0)) return "requeue";
    if (rejectEvery && this.#finished % rejectEvery === 0) return "reject";
    if (!rejectUntil) return "ack";
    const death = headers["x-death"]?.find((entry) => entry.queue === queue && entry.reason === "rejected");
    return (death?.count ?? 0) < rejectUntil ? "reject" : "ack";
  }

  /**
   * Publishes what follows from a delivery, and hands it back if there is no confirm.
   * @param {Delivery} delivery
   * @returns {Promise<Verdict>}
   */
  async #passOn({ id, message: { content, properties } }) {
    const { replyTo, correlationId } = properties;
    if (!this.#route && !replyTo) return "ack";
    const direct = !this.#route && replyTo.startsWith(`${DIRECT_REPLY_TO}.`);
    const route = this.#route ?? prepareRoute({ exchange: "", key: replyTo, queues: [direct ? DIRECT_REPLY_TO : replyTo] });
    const sequel = new Message(route, content);
    [sequel.mandatory, sequel.unpromised] = [!direct, direct];
    if (this.order.reply) sequel.correlationId = correlationId;
    if (this.order.forward?.new_id) sequel.cause = id;
    else [sequel.id, sequel.try] = [id, (this.order.first_try ?? 0) + this.#sent++];
    return (await this.#program.outbox.sendOnce(sequel)) ? "requeue" : "ack";
  }

  /**
   * @param {Delivery[]} batch
   * @param {Verdict[]} verdicts
   */
  #settle(batch, verdicts) {
    const { events } = this.#program;
    batch.forEach((delivery, i) => {
      if (!delivery.ackedFirst && !this.#orphaned(delivery)) events.record(verdicts[i], delivery.fields);
    });
    events.flush();
    if (this.order.auto_ack) return;
    batch.forEach(({ lease, message, ackedFirst }, i) => {
      if (ackedFirst || !lease.open) return;
      // Deliveries are settled in their order, so one frame serves a run of them.
      if (batch[i + 1]?.lease === lease && verdicts[i + 1] === verdicts[i]) return;
      try {
        if (verdicts[i] === "ack") lease.channel.ack(message, true);
        else lease.channel.nack(message, true, verdicts[i] === "requeue");
      } catch {
        lease.close(); // its connection is closing, and the broker will deliver the message again
      }
    });
  }
}

exports.Finisher = Finisher;
