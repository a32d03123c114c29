// Something to publish.
"use strict";

const { field } = require("./events");

/** @typedef {import("./contract").Route & {fields: string, firstHeaders: object}} Route with the fields of its publish lines */

/** @type {(route: import("./contract").Route) => Route} */
function prepareRoute(route) {
  let fields = field("queues", route.queues ?? []);
  if (route.priority) fields += field("priority", route.priority);
  if (route.expiration) fields += field("expires", true);
  // amqplib makes a prototype of the headers, which is slow for each object that it has not had before.
  return { ...route, fields, firstHeaders: { ...route.headers, try: 1 } };
}

class Message {
  /** The outbox gives a new one if it is empty. */
  id = "";
  /** Of the next attempt. */
  try = 1;
  /** The id of the delivery that led to it. */
  cause = "";
  mandatory = true;
  persistent = true;
  careless = false;
  /** It goes on the wire before the message that was handed over before it. */
  overtakes = false;
  /** Its confirm does not mean that it will arrive, and is not recorded. */
  unpromised = false;
  /** @type {string | undefined} */
  correlationId;
  /** @type {string | undefined} */
  replyTo;

  serial = 0;
  /** The id and try of the latest attempt, as fields of a line. */
  attempt = "";
  /** Only for a message that is sent once. @type {((problem: string) => void) | undefined} */
  report;

  /**
   * @param {Route} route
   * @param {Buffer} body
   */
  constructor(route, body) {
    this.route = route;
    this.body = body;
  }

  /** @returns {import("amqplib").Options.Publish} */
  options() {
    const { route, mandatory, persistent, correlationId, replyTo } = this;
    const { priority, expiration } = route;
    const headers = this.try === 1 ? route.firstHeaders : { ...route.headers, try: this.try };
    return { messageId: this.id, headers, mandatory, persistent, priority, expiration, correlationId, replyTo };
  }
}

exports.Message = Message;
exports.prepareRoute = prepareRoute;
