// A connection to the broker that comes back by itself.
"use strict";

const { EventEmitter, once } = require("node:events");
const { setTimeout: sleep } = require("node:timers/promises");
const amqp = require("amqplib");
const { RETRY_DELAY_MS } = require("./contract");

const HANDSHAKE_TIMEOUT_MS = 5000;
const CLOSE_TIMEOUT_MS = 1000;
const NOT_FOUND = 404;

/** @type {(text: string) => void} */
const log = (text) => console.error(new Date().toISOString().slice(11, 23), text);

/** @type {(error: unknown) => string} */
const reasonOf = (error) => (error instanceof Error && error.message) || String(error);

/** @type {(what: string, signal: AbortSignal, attempt: () => Promise<string>) => Promise<void>} */
async function repeat(what, signal, attempt) {
  for (let logged = ""; !signal.aborted; ) {
    const reason = await attempt().catch(reasonOf);
    if (signal.aborted) return;
    if (reason !== logged) log(`${what}: ${(logged = reason)}`);
    await sleep(RETRY_DELAY_MS);
  }
}

/** A channel that knows whether it is still open, which amqplib's does not say. */
class Lease {
  open = true;

  /** @param {amqp.ConfirmChannel} channel */
  constructor(channel) {
    this.channel = channel;
    let reason = "the channel closed";
    channel.on("error", (error) => (reason = error.message));
    /** @type {Promise<string>} */
    this.closed = new Promise((resolve) => {
      // First, because the library's own listener fails what is unconfirmed.
      channel.prependListener("close", () => {
        this.open = false;
        resolve(reason);
      });
    });
  }

  /** Resolves with the reason for the close, even if the broker's answer never comes. */
  close() {
    if (this.open) this.channel.close().catch(() => {});
    this.open = false;
    return this.closed;
  }
}

class Link {
  connections = 0;
  blocked = 0;
  problem = "still connecting";
  /** @type {amqp.ChannelModel | undefined} */
  connection;
  /** Queues seen on this connection. @type {Set<string>} */
  declared = new Set();
  #news = new EventEmitter().setMaxListeners(0);
  #stop = new AbortController();
  #settings;

  /** @param {import("./settings").Settings} settings */
  constructor(settings) {
    this.#settings = settings;
    repeat("connection", this.#stop.signal, async () => (this.problem = await this.#connect().catch(reasonOf)));
  }

  /** Offers a connection until it ends, and says why it did. */
  async #connect() {
    const { host, port, username, password, vhost, heartbeat, name } = this.#settings;
    const socket = new AbortController();
    const deadline = setTimeout(() => socket.abort(), HANDSHAKE_TIMEOUT_MS);
    const options = { noDelay: true, signal: socket.signal, clientProperties: { connection_name: name } };
    const connection = await amqp
      .connect({ hostname: host, port, username, password, vhost: encodeURIComponent(vhost), heartbeat }, options)
      .finally(() => clearTimeout(deadline));
    log("connected");
    connection.on("error", () => {}); // "close" brings the same error
    connection.on("blocked", (reason) => {
      log(`blocked: ${reason}`);
      this.blocked++;
    });
    this.connection = connection;
    this.connections++;
    this.declared.clear();
    this.#news.emit("up");
    const error = await new Promise((resolve) => {
      connection.once("close", (reason) => {
        this.connection = undefined;
        resolve(reason);
      });
    });
    // The library only half-closes, and on a silent link that never ends.
    setTimeout(() => socket.abort(), CLOSE_TIMEOUT_MS);
    return reasonOf(error ?? "closed");
  }

  /**
   * amqplib goes through all the frames of one read before it hands over a connection or a channel.
   * So the "close" of either can be past before anyone could listen.
   * @param {amqp.ChannelModel} connection
   */
  async #openChannel(connection) {
    const channel = await connection.createConfirmChannel().catch((error) => {
      if (error instanceof amqp.IllegalOperationError) connection.emit("close", error);
      throw error;
    });
    if (this.connection !== connection) throw new Error("the connection closed");
    return new Lease(channel);
  }

  /**
   * Waits for a connection and lends a new channel to use.
   * @template Result
   * @param {AbortSignal} signal
   * @param {(lease: Lease) => Promise<Result>} use
   */
  async #withChannel(signal, use) {
    while (!this.connection) await once(this.#news, "up", { signal });
    const lease = await this.#openChannel(this.connection);
    try {
      return await use(lease);
    } finally {
      await lease.close();
    }
  }

  /**
   * Calls use with one new channel after another, until the signal.
   * @param {string} what
   * @param {(lease: Lease) => Promise<string>} use resolves with the reason why it ended
   */
  keep(what, use, signal = this.#stop.signal) {
    return repeat(what, signal, () => this.#withChannel(signal, use));
  }

  /**
   * Declares a durable queue unless one of that name exists, of whatever type.
   * @param {string} name
   * @param {AbortSignal} signal
   */
  async ensureQueue(name, signal) {
    if (this.connection && this.declared.has(name)) return;
    await this.#withChannel(signal, ({ channel }) => channel.checkQueue(name)).catch((error) => {
      if (error.code !== NOT_FOUND) throw error;
      return this.#withChannel(signal, ({ channel }) => channel.assertQueue(name, { durable: true }));
    });
    this.declared.add(name);
  }

  async close() {
    this.#stop.abort();
    await Promise.race([this.connection?.close().catch(() => {}), sleep(CLOSE_TIMEOUT_MS)]);
  }
}

exports.Lease = Lease;
exports.Link = Link;
exports.log = log;
exports.reasonOf = reasonOf;
