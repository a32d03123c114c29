// The constants and JSON shapes that every client shares. docs/clients.md describes them.
"use strict";

/**
 * @typedef {{exchange: string, key: string, headers?: Record<string, unknown>, priority?: number,
 *   expiration?: string, queues?: string[]}} Route
 * @typedef {{routes: Route[], count: number, rate: number, window: number, size: number,
 *   transient: boolean, mandatory: boolean, no_retry: boolean, reorder: boolean, reply_to: string}} Stream
 * @typedef {{route: Route, ack_first: boolean, batch: number, new_id: boolean}} Forward
 * @typedef {{work_ns?: number, hold?: boolean}} Pace
 * @typedef {Pace & {queue: string, prefetch: number, auto_ack?: boolean, print?: boolean,
 *   arguments?: Record<string, unknown>, declare?: boolean, stream?: boolean, requeue_every?: number,
 *   reject_every?: number, reject_until?: number, poison?: string, forward?: Forward, reply?: boolean,
 *   caller?: boolean, first_try?: number}} Subscription
 */

module.exports = {
  CONFIRM_TIMEOUT_MS: 5000,
  RETRY_DELAY_MS: 100,
  MAX_TARGET_BYTES: 8192,
  MAX_BODY_BYTES: 1 << 20,
  PAUSED: -1,
  DIRECT_REPLY_TO: "amq.rabbitmq.reply-to",
};
